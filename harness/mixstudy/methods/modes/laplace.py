"""The curvature at a mode, and its volume by Laplace's approximation."""

import math

from mixstudy.methods.modes.climb import Climber, survey
from mixstudy.model.data import COUNT
from mixstudy.model.likelihood import log2_density
from mixstudy.moves.chain import Chain
from mixstudy.moves.leap import can_leap
from mixstudy.numerics.arrays import Floats, Singles
from mixstudy.numerics.dense import add_multiple, ridged_cholesky
from mixstudy.numerics.functions import LN2
from mixstudy.numerics.jit import kernel, routine
from mixstudy.numerics.lanes import load, sqrt, store

_NUDGE = 0.005
_LARGEST_RIDGE = 1e7


@routine
def _measure_curvature(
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
            add_multiple(hessian[at], -sign / (2 * nudge), work.gradient, size)
        point[at] = middle
    height, factor = survey(chain, point, k, work), 1.0
    while not ridged_cholesky(hessian, ridge, factor, root, size):
        factor *= 4
        if factor > _LARGEST_RIDGE:
            return math.nan
    return height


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
        height = _measure_curvature(chain, point, k, work, matrices[0], root)
    else:  # a rough volume will do, and the whole curvature would cost more than the fit
        height = survey(chain, point, k, work)
        for at in range(len(root)):
            root[at, at] = math.sqrt(work.stiffness[at])
            spread[at] = 1 / root[at, at]
    if math.isnan(height):
        return height, height
    rows = chain.rows
    for block in range(rows.shape[1]):
        level = log2_density(rows, block, k)
        store(profile, block, level * LN2 * sqrt(load(chain.data.fields, (COUNT, block))))
    if can_leap(chain.prior):
        _marginal_spreads(root, work.direction, spread)
    log_volume = len(root) / 2 * math.log(2 * math.pi)
    for at in range(len(root)):
        log_volume -= math.log(root[at, at])
    return height, log_volume
