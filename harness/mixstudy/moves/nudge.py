"""Metropolis steps for one component, on the likelihood of the recorded intervals.

Gibbs updates go through imputed values, which pin a component that holds only censored values or
is narrower than the resolution. These steps set it free.
"""

import math

from mixstudy.model.components import by_family
from mixstudy.model.components.scalar.birth import draw_prior_mean, prior_mean_density
from mixstudy.model.mixture import Component
from mixstudy.moves.chain import Chain
from mixstudy.moves.impute import impute_if_rounded
from mixstudy.moves.jump import add, begin, judge, remove
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import normal, uniform, uniform_index

_CHANCE, _ROAMS = 1 / 8, 2  # in each sweep
_ENOUGH_TO_PIN = 16  # censored values
_LOG_SMALLEST_STEP = math.log(1e-4)  # of the sample's range; the largest is the range


@routine
def _nudge(chain: Chain) -> None:
    mixture, random = chain.mixture, chain.random
    begin(mixture)
    weight, mean, variance = remove(mixture, uniform_index(random, mixture.k))
    log_stretch = 0.0
    if chain.prior.common_variance or uniform(random) < 0.5:
        mean += math.exp(_LOG_SMALLEST_STEP * uniform(random) ** 2) * normal(random)
    else:
        log_stretch = normal(random)
    add(mixture, Component(weight, mean, variance * math.exp(log_stretch)))
    judge(chain, log_stretch)


@inline
def _is_beyond_sample(chain: Chain, mean: float) -> bool:
    return not 0 <= mean - chain.data.units.start <= 1


@routine
def _roam(chain: Chain) -> None:
    """Take a mean from beyond the sample's range to another such place, drawn from the prior."""
    mixture, new_mean = chain.mixture, draw_prior_mean(chain.prior, chain.random)
    j = uniform_index(chain.random, mixture.k)
    if _is_beyond_sample(chain, mixture.mean[j]) and _is_beyond_sample(chain, new_mean):
        begin(mixture)
        weight, mean, variance = remove(mixture, j)
        add(mixture, Component(weight, new_mean, variance))
        densities = prior_mean_density(chain.prior, mean), prior_mean_density(chain.prior, new_mean)
        judge(chain, math.log(densities[0] / densities[1]))


@inline
def _nudge_if_coarsened(chain: Chain) -> None:
    if chain.data.exact_blocks == chain.rows.shape[1]:
        return
    if uniform(chain.random) < _CHANCE:
        _nudge(chain)
    if chain.data.censored >= _ENOUGH_TO_PIN:
        for _ in range(_ROAMS):
            _roam(chain)


nudge_if_coarsened = by_family(_nudge_if_coarsened, impute_if_rounded)
