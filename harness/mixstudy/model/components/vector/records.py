"""What a vector's mixture and prior hold besides a scalar's.

The records are as wide as the vectors are long, so each d has kernels of its own, in which the
compiler knows the length of every loop.
"""

from typing import Annotated

import numpy as np

from mixstudy.model.mixture import CAPACITY, Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.numerics.arrays import AXIS, LANES, Floats, Ints, Singles
from mixstudy.numerics.jit import inline
from mixstudy.numerics.matrices import Form

# Places in `room` and `spot`: three for any function's own use, then one for each kind of result.
ONE, TWO, THREE, BORN, PARENT, LOWER, UPPER = range(7)
# The two normal laws that a mean may be drawn from.
PRIOR, SAMPLE = range(2)


class VectorMixture(Mixture):
    is_full: bool
    root: Annotated[Floats, float, (CAPACITY, AXIS, AXIS)]  # the variance's Cholesky factor
    inverse_root: Annotated[Floats, float, (CAPACITY, AXIS, AXIS)]
    log_root: Annotated[Floats, float, CAPACITY]  # of its determinant
    is_sound: Annotated[Ints, int, CAPACITY]  # positive definite, and within bounds
    lanes: Annotated[Singles, np.float32, (AXIS, LANES)]
    z_lanes: Annotated[Singles, np.float32, (AXIS, LANES)]
    room: Annotated[Floats, float, (UPPER + 1, AXIS, AXIS)]
    spot: Annotated[Floats, float, (UPPER + 1, AXIS)]


class StandardVectorPrior(StandardPrior):
    """A spherical variance is a diagonal one whose d entries each count for 1 / d."""

    is_full: bool
    is_spherical: bool
    share: float  # 1, or 1 / d if spherical
    block: int  # how many coordinates vary together: d if full, else 1
    has_correlated_means: bool
    law_center: Annotated[Floats, float, (2, AXIS)]
    law_root: Annotated[Floats, float, (2, AXIS, AXIS)]
    law_whitener: Annotated[Floats, float, (2, AXIS, AXIS)]
    law_log_peak: Annotated[Floats, float, 2]


@inline
def form_of(mixture: VectorMixture) -> Form:
    return Form(mixture.mean.shape[1], mixture.is_full)


@inline
def full_form(mixture: VectorMixture) -> Form:
    return Form(mixture.mean.shape[1], mixture.mean.shape[1] > 0)
