"""Split, merge and regroup, with proposals that narrow as the data grow."""

import math

from mixstudy.model.mixture import Component, Mixture
from mixstudy.moves.chain import MERGE, SPLIT, Chain
from mixstudy.moves.jump import add, begin, count_try, judge, remove
from mixstudy.moves.split_map import Shape, is_pair, jacobian, merge, split
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import student, student_density, uniform, uniform_index

# The numbers in the proposals below affect efficiency alone, and by little within a factor of 2.
_GAP_SCALE = 1.3


@inline
def _contrast_law(count: float, share: float, gap: float) -> tuple[float, float]:
    """Centre and scale. The more the data, the closer to the contrast that adds no skewness."""
    evidence = share * (1 - share) * math.sqrt(count)
    from_skewness = 0.7 * (evidence * gap) ** 2
    variance = 1 / (1.5 + 0.5 * evidence + from_skewness)
    unskewed = (1 - 2 * share) * gap * gap / 3
    return unskewed * from_skewness * variance, math.sqrt(variance)


@inline
def _draw_shape(chain: Chain, count: float) -> Shape:
    """For a parent that holds about `count` observations."""
    share, gap = uniform(chain.random), _GAP_SCALE * abs(student(chain.random))
    if chain.prior.common_variance:
        return Shape(share, gap, 0.0)
    center, scale = _contrast_law(count, share, gap)
    return Shape(share, gap, center + scale * student(chain.random))


@inline
def _shape_density(chain: Chain, count: float, shape: Shape) -> float:
    density = 2 * student_density(shape.gap, _GAP_SCALE)
    if chain.prior.common_variance:
        return density
    center, scale = _contrast_law(count, shape.share, shape.gap)
    return density * student_density(shape.contrast - center, scale)


@inline
def _likeness(mixture: Mixture, a: int, b: int) -> float:
    """Pairs are picked for a merge in proportion to this."""
    both = mixture.variance[a] + mixture.variance[b]
    apart = (mixture.mean[a] - mixture.mean[b]) ** 2 * both
    unequal = (mixture.variance[a] - mixture.variance[b]) ** 2
    return float((both * both / (both * both + 1.5 * (apart + unequal))) ** 2)


@routine
def _sum_likeness(mixture: Mixture, limit: float) -> tuple[float, int, int]:
    """Sum over the proposal's pairs, stopping at the pair that takes the sum past `limit`."""
    total = 0.0
    for a in range(mixture.k + mixture.added):
        for b in range(a):
            total += _likeness(mixture, a, b) * (mixture.kept[a] * mixture.kept[b])
            if total > limit:
                return total, a, b
    return total, 0, 0


@inline
def _log_split_ratio(
    chain: Chain, parent: Component, shape: Shape, k: int, total_weight: float, pick: float
) -> float:
    """From k components. `pick` is the chance that a merge then picks the new pair."""
    volume = jacobian(parent, total_weight, chain.prior.common_variance)
    forward = _shape_density(chain, chain.data.n * parent.weight / total_weight, shape) / k
    return math.log(volume * pick / forward)


@routine
def propose_split(
    chain: Chain, parent: Component, k: int, total_weight: float, upper_first: bool
) -> float:
    """Add the halves of `parent`, one of k. Returns the log ratio: NaN if they are no pair."""
    mixture, shape = chain.mixture, _draw_shape(chain, chain.data.n * parent.weight / total_weight)
    lower, upper = split(parent, shape, chain.prior.common_variance)
    if not is_pair(lower, upper):
        return math.nan
    first, second = (upper, lower) if upper_first else (lower, upper)
    pick = _likeness(mixture, add(mixture, first), add(mixture, second))
    pick /= _sum_likeness(mixture, math.inf)[0]
    return _log_split_ratio(chain, parent, shape, k, total_weight, pick)


@routine
def propose_merge(chain: Chain) -> tuple[Component, float, bool]:
    """Remove a pair. Returns its parent, the log ratio, and whether the upper one came first."""
    mixture = chain.mixture
    total = _sum_likeness(mixture, math.inf)[0]
    _, second, first = _sum_likeness(mixture, total * uniform(chain.random))
    upper_first = mixture.mean[first] > mixture.mean[second]
    lower = remove(mixture, second if upper_first else first)
    upper = remove(mixture, first if upper_first else second)
    if first == second or not is_pair(lower, upper):
        return lower, math.nan, upper_first
    parent, shape = merge(lower, upper, chain.prior.common_variance)
    pick = _likeness(mixture, first, second) / total
    log_ratio = _log_split_ratio(chain, parent, shape, mixture.k - 1, mixture.total_weight, pick)
    return parent, -log_ratio, upper_first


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
