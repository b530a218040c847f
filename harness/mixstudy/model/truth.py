"""What generated a simulated sample. Only metrics see it, never a sampler."""

from collections.abc import Callable
from dataclasses import dataclass

from mixstudy.numerics.arrays import Floats, Ints


@dataclass
class Truth:
    """Any part may be unknown. The measures that need it are then left out."""

    weights: Floats | None = None
    means: Floats | None = None  # (k,), or (k, d) for vectors
    variances: Floats | None = None  # (k,) or (k, d, d)
    allocation: Ints | None = None  # each observation's component, from 0; -1 for none
    density: Callable[[Floats], Floats] | None = None  # of x or (..., d), before recording
    k: int | None = None
    pair_density: Callable[[Floats], Floats] | None = None  # of a vector's first two coordinates

    def __post_init__(self) -> None:
        for part in (self.weights, self.means, self.variances):
            if self.k is None and part is not None:
                self.k = len(part)
