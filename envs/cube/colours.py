"""Read a real cube's colours, with its own stickers as the legend."""

from dataclasses import replace
from functools import partial

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.envs.cube.drawing import PALETTE
from pitwi.errors import PitwiError
from pitwi.planners.cube.geometry import CENTRES, FACES, STICKERS
from pitwi.planners.cube.legality import cheapest_pieces
from pitwi.task import Legend

NAT = 16.0  # distance in RGB for each nat of log-likelihood
SHADE, GLARE = 0.4, 0.35  # What a difference counts for if less light, or white light on top, would make it.
MAX_DISTANCE = 75.0  # A sticker that is farther from every colour is covered.
MIN_BRIGHTNESS = 0.35  # So is one with less than this share of the colour's brightness.
MIN_APART = 1.0  # Overexposed white and yellow can be just 2 apart.
LOGO_RING = (0.5, 0.62)  # radii, in sides of a centre's box, between which its colour shows around a logo
LOGO_CONTRAST = 50  # grey levels
CAST = 0.2  # the usual size of a face's colour cast, as the log of a channel's gain
NOISE = 12.0  # distance in RGB between stickers of one colour in one light
STARTS, ROUNDS = 8, 8  # of the search for the casts; each start guesses them anew
MAX_MISFIT_LEFT = 0.6  # Casts are removed if that leaves less than this share of the misfit.

_FACE_OF = np.arange(STICKERS) // 9


def calibrate(legend: Legend, picture: Pixels, boxes: Ints) -> tuple[Pixels, Legend, Ints]:
    """Put all faces in one light, and take the cube's own colours for the legend.

    Returns:
        The picture without casts and logos, the legend, and each sticker's group of look-alikes.
    """
    from scipy.optimize import linear_sum_assignment

    picture = picture.copy()
    for box in boxes[CENTRES]:
        _erase_logo(picture, box)
    crops = [picture[top:bottom, left:right] for left, top, right, bottom in boxes.tolist()]
    seen = np.array([_colour(crop) for crop in crops])
    gains, colours = _lights(seen)
    for crop, gain in zip(crops, gains[_FACE_OF], strict=True):
        crop[:] = np.rint(crop / gain).clip(0, 255)
    apart = np.linalg.norm(colours[:, None] - colours, axis=-1) + np.eye(6) * MIN_APART
    if apart.min() < MIN_APART:
        one, other = np.unravel_index(apart.argmin(), apart.shape)
        raise PitwiError(f"cannot read the cube: the centres of {FACES[one]} and {FACES[other]} have the same colour")
    faces = linear_sum_assignment(((PALETTE[:, None] - colours) ** 2).sum(-1))[1]
    labels = (replace(label, examples=(crops[at],)) for label, at in zip(legend.labels, CENTRES[faces], strict=True))
    legend = replace(legend, labels=tuple(labels), match=partial(_match, colours[faces]))
    return picture, legend, _lookalikes(seen / gains[_FACE_OF], colours)


def _lookalikes(seen: Floats, colours: Floats) -> Ints:
    """Stickers that are plainly of one colour share a group. Any other is read by itself."""
    distances = _distance(seen[:, None], colours)
    nearest, second = np.sort(distances)[:, :2].T
    plain = (nearest < NOISE) & (second > 3 * NOISE)
    return np.unique(np.where(plain, distances.argmin(1), 6 + np.arange(STICKERS)), return_inverse=True)[1]


def _erase_logo(picture: Pixels, box: Ints) -> None:
    """Paint over whatever differs from the colour around a centre's middle."""
    left, top, right, bottom = box.tolist()
    turns = np.exp(2j * np.pi * np.arange(48) / 48) * np.linspace(*LOGO_RING, 3)[:, None]
    xs, ys = (left + right) / 2 + turns.real * (right - left), (top + bottom) / 2 + turns.imag * (bottom - top)
    ring = picture[ys.astype(int).clip(0, len(picture) - 1), xs.astype(int).clip(0, picture.shape[1] - 1)]
    colour, crop = np.median(ring, (0, 1)), picture[top:bottom, left:right]
    logo = np.abs(crop - colour).max(-1) > LOGO_CONTRAST
    # Where the stickers are small, the ring is on the plastic, and then nothing in the box has its colour.
    if (np.abs(ring - colour).max(-1) < LOGO_CONTRAST / 2).mean() > 0.6 and logo.mean() < 0.9:
        crop[logo] = colour


