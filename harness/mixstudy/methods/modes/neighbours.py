"""The modes that lie one component away from a given one."""

import math

import numpy as np

from mixstudy.methods.modes.cells import Cells
from mixstudy.methods.modes.climb import Climber, climb, measure_curvature
from mixstudy.methods.modes.windows import LAST, score_windows, take_window
from mixstudy.model.components.scalar.split_map import Shape, merge, split
from mixstudy.model.data import COUNT
from mixstudy.model.likelihood import sum_rows
from mixstudy.model.mixture import Component
from mixstudy.model.points import place
from mixstudy.moves.birth_death import proposed_weight
from mixstudy.moves.chain import Chain
from mixstudy.moves.coordinates import read_point, write_point
from mixstudy.moves.jump import add, begin, commit, prepare_added, remove
from mixstudy.numerics.arrays import Floats, Singles
from mixstudy.numerics.functions import LN2, log2
from mixstudy.numerics.jit import inline, kernel, routine
from mixstudy.numerics.lanes import load, sqrt, store

_WINDOWS = 5
# Side by side; a narrow shoulder on either side; and one inside the other.
SPLITS = (Shape(0.5, 1.5, 0.0), Shape(0.25, 1.4, 0.5), Shape(0.75, 1.4, -0.5), Shape(0.5, 0.1, 1.2))


@routine
def _alter(chain: Chain, option: int, splits: int, window: Component) -> None:
    """Split a component, or add one at a window. With no splits, drop one or merge two."""
    mixture, common = chain.mixture, chain.prior.common_variance
    kind, j = divmod(option, mixture.k)
    begin(mixture)
    if kind < splits:
        for half in split(remove(mixture, j), SPLITS[kind], common):
            add(mixture, half)
    elif splits:
        add(mixture, window)
    elif kind == 0:
        remove(mixture, j)
    else:
        add(mixture, merge(remove(mixture, j), remove(mixture, j + 1), common)[0])
    prepare_added(mixture)
    commit(mixture, chain.rows, proposed_weight(mixture))


@kernel
def _find_starts(
    chain: Chain, cells: Cells, center: Floats, k: int, splits: int, work: Floats, starts: Floats
) -> int:
    read_point(chain.prior, chain.mixture, center, k)
    if splits:
        score_windows(chain, cells, work)
    window = Component(0.0, 0.0, 1.0)
    for option in range(len(starts)):
        read_point(chain.prior, chain.mixture, center, k)
        if splits and option >= splits * k:
            window = take_window(chain, cells, work)
            if window.weight == 0:
                return option
        _alter(chain, option, splits, window)
        write_point(chain.prior, chain.mixture, starts[option], 0.0)
    return len(starts)


def starts_beside(chain: Chain, cells: Cells, center: Floats, k: int, splits: int) -> Floats:
    """Points with k + 1 components, trying so many of SPLITS; or, given none, with k - 1."""
    each = 2 if chain.prior.common_variance else 3
    shape = (
        (splits * k + _WINDOWS, len(center) + each) if splits else (2 * k - 1, len(center) - each)
    )
    starts, work = np.zeros(shape), np.zeros((LAST + 1, len(cells.lower) + 1))
    return starts[: _find_starts(chain, cells, center, k, splits, work, starts)]


@inline
def _sort_by_means(chain: Chain, point: Floats, k: int) -> None:
    for last in range(1, k):
        for j in range(last, 0, -1):
            if point[k + j - 1] <= point[k + j]:
                break
            for parameter in range(3):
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
    chain: Chain,
    point: Floats,
    k: int,
    work: Climber,
    matrices: Floats,
    spread: Floats,
    profile: Singles,
) -> tuple[float, float]:
    """The log height and log volume, or NaN. Fills the second matrix, `spread` and `profile`."""
    root = matrices[1]
    height = measure_curvature(chain, point, k, work, matrices[0], root)
    if math.isnan(height):
        return height, height
    rows = chain.rows
    for block in range(rows.shape[1]):
        level = load(rows, (len(rows) - 1, block)) + log2(sum_rows(rows, block, k))
        store(profile, block, level * LN2 * sqrt(load(chain.data.fields, (COUNT, block))))
    _marginal_spreads(root, work.direction, spread)
    log_volume = len(root) / 2 * math.log(2 * math.pi)
    for at in range(len(root)):
        log_volume -= math.log(root[at, at])
    return height, log_volume
