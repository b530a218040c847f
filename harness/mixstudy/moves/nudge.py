"""A random-walk step for one component, on the likelihood of the recorded intervals.

Gibbs updates go through imputed values, which pin a component that holds only censored values or
is narrower than the resolution. This step sets it free.
"""

import math

from mixstudy.moves.chain import Chain
from mixstudy.moves.jump import add, begin, judge, remove
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import normal, uniform, uniform_index

_CHANCE = 1 / 8  # in each sweep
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
    add(mixture, (weight, mean, variance * math.exp(log_stretch)))
    judge(chain, log_stretch)


@inline
def nudge_if_coarsened(chain: Chain) -> None:
    if chain.data.exact_blocks < chain.rows.shape[1] and uniform(chain.random) < _CHANCE:
        _nudge(chain)
