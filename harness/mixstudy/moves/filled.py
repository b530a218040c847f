"""What a chain does besides, if it holds the filled components alone; see model/weights.py.

Its moves are those of a finite mixture, with the allocation summed out. Each one that is accepted
then stands only if a fresh allocation leaves no component empty. That is a Metropolis test for the
mixture and its allocation together, so the posterior is exact.
"""

from mixstudy.model.components import copy_component, copy_moments
from mixstudy.model.likelihood import evaluate
from mixstudy.model.mixture import Mixture
from mixstudy.model.weights import each, unfilled_mass
from mixstudy.moves.allocate import draw_members, is_filled, total_moments
from mixstudy.moves.chain import Chain
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import gamma

# The unfilled mass is broken into components until the rest would hold this many observations.
_CRUMB = 0.05


@inline
def reallocate(chain: Chain) -> bool:
    """If every component must be filled and one is not, it keeps the old sums and gives False."""
    draw_members(chain.data, chain.mixture, chain.rows, chain.allocation, chain.random)
    for j in range(chain.mixture.k if chain.prior.pool else 0):
        if not is_filled(chain.allocation, j):
            return False
    total_moments(chain.allocation, chain.mixture)
    return True


@routine
def copy_mixture(source: Mixture, target: Mixture) -> None:
    target.k, target.total_weight = source.k, source.total_weight
    for j in range(source.k):
        copy_component(source, j, target, j)


@inline
def remember(chain: Chain) -> None:
    """To be called before the mixture changes."""
    if chain.prior.pool:
        copy_mixture(chain.mixture, chain.before)


@inline
def take_back(chain: Chain) -> None:
    copy_mixture(chain.before, chain.mixture)
    evaluate(chain.data, chain.mixture, chain.rows)


@inline
def stands(chain: Chain) -> bool:
    """Whether the change stands. If not, it is taken back."""
    if not chain.prior.pool or reallocate(chain):
        return True
    take_back(chain)
    return False


@routine
def put_filled_first(chain: Chain) -> None:
    """What lies past them is then meaningless, and so are the rows."""
    mixture, allocation, place = chain.mixture, chain.allocation, 0
    for j in range(mixture.k):
        if allocation.count[j] > 0:
            if place < j:
                copy_component(mixture, j, mixture, place)
                copy_moments(mixture, allocation, j, place, 1.0)
                allocation.count[place] = allocation.count[j]
            place += 1


@inline
def make_empty(chain: Chain, j: int) -> None:
    """Until the next update draws it from the prior, it is a copy of the first component."""
    copy_component(chain.mixture, 0, chain.mixture, j)
    copy_moments(chain.mixture, chain.allocation, 0, j, 0.0)
    chain.allocation.count[j] = 0.0


@routine
def add_unfilled(chain: Chain) -> None:
    """Break the unfilled mass into empty components, in size-biased order (Pitman 1996)."""
    prior, mixture, random = chain.prior, chain.mixture, chain.random
    rest = (
        gamma(random, unfilled_mass(prior, mixture.k)) if unfilled_mass(prior, mixture.k) else 0.0
    )
    rest *= mixture.total_weight / gamma(random, prior.n + mixture.k * each(prior, mixture.k))
    mixture.total_weight += rest
    while rest > 0:
        j, mixture.k, left = mixture.k, mixture.k + 1, 0.0
        is_large = rest * prior.n > _CRUMB * mixture.total_weight
        if is_large and mixture.k < prior.most_drawn and unfilled_mass(prior, mixture.k):
            left = gamma(random, unfilled_mass(prior, mixture.k))
            left *= rest / (left + gamma(random, 1 + each(prior, mixture.k)))
        make_empty(chain, j)
        mixture.weight[j], rest = rest - left, left
