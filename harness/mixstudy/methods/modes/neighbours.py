"""The modes that lie one component away from a given one."""

import math

import numpy as np

from mixstudy.methods.modes.cells import Cells
from mixstudy.methods.modes.climb import Climber, climb, measure_curvature
from mixstudy.methods.modes.windows import LAST, score_windows, take_window
from mixstudy.model.mixture import Component
from mixstudy.moves.birth_death import proposed_weight
from mixstudy.moves.chain import Chain
from mixstudy.moves.coordinates import place, read_point, write_point
from mixstudy.moves.jump import add, begin, commit, prepare_added, remove
from mixstudy.moves.split_map import Shape, merge, split
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, kernel, routine

_HALVES = Shape(0.5, 1.5, 0.0)


@routine
def _alter(chain: Chain, option: int, is_up: bool, window: Component) -> None:
    """Up: split a component, or add one at a window. Down: drop one, or merge two neighbours."""
    mixture, common = chain.mixture, chain.prior.common_variance
    begin(mixture)
    if is_up and option < mixture.k:
        for half in split(remove(mixture, option), _HALVES, common):
            add(mixture, half)
    elif is_up:
        add(mixture, window)
    elif option < mixture.k:
        remove(mixture, option)
    else:
        first = option - mixture.k
        add(mixture, merge(remove(mixture, first), remove(mixture, first + 1), common)[0])
    prepare_added(mixture)
    commit(mixture, chain.rows, proposed_weight(mixture))


@routine
def _find_starts(
    chain: Chain, cells: Cells, center: Floats, k: int, is_up: bool, work: Floats, starts: Floats
) -> int:
    read_point(chain.prior, chain.mixture, center, k)
    if is_up:
        score_windows(chain, cells, work)
    window = Component(0.0, 0.0, 1.0)
    for option in range(len(starts)):
        read_point(chain.prior, chain.mixture, center, k)
        if is_up and option >= k:
            window = take_window(chain, cells, work)
            if window.weight == 0:
                return option
        _alter(chain, option, is_up, window)
        write_point(chain.prior, chain.mixture, starts[option], 0.0)
    return len(starts)


@kernel
def _starts(
    chain: Chain, cells: Cells, center: Floats, k: int, is_up: bool, work: Floats, starts: Floats
) -> int:
    return _find_starts(chain, cells, center, k, is_up, work, starts)


def starts_beside(chain: Chain, cells: Cells, center: Floats, k: int, windows: int) -> Floats:
    """Points with k + 1 components or, given no `windows` to try, with k - 1."""
    is_up = windows > 0
    each = 2 if chain.prior.common_variance else 3
    shape = (k + windows, len(center) + each) if is_up else (2 * k - 1, len(center) - each)
    starts, work = np.zeros(shape), np.zeros((LAST + 1, len(cells.lower) + 1))
    return starts[: _starts(chain, cells, center, k, is_up, work, starts)]


@inline
def _sort_by_means(chain: Chain, point: Floats, k: int) -> None:
    for last in range(1, k):
        for j in range(last, 0, -1):
            if point[k + j - 1] <= point[k + j]:
                break
            for parameter in range(3):
                a, b = place(chain.prior, k, parameter, j - 1), place(chain.prior, k, parameter, j)
                point[a], point[b] = point[b], point[a]


@routine
def _climb_each(
    chain: Chain, points: Floats, k: int, best: float, depth: float, work: Climber, heights: Floats
) -> None:
    for start in range(len(points)):
        heights[start] = climb(chain, points[start], k, best - depth, work)
        best = max(best, heights[start]) if math.isfinite(heights[start]) else best
        _sort_by_means(chain, points[start], k)


@kernel
def climb_all(
    chain: Chain, points: Floats, k: int, best: float, depth: float, work: Climber, heights: Floats
) -> None:
    """Climb from each point, giving up those that would end `depth` below the best."""
    _climb_each(chain, points, k, best, depth, work, heights)


@routine
def _marginal_spreads(root: Floats, column: Floats, spread: Floats) -> None:
    for at in range(len(root)):
        total = 0.0
        for row in range(at, len(root)):
            left = 1.0 if row == at else 0.0
            for before in range(at, row):
                left -= root[row, before] * column[before]
            column[row] = left / root[row, row]
            total += column[row] ** 2
        spread[at] = math.sqrt(total)


@kernel
def laplace(
    chain: Chain, point: Floats, k: int, work: Climber, matrices: Floats, spread: Floats
) -> float:
    """The log volume of a mode, or NaN. Fills `spread`, and the second matrix with its root."""
    root = matrices[1]
    if not measure_curvature(chain, point, k, work, matrices[0], root):
        return math.nan
    _marginal_spreads(root, work.direction, spread)
    log_volume = len(root) / 2 * math.log(2 * math.pi)
    for at in range(len(root)):
        log_volume -= math.log(root[at, at])
    return log_volume
