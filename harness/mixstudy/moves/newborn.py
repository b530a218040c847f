"""Where a birth puts its component: each draw beside its density.

Both depend on the components that stand on either side of the jump, so they are called before
the newborn is added, or after the dying one is removed.
"""

import math

from mixstudy.model.mixture import SMALLEST_WEIGHT, Component, bounded
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.moves.chain import Chain
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import (
    gamma,
    normal,
    student,
    student_density,
    uniform,
    uniform_index,
)

# A newborn is most often accepted with the weight of about this many observations.
NEWBORN_COUNT = 2.5
# The share of births aimed at sites, if there are any.
_AT_SITES = 0.3
# The share of the others that are placed within the sample's range; the rest follow the prior.
_IN_RANGE = 0.8
_ODDS, _MEAN, _VARIANCE = range(3)


@inline
def _precision_rate(chain: Chain) -> float:
    """The precision rate's mean, given the other components."""
    prior, mixture = chain.prior, chain.mixture
    if not prior.random_rate:
        return prior.precision_rate
    shape, rate = prior.rate_shape, prior.rate_rate
    for j in range(mixture.k):
        shape += mixture.kept[j] * prior.precision_shape
        rate += mixture.kept[j] * mixture.precision[j]
    for j in range(mixture.k, mixture.k + mixture.added):
        shape += prior.precision_shape
        rate += 1 / mixture.variance[j]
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
    return 1 / (chain.data.n / NEWBORN_COUNT + k * chain.prior.concentration)


@inline
def _draw_anywhere(chain: Chain, k: int) -> tuple[float, float, float]:
    """Odds, mean and variance. The odds are beta-prime(concentration, 1), scaled."""
    fraction = uniform(chain.random)
    if chain.prior.concentration != 1:
        fraction **= 1 / chain.prior.concentration
    in_range = uniform(chain.random) < _IN_RANGE
    mean = chain.data.units.start + uniform(chain.random) if in_range else draw_prior_mean(chain)
    return _odds_scale(chain, k) * fraction / (1 - fraction), mean, draw_variance(chain)


@inline
def _log_density_anywhere(chain: Chain, k: int, odds: float, mean: float, variance: float) -> float:
    prior, scale = chain.prior, _odds_scale(chain, k)
    of_odds = prior.concentration * scale / (scale + odds) ** 2
    if prior.concentration != 1:
        of_odds *= (odds / (scale + odds)) ** (prior.concentration - 1)
    in_range = 0 <= mean - chain.data.units.start <= 1
    of_mean = _IN_RANGE * in_range + (1 - _IN_RANGE) * prior_mean_density(prior, mean)
    return math.log(of_odds * of_mean) + log_variance_density(chain, variance)


@inline
def widening(chain: Chain, n: int) -> float:
    """Of what was measured on n observations, for a chain that has met only part of them."""
    return math.sqrt(n / max(chain.data.n, 1))


@routine
def _draw_at_site(chain: Chain) -> tuple[float, float, float]:
    sites, wider = chain.sites, widening(chain, chain.sites.n)
    site = uniform_index(chain.random, sites.count)
    center, spread = sites.center[site], sites.spread[site]
    log_odds = center[_ODDS] + wider * spread[_ODDS] * student(chain.random)
    mean = center[_MEAN] + wider * spread[_MEAN] * student(chain.random)
    log_variance = center[_VARIANCE] + wider * spread[_VARIANCE] * student(chain.random)
    return math.exp(log_odds), mean, math.exp(log_variance)


@routine
def _density_at_sites(chain: Chain, odds: float, mean: float, variance: float) -> float:
    sites, wider, total = chain.sites, widening(chain, chain.sites.n), 0.0
    log_odds, log_variance = math.log(odds), math.log(variance)
    for site in range(sites.count):
        center, spread = sites.center[site], sites.spread[site]
        total += (
            student_density(log_odds - center[_ODDS], wider * spread[_ODDS])
            * student_density(mean - center[_MEAN], wider * spread[_MEAN])
            * student_density(log_variance - center[_VARIANCE], wider * spread[_VARIANCE])
        )
    return total / (sites.count * odds * variance)


@inline
def draw_newborn(chain: Chain, k: int, others: float) -> Component:
    """Beside k components, whose weights sum to `others`."""
    if chain.sites.count and uniform(chain.random) < _AT_SITES:
        odds, mean, variance = _draw_at_site(chain)
    else:
        odds, mean, variance = _draw_anywhere(chain, k)
    return Component(max(odds * others, SMALLEST_WEIGHT), mean, variance)


@inline
def log_newborn_density(chain: Chain, born: Component, k: int, others: float) -> float:
    """Of its share of the weight, its mean and its variance."""
    odds = born.weight / others
    log_density = _log_density_anywhere(chain, k, odds, born.mean, born.variance)
    if chain.sites.count:
        at_sites = _density_at_sites(chain, odds, born.mean, born.variance)
        log_density = math.log(_AT_SITES * at_sites + (1 - _AT_SITES) * math.exp(log_density))
    return log_density + 2 * math.log1p(odds)
