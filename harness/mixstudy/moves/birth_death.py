"""Add a component or remove one, scaling the other weights to make room or fill it."""

import math

from mixstudy.model.mixture import SMALLEST_WEIGHT, bounded
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.moves.chain import BIRTH, DEATH, Chain
from mixstudy.moves.jump import Component, add, begin, count_try, judge, remove
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import gamma, normal, uniform

# The share of births placed within the sample's range; the rest follow the prior.
_IN_RANGE = 0.8
# A newborn is most often accepted with the weight of about this many observations.
_NEWBORN_COUNT = 2.5


@inline
def log_jacobian(share: float, k: int) -> float:
    """Of a birth from k components that takes `share` of the weight."""
    return (k - 1) * math.log1p(-share)


@inline
def _precision_rate(chain: Chain) -> float:
    """The precision rate's mean, given the components that both sides of the jump have."""
    prior, mixture = chain.prior, chain.mixture
    if not prior.random_rate:
        return prior.precision_rate
    shape, rate = prior.rate_shape, prior.rate_rate
    for j in range(mixture.k):
        shape += mixture.kept[j] * prior.precision_shape
        rate += mixture.kept[j] * mixture.precision[j]
    return shape / rate


@inline
def draw_variance(chain: Chain) -> float:
    if chain.prior.common_variance:
        return float(chain.mixture.variance[0])
    return bounded(_precision_rate(chain) / gamma(chain.random, chain.prior.precision_shape))


@inline
def log_variance_density(chain: Chain, variance: float) -> float:
    prior = chain.prior
    if prior.common_variance:
        return 0.0
    scaled = _precision_rate(chain) / variance
    return (
        prior.precision_shape * math.log(scaled)
        - scaled
        - math.log(variance)
        - prior.log_gamma_shape
    )


@inline
def draw_prior_mean(chain: Chain) -> float:
    return chain.prior.mean_center + normal(chain.random) / math.sqrt(chain.prior.mean_precision)


@inline
def prior_mean_density(prior: StandardPrior, mean: float) -> float:
    exponent = -0.5 * prior.mean_precision * (mean - prior.mean_center) ** 2
    return math.sqrt(prior.mean_precision / (2 * math.pi)) * math.exp(exponent)


@inline
def _odds_scale(chain: Chain, k: int) -> float:
    return 1 / (chain.data.n / _NEWBORN_COUNT + k * chain.prior.concentration)


@inline
def _draw_newborn(chain: Chain) -> Component:
    """Its odds against the other components are beta-prime(concentration, 1), scaled."""
    mixture, random = chain.mixture, chain.random
    fraction = uniform(random)
    if chain.prior.concentration != 1:
        fraction **= 1 / chain.prior.concentration
    odds = _odds_scale(chain, mixture.k) * fraction / (1 - fraction)
    in_range = uniform(random) < _IN_RANGE
    mean = chain.data.units.start + uniform(random) if in_range else draw_prior_mean(chain)
    return max(odds * mixture.total_weight, SMALLEST_WEIGHT), mean, draw_variance(chain)


@inline
def _frailty(chain: Chain, weight: float, total_weight: float) -> float:
    """Components are picked to die in proportion to this."""
    count = chain.data.n * weight / total_weight + _NEWBORN_COUNT
    return 1 / (count * count)


@inline
def _sum_frailty(chain: Chain, total_weight: float, limit: float) -> tuple[float, int]:
    """Sum over all components, stopping at the one that takes the sum past `limit`."""
    mixture, total = chain.mixture, 0.0
    for j in range(mixture.k + mixture.added):
        total += _frailty(chain, mixture.weight[j], total_weight)
        if total > limit:
            return total, j
    return total, 0


@routine
def _log_birth_ratio(chain: Chain, newborn: Component, k: int, pick: float) -> float:
    """From k components. `pick` is the chance that a death then picks the newborn."""
    prior, mixture = chain.prior, chain.mixture
    weight, mean, variance = newborn
    others = 0.0
    for j in range(mixture.k):
        others += mixture.kept[j] * mixture.weight[j]
    odds, scale = weight / others, _odds_scale(chain, k)
    share_density = prior.concentration * scale * ((1 + odds) / (scale + odds)) ** 2
    if prior.concentration != 1:
        share_density *= (odds / (scale + odds)) ** (prior.concentration - 1)
    in_range = 0 <= mean - chain.data.units.start <= 1
    mean_density = _IN_RANGE * in_range + (1 - _IN_RANGE) * prior_mean_density(prior, mean)
    log_forward = math.log(share_density * mean_density / pick)
    return log_jacobian(odds / (1 + odds), k) - log_forward - log_variance_density(chain, variance)


@inline
def _propose_birth(chain: Chain) -> float:
    mixture, newborn = chain.mixture, _draw_newborn(chain)
    add(mixture, newborn)
    total_weight = mixture.total_weight + newborn[0]
    pick = (
        _frailty(chain, newborn[0], total_weight) / _sum_frailty(chain, total_weight, math.inf)[0]
    )
    return _log_birth_ratio(chain, newborn, mixture.k, pick)


@inline
def _propose_death(chain: Chain) -> float:
    mixture = chain.mixture
    total = _sum_frailty(chain, mixture.total_weight, math.inf)[0]
    _, j = _sum_frailty(chain, mixture.total_weight, total * uniform(chain.random))
    dying = remove(mixture, j)
    pick = _frailty(chain, dying[0], mixture.total_weight) / total
    return -_log_birth_ratio(chain, dying, mixture.k - 1, pick)


@inline
def birth_or_death(chain: Chain) -> None:
    mixture, up, log_ratio = chain.mixture, chain.history.giving_birth, math.nan
    begin(mixture)
    if up and mixture.k < chain.prior.k_max:
        log_ratio = _propose_birth(chain)
    elif not up and mixture.k > chain.prior.k_min:
        log_ratio = _propose_death(chain)
    accepted = judge(chain, log_ratio)
    count_try(chain.history, BIRTH if up else DEATH, accepted)
    chain.history.giving_birth = up == accepted
