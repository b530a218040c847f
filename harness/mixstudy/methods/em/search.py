"""The best optimum at one k: short runs from many starts, then long runs from the best of them."""

import math

from mixstudy.methods.em.climb import climb
from mixstudy.methods.em.starts import Sketch, make_start
from mixstudy.methods.em.state import State, copy_point
from mixstudy.methods.em.step import is_collapsed, step
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.functions import LN2
from mixstudy.numerics.jit import inline, kernel

_SHORT_RUN = 8  # iterations
_ATTEMPTS = 3  # at a start that outlasts its short run
_STARTS_A_FINALIST = 6
# What a step may still gain at an optimum; and at one that is too low to be chosen.
_FINE, _ROUGH = 1e-8, 1e-3
_SETBACK = 1e9  # puts a start that looks collapsed behind all that do not
# Columns of the standings: a start's log-likelihood, how far it has been taken, and whether
# it converged there.
_HEIGHT, _STAGE, _CONVERGED = range(3)
STANDINGS = 3
_BEGUN, _NEAR, _FINISHED = range(3)


@inline
def _leader(standings: Floats, first_stage: int, last_stage: int) -> int:
    """The highest start at these stages; -1 if all have collapsed."""
    leader, highest = -1, -math.inf
    for start in range(len(standings)):
        height, stage = standings[start, _HEIGHT], standings[start, _STAGE]
        if first_stage <= stage <= last_stage and height > highest:
            leader, highest = start, height
    return leader


@inline
def _advance(state: State, point: Floats, k: int, standing: Floats) -> None:
    """Take a start to its next stage. In a large sample, sums are too rough for `_FINE`."""
    standing[_STAGE] += 1
    n = state.data.n
    tolerance = _ROUGH if standing[_STAGE] == _NEAR else max(_FINE, 1e-11 * n, 1e-15 * n * n)
    height, standing[_CONVERGED] = climb(state, point, k, tolerance, state.plan.most_iterations)
    standing[_HEIGHT] = -math.inf if is_collapsed(state, point, k) else height


@kernel
def search(
    state: State,
    sketch: Sketch,
    parent: Floats,
    best: Floats,
    points: Floats,
    standings: Floats,
    turn: int,
    contending: float,
) -> tuple[float, float, bool]:
    """Fill `best`, from as many starts as `standings` has rows; each `turn` has other starts.

    Returns its log-likelihood, -inf if every start collapsed; the sum of the logarithms of each
    observation's largest probability; and whether it converged. Only an optimum above
    `contending` is refined to the last digits.
    """
    k, short_run = len(best), min(_SHORT_RUN, state.plan.most_iterations)
    for start in range(len(standings)):
        for attempt in range(_ATTEMPTS):
            number = start + (turn * _ATTEMPTS + attempt) * len(standings)
            make_start(state, sketch, parent, points[start], k, number)
            height, _ = climb(state, points[start], k, _ROUGH, short_run)
            if height > -math.inf:
                break
        standings[start, _HEIGHT] = height - _SETBACK * is_collapsed(state, points[start], k)
        standings[start, _STAGE] = _BEGUN
    wanted = -(-len(standings) // _STARTS_A_FINALIST)
    while True:
        start = _leader(standings, _BEGUN, _BEGUN)
        if wanted and start >= 0:
            _advance(state, points[start], k, standings[start])
            wanted -= standings[start, _HEIGHT] > -math.inf
            continue
        start = _leader(standings, _NEAR, _FINISHED)
        if start < 0:
            return -math.inf, 0.0, False
        if standings[start, _STAGE] == _FINISHED or standings[start, _HEIGHT] < contending:
            break
        _advance(state, points[start], k, standings[start])
        wanted += standings[start, _HEIGHT] == -math.inf
    copy_point(state, points[start], best, k)
    height = step(state, best, state.trail[0], k)
    # An observation's largest term is 1 in `rows`, so its largest probability is 1 over their sum.
    return height, -state.mixture.log2_total * LN2, standings[start, _CONVERGED] > 0
