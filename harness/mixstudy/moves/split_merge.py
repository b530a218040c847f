"""Split, merge and regroup."""

import math

from mixstudy.model.components import draw_halves, join_halves, likeness
from mixstudy.model.mixture import Component, Mixture
from mixstudy.moves.chain import MERGE, SPLIT, Chain
from mixstudy.moves.jump import add, begin, count_try, judge, remove
from mixstudy.numerics.jit import inline, leading, routine
from mixstudy.numerics.variates import uniform, uniform_index


@routine
def _sum_likeness(mixture: Mixture, limit: float) -> tuple[float, int, int]:
    """Sum over the proposal's pairs, stopping at the pair that takes the sum past `limit`."""
    total = 0.0
    for a in range(mixture.k + mixture.added):
        for b in range(a):
            total += likeness(mixture, a, b) * (mixture.kept[a] * mixture.kept[b])
            if total > limit:
                return total, a, b
    return total, 0, 0


@inline
def _log_split_ratio(log_of_shape: float, share: float, k: int, pick: float) -> float:
    """For a parent with this share of the weight, picked from k components.

    `pick` is the chance that a merge then picks the new pair.
    """
    return log_of_shape + math.log(share * pick * k)


@routine
def propose_split(
    chain: Chain, parent: Component, k: int, total_weight: float, upper_first: bool
) -> float:
    """Add the halves of `parent`, one of k. Returns the log ratio: NaN if they are no pair."""
    mixture, count = chain.mixture, chain.data.n * parent.weight / total_weight
    lower, upper, log_of_shape = draw_halves(chain.prior, mixture, parent, count, chain.random)
    if math.isnan(log_of_shape):
        return math.nan
    first, second = (upper, lower) if upper_first else (lower, upper)
    pick = likeness(mixture, add(mixture, first), add(mixture, second))
    pick /= _sum_likeness(mixture, math.inf)[0]
    return _log_split_ratio(log_of_shape, parent.weight / total_weight, k, pick)


@routine
def propose_merge(chain: Chain) -> tuple[Component, float, bool]:
    """Remove a pair. Returns its parent, the log ratio, and whether the upper one came first."""
    mixture = chain.mixture
    total = _sum_likeness(mixture, math.inf)[0]
    _, second, first = _sum_likeness(mixture, total * uniform(chain.random))
    upper_first = leading(mixture.mean[first]) > leading(mixture.mean[second])
    lower = remove(mixture, second if upper_first else first)
    upper = remove(mixture, first if upper_first else second)
    if first == second:
        return lower, math.nan, upper_first
    share = (lower.weight + upper.weight) / mixture.total_weight
    parent, log_of_shape = join_halves(chain.prior, mixture, lower, upper, chain.data.n * share)
    pick = likeness(mixture, first, second) / total
    return parent, -_log_split_ratio(log_of_shape, share, mixture.k - 1, pick), upper_first


@inline
def split_or_merge(chain: Chain) -> None:
    mixture, up, log_ratio = chain.mixture, chain.history.splitting, math.nan
    begin(mixture)
    if up and mixture.k < chain.prior.k_max:
        parent = remove(mixture, uniform_index(chain.random, mixture.k))
        log_ratio = propose_split(chain, parent, mixture.k, mixture.total_weight, not up)
    elif not up and mixture.k > chain.prior.k_min:
        parent, log_ratio, _ = propose_merge(chain)
        add(mixture, parent)
    accepted = judge(chain, log_ratio)
    count_try(chain.history, SPLIT if up else MERGE, accepted)
    chain.history.splitting = up == accepted


@inline
def regroup(chain: Chain) -> None:
    """Merge a pair, then split their parent or another component, so that k stays the same.

    The first slides along the ridge where two components overlap; the second changes mode.
    """
    mixture = chain.mixture
    if mixture.k == 1:
        return
    begin(mixture)
    parent, log_ratio, upper_first = propose_merge(chain)
    other = uniform_index(chain.random, mixture.k)
    if mixture.kept[other]:
        add(mixture, parent)
        parent = remove(mixture, other)
    # Halves that replace the same pair keep its order, and so count as no swap of labels.
    log_ratio += propose_split(chain, parent, mixture.k - 1, mixture.total_weight, upper_first)
    judge(chain, log_ratio)
