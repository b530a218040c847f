"""What generated a simulated sample. Only metrics see it, never a sampler."""

from collections.abc import Callable
from dataclasses import dataclass

from mixstudy.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Truth:
    weights: Floats
    means: Floats
    variances: Floats
    allocation: Ints  # the component, from 0, of each observation
    density: Callable[[Floats], Floats]  # of the whole mixture, before rounding or censoring
