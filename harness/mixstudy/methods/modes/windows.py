"""Windows of the sorted sample that hold far more values than a mixture predicts."""

import math

from mixstudy.methods.modes.cells import Cells
from mixstudy.model.components.scalar.prior import log_term_of_precisions, precision_sum
from mixstudy.model.mixture import Component, Mixture
from mixstudy.moves.chain import Chain
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine

# Rows of the work array, which has a column for each cell: the mixture's expected count below the
# cell's two ends; and the score and the last cell of the best window that starts there.
BELOW_LOWER, BELOW_UPPER, SCORE, LAST = range(4)
_LEAST_EXCESS = 1.2  # times the expected count
_WINDOW_SDS = 3.0


@inline
def _probability_below(mixture: Mixture, x: float) -> float:
    total = 0.0
    for j in range(mixture.k):
        z = (mixture.mean[j] - x) * mixture.inverse_sd[j]
        tail = 2.0 if z < -7 else 0.0 if z > 7 else math.erfc(z * math.sqrt(0.5))
        total += mixture.weight[j] * tail
    return total / (2 * mixture.total_weight)


@inline
def _counts(cells: Cells, work: Floats, first: int, last: int) -> tuple[float, float]:
    """Observed and expected."""
    count = cells.below[last + 1] - cells.below[first]
    return count, max(work[BELOW_UPPER, last] - work[BELOW_LOWER, first], 1e-9)


@inline
def _variance(chain: Chain, cells: Cells, first: int, last: int) -> float:
    if chain.prior.common_variance:
        return float(chain.mixture.variance[0])
    return float(((cells.upper[last] - cells.lower[first]) / _WINDOW_SDS) ** 2)


@routine
def score_windows(chain: Chain, cells: Cells, work: Floats) -> None:
    """By a rough log Bayes factor, up to a constant, for a new component there."""
    prior, mixture, size = chain.prior, chain.mixture, len(cells.lower)
    for cell in range(size):
        below = work[BELOW_LOWER, cell] = chain.data.n * _probability_below(
            mixture, cells.lower[cell]
        )
        if cells.upper[cell] > cells.lower[cell]:
            below = chain.data.n * _probability_below(mixture, cells.upper[cell])
        work[BELOW_UPPER, cell], work[SCORE, cell] = below, -math.inf
    precisions, length = precision_sum(prior, mixture, mixture.k), 1
    while length < size:
        for first in range(0, size - length + 1, max(length // 4, 1)):
            last = first + length - 1
            count, expected = _counts(cells, work, first, last)
            excess = count - expected
            if count < _LEAST_EXCESS * expected or excess * excess < 4 * expected:
                continue
            variance = _variance(chain, cells, first, last)
            if not (variance > 0 and cells.upper[last] > cells.lower[first]):
                continue
            score = count * math.log(count / expected) - excess + math.log(variance / count) / 2
            if not prior.common_variance:
                score += log_term_of_precisions(prior, mixture.k + 1, precisions + 1 / variance)
                score -= prior.precision_shape * math.log(variance)
            if score > work[SCORE, first]:
                work[SCORE, first], work[LAST, first] = score, last
        length += max(length // 2, 1)


@routine
def take_window(chain: Chain, cells: Cells, work: Floats) -> Component:
    """A component for the best window that overlaps none taken before; else a weightless one."""
    first = 0
    for cell in range(len(cells.lower)):
        first = cell if work[SCORE, cell] > work[SCORE, first] else first
    if len(cells.lower) == 0 or work[SCORE, first] == -math.inf:
        return Component(0.0, 0.0, 1.0)
    last = int(work[LAST, first])
    for cell in range(last + 1):
        if work[LAST, cell] >= first:
            work[SCORE, cell] = -math.inf
    count, expected = _counts(cells, work, first, last)
    middle = (cells.lower[first] + cells.upper[last]) / 2
    return Component(
        (count - expected) / chain.data.n, middle, _variance(chain, cells, first, last)
    )
