"""Starts that splits and windows do not lead to: many small groups, and lone values."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from mixstudy.methods.modes.cells import Cells
from mixstudy.numerics.arrays import Floats, Ints

_COST_OF_A_GROUP = 2.0  # in log-likelihood
_SHARP_FALL = 10.0  # a ratio of two gaps
_LONE_VALUES = 4

Runs = tuple[Floats, Floats, float]  # of sorted values: sizes, means and a shared variance


def _between_widest_gaps(cells: Cells, ks: Iterable[int]) -> Iterator[Runs]:
    counts, middles = np.diff(cells.below), (cells.lower + cells.upper) / 2
    n, moments = float(cells.below[-1]), counts * middles
    squares = float((counts * (middles**2 + (cells.upper - cells.lower) ** 2 / 4)).sum())
    cuts: Ints = np.argsort(cells.upper[:-1] - cells.lower[1:], kind="stable") + 1
    for k in ks:
        first = np.append(0, np.sort(cuts[: k - 1]))
        sizes, totals = np.add.reduceat(counts, first), np.add.reduceat(moments, first)
        yield sizes, totals / sizes, max((squares - float((totals**2 / sizes).sum())) / n, 1e-14)


def cut_at_gaps(cells: Cells, most: int) -> Runs | None:
    """The best groups between the widest gaps."""

    def score(groups: Runs) -> float:
        sizes, _, variance = groups
        of_weights = math.fsum(size * math.log(size) for size in sizes.tolist())
        of_spread = (cells.below[-1] - len(sizes)) / 2 * math.log(variance)
        return float(of_weights - (of_spread + _COST_OF_A_GROUP * len(sizes)))

    ks = range(1, min(most, len(cells.lower) // 2) + 1)
    return max(_between_widest_gaps(cells, ks), key=score, default=None)


def cut_at_sharpest_fall(cells: Cells, most: int) -> Runs | None:
    """Where the gaps fall most in width: a spike is one group, and every other value is one too.

    Under a random rate a spike makes a wide component so dear that this can be the heaviest mode.
    """
    gaps = np.sort(np.diff(cells.lower + cells.upper) / 2)[::-1]
    gaps = np.append(gaps, (cells.upper - cells.lower).max(initial=0))[:most]
    gaps = gaps[gaps > 0]
    falls = gaps[:-1] / gaps[1:]
    if falls.max(initial=0) < _SHARP_FALL:
        return None
    return next(_between_widest_gaps(cells, [int(falls.argmax()) + 2]))


def spike_and_rest(groups: Runs) -> list[float]:
    """A point of two components: the fullest group, and all the others."""
    sizes, means, variance = groups
    spike, n = int(sizes.argmax()), float(sizes.sum())
    others = sizes * (np.arange(len(sizes)) != spike)
    mean = np.average(means, weights=others)
    spread = np.average((means - mean) ** 2, weights=others) + variance
    log_weights = math.log(sizes[spike] / n), math.log(others.sum() / n)
    return [*log_weights, means[spike], mean, math.log(variance), math.log(spread)]


def with_lone_values(cells: Cells, point: Floats, log_variance: float) -> Floats:
    """Points with one more component, each on a cell where the mixture's density is lowest."""
    log_weights, means, log_variances = components = point.reshape(3, -1)
    middles = (cells.lower + cells.upper)[:, None] / 2
    terms = log_weights - (log_variances + (middles - means) ** 2 / np.exp(log_variances)) / 2
    lowest = middles[np.argsort(terms.max(axis=1), kind="stable")[:_LONE_VALUES], 0]
    lone = ([math.log(2 / cells.below[-1]), mean, log_variance] for mean in lowest)
    return np.array([np.column_stack([components, each]).ravel() for each in lone])
