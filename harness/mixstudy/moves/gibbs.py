"""A sweep of Gibbs updates."""

from mixstudy.model.allocation import Allocation
from mixstudy.model.components import prepare, update_components
from mixstudy.model.likelihood import evaluate
from mixstudy.model.mixture import Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.model.weights import each
from mixstudy.moves.chain import Chain
from mixstudy.moves.filled import reallocate
from mixstudy.moves.partition import update_concentration, update_k
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import Random, gamma


@inline
def _update_weights(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> None:
    parameter, total = each(prior, mixture.k), 0.0
    for j in range(mixture.k):
        mixture.weight[j] = gamma(random, parameter + allocation.count[j])
        total += mixture.weight[j]
    if not total > 0:  # no observation, and a tiny concentration
        mixture.weight[0] = total = 1.0
    for j in range(mixture.k):
        mixture.weight[j] *= 1 / total
    mixture.total_weight = 1.0


@routine
def update_parameters(
    prior: StandardPrior,
    mixture: Mixture,
    allocation: Allocation,
    random: Random,
    weights_too: bool,
) -> None:
    """Draw the mixture from its full conditionals, given `allocation`."""
    update_components(prior, mixture, allocation, random)
    if weights_too:
        _update_weights(prior, mixture, allocation, random)
    for j in range(mixture.k):
        prepare(mixture, j)


@inline
def finish_sweep(chain: Chain, weights_too: bool) -> None:
    update_parameters(chain.prior, chain.mixture, chain.allocation, chain.random, bool(weights_too))
    evaluate(chain.data, chain.mixture, chain.rows)


@inline
def gibbs_sweep(chain: Chain) -> None:
    """At a fixed k and concentration."""
    reallocate(chain)
    finish_sweep(chain, True)


@inline
def whole_sweep(chain: Chain, redraws_k: bool) -> None:
    """Also draws a random concentration and, if asked, k."""
    reallocate(chain)
    if redraws_k:
        update_k(chain)
    if chain.prior.concentration_shape:
        update_concentration(chain)
    finish_sweep(chain, True)
