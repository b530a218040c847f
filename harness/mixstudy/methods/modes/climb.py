"""Up to the nearest mode, by L-BFGS, and the curvature there.

SciPy's optimisers spend a hundred times as long on a step as the gradient does, and call BLAS.
"""

import math
from typing import NamedTuple

import numpy as np

from mixstudy.model.components import fill_slopes
from mixstudy.model.likelihood import evaluate
from mixstudy.model.points import point_size
from mixstudy.model.weights import each
from mixstudy.moves.chain import Chain
from mixstudy.moves.coordinates import (
    log_height,
    read_point,
    total_precision,
)
from mixstudy.moves.expect import expect
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine

_MEMORY = 8
_MOST_STEPS, _MOST_HALVINGS = 150, 6
_SMALLEST_GAIN = 0.002  # that a step must promise
_LONGEST_STEP = 1.5  # in a logarithm, or in a component's standard deviations
# From this step on, a climb ends unless this many more steps like its last would reach its floor.
_FAIR_TRIAL, _PATIENCE = 8, 30
_NUDGE = 0.005
_LARGEST_RIDGE = 1e7


class Climber(NamedTuple):
    """Room to work."""

    gradient: Floats
    # The curvature if each observation's component were known: EM's own step is the gradient
    # over this.
    stiffness: Floats
    unit: Floats  # 1, or for a mean its component's standard deviation
    direction: Floats
    steps: Floats  # (memory, coordinate)
    turns: Floats  # how the gradient fell over each step
    factors: Floats  # (2, memory)

    @classmethod
    def of_size(cls, size: int) -> "Climber":
        memories = np.zeros((2, _MEMORY, size))
        return cls(*np.zeros((4, size)), *memories, np.zeros((2, _MEMORY)))  # type: ignore[call-arg]


@routine
def survey(chain: Chain, point: Floats, k: int, work: Climber) -> float:
    """The point's log height, with its gradient (by Fisher's identity), stiffness and units."""
    prior, mixture, sums = chain.prior, chain.mixture, chain.allocation
    if not read_point(prior, mixture, point, k):
        return -math.inf
    evaluate(chain.data, mixture, chain.rows)
    expect(chain.data, mixture, chain.rows, sums)
    log_total = math.log(mixture.total_weight)
    for j in range(k):
        count = sums.count[j] + each(prior, k)
        expected = total_precision(chain, k) * mixture.weight[j] / mixture.total_weight
        work.gradient[j] = count - expected * (1 + log_total)
        work.stiffness[j], work.unit[j] = (count + expected) / 2, 1.0
    fill_slopes(prior, mixture, sums, work.gradient, work.stiffness, work.unit)
    return log_height(chain, mixture, point, log_total)


@inline
def _dot(a: Floats, b: Floats, size: int) -> float:
    total = 0.0
    for at in range(size):
        total += a[at] * b[at]
    return total


@inline
def _add(target: Floats, factor: float, other: Floats, size: int) -> None:
    for at in range(size):
        target[at] += factor * other[at]


@routine
def _choose_direction(work: Climber, size: int, learnt: int) -> float:
    """Nocedal's two loops, around EM's step. Returns the slope in that direction."""
    direction, curvature, share = work.direction, work.factors[0], work.factors[1]
    for at in range(size):
        direction[at] = work.gradient[at]
    oldest = max(learnt - _MEMORY, 0)
    for age in range(learnt - 1, oldest - 1, -1):
        slot = age % _MEMORY
        share[slot] = _dot(work.steps[slot], direction, size) / curvature[slot]
        _add(direction, -share[slot], work.turns[slot], size)
    for at in range(size):
        direction[at] /= work.stiffness[at]
    for age in range(oldest, learnt):
        slot = age % _MEMORY
        back = _dot(work.turns[slot], direction, size) / curvature[slot]
        _add(direction, share[slot] - back, work.steps[slot], size)
    return _dot(direction, work.gradient, size)


@routine
def climb(chain: Chain, point: Floats, k: int, floor: float, work: Climber) -> float:
    """Move `point` up, and return its log height; -inf if it would stay below `floor`."""
    size, learnt = point_size(chain.prior, k), 0
    height = survey(chain, point, k, work)
    for taken in range(_MOST_STEPS if height > -math.inf else 0):
        slope = _choose_direction(work, size, learnt)
        if not slope > _SMALLEST_GAIN:
            break
        slot, length = learnt % _MEMORY, 1.0
        for at in range(size):
            length = min(length, _LONGEST_STEP * work.unit[at] / abs(work.direction[at]))
            work.turns[slot, at] = work.gradient[at]
        _add(point, length, work.direction, size)
        reached = survey(chain, point, k, work)
        for _ in range(_MOST_HALVINGS):
            if reached > height:
                break
            length /= 3
            _add(point, -2 * length, work.direction, size)
            reached = survey(chain, point, k, work)
        if not reached > height:
            _add(point, -length, work.direction, size)
            break
        for at in range(size):
            work.steps[slot, at] = length * work.direction[at]
            work.turns[slot, at] -= work.gradient[at]
        work.factors[0, slot] = _dot(work.steps[slot], work.turns[slot], size)
        learnt = learnt + 1 if work.factors[0, slot] > 0 else 0
        if taken >= _FAIR_TRIAL and reached + _PATIENCE * (reached - height) < floor:
            return -math.inf
        height = reached
    return height


@routine
def cholesky(matrix: Floats, ridge: Floats, factor: float, root: Floats, size: int) -> bool:
    """Of `matrix` with `factor * ridge` on its diagonal. Says if that is positive definite."""
    for row in range(size):
        for column in range(row + 1):
            left = (matrix[row, column] + matrix[column, row]) / 2
            left -= _dot(root[row], root[column], column)
            if column < row:
                root[row, column] = left / root[column, column]
            elif left + factor * ridge[row] > ridge[row] / 2:
                root[row, row] = math.sqrt(left + factor * ridge[row])
            else:
                return False
    return True


@routine
def measure_curvature(
    chain: Chain, point: Floats, k: int, work: Climber, hessian: Floats, root: Floats
) -> float:
    """Fill `root`, the Cholesky factor of the precision. Returns the log height, or NaN.

    A ridge keeps flat directions within about one unit, where a quadratic can still hold.
    """
    size, ridge = len(root), work.direction
    survey(chain, point, k, work)
    for at in range(size):
        ridge[at] = 0.25 / work.unit[at] ** 2
    for at in range(size):
        middle, nudge = point[at], _NUDGE * math.sqrt(0.25 / ridge[at])
        for sign in (-1.0, 1.0):
            point[at] = middle + sign * nudge
            survey(chain, point, k, work)
            _add(hessian[at], -sign / (2 * nudge), work.gradient, size)
        point[at] = middle
    height, factor = survey(chain, point, k, work), 1.0
    while not cholesky(hessian, ridge, factor, root, size):
        factor *= 4
        if factor > _LARGEST_RIDGE:
            return math.nan
    return height
