"""One iteration of EM, and when a component counts as collapsed."""

import math

import numpy as np

from mixstudy.methods.em.state import MEAN, WEIGHT, State, covariance, dimension
from mixstudy.methods.settings import SPARE_VALUES
from mixstudy.model.components import prepare, put
from mixstudy.model.likelihood import evaluate, log_likelihood
from mixstudy.model.mixture import Component
from mixstudy.moves.expect import expect
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine

_VANISHED = 1e-20  # a variance, in squared ranges of the sample
# Moments are summed in single precision, so one step cannot tell a variance that falls by more.
_STEEPEST_FALL = 1e-5
_EVIDENCE = 0.25  # observations


@inline
def _read_point(state: State, point: Floats, k: int) -> bool:
    """Says whether the point is a mixture, and short of a collapse that EM would not undo."""
    mixture, lightest = state.mixture, (dimension(state) + SPARE_VALUES) / (2 * state.data.n)
    mixture.k, mixture.total_weight = k, 0.0
    for j in range(k):
        weight, variance = point[j, WEIGHT], point[j, covariance(1, 0, 0)]
        if not (weight >= lightest and variance > _VANISHED):
            return False
        put(mixture, j, Component(weight, point[j, MEAN], variance))
        prepare(mixture, j)
        mixture.total_weight += weight
    return True


@inline
def _maximize(state: State, point: Floats, better: Floats, k: int) -> None:
    sums, at, total = state.allocation, covariance(1, 0, 0), 0.0
    for j in range(k):
        total += sums.count[j]
    for j in range(k):
        share = 1 / sums.count[j]
        move, square = sums.deviation[j] * share, sums.square[j] * share
        better[j, WEIGHT], better[j, MEAN] = sums.count[j] / total, point[j, MEAN] + move
        better[j, at] = max(square - move * move, _STEEPEST_FALL * square)


@inline
def _pool_covariances(state: State, point: Floats, k: int) -> None:
    d = dimension(state)
    for at in range(covariance(d, 0, 0), covariance(d, d, 0)):
        pooled = 0.0
        for j in range(k):
            pooled += point[j, WEIGHT] * point[j, at]
        for j in range(k):
            point[j, at] = pooled


@routine
def step(state: State, point: Floats, better: Floats, k: int) -> float:
    """Fill `better`. Returns the log-likelihood of `point`, or -inf if it has none."""
    if not _read_point(state, point, k):
        return -math.inf
    state.plan.iterations += 1
    evaluate(state.data, state.mixture, state.rows)
    expect(state.data, state.mixture, state.rows, state.allocation)
    _maximize(state, point, better, k)
    if state.plan.common_variance:
        _pool_covariances(state, better, k)
    return log_likelihood(state.data, state.mixture)


@inline
def _beyond_two_cells(edges: Floats, mean: float, variance: float) -> float:
    """A component's probability outside the two cells that meet nearest to its mean."""
    if not edges[0] < mean < edges[-1]:
        return 1.0
    above = np.searchsorted(edges, mean)
    nearest = above - (mean - edges[above - 1] < edges[above] - mean)
    low, high = edges[max(nearest - 1, 0)], edges[min(nearest + 1, len(edges) - 1)]
    scale = math.sqrt(2 * variance)
    return (math.erfc((mean - low) / scale) + math.erfc((high - mean) / scale)) / 2


@routine
def is_collapsed(state: State, point: Floats, k: int) -> bool:
    """Whether a component is too light or, among rounded values, bound for a variance of zero.

    There the likelihood stays finite, and EM only creeps: two neighbouring cells are fitted best
    by a point on their common edge. It takes a third cell to hold a variance up.
    """
    n, is_common, beyond = state.data.n, state.plan.common_variance, 0.0
    for j in range(k):
        count = n * point[j, WEIGHT]
        if count < dimension(state) + SPARE_VALUES - 1e-4:
            return True
        if len(state.edges):
            share = _beyond_two_cells(state.edges, point[j, MEAN], point[j, covariance(1, 0, 0)])
            beyond = beyond * is_common + count * share
            if beyond < _EVIDENCE and (j == k - 1 or not is_common):
                return True
    return False
