"""What repeated values say about how a sample was rounded."""

import math

import numpy as np

from mixstudy.model.grid import PLAIN, Grid, significant_digits
from mixstudy.model.heaps import SMALLEST_HEAP
from mixstudy.model.lattice import EVEN, FEWEST_POINTS, Tally, evenness, find_lattice, support
from mixstudy.numerics.arrays import Floats

_DIGITS = 13  # significant digits that are not floating-point noise
_ENOUGH_GAPS = 8  # fewer distinct values can share a larger step by chance
_MOST = 0.9  # the share of the values that sets how many digits were written
_LEAST_COARSE = 1 / 4  # the share of values, rounded more coarsely, that sets the step for all
_LUMPY = 0.7  # of `evenness`
_FEWEST_STEPS_A_SPREAD = 6  # between the quartiles, if a step is chosen only to even out lumps
_MIXED = PLAIN._replace(words="rounded in several ways, which a step of {:g} covers")
_MULTIPLES = sorted(
    {each * 10**power for each in (2, 4, 5, 10, 25) for power in range(_DIGITS - 2)}
)


def _last_places(values: Floats) -> Floats:
    """The decimal place of each value's last digit: 2 for 0.25, -1 for 30; inf if there is none."""
    first = -math.floor(math.log10(np.abs(values).max()))
    places = np.full(len(values), np.inf)
    for place in reversed(range(first, first + _DIGITS - 1)):
        scaled = values * 10.0**place
        places[np.abs(scaled - np.rint(scaled)) <= 10.0 ** (place - first - _DIGITS - 1)] = place
    return places


def _decimal_grid(values: Floats, place: int) -> Grid:
    whole = np.rint(values * 10.0**place).astype(np.int64)
    steps = np.diff(whole) if len(whole) >= _ENOUGH_GAPS else whole
    return Grid(float(f"{np.gcd.reduce(steps) or 1}e{-place}"), float(values[0]))


def _usual(numbers: Floats, tally: Tally) -> float:
    return float(np.quantile(numbers, _MOST, weights=tally.weights, method="inverted_cdf"))


def _by_significant_digits(tally: Tally, places: Floats) -> Grid | None:
    """The grid of values that are written to fewer places the larger they are."""
    sizes = np.abs(tally.values)
    magnitudes = np.floor(np.log10(np.maximum(sizes, 1e-300)) + 1e-12) + 1
    digits = _usual(places + magnitudes, tally)
    if not 2 <= digits <= _DIGITS // 2:
        return None
    fits = places + magnitudes <= digits
    finest = places[fits].max()
    larger = digits - magnitudes < finest
    if (
        larger.sum() < 2
        or tally.weights[larger].sum() < SMALLEST_HEAP
        or fits[larger].mean() < _MOST
    ):
        return None
    return Grid(1.0, 0.0, significant_digits(int(digits), 10**-finest, sizes.max()))


def _coarser(grid: Grid, tally: Tally) -> Grid | None:
    """The grid of every so many steps that many of the values were rounded to, if there is one."""
    places = grid.places(tally.values)
    on = np.abs(places - np.rint(places)) <= grid.slack(tally.values)
    points, kept = np.rint(places[on]), Tally(tally.values[on], tally.weights[on])
    best, most = None, 0.0
    for multiple in _MULTIPLES:
        if multiple * (FEWEST_POINTS - 1) > np.ptp(places) or not on.any():
            break
        residues, which = np.unique(points % multiple, return_inverse=True)
        held = np.bincount(which, kept.weights)
        if held.max() < _LEAST_COARSE * tally.weights.sum():
            continue
        residue = float(residues[held.argmax()])
        share, gain = support((points - residue) / multiple, kept.weights, 0.0, 1 / multiple)
        credible = kept.effective_size * gain > 2 * math.log(multiple) + 0.5
        if credible and share >= _LEAST_COARSE and gain > most:
            step, origin = float(f"{grid.step * multiple:.12g}"), grid.origin + residue * grid.step
            best, most = grid._replace(step=step, origin=origin), gain
    return best


def _hidden_grid(tally: Tally) -> Grid | None:
    """The grid of the written digits, unless values are tied more often than it explains."""
    places = _last_places(tally.values)
    decimal = np.isfinite(places)
    grid = (
        _decimal_grid(tally.values[decimal], int(places[decimal].max())) if decimal.any() else None
    )
    by_digits = _by_significant_digits(tally, places)
    found = by_digits or (grid if np.average(decimal, weights=tally.weights) >= _MOST else None)
    ratio, by_chance = evenness(found.places(tally.values), tally.weights) if found else (0, False)
    if by_chance or (by_digits and ratio > _LUMPY):
        return found
    if lattice := find_lattice(tally, min(10 ** -_usual(places, tally), 1)):
        found = grid = lattice
    elif by_digits:
        return by_digits
    while grid and (grid := _coarser(grid, tally)):
        found = grid
    return found


def _smoothing_grid(sample: Floats, grid: Grid | None) -> Grid | None:
    """Where sources that round differently leave lumps all over, a round step that evens them."""

    def evenness_on(grid: Grid) -> tuple[float, bool]:
        return evenness(*Tally.of(np.rint(grid.places(sample))))

    ratio, by_chance = evenness_on(grid) if grid else (0.0, False)
    widest = np.ptp(np.quantile(sample, (0.25, 0.75))) / _FEWEST_STEPS_A_SPREAD
    if by_chance or ratio > _LUMPY or not widest:
        return None
    finest = np.median(np.diff(grid.cells(sample), axis=0)) if grid else 0
    last = math.floor(math.log10(widest))
    for step in (
        float(f"{each}e{power}") for power in range(last - 2, last + 1) for each in (1, 2, 5)
    ):
        if (
            1.01 * finest < step <= widest
            and evenness_on(wider := Grid(step, 0.0, _MIXED))[0] > EVEN
        ):
            return wider
    return None


def find_grid(sample: Floats) -> Grid | None:
    """None if no value repeats, or if the values lie on no grid."""
    ordered = np.sort(sample)
    first = np.diff(ordered, prepend=-np.inf) > 4 * np.spacing(np.abs(ordered))
    if first.all() or not ordered.any():
        return None
    tally = Tally.of(ordered[first][np.cumsum(first) - 1])
    grid = _hidden_grid(tally)
    lumps = len(tally.values) > FEWEST_POINTS and tally.weights.max() >= SMALLEST_HEAP
    return (_smoothing_grid(ordered, grid) if lumps else None) or grid
