"""Replace the whole mixture by a draw near one of the modes that the search found.

This is an independence step (Tierney 1994), from a Student's t at each mode. A mixture is an
unordered set, so each mode matches the components to its own by a fixed rule. A draw that the
rule would match in another order is rejected, which leaves each mode one way to propose a set.
"""

import math
from typing import NamedTuple

from mixstudy.model.components import copy_component, prepare
from mixstudy.model.likelihood import evaluate
from mixstudy.model.mixture import Mixture, is_above_floor, sort_order
from mixstudy.model.points import place, point_size
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.moves.chain import Chain
from mixstudy.moves.coordinates import (
    log_height,
    read_point,
    total_precision,
    write_point,
)
from mixstudy.moves.filled import remember, stands
from mixstudy.moves.newborn import widening
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import gamma, normal, uniform

FREEDOM = 12.0
_MOST_PARAMETERS = 30  # of one component; with more, hardly a leap would be accepted


class Atlas(NamedTuple):
    """Modes, along the first axis of each array, and room to work."""

    period: int  # sweeps between two rounds of exploring; 0 for none
    n: int  # of the sample that the modes belong to
    k: Ints
    chance: Floats  # of being aimed at
    log_constant: Floats  # normalises the t
    center: Floats  # (mode, coordinate)
    spread: Floats  # standard deviations, for the matching
    root: Floats  # (mode, coordinate, coordinate): the lower Cholesky factor of the precision
    proposed: Mixture
    point: Floats
    gap: Floats
    order: Ints  # (2, component)


@inline
def can_leap(prior: StandardPrior) -> bool:
    return prior.parameters <= _MOST_PARAMETERS


@inline
def _match(prior: StandardPrior, atlas: Atlas, mode: int) -> bool:
    """Each of the mode's components in turn takes the point's nearest. Says if none has moved."""
    k, order, is_same = atlas.k[mode], atlas.order[0], True
    for j in range(k):
        order[j] = j
    for j in range(k):
        nearest, least = j, math.inf
        for other in range(j, k):
            distance = 0.0
            for parameter in range(prior.parameters):
                at = place(prior, k, parameter, j)
                gap = atlas.point[place(prior, k, parameter, order[other])] - atlas.center[mode, at]
                distance += (gap / atlas.spread[mode, at]) ** 2
            if distance < least:
                nearest, least = other, distance
        order[j], order[nearest] = order[nearest], order[j]
        is_same &= nearest == j
    return is_same


@routine
def squared_distance(prior: StandardPrior, atlas: Atlas, mode: int) -> tuple[float, bool]:
    """Mahalanobis's, from the mode to `atlas.point`; and whether that was in the mode's order."""
    k, is_in_order = atlas.k[mode], _match(prior, atlas, mode)
    for parameter in range(prior.parameters):
        for j in range(k):
            at = place(prior, k, parameter, j)
            own = atlas.point[place(prior, k, parameter, atlas.order[0, j])]
            atlas.gap[at] = own - atlas.center[mode, at]
    size, total = point_size(prior, k), 0.0
    for column in range(size):
        whitened = 0.0
        for row in range(column, size):
            whitened += atlas.root[mode, row, column] * atlas.gap[row]
        total += whitened * whitened
    return total, is_in_order


@routine
def _log_proposal_density(chain: Chain, atlas: Atlas, k: int, source: int) -> float:
    """Of `atlas.point` as a set. NaN if it was drawn at the mode `source`, but out of its order."""
    size, wider = point_size(chain.prior, k), widening(chain, atlas.n)
    highest, total = -math.inf, 0.0
    for mode in range(len(atlas.k)):
        if atlas.k[mode] != k:
            continue
        distance, is_in_order = squared_distance(chain.prior, atlas, mode)
        if mode == source and not is_in_order:
            return math.nan
        log_density = atlas.log_constant[mode] - size * math.log(wider)
        log_density -= (FREEDOM + size) / 2 * math.log1p(distance / (wider * wider * FREEDOM))
        if log_density > highest:
            highest, total = log_density, total * math.exp(highest - log_density)
        total += atlas.chance[mode] * math.exp(log_density - highest)
    return highest + math.log(total)


