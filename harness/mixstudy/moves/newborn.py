"""What a birth proposes: each draw beside its density.

Both depend on the components that stand on either side of the jump, so they are called before
the newborn is added, or after the dying one is removed.
"""

import math

from mixstudy.model.components import (
    draw_anywhere,
    from_point,
    log_density_anywhere,
    log_variance_jacobian,
    to_point,
)
from mixstudy.model.mixture import SMALLEST_WEIGHT, Component, is_above_floor
from mixstudy.model.weights import each
from mixstudy.moves.chain import Chain
from mixstudy.moves.lone import log_density_once_aimed, mean_once_aimed
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import student, student_density, uniform, uniform_index

# A newborn is most often accepted with the weight of about this many observations.
NEWBORN_COUNT = 2.5
# The share of births aimed at sites, if there are any.
_AT_SITES = 0.3
_LEAST_AT_A_SITE = -300.0  # log odds, so that none of them has a weight at its floor


@inline
def _odds_law(chain: Chain, k: int) -> tuple[float, float]:
    """The shape and scale of a beta-prime(shape, 1), beside k components."""
    parameter = each(chain.prior, k + 1)
    must_be_filled = chain.prior.pool > 0
    return parameter + must_be_filled, 1 / (chain.data.n / NEWBORN_COUNT + k * parameter)


@inline
def _draw_odds(chain: Chain, k: int) -> float:
    (shape, scale), fraction = _odds_law(chain, k), uniform(chain.random)
    if shape != 1:
        fraction **= 1 / shape
    return scale * fraction / (1 - fraction)


@inline
def _odds_density(chain: Chain, k: int, odds: float) -> float:
    shape, scale = _odds_law(chain, k)
    density = shape * scale / (scale + odds) ** 2
    return density if shape == 1 else density * float((odds / (scale + odds)) ** (shape - 1))


@inline
def widening(chain: Chain, n: int) -> float:
    """Of what was measured on n observations, for a chain that has met only part of them."""
    return math.sqrt(n / max(chain.data.n, 1))


@routine
def _draw_at_site(chain: Chain) -> None:
    sites, wider = chain.sites, widening(chain, chain.sites.n)
    site = uniform_index(chain.random, sites.count)
    for at in range(chain.prior.parameters):
        step = wider * sites.spread[site, at] * student(chain.random)
        sites.point[at] = sites.center[site, at] + step


@routine
def _log_density_at_sites(chain: Chain, born: Component, odds: float) -> float:
    sites, wider, total = chain.sites, widening(chain, chain.sites.n), 0.0
    sites.point[0] = math.log(odds)
    to_point(chain.prior, chain.mixture, born, sites.point, 1, 0)
    for site in range(sites.count):
        density = 1.0
        for at in range(chain.prior.parameters):
            step = sites.point[at] - sites.center[site, at]
            density *= student_density(step, wider * sites.spread[site, at])
        total += density
    log_jacobian = math.log(odds) + log_variance_jacobian(chain.prior, sites.point, 1, 0)
    return math.log(total / sites.count) - log_jacobian


@inline
def draw_newborn(chain: Chain, k: int, others: float) -> Component:
    """Beside k components, whose weights sum to `others`."""
    if chain.sites.count and uniform(chain.random) < _AT_SITES:
        _draw_at_site(chain)
        odds = math.exp(max(chain.sites.point[0], _LEAST_AT_A_SITE))
        mean, variance = from_point(chain.prior, chain.mixture, chain.sites.point, 1, 0)
    else:
        odds = _draw_odds(chain, k)
        mean, variance = draw_anywhere(chain.prior, chain.mixture, chain.data.units, chain.random)
        mean = mean_once_aimed(chain, mean, variance)
    return Component(max(odds * others, SMALLEST_WEIGHT), mean, variance)


@inline
def log_newborn_density(chain: Chain, born: Component, k: int, others: float) -> float:
    """Of its share of the weight, its mean and its variance."""
    odds = born.weight / others
    log_density = log_density_anywhere(chain.prior, chain.mixture, chain.data.units, born)
    log_density = log_density_once_aimed(chain, born, log_density)
    log_density += math.log(_odds_density(chain, k, odds))
    if chain.sites.count:
        at_sites = math.exp(_log_density_at_sites(chain, born, odds))
        at_sites = at_sites if is_above_floor(born.weight) else 0.0
        log_density = math.log(_AT_SITES * at_sites + (1 - _AT_SITES) * math.exp(log_density))
    return log_density + 2 * math.log1p(odds)
