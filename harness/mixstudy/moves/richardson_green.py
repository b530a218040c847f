"""Richardson and Green's own jumps, which are judged given the allocations.

Allocations are drawn afresh before each jump, and the precision rate is integrated out.
"""

import math

from mixstudy.model.allocation import draw_position
from mixstudy.model.components.scalar import birth
from mixstudy.model.components.scalar.split_map import Shape, is_pair, jacobian, merge, split
from mixstudy.model.data import COUNT
from mixstudy.model.likelihood import evaluate, evaluate_proposal
from mixstudy.model.mixture import Component
from mixstudy.moves import birth_death
from mixstudy.moves.chain import BIRTH, DEATH, MERGE, SPLIT, Chain
from mixstudy.moves.filled import reallocate
from mixstudy.moves.jump import (
    add,
    begin,
    commit,
    count_try,
    log_prior_ratio,
    prepare_added,
    remove,
)
from mixstudy.numerics.functions import LN2, log2
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import doubles, fma, lane_sum, load, singles, where, widen
from mixstudy.numerics.variates import Random, gamma, uniform, uniform_index


@inline
def _chance_of_up(chain: Chain, k: int) -> float:
    return 0.0 if k == chain.prior.k_max else 1.0 if k == chain.prior.k_min else 0.5


@inline
def _direction_ratio(chain: Chain, k: int) -> float:
    """The chance of trying down from k + 1, over that of trying up from k."""
    return (1 - _chance_of_up(chain, k + 1)) / _chance_of_up(chain, k)


@inline
def _beta_2_2(random: Random) -> float:
    first = gamma(random, 2.0)
    return first / (first + gamma(random, 2.0))


@inline
def _draw_shape(chain: Chain) -> Shape:
    """From their u1, u2 and u3."""
    share, separation = _beta_2_2(chain.random), _beta_2_2(chain.random)
    balance = share * (1 - share)
    contrast = (share - uniform(chain.random)) * (1 - separation**2) / balance
    gap = separation / math.sqrt(balance)
    return Shape(share, gap, 0.0 if chain.prior.common_variance else contrast)


@inline
def _log_split_ratio(chain: Chain, parent: Component, shape: Shape, k: int) -> float:
    """The proposal terms and Jacobian of their A for a split.

    There are as many neighbouring pairs after the split as components before it.
    """
    balance = shape.share * (1 - shape.share)
    separation = shape.gap * math.sqrt(balance)
    density = 36 * balance * separation * max(1 - separation, 0) * math.sqrt(balance)
    if not chain.prior.common_variance:
        density *= balance / (1 - separation**2)
    volume = parent.weight / chain.mixture.total_weight
    volume *= jacobian(parent, chain.prior.common_variance)
    return math.log(volume * _direction_ratio(chain, k) / density)


@inline
def _next_above(chain: Chain, mean: float) -> int:
    """The kept component with the least mean above this one, or -1."""
    mixture, nearest = chain.mixture, -1
    for j in range(mixture.k):
        is_above = mixture.kept[j] and mixture.mean[j] > mean
        if is_above and (nearest < 0 or mixture.mean[j] < mixture.mean[nearest]):
            nearest = j
    return nearest


@inline
def _propose_split(chain: Chain) -> float:
    mixture, shape = chain.mixture, _draw_shape(chain)
    parent = remove(mixture, uniform_index(chain.random, mixture.k))
    lower, upper = split(parent, shape, chain.prior.common_variance)
    between = _next_above(chain, lower.mean)
    if not is_pair(lower, upper) or (between >= 0 and mixture.mean[between] < upper.mean):
        return math.nan
    add(mixture, lower)
    add(mixture, upper)
    return _log_split_ratio(chain, parent, shape, mixture.k)


@inline
def _propose_merge(chain: Chain) -> float:
    mixture = chain.mixture
    first = _next_above(chain, -math.inf)
    for _ in range(uniform_index(chain.random, mixture.k - 1)):
        first = _next_above(chain, mixture.mean[first])
    second = _next_above(chain, mixture.mean[first])
    lower, upper = remove(mixture, first), remove(mixture, second)
    if second < 0 or not is_pair(lower, upper):
        return math.nan
    parent, shape = merge(lower, upper, chain.prior.common_variance)
    add(mixture, parent)
    return -_log_split_ratio(chain, parent, shape, mixture.k - 1)


