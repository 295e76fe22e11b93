"""Reads the frames of the game itself: 9x7 cells around the player, above the inventory, in any light.

The player's own pixels give the time of day, and with it the light is undone. A cell that then looks like a sprite
that was read before, within the night's noise, takes its label. Any other is revealed, unless noise drowns it.
"""

import numpy as np

from pitwi.arrays import LUMA, UNKNOWN, Floats, Ints, Pixels
from pitwi.beliefs import Unreadable
from pitwi.envs.crafter.legends import INVENTORY_ROWS, cell_legend, count_legend, scaled, slots
from pitwi.envs.crafter.light import DAYLIGHT, Light, vignette
from pitwi.envs.crafter.sprites import FACINGS, texture
from pitwi.envs.tiling import split_cells
from pitwi.errors import PitwiError
from pitwi.planners.crafting.life import DAY, ITEMS, LIFETIMES, SIGHTS, VIEW, Body
from pitwi.planners.crafting.rules import PLAYER
from pitwi.play.atlas import BLOCKED
from pitwi.play.senses import Senses

SAMPLES = 7  # along a side of a cell, as many as the smallest frames have pixels
PROBES = 48  # pixels of the player from which the light is told
MAX_PLAYER_ERROR = 5.0  # grey levels. The game's own frames stay below 2.
CLOCK_SLACK = 1.0  # squared grey levels by which the next step's light may fit worse than the best
SLEEP_TINT = 8  # A sleeper's view is grey, with this much more blue.
SPRITE_ERROR = 2.5  # grey levels by which two restored copies of a sprite may differ, apart from noise
MAX_MISFIT = 2.0  # mean squared deviations, beyond which a cell is not the sprite that it is compared with
MIN_LEAD = 16.0  # summed squared deviations by which a label must fit better than any other: four sigma
MAX_REVEALED_NOISE = 8.0  # grey levels in a restored cell. At midnight that admits only those next to the player.
_TONES = np.stack([LUMA, (1, 0, 0) - LUMA, (0, 0, 1) - LUMA], 1).astype(np.float32)
_SIDE = VIEW[0] + INVENTORY_ROWS
MIN_FRAME = SAMPLES * _SIDE  # pixels a side


def has_inventory(pixels: Pixels) -> bool:
    """Whether a picture is a frame of the game and no whole map: its last two slots are always black."""
    if min(pixels.shape[:2]) < _SIDE:
        return False
    strip = _split(pixels)[1]
    return bool(strip.any()) and not slots(strip)[len(ITEMS) :].any()


