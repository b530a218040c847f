"""A split of the only component, or a merge of the only two, that also redraws the concentration.

A hyperprior of small shape has nearly all its mass where c is too small to fill two components.
That mass weighs for one component, and a jump at a fixed c would not see it.
"""

import math

from mixstudy.model.weights import LEAST_CONCENTRATION, WeightPrior, log_chance_of_one
from mixstudy.moves.chain import Chain
from mixstudy.moves.jump import add, begin, judge, remove
from mixstudy.moves.split_merge import propose_merge, propose_split
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import gamma, student, student_density

_CENTER, _SPREAD = -1.0, 2.0  # of the log c that is proposed for two components


@inline
def _log_merge_ratio(prior: WeightPrior, of_one: float, of_two: float) -> float:
    """What the change of c adds to a merge at the c of two. That of one is from the hyperprior."""
    shape, scaled = prior.concentration_shape, prior.concentration_rate * of_two
    log_hyperprior = shape * math.log(scaled) - scaled - math.lgamma(shape)
    log_proposal = math.log(student_density(math.log(of_two) - _CENTER, _SPREAD))
    of_partition = log_chance_of_one(prior, of_one) - log_chance_of_one(prior, of_two)
    return of_partition + log_proposal - log_hyperprior


@routine
def _jump(chain: Chain) -> None:
    prior, mixture, is_split = chain.prior, chain.mixture, chain.mixture.k == 1
    of_one = of_two = present = prior.concentration
    if is_split:
        of_two = proposed = math.exp(_CENTER + _SPREAD * student(chain.random))
    else:
        drawn = gamma(chain.random, prior.concentration_shape) / prior.concentration_rate
        of_one = proposed = max(drawn, LEAST_CONCENTRATION)
    if not LEAST_CONCENTRATION < of_two < 1 / LEAST_CONCENTRATION:
        return
    prior.concentration, log_ratio = of_two, _log_merge_ratio(prior, of_one, of_two)
    begin(mixture)
    if is_split:
        parent = remove(mixture, 0)
        log_ratio = propose_split(chain, parent, 1, mixture.total_weight, not is_split) - log_ratio
    else:
        parent, of_merge, _ = propose_merge(chain)
        add(mixture, parent)
        log_ratio += of_merge
    prior.concentration = proposed if judge(chain, log_ratio) else present


@inline
def jump_if_vague(chain: Chain) -> None:
    prior = chain.prior
    is_open = prior.k_min == 1 < prior.k_max and chain.mixture.k <= 2
    if 0 < prior.concentration_shape < 1 and is_open:
        _jump(chain)
