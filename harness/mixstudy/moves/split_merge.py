"""Split one component in two, or merge two, keeping their weight, mean and variance.

A split is set by its `Shape`. With a common variance, that variance is left as it is.
"""

import math

from mixstudy.model.mixture import SMALLEST_WEIGHT
from mixstudy.moves.chain import MERGE, SPLIT, Chain
from mixstudy.moves.jump import Component, add, begin, count_try, judge, remove, uniform_index
from mixstudy.numerics.jit import inline, routine

# The lower component's share of the weight; then the upper's mean and variance less the lower's,
# in units of the parent's standard deviation and variance.
Shape = tuple[float, float, float]


@inline
def split(parent: Component, shape: Shape, common: bool) -> tuple[Component, Component]:
    weight, mean, variance = parent
    share, gap, contrast = shape
    rest, distance = 1 - share, gap * math.sqrt(variance)
    within = 1.0 if common else 1 - share * rest * gap * gap
    lower = share * weight, mean - rest * distance, (within - rest * contrast) * variance
    upper = rest * weight, mean + share * distance, (within + share * contrast) * variance
    return lower, upper


@inline
def merge(lower: Component, upper: Component, common: bool) -> tuple[Component, Shape]:
    """The inverse of `split`."""
    weight, distance = lower[0] + upper[0], upper[1] - lower[1]
    share, rest = lower[0] / weight, upper[0] / weight
    spread = share * lower[2] + rest * upper[2] + share * rest * distance * distance
    variance = lower[2] if common else spread
    shape = share, distance / math.sqrt(variance), (upper[2] - lower[2]) / variance
    return (weight, lower[1] + rest * distance, variance), shape


@inline
def jacobian(parent: Component, total_weight: float, common: bool) -> float:
    """Of `split`, from the parent and the shape to the two components."""
    weight, _, variance = parent
    return weight / total_weight * math.sqrt(variance) * (1.0 if common else variance)


@inline
def _student(uniform: float) -> float:
    """The quantile of Student's t with 2 degrees of freedom."""
    return (2 * uniform - 1) / math.sqrt(2 * uniform * (1 - uniform))


@inline
def _student_density(x: float, scale: float) -> float:
    base = 2 + (x / scale) ** 2
    return float(1 / (base * math.sqrt(base) * scale))


@inline
def _evidence(chain: Chain, parent: Component, share: float) -> float:
    """How sharply the data see the third and fourth cumulants that a split adds."""
    observations = chain.data.n * parent[0] / chain.mixture.total_weight
    return share * (1 - share) * math.sqrt(observations)


@inline
def _gap_scale(chain: Chain, evidence: float) -> float:
    t = chain.tally.tune
    return t[1] / math.sqrt(math.sqrt(1 + t[2] * evidence * evidence))


@inline
def _contrast_law(chain: Chain, evidence: float, share: float, gap: float) -> tuple[float, float]:
    """Centre and scale. The more the data, the closer to the contrast that adds no skewness."""
    t = chain.tally.tune
    from_skewness = t[5] * (evidence * gap) ** 2
    precision = t[3] + t[4] * evidence + from_skewness
    unskewed = (1 - 2 * share) * gap * gap / 3
    return unskewed * from_skewness / precision, 1 / math.sqrt(precision)


@inline
def _draw_shape(chain: Chain, parent: Component) -> Shape:
    share = chain.rng.random()
    evidence = _evidence(chain, parent, share)
    gap = _gap_scale(chain, evidence) * abs(_student(chain.rng.random()))
    if chain.prior.common_variance:
        return share, gap, 0.0
    center, scale = _contrast_law(chain, evidence, share, gap)
    return share, gap, center + scale * _student(chain.rng.random())


@inline
def _shape_density(chain: Chain, parent: Component, shape: Shape) -> float:
    share, gap, contrast = shape
    evidence = _evidence(chain, parent, share)
    density = 2 * _student_density(gap, _gap_scale(chain, evidence))
    if chain.prior.common_variance:
        return density
    center, scale = _contrast_law(chain, evidence, share, gap)
    return density * _student_density(contrast - center, scale)


@inline
def _likeness(chain: Chain, a: int, b: int) -> float:
    """Pairs are picked for a merge in proportion to this."""
    mixture, t = chain.mixture, chain.tally.tune
    first, second = mixture.variance[a], mixture.variance[b]
    both = first + second
    unlike = t[6] * (mixture.mean[a] - mixture.mean[b]) ** 2 * both + t[7] * (first - second) ** 2
    return float((both * both / (both * both + unlike)) ** 2)


@routine
def _sum_likeness(chain: Chain, limit: float) -> tuple[float, int, int]:
    """Sum over the proposal's pairs, stopping at the pair that takes the sum past `limit`."""
    mixture, total = chain.mixture, 0.0
    for a in range(mixture.k + mixture.added):
        for b in range(a):
            total += _likeness(chain, a, b) * mixture.kept[a] * mixture.kept[b]
            if total > limit:
                return total, a, b
    return total, 0, 0


@inline
def _log_split_ratio(chain: Chain, parent: Component, shape: Shape, k: int, pick: float) -> float:
    """From k components. `pick` is the chance that a merge then picks the new pair."""
    volume = jacobian(parent, chain.mixture.total_weight, chain.prior.common_variance)
    forward = _shape_density(chain, parent, shape) / k
    return math.log(volume * pick / forward)


@inline
def is_splittable(lower: Component, upper: Component) -> bool:
    return min(lower[0], upper[0]) > 1e6 * SMALLEST_WEIGHT and min(lower[2], upper[2]) > 0


@routine
def try_split(chain: Chain) -> bool:
    mixture = chain.mixture
    if mixture.k == chain.prior.k_max:
        return False
    begin(mixture)
    parent = remove(mixture, uniform_index(chain, mixture.k))
    shape = _draw_shape(chain, parent)
    lower, upper = split(parent, shape, chain.prior.common_variance)
    if not is_splittable(lower, upper):
        return False
    pick = _likeness(chain, add(mixture, lower), add(mixture, upper))
    pick /= _sum_likeness(chain, math.inf)[0]
    return judge(chain, 1, _log_split_ratio(chain, parent, shape, mixture.k, pick))


@routine
def try_merge(chain: Chain) -> bool:
    mixture = chain.mixture
    if mixture.k == chain.prior.k_min:
        return False
    begin(mixture)
    total = _sum_likeness(chain, math.inf)[0]
    _, a, b = _sum_likeness(chain, total * chain.rng.random())
    if mixture.mean[a] > mixture.mean[b]:
        a, b = b, a
    lower, upper = remove(mixture, a), remove(mixture, b)
    if a == b or not is_splittable(lower, upper):
        return False
    parent, shape = merge(lower, upper, chain.prior.common_variance)
    add(mixture, parent)
    pick = _likeness(chain, a, b) / total
    return judge(chain, -1, -_log_split_ratio(chain, parent, shape, mixture.k - 1, pick))


@inline
def split_or_merge(chain: Chain) -> None:
    if chain.rng.random() < 0.5:
        count_try(chain, SPLIT, try_split(chain))
    else:
        count_try(chain, MERGE, try_merge(chain))
