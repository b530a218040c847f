"""What all jumps share: a proposal removes some components and adds others, and is judged once.

The posterior is taken over unordered sets of components, where its density is k! times that of
a labelled mixture. Allocations and a random precision rate are integrated out.

Each pair of jumps keeps its direction until one is rejected, so that fewer are undone at once.
This lifted chain (Gagnon and Doucet 2021) has the same posterior.
"""

import math

from mixstudy.model.components import (
    copy_component,
    is_within,
    log_component_term,
    log_shared_term,
    prepare,
    put,
)
from mixstudy.model.likelihood import evaluate_proposal
from mixstudy.model.mixture import Component, Mixture, component_at, is_above_floor
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.model.weights import is_flat, log_weights_density
from mixstudy.moves.chain import Chain, History
from mixstudy.moves.filled import remember, stands
from mixstudy.numerics.arrays import Singles
from mixstudy.numerics.functions import LN2
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import load, store
from mixstudy.numerics.variates import uniform

# A merge or death whose ratio is below exp(-this), before the data are looked at, is screened.
_SCREEN = 3.0


@inline
def begin(mixture: Mixture) -> None:
    mixture.added = 0
    for j in range(mixture.k):
        mixture.kept[j] = 1


@inline
def remove(mixture: Mixture, j: int) -> Component:
    mixture.kept[j] = 0
    return component_at(mixture, j)


@inline
def add(mixture: Mixture, component: Component) -> int:
    """Returns where the component is held while it is only proposed."""
    j = mixture.k + mixture.added
    put(mixture, j, component)
    mixture.kept[j] = 1
    mixture.added += 1
    return j


@inline
def _log_weights_ratio(prior: StandardPrior, mixture: Mixture, new_k: int, total: float) -> float:
    k, present, proposed = mixture.k, 0.0, 0.0
    changes_all = prior.is_shared and new_k != k
    for j in range(0 if is_flat(prior) else k + mixture.added):
        if changes_all and not is_above_floor(mixture.weight[j]):
            return -math.inf
        if changes_all or j >= k or not mixture.kept[j]:
            log_weight = math.log(mixture.weight[j])
            present += log_weight if j < k else 0.0
            proposed += log_weight if mixture.kept[j] else 0.0
    of_proposed = prior.log_set_weight[new_k] + log_weights_density(prior, new_k, proposed, total)
    of_present = log_weights_density(prior, k, present, mixture.total_weight)
    return float(of_proposed - prior.log_set_weight[k] - of_present)


@routine
def log_prior_ratio(prior: StandardPrior, mixture: Mixture) -> tuple[float, int, float]:
    """Of the proposal to the present mixture; then the proposal's k and total weight."""
    k, new_k, total_weight, of_components = mixture.k, mixture.added, 0.0, 0.0
    for j in range(k):
        if mixture.kept[j]:
            new_k += 1
            total_weight += mixture.weight[j]
        elif is_within(mixture, j):
            of_components -= log_component_term(prior, mixture, j)
        else:  # it was held to a bound, where no jump back could put it
            return -math.inf, k, 1.0
    for j in range(k, k + mixture.added):
        if not is_within(mixture, j):
            return -math.inf, k, 1.0
        total_weight += mixture.weight[j]
        of_components += log_component_term(prior, mixture, j)
    of_components += log_shared_term(prior, mixture, new_k, True)
    of_components -= log_shared_term(prior, mixture, k, False)
    of_weights = _log_weights_ratio(prior, mixture, new_k, total_weight)
    return of_components + of_weights, new_k, total_weight


@inline
def prepare_added(mixture: Mixture) -> None:
    for j in range(mixture.k, mixture.k + mixture.added):
        prepare(mixture, j)


@routine
def commit(mixture: Mixture, rows: Singles, total_weight: float) -> None:
    """Make the proposal the present mixture, filling each gap with the last component."""
    k = mixture.k + mixture.added
    for j in range(mixture.k - 1, -1, -1):
        if not mixture.kept[j]:
            k -= 1
            copy_component(mixture, k, mixture, j)
            for block in range(rows.shape[1]):
                store(rows, (j, block), load(rows, (k, block)))
    mixture.k, mixture.total_weight = k, total_weight


@inline
def log_likelihood_ratio(chain: Chain, total_weight: float) -> tuple[float, float]:
    """Of the proposal to the present mixture; then the proposal's `log2_total`."""
    mixture = chain.mixture
    prepare_added(mixture)
    log2_total = evaluate_proposal(chain.data, mixture, chain.rows)
    log_renormalized = chain.data.n * math.log(total_weight / mixture.total_weight)
    return (log2_total - mixture.log2_total) * LN2 - log_renormalized, log2_total


@inline
def _screened_part(log_ratio: float, change_of_k: int) -> float:
    """What a first test takes of a log ratio. It changes sign under the reverse jump."""
    if change_of_k == 0:
        return 0.0
    return max(log_ratio - _SCREEN, 0.0) if change_of_k > 0 else min(log_ratio + _SCREEN, 0.0)


@routine
def judge(chain: Chain, log_proposal_ratio: float) -> bool:
    """Accept or reject, on likelihood ratio * prior ratio * proposal ratio (Green 1995).

    The proposal ratio includes the Jacobian; NaN rejects. Acceptance is delayed (Christen and Fox
    2005): a first test, with no pass over the data, ends most hopeless merges and deaths.
    """
    if math.isnan(log_proposal_ratio):
        return False
    mixture = chain.mixture
    log_prior, new_k, total_weight = log_prior_ratio(chain.prior, mixture)
    log_before_data = log_prior + log_proposal_ratio
    first_part = _screened_part(log_before_data, new_k - mixture.k)
    # An exponential variate has no memory, so what the first test leaves of it serves the second.
    allowance = min(first_part, 0.0) - math.log(uniform(chain.random))
    if not (allowance > 0 and math.isfinite(log_before_data)):
        return False
    log_likelihood, log2_total = log_likelihood_ratio(chain, total_weight)
    if not allowance + log_likelihood + (log_before_data - first_part) > 0:
        return False
    remember(chain)
    commit(mixture, chain.rows, total_weight)
    mixture.log2_total = log2_total
    return stands(chain)


@inline
def count_try(history: History, jump: int, accepted: bool) -> None:
    history.tried[jump] += 1
    history.accepted[jump] += accepted