@routine
def draw_near(chain: Chain, atlas: Atlas, mode: int) -> bool:
    """Fill `atlas.point` and `atlas.proposed` from the mode's t. Says if that is a mixture."""
    size, root, step = point_size(chain.prior, atlas.k[mode]), atlas.root[mode], atlas.gap
    scale = widening(chain, atlas.n) * math.sqrt(FREEDOM / 2 / gamma(chain.random, FREEDOM / 2))
    for column in range(size - 1, -1, -1):
        left = scale * normal(chain.random)
        for row in range(column + 1, size):
            left -= root[row, column] * step[row]
        step[column] = left / root[column, column]
        atlas.point[column] = atlas.center[mode, column] + step[column]
    return read_point(chain.prior, atlas.proposed, atlas.point, atlas.k[mode])


@inline
def _log_target(chain: Chain, mixture: Mixture, point: Floats, log_total: float) -> float:
    return log_height(chain, mixture, point, log_total) + float(
        chain.prior.log_set_weight[mixture.k]
    )


@routine
def adopt(mixture: Mixture, atlas: Atlas) -> None:
    """Labels keep the order of their means, so that a leap counts as no swap."""
    new, old_order, new_order = atlas.proposed, atlas.order[0], atlas.order[1]
    for j in range(new.k):
        old_order[j] = new_order[j] = j
    sort_order(old_order, mixture.mean, min(new.k, mixture.k))
    sort_order(new_order, new.mean, new.k)
    mixture.k, mixture.total_weight = new.k, 1.0
    for rank in range(new.k):
        j = new_order[rank]
        copy_component(new, j, mixture, old_order[rank])
        mixture.weight[old_order[rank]] /= new.total_weight
        prepare(mixture, old_order[rank])


@routine
def propose(chain: Chain, atlas: Atlas) -> float:
    """Fill `atlas.proposed` and `chain.rows`. Returns log(posterior / proposal density)."""
    level, mode = uniform(chain.random), 0
    for each in range(len(atlas.k)):
        mode, level = each if level >= 0 else mode, level - atlas.chance[each]
    if not draw_near(chain, atlas, mode):
        return -math.inf
    proposed = atlas.proposed
    log_density = _log_proposal_density(chain, atlas, proposed.k, mode)
    if math.isnan(log_density):
        return -math.inf
    evaluate(chain.data, proposed, chain.rows)
    return _log_target(chain, proposed, atlas.point, math.log(proposed.total_weight)) - log_density


@routine
def log_weight_here(chain: Chain, atlas: Atlas) -> float:
    """What `propose` would return for the present mixture, whose k the atlas must have."""
    mixture = chain.mixture
    log_total = normal(chain.random) / math.sqrt(total_precision(chain, mixture.k))
    write_point(chain.prior, mixture, atlas.point, log_total)
    log_target = _log_target(chain, mixture, atlas.point, log_total)
    return log_target - _log_proposal_density(chain, atlas, mixture.k, -len(atlas.k))


@routine
def leap(chain: Chain, atlas: Atlas) -> None:
    mixture, is_covered = chain.mixture, False
    for k in atlas.k:
        is_covered |= k == mixture.k
    if not is_covered:  # there could be no leap back
        return
    here = log_weight_here(chain, atlas)
    is_accepted = math.log(uniform(chain.random)) < propose(chain, atlas) - here
    for j in range(mixture.k):  # nor to a weight at its floor
        is_accepted &= is_above_floor(mixture.weight[j])
    if is_accepted:
        remember(chain)
        adopt(mixture, atlas)
    evaluate(chain.data, mixture, chain.rows)
    if is_accepted:
        stands(chain)