def _colour(crop: Pixels) -> Floats:
    """The mean of the pixels with least white in them, which glare has spared, but for the few darkest."""
    step = max(len(crop) // 48, 1)
    pixels = crop[::step, ::step].reshape(-1, 3)
    order = np.argsort(pixels.min(1), kind="stable")
    return pixels[order[len(order) // 8 : len(order) // 2 + 1]].mean(0)


def _distance(seen: Floats, colours: Floats) -> Floats:
    """How far what is seen is from colours, allowing for shade and glare.

    Both are (..., 3) and are broadcast. It is a ridge regression on the colour itself and on white.
    """
    error, length, total = seen - colours, (colours**2).sum(-1) + 1, colours.sum(-1)
    own, white = length * (1 + SHADE**2), 3 * (1 + GLARE**2)
    along, up = (error * colours).sum(-1), error.sum(-1)
    glare = np.maximum((own * up - total * along) / (own * white - total**2), 0)
    shade = (along - total * glare) / own
    fitted = colours * (1 + shade[..., None]) + glare[..., None]
    return np.sqrt(((seen - fitted) ** 2).sum(-1) + SHADE**2 * length * shade**2 + 3 * (GLARE * glare) ** 2)


def _lights(seen: Floats) -> tuple[Floats, Floats]:
    """(faces, 3) twice: the gain of each face's light, and the colour of its centre in a common light."""
    even = np.ones((6, 3))
    misfit, _, colours = _fit_lights(seen, even, 0)
    if misfit < NOISE / 2:
        return even, colours
    guesses = np.exp(np.random.default_rng(0).normal(0, CAST / 2, (STARTS, 6, 3)))
    guesses[0] = even
    least, gains, balanced = min((_fit_lights(seen, guess, CAST) for guess in guesses), key=lambda found: found[0])
    return (gains, balanced) if least < MAX_MISFIT_LEFT * misfit else (even, colours)


def _fit_lights(seen: Floats, gains: Floats, cast: float) -> tuple[float, Floats, Floats]:
    """Alternate between sorting stickers into real pieces, and fitting colours and gains. Returns the misfit too."""
    colours, stickers = seen[CENTRES] / gains, np.arange(STICKERS)
    for _ in range(ROUNDS):
        distances = _distance(seen[:, None], np.minimum(colours * gains[_FACE_OF, None], 255))
        costs = distances.copy()
        costs[CENTRES] = 1 - np.eye(6)
        labels = cheapest_pieces(costs)
        misfits = distances[stickers, labels]
        weights = 1 / np.maximum(misfits, NOISE)[:, None]  # A wrong sticker must not drag the fit.
        if cast:
            # Linear in the log of the gain; glare is left to the weights.
            expected = colours[labels] * gains[_FACE_OF]
            error = np.where((seen > 250) & (expected > seen), 0, seen - expected)
            pull, firmness = ((weights * expected * each).reshape(6, 9, 3).sum(1) for each in (error, expected))
            prior = NOISE / cast**2
            logs = np.log(gains) + np.clip((pull - prior * np.log(gains)) / (firmness + prior), -2 * cast, 2 * cast)
            gains = np.exp(logs - logs.mean(0))
        balanced = seen / gains[_FACE_OF]
        colours = np.array([np.median(balanced[labels == label], axis=0) for label in range(6)])
    return float(misfits.mean() + NOISE * (np.log(gains) ** 2).sum() / CAST**2 / 2 / STICKERS), gains, colours


def _match(colours: Floats, crop: Pixels) -> Floats | None:
    seen = _colour(crop)
    distances = _distance(seen, colours)
    bright = np.linalg.norm(seen) >= MIN_BRIGHTNESS * np.linalg.norm(colours, axis=1)
    return -distances / NAT if (bright & (distances <= MAX_DISTANCE)).any() else None
