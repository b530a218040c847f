"""One iteration of EM, and when a component counts as collapsed."""

import math
from typing import Any

import numpy as np

from mixstudy.methods.em.state import MEAN, WEIGHT, State, covariance, dimension, form
from mixstudy.methods.settings import SPARE_VALUES
from mixstudy.model.components import by_family, is_within, prepare, put
from mixstudy.model.components.vector.records import BORN
from mixstudy.model.likelihood import evaluate, log_likelihood
from mixstudy.model.mixture import Component
from mixstudy.moves.expect import expect
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.matrices import first

_VANISHED = 1e-20  # a variance, in squared ranges of the sample
# Moments are summed in single precision, so one step cannot tell a variance that falls by more.
# Keeping this share of the old one moves no optimum.
_KEPT = 1e-5
_EVIDENCE = 0.25  # observations


@inline
def _put_scalar(state: State, point: Floats, j: int, blurs: float) -> bool:
    variance = point[j, covariance(1, 0, 0)]
    put(state.mixture, j, Component(point[j, WEIGHT], point[j, MEAN], variance))
    return bool(variance > _VANISHED)


@inline
def _put_vector(state: Any, point: Floats, j: int, blurs: float) -> bool:
    shape, matrix = form(state), state.mixture.room[BORN]
    for row in range(shape.d):
        for column in range(first(shape, row), row + 1):
            matrix[row, column] = point[j, covariance(shape.d, row, column)]
        matrix[row, row] -= blurs * state.blur[row]
    put(state.mixture, j, Component(point[j, WEIGHT], point[j, MEAN:], matrix))
    return is_within(state.mixture, j)


# Puts a component in the mixture, less `blurs` times the rounding's covariances. Says whether
# any width is left in every direction.
_put = by_family(_put_scalar, _put_vector)


@inline
def _scalar_sums(state: State, j: int, row: int, column: int) -> tuple[float, float]:
    return state.allocation.deviation[j], state.allocation.square[j]


@inline
def _vector_sums(state: State, j: int, row: int, column: int) -> tuple[float, float]:
    return state.allocation.deviation[j, column], state.allocation.square[j, row, column]


# Of the column's deviations from the mean, and of their products with the row's.
_sums = by_family(_scalar_sums, _vector_sums)


@inline
def _read_point(state: State, point: Floats, k: int) -> bool:
    """Says whether the point is a mixture, and short of a collapse that EM would not undo."""
    mixture, lightest = state.mixture, (dimension(state) + SPARE_VALUES) / (2 * state.data.n)
    mixture.k, mixture.total_weight = k, 0.0
    for j in range(k):
        if not (point[j, WEIGHT] >= lightest and _put(state, point, j, 0.0)):
            return False
        prepare(mixture, j)
        mixture.total_weight += point[j, WEIGHT]
    return True


@inline
def _maximize(state: State, point: Floats, better: Floats, k: int) -> None:
    """As if every component had covariances of its own, with no constraint."""
    shape, counts, total = form(state), state.allocation.count, 0.0
    for j in range(k):
        total += counts[j]
    for j in range(k):
        better[j, WEIGHT], share = counts[j] / total, 1 / counts[j]
        for row in range(shape.d):
            move = _sums(state, j, row, row)[0] * share
            better[j, MEAN + row] = point[j, MEAN + row] + move
            for column in range(first(shape, row), row + 1):
                deviation, square = _sums(state, j, row, column)
                at, moved = covariance(shape.d, row, column), move * deviation * share
                entry = square * share - moved
                better[j, at] = entry + _KEPT * (point[j, at] + moved - entry)


@inline
def _pool_covariances(state: State, point: Floats, k: int) -> None:
    d = dimension(state)
    for at in range(covariance(d, 0, 0), covariance(d, d, 0)):
        pooled = 0.0
        for j in range(k):
            pooled += point[j, WEIGHT] * point[j, at]
        for j in range(k):
            point[j, at] = pooled


@inline
def _make_spherical(state: State, point: Floats, better: Floats, j: int) -> None:
    """The mean of the variances; or, where coordinates are rounded unequally, a scoring step."""
    d, total, weights = dimension(state), 0.0, 0.0
    former = max(point[j, covariance(d, 0, 0)] - state.blur[0], _VANISHED)
    for row in range(d):
        weight = 1 / (former + state.blur[row]) ** 2
        total += weight * (better[j, covariance(d, row, row)] - state.blur[row])
        weights += weight
    for row in range(d):
        better[j, covariance(d, row, row)] = total / weights + state.blur[row]


@routine
def step(state: State, point: Floats, better: Floats, k: int) -> float:
    """Fill `better`. Returns the log-likelihood of `point`, or -inf if it has none."""
    if not _read_point(state, point, k):
        return -math.inf
    state.plan.iterations += 1
    evaluate(state.data, state.mixture, state.rows)
    expect(state.data, state.mixture, state.rows, state.allocation)
    _maximize(state, point, better, k)
    if state.plan.is_common:
        _pool_covariances(state, better, k)
    for j in range(k if state.plan.is_spherical else 0):
        _make_spherical(state, point, better, j)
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
    """Whether a component is too light, or has no width beyond that of the rounding.

    Among rounded scalars the likelihood stays finite, and EM only creeps towards a variance of
    zero: two neighbouring cells are fitted best by a point on their common edge. It takes a third
    cell to hold a variance up.
    """
    n, is_common, beyond = state.data.n, state.plan.is_common, 0.0
    for j in range(k):
        count = n * point[j, WEIGHT]
        if count < dimension(state) + SPARE_VALUES - 1e-4 or not _put(state, point, j, 1.0):
            return True
        if len(state.edges):
            share = _beyond_two_cells(state.edges, point[j, MEAN], point[j, covariance(1, 0, 0)])
            beyond = beyond * is_common + count * share
            if beyond < _EVIDENCE and (j == k - 1 or not is_common):
                return True
    return False
