"""Draw k and a random concentration given the partition, with the weights integrated out."""

import math

from mixstudy.model.weights import LEAST_CONCENTRATION, WeightPrior, log_partition_prior
from mixstudy.moves.chain import Chain
from mixstudy.moves.filled import make_empty, put_filled_first
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import student, uniform

_TRIES, _STRIDE = 2, 1.5  # of Metropolis steps for k


@inline
def _log_partition(chain: Chain, c: float, k: int) -> float:
    return log_partition_prior(chain.prior, c, k, chain.allocation, chain.mixture.k)


@routine
def _tabulate(chain: Chain, filled: int) -> None:
    """P(k <= each value | filled), where the sizes of the blocks play no part."""
    prior, highest = chain.prior, -math.inf
    row, least, total = prior.k_given_filled[filled], max(filled, prior.k_min), 0.0
    for k in range(least, prior.k_max + 1):
        row[k] = _log_partition(chain, prior.concentration, k)
        highest = max(highest, row[k])
    for k in range(least, prior.k_max + 1):
        row[k] = total = total + math.exp(row[k] - highest)
    for k in range(least, prior.k_max + 1):
        row[k] /= total


@inline
def _draw_k(chain: Chain, filled: int) -> int:
    prior, level, k = chain.prior, uniform(chain.random), max(filled, chain.prior.k_min)
    if prior.k_given_filled[filled, prior.k_max] == 0:
        _tabulate(chain, filled)
    while k < prior.k_max and prior.k_given_filled[filled, k] <= level:
        k += 1
    return k


@routine
def _walk_k(chain: Chain, filled: int) -> int:
    """The whole conditional would cost k_max times `filled` log-gammas in each sweep."""
    prior, k = chain.prior, chain.mixture.k
    here = _log_partition(chain, prior.concentration, k)
    for _ in range(_TRIES):
        stride = _STRIDE * student(chain.random)
        other = k + int(stride + math.copysign(1.0, stride))
        if max(filled, prior.k_min) <= other <= prior.k_max:
            there = _log_partition(chain, prior.concentration, other)
            if math.log(uniform(chain.random)) < there - here:
                k, here = other, there
    return k


@inline
def update_k(chain: Chain) -> None:
    """The step of the telescoping sampler, which leaves the filled components first."""
    prior, filled = chain.prior, chain.allocation.filled
    has_table = not (prior.is_shared or prior.concentration_shape)
    k = _draw_k(chain, filled) if has_table else _walk_k(chain, filled)
    put_filled_first(chain)
    chain.mixture.k = k
    for j in range(filled, k):
        make_empty(chain, j)


@inline
def _log_hyperprior(prior: WeightPrior, log_c: float, c: float) -> float:
    """Of log c."""
    return prior.concentration_shape * log_c - prior.concentration_rate * c


@routine
def update_concentration(chain: Chain) -> None:
    """A Metropolis step in its logarithm."""
    prior, filled, k = chain.prior, chain.allocation.filled, chain.mixture.k
    c, log_c = prior.concentration, math.log(prior.concentration)
    if c == LEAST_CONCENTRATION:  # how far below it lies is exponential
        log_c += math.log(uniform(chain.random)) / prior.concentration_shape
    spread = 1 / math.sqrt(prior.concentration_shape + max(filled - 1, 0))
    log_proposed = log_c + 1.5 * spread * student(chain.random)
    proposed = max(math.exp(log_proposed), LEAST_CONCENTRATION)
    if proposed > 1 / LEAST_CONCENTRATION:
        return
    here = _log_hyperprior(prior, log_c, c) + _log_partition(chain, c, k)
    there = _log_hyperprior(prior, log_proposed, proposed)
    there += _log_partition(chain, proposed, k)
    if math.log(uniform(chain.random)) < there - here:
        prior.concentration = proposed
