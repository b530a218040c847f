"""A start for many small groups, which pay only all together: no single steps lead to them."""

import math

import numpy as np

from mixstudy.methods.modes.cells import Cells
from mixstudy.numerics.arrays import Floats

_COST_OF_A_GROUP = 2.0  # in log-likelihood


def cut_at_gaps(cells: Cells, most: int) -> tuple[Floats, Floats, float] | None:
    """The weights, means and shared variance of the best groups between the widest gaps."""
    counts, middles = np.diff(cells.below), (cells.lower + cells.upper) / 2
    n, moments = float(cells.below[-1]), counts * middles
    squares = float((counts * (middles**2 + (cells.upper - cells.lower) ** 2 / 4)).sum())
    cuts = np.argsort(cells.upper[:-1] - cells.lower[1:], kind="stable") + 1
    best, highest = None, -math.inf
    for k in range(1, min(most, len(counts) // 2) + 1):
        first = np.append(0, np.sort(cuts[: k - 1]))
        sizes, totals = np.add.reduceat(counts, first), np.add.reduceat(moments, first)
        variance = max((squares - float((totals**2 / sizes).sum())) / n, 1e-14)
        score = math.fsum(size * math.log(size) for size in sizes.tolist())
        score -= (n - k) / 2 * math.log(variance) + _COST_OF_A_GROUP * k
        if score > highest:
            best, highest = (sizes / n, totals / sizes, variance), score
    return best
