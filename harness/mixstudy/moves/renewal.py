"""The Gibbs sweep of a chain that holds the filled components alone.

For one allocation it also holds some empty components, so that small clusters can come and go.
With weights scaled as counts, the empty ones are a Poisson process, or a binomial one if sparse.
Each is held with the chance r(w) = 1 - exp(-reach w), which leaves finitely many. An allocation is
drawn over all that are held, and accepted on the product of r over those that it leaves empty,
against that over those that were empty before.
"""

import math

from mixstudy.limits import MAX_K
from mixstudy.model.likelihood import evaluate
from mixstudy.model.weights import each, unfilled_mass
from mixstudy.moves.allocate import draw_members, is_filled, total_moments
from mixstudy.moves.chain import Chain
from mixstudy.moves.filled import make_empty, put_filled_first
from mixstudy.moves.gibbs import finish_sweep
from mixstudy.moves.partition import update_concentration
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import gamma, uniform

_MOST_EXPECTED = 30.0  # empty components
# Of sweeps that hold none, since at k_max hardly an allocation with any would be accepted.
_BARE = 0.1


@inline
def _hold_empty(chain: Chain, log_reach: float) -> None:
    """Their weights are gamma, with rates from 1 to exp(log_reach)."""
    prior, mixture, log_rate = chain.prior, chain.mixture, 0.0
    while mixture.k <= MAX_K and unfilled_mass(prior, mixture.k):
        log_rate -= math.log(uniform(chain.random)) / unfilled_mass(prior, mixture.k)
        if log_rate >= log_reach:
            return
        make_empty(chain, mixture.k)
        count = gamma(chain.random, 1 + each(prior, mixture.k)) * math.exp(-log_rate)
        mixture.weight[mixture.k] = count / prior.n
        mixture.k += 1


@inline
def _reallocate(chain: Chain, reach: float) -> None:
    mixture, allocation = chain.mixture, chain.allocation
    draw_members(chain.data, mixture, chain.rows, allocation, chain.random)
    ratio, filled = 1.0, 0
    for j in range(mixture.k):
        is_now_filled = is_filled(allocation, j)
        filled += is_now_filled
        if is_now_filled != (allocation.count[j] > 0):
            held = -math.expm1(-reach * chain.prior.n * mixture.weight[j])
            ratio *= 1 / held if is_now_filled else held
    if filled <= chain.prior.k_max and uniform(chain.random) < ratio:
        total_moments(allocation, mixture)


@routine
def sweep_filled(chain: Chain) -> None:
    prior, mixture, allocation = chain.prior, chain.mixture, chain.allocation
    if prior.concentration_shape:
        update_concentration(chain)
    total = prior.concentration * prior.pool
    log_reach = min(math.log(3 + 2 * total), _MOST_EXPECTED / total)
    log_reach *= uniform(chain.random) > _BARE
    for j in range(mixture.k):
        count = gamma(chain.random, allocation.count[j] + each(prior, mixture.k))
        mixture.weight[j] = count / prior.n
    _hold_empty(chain, log_reach)
    finish_sweep(chain, False)
    if mixture.k <= MAX_K:  # else there may be more to hold; no allocation changes their number
        _reallocate(chain, math.expm1(log_reach))
    if allocation.filled < mixture.k:
        put_filled_first(chain)
        mixture.k = allocation.filled
        evaluate(chain.data, mixture, chain.rows)
    mixture.total_weight = 0.0
    for j in range(mixture.k):
        mixture.total_weight += mixture.weight[j]
