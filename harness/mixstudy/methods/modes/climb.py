"""Up to the nearest mode, by L-BFGS.

SciPy's optimisers spend a hundred times as long on a step as the gradient does, and call BLAS.
"""

import math
from typing import NamedTuple

import numpy as np

from mixstudy.model.components import fill_slopes
from mixstudy.model.likelihood import evaluate
from mixstudy.model.points import place, point_size
from mixstudy.model.weights import each
from mixstudy.moves.chain import Chain
from mixstudy.moves.coordinates import (
    log_height,
    read_point,
    total_precision,
)
from mixstudy.moves.expect import expect
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.dense import add_multiple, dot
from mixstudy.numerics.jit import inline, kernel, routine

_MEMORY = 8
_MOST_STEPS, _MOST_HALVINGS = 150, 6
_SMALLEST_GAIN = 0.002  # that a step must promise
_LONGEST_STEP = 1.5  # in a logarithm, or in a component's standard deviations
# From this step on, a climb ends unless this many more steps like its last would reach its floor.
_FAIR_TRIAL, _PATIENCE = 8, 30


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


@routine
def _choose_direction(work: Climber, size: int, learnt: int) -> float:
    """Nocedal's two loops, around EM's step. Returns the slope in that direction."""
    direction, curvature, share = work.direction, work.factors[0], work.factors[1]
    for at in range(size):
        direction[at] = work.gradient[at]
    oldest = max(learnt - _MEMORY, 0)
    for age in range(learnt - 1, oldest - 1, -1):
        slot = age % _MEMORY
        share[slot] = dot(work.steps[slot], direction, size) / curvature[slot]
        add_multiple(direction, -share[slot], work.turns[slot], size)
    for at in range(size):
        direction[at] /= work.stiffness[at]
    for age in range(oldest, learnt):
        slot = age % _MEMORY
        back = dot(work.turns[slot], direction, size) / curvature[slot]
        add_multiple(direction, share[slot] - back, work.steps[slot], size)
    return dot(direction, work.gradient, size)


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
        add_multiple(point, length, work.direction, size)
        reached = survey(chain, point, k, work)
        for _ in range(_MOST_HALVINGS):
            if reached > height:
                break
            length /= 3
            add_multiple(point, -2 * length, work.direction, size)
            reached = survey(chain, point, k, work)
        if not reached > height:
            add_multiple(point, -length, work.direction, size)
            break
        for at in range(size):
            work.steps[slot, at] = length * work.direction[at]
            work.turns[slot, at] -= work.gradient[at]
        work.factors[0, slot] = dot(work.steps[slot], work.turns[slot], size)
        learnt = learnt + 1 if work.factors[0, slot] > 0 else 0
        if taken >= _FAIR_TRIAL and reached + _PATIENCE * (reached - height) < floor:
            return -math.inf
        height = reached
    return height


@inline
def _sort_by_means(chain: Chain, point: Floats, k: int) -> None:
    for last in range(1, k):
        for j in range(last, 0, -1):
            if point[k + j - 1] <= point[k + j]:
                break
            for parameter in range(chain.prior.parameters):
                a, b = place(chain.prior, k, parameter, j - 1), place(chain.prior, k, parameter, j)
                point[a], point[b] = point[b], point[a]


@kernel
def climb_all(
    chain: Chain, points: Floats, k: int, best: float, depth: float, work: Climber, heights: Floats
) -> None:
    """Climb from each point, giving up those that would end `depth` below the best."""
    for start in range(len(points)):
        heights[start] = climb(chain, points[start], k, best - depth, work)
        best = max(best, heights[start]) if math.isfinite(heights[start]) else best
        _sort_by_means(chain, points[start], k)
