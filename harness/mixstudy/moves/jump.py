"""What all jumps share: a proposal removes some components and adds others, and is judged once.

The posterior is taken over unordered sets of components, where its density is k! times that of
a labelled mixture. Allocations and a random precision rate are integrated out.

Each pair of jumps keeps its direction until one is rejected, so that fewer are undone at once.
This lifted chain (Gagnon and Doucet 2021) has the same posterior.
"""

import math

from mixstudy.model.likelihood import evaluate_proposal
from mixstudy.model.mixture import (
    LARGEST_VARIANCE,
    SMALLEST_VARIANCE,
    Component,
    Mixture,
    copy_component,
    set_component,
)
from mixstudy.model.standard_prior import StandardPrior, log_component_term, log_shared_term
from mixstudy.moves.chain import Chain, History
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
    return Component(mixture.weight[j], mixture.mean[j], mixture.variance[j])


@inline
def add(mixture: Mixture, component: Component) -> int:
    """Returns where the component is held while it is only proposed."""
    j = mixture.k + mixture.added
    mixture.weight[j], mixture.mean[j], mixture.variance[j] = component
    mixture.kept[j] = 1
    mixture.added += 1
    return j


@routine
def log_prior_ratio(prior: StandardPrior, mixture: Mixture) -> tuple[float, int, float]:
    """Of the proposal to the present mixture; then the proposal's k and total weight."""
    k = mixture.k
    new_k, total_weight, terms = mixture.added, 0.0, 0.0
    precisions = new_precisions = 0.0
    for j in range(k):
        precision = mixture.precision[j]
        precisions += precision
        if mixture.kept[j]:
            new_k += 1
            new_precisions += precision
            total_weight += mixture.weight[j]
        else:
            terms -= log_component_term(prior, mixture, j)
    for j in range(k, k + mixture.added):
        if not SMALLEST_VARIANCE <= mixture.variance[j] <= LARGEST_VARIANCE:
            return -math.inf, k, 1.0
        new_precisions += 1 / mixture.variance[j]
        total_weight += mixture.weight[j]
        terms += log_component_term(prior, mixture, j)
    if prior.common_variance:
        precisions = new_precisions = 1 / mixture.variance[0]
    terms += log_shared_term(prior, new_k, total_weight, new_precisions)
    terms -= log_shared_term(prior, k, mixture.total_weight, precisions)
    return terms + prior.log_set_weight[new_k] - prior.log_set_weight[k], new_k, total_weight


@inline
def prepare_added(mixture: Mixture) -> None:
    for j in range(mixture.k, mixture.k + mixture.added):
        set_component(mixture, j, mixture.weight[j], mixture.mean[j], mixture.variance[j])


@routine
def commit(mixture: Mixture, rows: Singles, total_weight: float) -> None:
    """Make the proposal the present mixture, filling each gap with the last component."""
    k = mixture.k + mixture.added
    for j in range(mixture.k - 1, -1, -1):
        if not mixture.kept[j]:
            k -= 1
            copy_component(mixture, k, j)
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
    commit(mixture, chain.rows, total_weight)
    mixture.log2_total = log2_total
    return True


@inline
def count_try(history: History, jump: int, accepted: bool) -> None:
    history.tried[jump] += 1
    history.accepted[jump] += accepted
