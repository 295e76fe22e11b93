"""Candidates for the cell size and the cell borders along one axis, from the edges in a picture."""

from typing import NamedTuple

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels

MIN_PITCH = 3  # pixels
MAX_CELLS = 1024  # along a side
BLOCKS = 8  # along a side, over which anchors are spread
SNAP = 0.6  # pixels by which the ends of a map may move, for its cells to be whole pixels
STRONG_EDGE = 30  # grey levels, which JPEG noise seldom reaches
COHERENT = 0.93  # A step must line up the edges nearly as well as the best one.
FINE = 8  # steps of the autocorrelation to a pixel
# The constants of this file only decide which grids are proposed. Rebuilding the picture decides which is taken.
MIN_LINES, SAMPLED_PIXELS = 128, 200_000  # how much of the picture is looked at
FAINT_EDGE, FULL_EDGE = 10, 24  # grey levels below which an edge may be noise, and above which all count alike
CUT_OFF = 0.15  # the share of a cell that may lie outside the picture
MIN_SPAN = 0.85  # the share of the picture's content that a map must cover
MAX_LAG = 0.55  # the share of the picture beyond which a distance cannot repeat
PEAKS, FAVOURITES, PAIRS = 14, 4, 6  # how many repeating distances are examined and kept, and pairs of ends for each
SHORT_BIASES = (0.5, 0.15)  # exponents that favour short pitches, strongly and weakly, since multiples repeat as well
SAME_PITCH = 0.02  # the relative difference within which two pitches are one
LONG = 0.4  # the strength, beside the strongest, of an edge that could bound the map


class GridAxis(NamedTuple):
    """Cell borders at `origin + pitch * k` for every integer k."""

    origin: float
    pitch: float
    cells_laid: int = 0
    """If it was laid between two long edges, the cells from `origin` to the second."""

    @classmethod
    def between(cls, begin: float, end: float, first: int, last: int) -> "GridAxis":
        """The axis with cell borders `first` and `last` at two places, or on whole pixels if those are as near."""
        pitch = (end - begin) / (last - first)
        whole = round(pitch)
        start = round((begin + end - whole * (last - first)) / 2)
        if max(abs(start - begin), abs(start + whole * (last - first) - end)) < SNAP:
            begin, pitch = start, whole
        return cls(begin - first * pitch, pitch)

    def cells(self, positions: Floats) -> Ints:
        return np.floor((positions - self.origin) / self.pitch).astype(int)

    def at(self, cells: Ints | Floats | float) -> Floats:
        return self.origin + self.pitch * np.asarray(cells, float)

    def limits(self, length: int) -> tuple[int, int]:
        """The first cell that lies in the picture, and one past the last. A sliver may be cut off either."""
        return int(np.ceil(-self.origin / self.pitch - CUT_OFF)), int((length - self.origin) / self.pitch + CUT_OFF)


