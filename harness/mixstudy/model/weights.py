"""The prior on k and the weights, as the kernels hold it.

Under a prior with a k, a chain holds all k components, whose weights are Dirichlet. Under one
without, it holds the K filled ones alone. If a partition's prior is V(K) prod Gamma(n_j + each),
the set of filled components has the density V(K) Gamma(n + K each) prod w_j^(each - 1), on the
condition that none is empty. That is exact for the Dirichlet process, where `each` is 0.
"""

import math
from typing import Annotated, NamedTuple

from mixstudy.limits import MAX_K
from mixstudy.model.allocation import Allocation
from mixstudy.model.mixture import CAPACITY
from mixstudy.model.partition_prior import GammaHyperprior, PartitionPrior
from mixstudy.numerics.arrays import Floats, Record
from mixstudy.numerics.jit import inline, routine

_MOST_UNFILLED = 16  # components that carry the unfilled mass of a draw
# A random c is held to this, which stands for any smaller one: none of them fills two components.
LEAST_CONCENTRATION = math.exp(-600)


class _Law(NamedTuple):
    own: int  # each component's Dirichlet parameter is this times c
    is_shared: bool = False  # and over k


_LAWS = {
    "static": _Law(1),
    "dynamic": _Law(1, is_shared=True),
    "sparse": _Law(1),
    "dirichlet-process": _Law(0),
}


class WeightPrior(Record):
    n: int
    k_min: int
    k_max: int
    most_drawn: int  # components in a draw
    own: int
    is_shared: bool
    # If not 0, only filled components are held, and all Dirichlet parameters sum to this times c.
    pool: int
    concentration: float  # c: where it is random, each chain has a copy of the prior
    concentration_shape: float  # of its hyperprior; 0 if there is none
    concentration_rate: float
    log_set_weight: Annotated[Floats, float, CAPACITY]  # log(k! p(k)), or V(k) but for c
    # Worked out when first needed.
    log_normalizer: Annotated[Floats, float, CAPACITY]
    normalized_for: Annotated[Floats, float, CAPACITY]  # the c that each was worked out for
    k_given_filled: Annotated[Floats, float, (CAPACITY, CAPACITY)]  # cumulative


def fill_weight_prior(
    target: WeightPrior, prior: PartitionPrior, n: int, known_k: int | None
) -> None:
    """A known k has probability 1. A random c starts at its mean."""
    law = _LAWS[prior.weight_prior]
    target.n, target.own, target.is_shared = n, law.own, law.is_shared
    target.concentration = prior.mean_concentration
    if isinstance(hyperprior := prior.weight_concentration, GammaHyperprior):
        target.concentration_shape, target.concentration_rate = hyperprior.shape, hyperprior.rate
    if prior.has_k:
        log_k = {known_k: 0.0} if known_k else dict(enumerate(prior.log_k_probabilities(), 1))
        log_sets = {k: log + math.lgamma(k + 1) for k, log in log_k.items() if log > -math.inf}
    else:
        target.pool = pool = prior.k_max if law.own else 1
        log_sets = {
            k: math.lgamma(pool + 1) - math.lgamma(pool - law.own * k + 1)
            for k in range(1, prior.k_max + 1)
        }
    target.k_min, target.k_max = min(log_sets), max(log_sets)
    unfilled = 0 if prior.has_k else _MOST_UNFILLED
    target.most_drawn = min(max(log_sets) + unfilled, MAX_K + 1)
    target.log_set_weight[:] = -math.inf
    target.log_set_weight[list(log_sets)] = list(log_sets.values())


@inline
def each_at(prior: WeightPrior, c: float, k: int) -> float:
    return c / k if prior.is_shared else c * prior.own


@inline
def each(prior: WeightPrior, k: int) -> float:
    """The Dirichlet parameter of each of k components."""
    return each_at(prior, prior.concentration, k)


@inline
def unfilled_mass(prior: WeightPrior, k: int) -> float:
    """The Dirichlet parameters, summed, of what lies beyond k filled components."""
    return prior.concentration * (prior.pool - prior.own * k)


@routine
def _normalize(prior: WeightPrior, k: int) -> None:
    parameter = each(prior, k)
    if prior.pool:
        of_each = math.log(prior.concentration) - math.lgamma(1 + parameter)
        prior.log_normalizer[k] = math.lgamma(prior.n + k * parameter) + k * of_each
    else:
        prior.log_normalizer[k] = math.lgamma(k * parameter) - k * math.lgamma(parameter)
    prior.normalized_for[k] = prior.concentration


@inline
def log_weights_density(prior: WeightPrior, k: int, log_product: float, total: float) -> float:
    """Given k, of weights with this product and sum, once they are scaled to sum to 1."""
    if prior.normalized_for[k] != prior.concentration:
        _normalize(prior, k)
    power, log_normalizer = each(prior, k) - 1, float(prior.log_normalizer[k])
    return log_normalizer + (power * (log_product - k * math.log(total)) if power else 0.0)


@inline
def is_flat(prior: WeightPrior) -> bool:
    """If so, the weights' product plays no part."""
    return prior.concentration * prior.own == 1 and not prior.is_shared


@routine
def log_chance_of_one(prior: WeightPrior, c: float) -> float:
    """What depends on c in the prior probability that a chain holds one component."""
    if not prior.pool:
        return 0.0
    parameter, total = each_at(prior, c, 1), c * prior.pool
    of_block = math.lgamma(prior.n + parameter) - math.lgamma(1 + parameter)
    return of_block + math.lgamma(1 + total) - math.lgamma(prior.n + total)


@routine
def log_partition_prior(
    prior: WeightPrior, c: float, k: int, allocation: Allocation, held: int
) -> float:
    """log p(k, partition | c), for the partition that `held` components were allocated."""
    filled = allocation.filled
    parameter = each_at(prior, c, k)
    total, unit = (c * prior.pool, c) if prior.pool else (k * parameter, parameter)
    log_prior = math.lgamma(total) - math.lgamma(prior.n + total) + filled * math.log(unit)
    if parameter:
        log_prior -= filled * math.lgamma(1 + parameter)
        for j in range(held):
            log_prior += (
                math.lgamma(allocation.count[j] + parameter) if allocation.count[j] else 0.0
            )
    return float(log_prior + prior.log_set_weight[k] - math.lgamma(k - filled + 1.0))
