"""Add a component or remove one, scaling the other weights to make room or fill it."""

import math

from mixstudy.model.mixture import Component, Mixture
from mixstudy.moves.chain import BIRTH, DEATH, Chain
from mixstudy.moves.jump import add, begin, count_try, judge, remove
from mixstudy.moves.newborn import NEWBORN_COUNT, draw_newborn, log_newborn_density
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import uniform


@inline
def log_jacobian(share: float, k: int) -> float:
    """Of a birth from k components that takes `share` of the weight."""
    return (k - 1) * math.log1p(-share)


@inline
def proposed_weight(mixture: Mixture) -> float:
    total = 0.0
    for j in range(mixture.k + mixture.added):
        total += mixture.kept[j] * mixture.weight[j]
    return total


@inline
def _frailty(chain: Chain, weight: float, total_weight: float) -> float:
    """Components are picked to die in proportion to this."""
    count = chain.data.n * weight / total_weight + NEWBORN_COUNT
    return 1 / (count * count)


@inline
def _sum_frailty(chain: Chain, total_weight: float, limit: float) -> tuple[float, int]:
    """Sum over the proposal's components, stopping at the one that takes the sum past `limit`."""
    mixture, total = chain.mixture, 0.0
    for j in range(mixture.k + mixture.added):
        total += _frailty(chain, mixture.weight[j], total_weight) * mixture.kept[j]
        if total > limit:
            return total, j
    return total, 0


@routine
def _log_birth_ratio(chain: Chain, born: Component, k: int) -> float:
    """From the k components that the proposal holds, to those and `born`."""
    others = proposed_weight(chain.mixture)
    total_weight = others + born.weight
    frailty = _frailty(chain, born.weight, total_weight)
    log_backward = math.log(frailty / (frailty + _sum_frailty(chain, total_weight, math.inf)[0]))
    log_forward = log_newborn_density(chain, born, k, others)
    return log_jacobian(born.weight / total_weight, k) + log_backward - log_forward


@inline
def propose_birth(chain: Chain, k: int) -> float:
    """Add a component to the k that the proposal holds. Returns the log ratio."""
    born = draw_newborn(chain, k, proposed_weight(chain.mixture))
    log_ratio = _log_birth_ratio(chain, born, k)
    add(chain.mixture, born)
    return log_ratio


@inline
def propose_death(chain: Chain) -> float:
    mixture = chain.mixture
    total = _sum_frailty(chain, mixture.total_weight, math.inf)[0]
    _, j = _sum_frailty(chain, mixture.total_weight, total * uniform(chain.random))
    return -_log_birth_ratio(chain, remove(mixture, j), mixture.k - 1)


@inline
def birth_or_death(chain: Chain) -> None:
    mixture, up, log_ratio = chain.mixture, chain.history.giving_birth, math.nan
    begin(mixture)
    if up and mixture.k < chain.prior.k_max:
        log_ratio = propose_birth(chain, mixture.k)
    elif not up and mixture.k > chain.prior.k_min:
        log_ratio = propose_death(chain)
    accepted = judge(chain, log_ratio)
    count_try(chain.history, BIRTH if up else DEATH, accepted)
    chain.history.giving_birth = up == accepted