@routine
def _log_reallocation_ratio(chain: Chain) -> float:
    """Over the observations allocated to the removed components: added density over removed."""
    data, mixture, rows = chain.data, chain.mixture, chain.rows
    if evaluate_proposal(data, mixture, rows) == -math.inf:
        return -math.inf
    log2_ratio = doubles(0.0)
    for block in range(rows.shape[1]):
        total, removed, added = singles(0.0), singles(0.0), singles(0.0)
        for j in range(mixture.k):
            total += load(rows, (j, block))
            removed = fma(load(rows, (j, block)), 1 - mixture.kept[j], removed)
        for j in range(mixture.k, mixture.k + mixture.added):
            added += load(rows, (j, block))
        for copy in range(int(data.fields[COUNT, block, 0])):
            is_member = removed >= draw_position(data, block, copy, total, chain.random)
            log2_ratio += widen(where(is_member, log2(added) - log2(removed), 0.0))
    return float(lane_sum(log2_ratio) * LN2)


@routine
def _decide(chain: Chain, log_ratio: float) -> bool:
    log_prior, _, total_weight = log_prior_ratio(chain.prior, chain.mixture)
    if not math.log(uniform(chain.random)) < log_prior + log_ratio:
        return False
    commit(chain.mixture, chain.rows, total_weight)
    evaluate(chain.data, chain.mixture, chain.rows)
    return True


@routine
def split_or_merge(chain: Chain) -> None:
    up = uniform(chain.random) < _chance_of_up(chain, chain.mixture.k)
    begin(chain.mixture)
    log_ratio = _propose_split(chain) if up else _propose_merge(chain)
    prepare_added(chain.mixture)
    accepted = math.isfinite(log_ratio) and _decide(
        chain, log_ratio + _log_reallocation_ratio(chain)
    )
    count_try(chain.history, SPLIT if up else MERGE, accepted)


@inline
def _log_birth_ratio(chain: Chain, born: Component, share: float, k: int, empty: int) -> float:
    """From k components, of which `empty` are empty. The newborn's share is Beta(1, k)."""
    log_likelihood = chain.data.n * math.log1p(-share)
    log_forward = math.log(k * birth.prior_mean_density(chain.prior, born.mean))
    log_forward += (k - 1) * math.log1p(-share)
    log_forward += birth.log_variance_density(chain.prior, chain.mixture, born.variance)
    log_backward = math.log(_direction_ratio(chain, k) / (empty + 1))
    return log_likelihood + birth_death.log_jacobian(share, k) + log_backward - log_forward


@inline
def _propose_birth(chain: Chain, empty: int) -> float:
    mixture = chain.mixture
    share = 1 - uniform(chain.random) ** (1 / mixture.k)
    weight = mixture.total_weight * share / (1 - share)
    mean = birth.draw_prior_mean(chain.prior, chain.random)
    born = Component(weight, mean, birth.draw_variance(chain.prior, mixture, chain.random))
    log_ratio = _log_birth_ratio(chain, born, share, mixture.k, empty)
    add(mixture, born)
    return log_ratio


@inline
def _propose_death(chain: Chain, empty: int) -> float:
    mixture, skipped = chain.mixture, uniform_index(chain.random, empty)
    for j in range(mixture.k):
        skipped -= chain.allocation.count[j] == 0
        if skipped < 0:
            dying = remove(mixture, j)
            share = dying.weight / mixture.total_weight
            return -_log_birth_ratio(chain, dying, share, mixture.k - 1, empty - 1)
    return math.nan


@routine
def birth_or_death(chain: Chain) -> None:
    up = uniform(chain.random) < _chance_of_up(chain, chain.mixture.k)
    reallocate(chain)
    empty = chain.mixture.k - chain.allocation.filled
    begin(chain.mixture)
    log_ratio = _propose_birth(chain, empty) if up else _propose_death(chain, empty)
    prepare_added(chain.mixture)
    accepted = math.isfinite(log_ratio) and _decide(chain, log_ratio)
    count_try(chain.history, BIRTH if up else DEATH, accepted)