class Axis:
    """The edges that cross a sample of a picture's rows. For its columns, pass it transposed."""

    def __init__(self, pixels: Pixels, window: Ints) -> None:
        """`window` is (2, 2): the rows and the columns that hold the map. Edges well outside it are ignored."""
        (top, bottom), (left, right) = window.tolist()
        height, self.length = bottom - top, pixels.shape[1]
        slack = 3 + (right - left) // 40
        self._window = low, high = max(left - slack, 0), min(right + slack, self.length)
        count = min(height, max(MIN_LINES, SAMPLED_PIXELS // self.length))
        self._rows = top + np.sort(np.random.default_rng(0).choice(height, count, replace=False))
        lines = pixels[self._rows].astype(np.int16)
        steps = np.diff(lines, axis=1, prepend=lines[:, :1])
        steps[:, :low] = steps[:, high:] = 0
        sizes = np.abs(steps)
        self._edges = np.maximum(np.maximum(sizes[..., 0], sizes[..., 1]), sizes[..., 2])
        """(rows, length): the step in colour at the left of each pixel."""
        self._profile = np.sqrt(self._edges, dtype=np.float32).mean(0)
        self._ridges = self._profile - _smooth(self._profile, max(15, self.length // 64))
        signed = (steps[..., 0] + steps[..., 1] + steps[..., 2]).clip(-90, 90).astype(np.float32)
        self._echo = _autocorrelation(self._ridges[None]) + _autocorrelation(signed).clip(0)
        self._least = max(MIN_PITCH, self.length / MAX_CELLS)
        varied = np.flatnonzero(np.ptp(lines[:, left:right], axis=0).max(1) > STRONG_EDGE).tolist() or [
            0,
            right - left - 1,
        ]
        self.content = (left + varied[0], left + varied[-1] + 1)
        """The window without any columns at its sides that are one colour from end to end."""
        self._span = (left, right)
        self._least_span = MIN_SPAN * (self.content[1] - self.content[0])
        self.begins, self.ends = self._long_edges()

    def pitches(self) -> list[float]:
        """The likeliest distances at which edges and textures repeat, with their multiples and fractions."""
        echo = self._echo[: int(MAX_LAG * len(self._echo))]
        peaks = [lag / FINE for lag in _peaks(echo).tolist() if lag >= (self._least - 0.3) * FINE][:PEAKS]
        peaks += [peak / share for peak in peaks[:2] for share in (2, 3, 4, 0.5) if peak / share >= self._least]
        found = [self._sharpen(peak) for peak in peaks if peak < self.length]
        ranks = [sorted(found, key=lambda p: -self.strength(p) / p**bias)[:FAVOURITES] for bias in SHORT_BIASES]
        chosen: list[float] = []
        multiples = [pitch * times for pitch in ranks[1][:1] for times in (2, 3, 4) if pitch * times <= self.length]
        multiples += [pitch / 2 for pitch in ranks[0][:1] if pitch / 2 >= self._least]
        for pitch in [*ranks[0], *ranks[1], *found[:2], *multiples, *self.common_step()]:
            if all(abs(pitch - other) > SAME_PITCH * pitch for other in chosen):
                chosen.append(pitch)
        return chosen

    def strength(self, pitch: float) -> float:
        """How alike the picture is to itself when moved by any number of cells."""
        return float(self._comb(np.array([pitch]))[0])

    def spanning(self, count: int) -> list[GridAxis]:
        """Every way to fit `count` cells between two long edges that are far apart."""
        spans = [(begin, end - begin) for begin in self.begins for end in self.ends if end - begin >= count]
        return [GridAxis(begin, span / count, count) for begin, span in spans if span >= self._least_span]

    def dividing(self, count: int) -> dict[GridAxis, float]:
        """Ways to fit `count` cells, with their merit: a pitch that repeats, and ends near the window's."""
        first, last = self._span

        def merit(ruler: GridAxis) -> float:
            miss = abs(ruler.origin - first) + abs(float(ruler.at(count)) - last)
            return self.strength(ruler.pitch) * (count > 2) - 0.2 * miss / (last - first)

        plain = [GridAxis(begin, (end - begin) / count, count) for begin, end in ((0, self.length), self._span)]
        return {ruler: merit(ruler) for ruler in plain + self.spanning(count)}

    def seams(self, ruler: GridAxis) -> float:
        """How many times stronger the faintest inner cell border is than the edges within cells."""
        borders = np.rint(ruler.at(np.arange(ruler.cells_laid + 1))).astype(int)
        near = (borders[:, None] + np.arange(-2, 3)).clip(0, self.length - 1)
        profile = self._edges.mean(0)
        within = profile[np.setdiff1d(np.arange(max(borders[0], 0), min(borders[-1], self.length)), near)]
        if len(within) < len(near) or ruler.cells_laid < 2:
            return 0.0
        return float(profile[near[1:-1]].max(1).min() / (within.max() + 1))

    def bounds(self, ruler: GridAxis, cells: Ints) -> bool:
        """Whether a span of cells begins and ends at long edges, or at the picture's."""
        begin, end = ruler.at(cells)
        misses = np.abs(begin - [0, *self.begins]).min(), np.abs(end - [self.length, *self.ends]).min()
        return bool(max(misses) <= max(CUT_OFF * ruler.pitch, MIN_PITCH))

    def overhang(self, ruler: GridAxis) -> float:
        """How far the two ends of the map are from cell borders, in cells."""
        ends = (np.array([self.content, self._span]) - ruler.origin) / ruler.pitch
        return float(np.abs(ends - ends.round()).min(0).sum())

    def rulers(self, pitch: float) -> list[GridAxis]:
        """Ways to lay cells of about this size: between two long edges, from one, or along repeated edges."""
        pairs = []
        for begin in self.begins:
            for end in self.ends:
                count = round((end - begin) / pitch)
                miss = abs(end - begin - count * pitch)
                if count > 0 and end - begin >= self._least_span and miss <= max(1.5, 0.2 * pitch):
                    astray = abs(begin - self._span[0]) + abs(end - self._span[1])
                    pairs.append((round(miss / 1.5), astray, GridAxis(begin, (end - begin) / count, count)))
        bins = max(round(pitch), 1)
        folded = np.bincount(np.rint(np.arange(self.length) / pitch * bins).astype(int) % bins, self._ridges, bins)
        phases = (np.argsort(-folded)[:2] * pitch / bins).tolist()
        laid = [ruler for *_, ruler in sorted(pairs)[:PAIRS]]
        # Grid lines widen a span by one line, and have an edge on each side. The border is in their middle.
        centred = [ruler.origin + (ruler.pitch - pitch) * ruler.cells_laid / 2 for ruler in laid[:2]]
        centred.append(phases[0] + ((phases[-1] - phases[0] + pitch / 2) % pitch - pitch / 2) / 2)
        for origin in [*centred, *phases, *self.begins[:3], *self.ends[:3]]:
            middle = (self.length / 2 - origin) // pitch * pitch + origin
            if not any(_coincide(GridAxis(middle, pitch), other, self.length) for other in laid):
                laid.append(GridAxis(middle, pitch))
        return laid

    def beside_edges(self, count: int) -> Floats:
        """(count, 2): points (row, column) just beside edges, which is where lattices differ."""
        lines, along = np.nonzero(self._edges > min(FAINT_EDGE, self._edges.max() // 2))
        if not len(lines):
            return np.zeros((0, 2))
        weights = np.minimum(self._edges[lines, along], 2 * FULL_EDGE)
        # One busy place, such as a caption or an unknown sprite, must not draw them all.
        blocks = lines * BLOCKS // len(self._rows) * BLOCKS + (along - along.min()) * BLOCKS // (np.ptp(along) + 1)
        busy = np.bincount(blocks, weights)
        totals = (weights * np.minimum(1, np.quantile(busy[busy > 0], 0.7) / busy[blocks])).cumsum()
        rng = np.random.default_rng(0)
        chosen = totals.searchsorted((np.arange(count) + rng.random(count)) / count * totals[-1])
        line, aside = lines[chosen], rng.choice([-1, 1], count) * rng.uniform(1.0, 2.5 + np.ptp(self._span) / 60, count)
        first, last = along[lines.searchsorted(line)], along[lines.searchsorted(line, "right") - 1]
        places = along[chosen] + aside
        places = np.where((places < first) | (places > last), places - 2 * aside, places)  # Keep off the margin.
        return np.stack([self._rows[line] + 0.5, places.clip(0, self.length - 1)], axis=1)

    def common_step(self) -> list[float]:
        """The longest step of which the distances between all edges are multiples, as in a map of flat colours."""
        energy = np.where(self._edges > STRONG_EDGE, self._edges, 0).sum(0, dtype=np.float32)
        size = FINE << self.length.bit_length()
        coherence = np.abs(np.fft.rfft(energy, size))[: int(size / self._least) + 2] / (energy.sum() + 1)
        peaks = _peaks(coherence)
        return [size / peaks[coherence[peaks] > COHERENT * coherence[peaks[0]]].min()] if len(peaks) else []

    def _sharpen(self, pitch: float) -> float:
        nearby = pitch + np.arange(-0.6, 0.6, max(0.2 * pitch / self.length, 0.002))
        return float(nearby[self._comb(nearby).argmax()])

    def _comb(self, pitches: Floats) -> Floats:
        multiples = np.arange(1, min(max(int(self.length / pitches[0]), 2), 200))
        lags = np.rint(pitches[:, None] * multiples * FINE).astype(int)
        return self._echo[lags.clip(0, len(self._echo) - 1)].mean(1)

    def _long_edges(self) -> tuple[list[int], list[int]]:
        """Where the map may begin and end, outermost first: at the picture's edge, or at one of the first long ones."""
        share = np.minimum(self._edges, FULL_EDGE).mean(0) + 0.01 * self._edges.mean(0)
        peaks = _peaks(np.pad(share, (0, 1)))
        long = [
            at
            for at in peaks.tolist()
            if share[at] >= LONG * share.max() and share[at] >= share[max(at - 4, 0) : at + 5].max()
        ]
        low, high = self._window
        begins = {*sorted(long)[:3], self.content[0], self._span[0]} | {low} & {0}
        ends = {*sorted(long)[-3:], self.content[1], self._span[1]} | {high} & {self.length}
        return sorted(begins), sorted(ends, reverse=True)


def _coincide(one: GridAxis, other: GridAxis, length: int) -> bool:
    drift = abs(one.pitch - other.pitch) * length / one.pitch
    return drift < 0.8 and (one.origin - other.origin + 0.4) % other.pitch < 0.8


def _smooth(values: Floats, width: int) -> Floats:
    half = width // 2
    return np.convolve(np.pad(values, half, mode="edge"), np.full(2 * half + 1, 1 / (2 * half + 1)), "valid")


def _autocorrelation(lines: Floats) -> Floats:
    """(length * FINE,): the lines' autocorrelation, slightly blurred so that a pitch need not be a whole number."""
    length = lines.shape[1]
    size = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(lines, size)
    power = (spectrum.real**2 + spectrum.imag**2).sum(0) * np.exp(-8 * np.fft.rfftfreq(size) ** 2)
    echo = np.fft.irfft(power, size * FINE)[: length * FINE]
    return echo / (echo[0] + 1e-9)


def _peaks(values: Floats) -> Ints:
    """The positive local maxima, highest first."""
    inner = values[1:-1]
    found = 1 + np.flatnonzero((inner > values[:-2]) & (inner >= values[2:]) & (inner > 0))
    return found[np.argsort(-values[found], kind="stable")]
