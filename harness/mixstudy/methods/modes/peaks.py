"""Climb from many starts, and weigh a mode by Laplace's approximation."""

import math

from mixstudy.methods.modes.climb import Climber, climb, measure_curvature, survey
from mixstudy.model.data import COUNT
from mixstudy.model.likelihood import sum_rows
from mixstudy.model.points import place
from mixstudy.moves.chain import Chain
from mixstudy.moves.leap import can_leap
from mixstudy.numerics.arrays import Floats, Singles
from mixstudy.numerics.functions import LN2, log2
from mixstudy.numerics.jit import inline, kernel, routine
from mixstudy.numerics.lanes import load, sqrt, store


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
    if can_leap(chain.prior):
        height = measure_curvature(chain, point, k, work, matrices[0], root)
    else:  # a rough volume will do, and the whole curvature would cost more than the fit
        height = survey(chain, point, k, work)
        for at in range(len(root)):
            root[at, at] = math.sqrt(work.stiffness[at])
            spread[at] = 1 / root[at, at]
    if math.isnan(height):
        return height, height
    rows = chain.rows
    for block in range(rows.shape[1]):
        level = load(rows, (len(rows) - 1, block)) + log2(sum_rows(rows, block, k))
        store(profile, block, level * LN2 * sqrt(load(chain.data.fields, (COUNT, block))))
    if can_leap(chain.prior):
        _marginal_spreads(root, work.direction, spread)
    log_volume = len(root) / 2 * math.log(2 * math.pi)
    for at in range(len(root)):
        log_volume -= math.log(root[at, at])
    return height, log_volume
