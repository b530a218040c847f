"""The search for a grid that a sample's digits hide, and the evidence for one."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from mixstudy.model.grid import SCALES, Grid, Scale
from mixstudy.numerics.arrays import Floats

FEWEST_POINTS = 4  # so many values, however often they repeat, prove no grid
EVEN = 0.85  # of `evenness`
_MOST_SEARCHED = 256  # of the commonest values
_TAME = 1e100  # so that squares neither overflow nor vanish
_FEW_STRAYS = 0.05
_NEARLY_ALL = 0.8
_LEAST_GAIN = 0.5  # of a grid on another scale
_LEAST_EVIDENCE = 10.0  # log likelihood ratio, if all values are independent
_MOST_POINTS = 1e7  # of a grid, across the sample


class Tally(NamedTuple):
    """Distinct values in order, and their counts, capped so that a few heaps have no say."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, sample: Floats) -> "Tally":
        values, counts = np.unique(sample, return_counts=True)
        return cls(values, np.minimum(counts, np.sort(counts)[-FEWEST_POINTS:][0]).astype(float))

    @property
    def effective_size(self) -> float:
        """Kish's: the number of independent values, if the repeats are mere copies."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())


def evenness(places: Floats, weights: Floats) -> tuple[float, bool]:
    """Pairs of neighbours on a grid over twice the equal pairs, which is 1 under a smooth density.

    Also whether chance explains a shortfall.
    """
    adjacent = np.diff(np.rint(places)) <= 1
    equal = (weights * (weights - 1) / 2).sum()
    neighbours = (weights[1:] * weights[:-1])[adjacent].sum()
    if not equal:
        return 1.0, True
    return neighbours / (2 * equal), bool(betainc(equal, neighbours + 1, 1 / 3) > 0.01)


class Support(NamedTuple):
    share: float  # of the values that are on the grid by rounding, and not by chance
    gain: float  # in log likelihood, for each value; 0 if the grid is not credible


def support(
    places: Floats, weights: Floats, slack: Floats | float, chance: Floats | float
) -> Support:
    """Of a grid whose points are the whole numbers, and claim the places within `slack`."""
    points, misses = np.rint(places), np.abs(places - np.rint(places))
    on = misses <= slack
    # Rounding gives one value for each point, so any other near it is a stray.
    order = np.lexsort((-weights, ~on, points))
    on[order[1:]] &= np.diff(points[order]) > 0
    held, expected = (
        np.average(np.broadcast_to(x, on.shape), weights=weights) for x in (on, chance)
    )
    if on.sum() < FEWEST_POINTS or held <= expected:
        return Support(0.0, 0.0)
    if held < 1 - _FEW_STRAYS:
        # Strays that hug the points are the flanks of narrow groups. Others miss by 1/4 on average.
        error = math.sqrt(1 / 48 / weights[~on].sum())
        if np.average(misses[~on], weights=weights[~on]) < 0.25 - 3 * error:
            return Support(0.0, 0.0)
    share = min(float((held - expected) / (1 - expected)), 1 - 1e-9)
    gain = float(np.average(np.log(share * on / chance + 1 - share), weights=weights))
    return Support(share, gain if gain * weights.sum() >= _LEAST_EVIDENCE else 0.0)


def _seeds(places: Floats, weights: Floats) -> set[tuple[float, float]]:
    """Likely steps, each with a place: the least and the usual gap among ever commoner values."""
    seeds = set()
    for least in {1, 2, math.ceil(weights.max() / 3)}:
        common = places[weights >= least]
        order = np.argsort(gaps := np.diff(common), kind="stable")
        for at in order[[0, len(order) // 8, len(order) // 2]] if len(order) else ():
            seeds.add((float(gaps[at]), float(common[at])))
    return seeds


def _follow(
    places: Floats, weights: Floats, step: float, start: float, finest: float
) -> tuple[float, float]:
    """The step and a point of the grid near `step` that fits best, over ever more places."""
    order = np.argsort(np.abs(places - start - step / 2), kind="stable")
    offsets, weights = places[order] - start, weights[order]
    frequency, reach, size = 1 / step, step, 8 if step < 2 * finest else 2
    while True:
        size = min(2 * size, len(offsets))
        known, reach = reach, float(np.ptp(offsets[:size]))
        half = min(math.ceil(8 * reach / known), 64)
        tried = frequency + np.arange(-half, half + 1) * (0.35 / known / half)
        tried = tried[(tried * step > 0.5) & (tried * finest < 1)]
        waves = (np.exp(2j * np.pi * np.outer(tried, offsets[:size])) * weights[:size]).sum(axis=1)
        best = np.abs(waves).argmax()
        frequency = float(tried[best])
        if size == len(offsets):
            return 1 / frequency, start + float(np.angle(waves[best])) / (2 * np.pi * frequency)


def _polish(places: Floats, weights: Floats, step: float, origin: float) -> tuple[float, float]:
    """Least squares through the places near the grid, in sums that every processor rounds alike."""
    points = np.rint((places - origin) / step)
    for _ in range(3):
        misses = np.abs(places - origin - step * points)
        near = (
            misses
            <= 4 * np.quantile(misses, 0.5, weights=weights, method="inverted_cdf") + 1e-9 * step
        )
        x, y = points[near] - points[near].mean(), places[near]
        if np.ptp(x) >= 1:
            step = math.fsum(x * (y - y[0])) / math.fsum(x * x)
            origin = math.fsum(y - step * points[near]) / len(y)
    return step, origin


def _candidates(tally: Tally, scale: Scale, written: float) -> Iterator[Grid]:
    places, weights = scale.forward(tally.values), tally.weights
    if not _TAME**-1 < np.abs(places).max() < _TAME or not np.diff(places).all():
        return
    finest = 1.05 * written if scale is SCALES[0] else 0.0  # or the digits' own grid would win
    for seed, start in sorted(_seeds(places, weights)):
        if seed < 0.9 * finest or not 0 < np.ptp(places) < seed * _MOST_POINTS:
            continue
        step, origin = _polish(places, weights, *_follow(places, weights, seed, start, finest))
        if scale is not SCALES[0]:
            yield Grid(float(f"{step:.0e}"), 0.0, scale, written / 2)  # the likeliest by far
        yield Grid(step, origin, scale, written / 2)
        if scale is SCALES[0] and finest < step < 10 * written:
            # Seen through the written digits, this step leaves the same beat.
            alias = 1 / (1 / written - 1 / step)
            origin = start - (origin - start) * alias / step
            yield Grid(*_polish(places, weights, alias, origin), scale, written / 2)


def _gain(grid: Grid, tally: Tally) -> float:
    """In log likelihood a value; 0 unless nearly all lie on the grid, and not by luck."""
    with np.errstate(over="ignore", invalid="ignore"):
        places, slack = grid.places(tally.values), grid.slack(tally.values)
        if not 1 < np.ptp(places) < _MOST_POINTS:
            return 0.0
    share, gain = support(places, tally.weights, slack, 2 * slack)
    size = tally.effective_size
    if grid.scale is not SCALES[0]:
        gain *= gain > _LEAST_GAIN
    elif slack.min() > 0.3:
        # A step this near the written one shows only as empty cells amid full ones.
        size = tally.weights.sum() * (evenness(places, tally.weights)[0] > EVEN)
    # Two values fix a grid, but for the steps between them; and some scale had to be chosen.
    cost = math.log(np.ptp(places)) + (1 if grid.scale is SCALES[0] else 3)
    return gain if share >= _NEARLY_ALL and (size - 2) * gain > cost else 0.0


def find_lattice(tally: Tally, written: float) -> Grid | None:
    """The grid that values lay on before they were converted, and written to this last unit."""
    common = np.sort(np.argsort(-tally.weights, kind="stable")[:_MOST_SEARCHED])
    searched = Tally(tally.values[common], tally.weights[common])
    grids = [grid for scale in SCALES for grid in _candidates(searched, scale, written)]
    gains = np.array([_gain(grid, searched) for grid in grids])
    if not gains.any():
        return None
    simplest = grids[np.argmax(gains >= 0.98 * gains.max())]
    return simplest if _gain(simplest, tally) else None