class CrafterCamera:
    """Gives each frame's labels, and keeps `body` up to date."""

    anchor = VIEW[0] // 2, VIEW[1] // 2
    radius = 41  # half of the usual world, and one view
    lifetimes = LIFETIMES

    def __init__(self, width: int, height: int) -> None:
        self._unit = unit = width // _SIDE, height // _SIDE
        if min(unit) < SAMPLES:
            raise PitwiError(f"Crafter's frames need at least {MIN_FRAME} pixels a side, and this is {width}x{height}")
        self.legend, self._counts, self.body = cell_legend(unit), count_legend(unit), Body()
        self._vignette = split_cells(vignette(VIEW[0] * unit[1], VIEW[1] * unit[0]), *VIEW)
        self._means = [_averaging(side) for side in unit[::-1]]
        self._pixels = (1 / np.outer(*(means.max(1) for means in self._means)))[..., None]
        self._sampled_vignette = self._means[0] @ self._vignette @ self._means[1].T
        self._probes, self._players = self._player_by_time()
        self._strip = np.zeros(0, np.uint8)
        self._known: tuple[object, Floats, Ints] = (None, np.zeros(0), np.zeros(0, int))

    def read(self, pixels: Pixels, senses: Senses) -> Ints:
        if not has_inventory(pixels):
            raise Unreadable("it has no inventory, as Crafter's frames do")
        view, strip = _split(pixels)
        cells, body, clock = split_cells(view, *VIEW), self.body, (self.body.clock + 1) % DAY
        own = cells[self.anchor].astype(int)
        asleep = bool(np.abs(own - own[..., :1] - (0, 0, SLEEP_TINT)).max() <= 1)
        labels, facing = np.full(VIEW, UNKNOWN), body.facing
        if not asleep:  # Actions do nothing in sleep, so the grey view is not worth reading.
            facing, clock = self._facing_and_time(own, clock)
            labels = self._read_cells(cells, DAYLIGHT[clock], senses)
        if not np.array_equal(strip, self._strip):
            body.inventory, self._strip = self._read_inventory(slots(strip)[: len(ITEMS)], senses), strip
        body.asleep, body.facing, body.clock = asleep, facing, clock
        return labels

    def _player_by_time(self) -> tuple[tuple[Ints, ...], Floats]:
        """Pixels that the player covers whichever way it faces, and their colours (facings, times, pixels, 3)."""
        players = np.array([scaled(np.asarray(texture(name)), self._unit) for name in FACINGS.values()])
        covered = np.argwhere((players[..., 3] == 255).all(0))
        rows, columns = covered[np.unique(np.linspace(0, len(covered) - 1, PROBES).astype(int))].T
        light = Light.at(DAYLIGHT[:, None, None], self._vignette[self.anchor][rows, columns])
        return (rows, columns), light.apply(players[:, None, rows, columns, :3].astype(np.float32))

    def _facing_and_time(self, own: Ints, expected: int) -> tuple[tuple[int, int], int]:
        """Dusk and dawn look alike, so the clock simply runs on as long as the light bears it out."""
        probed = own[self._probes].astype(np.float32)
        errors = np.square(self._players[:, expected] - probed).mean((1, 2))
        if errors.min() > CLOCK_SLACK:
            table = np.square(self._players - probed).mean((2, 3))
            times = np.flatnonzero(table.min(0) <= table.min() + CLOCK_SLACK)
            expected = int(times[np.abs((times - expected + DAY // 2) % DAY - DAY // 2).argmin()])
            errors = table[:, expected]
        if errors.min() > MAX_PLAYER_ERROR**2:
            raise Unreadable("the player is not in its middle, as Crafter draws it")
        return list(FACINGS)[errors.argmin()], expected

    def _read_cells(self, cells: Pixels, daylight: Floats, senses: Senses) -> Ints:
        down, across = self._means
        rows = down @ cells.reshape(*cells.shape[:3], -1).astype(np.float32)
        light = Light.at(daylight, self._sampled_vignette)
        samples = light.undo(across @ rows.reshape(*VIEW, SAMPLES, -1, 3))
        weights = 1 / (light.variance(self._pixels) + SPRITE_ERROR**2)
        labels, new = self._recognise(samples @ _TONES, weights, senses)
        new &= light.variance().mean((2, 3)).max(-1) < MAX_REVEALED_NOISE**2
        new[self.anchor] = False
        while new.any():  # One at a time, since the others may be copies of it.
            cell = tuple(np.argwhere(new)[0])
            crop = Light.at(daylight, self._vignette[cell]).undo(cells[cell].astype(np.float32))
            label = senses.name(self.legend, [_as_pixels(crop)], [_as_pixels(samples[cell]).tobytes()])[0]
            misfits = (weights * np.square((samples - samples[cell]) @ _TONES)).mean((2, 3, 4))
            copies = new & (misfits < MAX_MISFIT)
            labels[copies], new[copies] = label, False
        labels[self.anchor] = labels[labels == PLAYER] = UNKNOWN
        return np.where(labels == SIGHTS.index("edge"), BLOCKED, labels)

    def _recognise(self, tones: Floats, weights: Floats, senses: Senses) -> tuple[Ints, Ints]:
        """Each cell's label if it is clearly a remembered sprite, and whether it is like none of them."""
        if not (sprites := senses.sprites(self.legend)):
            return np.full(VIEW, UNKNOWN), np.ones(VIEW, bool)
        if self._known[0] != (version := (len(sprites), next(reversed(sprites)))):
            known = np.frombuffer(b"".join(sprites), np.uint8).reshape(len(sprites), -1, 3) @ _TONES
            self._known = version, known.reshape(len(sprites), -1).astype(float), np.array(list(sprites.values()))
        _, known, owners = self._known
        tones, weights = (each.reshape(*VIEW, -1).astype(float) for each in (tones, weights))
        misfits = (weights * tones**2).sum(-1, keepdims=True) - 2 * (weights * tones) @ known.T + weights @ known.T**2
        labels, least = owners[misfits.argmin(-1)], misfits.min(-1)
        rival = np.where(owners == labels[..., None], np.inf, misfits).min(-1)
        new = least > MAX_MISFIT * known.shape[1]
        return np.where(new | (rival < least + MIN_LEAD), UNKNOWN, labels), new

    def _read_inventory(self, crops: Pixels, senses: Senses) -> dict[str, int]:
        """A count that cannot be read is taken to be what it was."""
        counts = dict.fromkeys(ITEMS, 0)
        filled = np.flatnonzero(crops.any((1, 2, 3)))
        for slot, label in zip(filled, senses.name(self._counts, list(crops[filled])).tolist(), strict=True):
            counts[ITEMS[slot]] = max(self.body.inventory[ITEMS[slot]], 1) if label == UNKNOWN else label + 1
        return counts


def _split(pixels: Pixels) -> tuple[Pixels, Pixels]:
    """The view and the inventory, without the border that is left over when nine cells do not fill the frame."""
    (height, down), (width, across) = (divmod(side, _SIDE) for side in pixels.shape[:2])
    inner = pixels[down // 2 :, across // 2 :][: _SIDE * height, : _SIDE * width]
    return inner[: VIEW[0] * height], inner[VIEW[0] * height :]


def _averaging(side: int) -> Floats:
    """(samples, side): each sample is the mean of its share of the pixels."""
    members = np.arange(side) * SAMPLES // side == np.arange(SAMPLES)[:, None]
    return (members / members.sum(1, keepdims=True)).astype(np.float32)


def _as_pixels(colours: Floats) -> Pixels:
    return np.rint(colours).clip(0, 255).astype(np.uint8)
