"""How unequal the variances of a split's halves are proposed to be.

The numbers here affect efficiency alone, and by little within a factor of 2.
"""

import math

from mixstudy.numerics.jit import inline

GAP_SCALE = 1.3  # of the distance between the halves, in the parent's standard deviations


@inline
def contrast_law(count: float, share: float, gap: float, d: int) -> tuple[float, float]:
    """Centre and scale. The more the data, the closer to the contrast that adds no skewness."""
    evidence = share * (1 - share) * math.sqrt(count)
    from_skewness = 0.7 * (evidence * gap) ** 2
    variance = 1 / (1.5 * d + 0.5 * evidence + from_skewness)
    unskewed = (1 - 2 * share) * gap * gap / 3
    return unskewed * from_skewness * variance, math.sqrt(variance)
