"""EM from one start, accelerated by SQUAREM (Varadhan and Roland 2008, their scheme S3)."""

import math

from mixstudy.methods.em.state import MEAN, WEIGHT, State, copy_point, covariance, dimension, form
from mixstudy.methods.em.step import step
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine

_FIRST_REACH, _GROWTH = 4.0, 4.0  # of the longest leap allowed, in steps
_NOISE = 3e-7  # of each observation's log density


@inline
def _squared_lengths(
    state: State, point: Floats, first: Floats, second: Floats, k: int
) -> tuple[float, float]:
    """Of the first step, and of how the second differs from it.

    They are measured by the information that the sample would hold if its components were known,
    which frees them of units. The first is then about what a step adds to the log-likelihood.
    """
    d, stride, bend = dimension(state), 0.0, 0.0
    for j in range(k):
        weight = point[j, WEIGHT]
        stride, bend = _add(stride, bend, 1 / weight, point, first, second, j, WEIGHT)
        for row in range(d):
            of_mean = weight / point[j, covariance(d, row, row)]
            stride, bend = _add(stride, bend, of_mean, point, first, second, j, MEAN + row)
            for column in range(matrices.first(form(state), row), row + 1):
                of_entry = of_mean / point[j, covariance(d, column, column)] / (1 + (row == column))
                at = covariance(d, row, column)
                stride, bend = _add(stride, bend, of_entry, point, first, second, j, at)
    return stride * state.data.n, bend * state.data.n


@inline
def _add(
    stride: float,
    bend: float,
    information: float,
    point: Floats,
    first: Floats,
    second: Floats,
    j: int,
    at: int,
) -> tuple[float, float]:
    move = first[j, at] - point[j, at]
    turn = second[j, at] - first[j, at] - move
    return stride + information * move * move, bend + information * turn * turn


@inline
def _leap(state: State, point: Floats, first: Floats, second: Floats, k: int, steps: float) -> None:
    """Replace `first` by the point this many steps along the parabola through all three."""
    d = dimension(state)
    for j in range(k):
        for at in range(covariance(d, d, 0)):
            move = first[j, at] - point[j, at]
            turn = second[j, at] - first[j, at] - move
            first[j, at] = point[j, at] + steps * (2 * move + steps * turn)


@routine
def climb(state: State, point: Floats, k: int, tolerance: float, most: int) -> tuple[float, bool]:
    """Move `point` up until a step gains under `tolerance`, or for about `most` iterations.

    Returns the log-likelihood that it has at least, -inf if it collapsed, and whether it converged.
    The gain is judged from the step, since the log-likelihood is too rough to show the last ones.
    """
    first, second, plan = state.trail[0], state.trail[1], state.plan
    stop, reach, floor = plan.iterations + most, _FIRST_REACH, -math.inf
    while True:
        height = step(state, point, first, k)
        if floor > -math.inf and not height >= floor:  # the leap was a loss
            copy_point(state, second, point, k)
            reach, floor = max(reach / _GROWTH, 2.0), -math.inf
            continue
        if height > -math.inf:
            height = step(state, first, second, k)
        if not height > -math.inf:
            return -math.inf, False
        stride, bend = _squared_lengths(state, point, first, second, k)
        if stride < tolerance or plan.iterations >= stop:
            copy_point(state, second, point, k)
            return height, stride < tolerance
        steps = min(max(math.sqrt(stride / bend), 1.0), reach)
        reach *= _GROWTH if steps == reach else 1.0
        _leap(state, point, first, second, k, steps)
        floor = height - _NOISE * state.data.n
        if not step(state, first, point, k) > -math.inf:
            copy_point(state, second, point, k)
            reach, floor = max(steps / _GROWTH, 2.0), -math.inf
