"""One simulated sample, as a user's metric sees it."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Sample:
    """Each part of the truth is None if a generator did not give it."""

    y: Floats  # as recorded: (n,), or (n, d) with means (k, d) and variances (k, d, d)
    labels: Ints | None  # each value's component from 0, or -1 for none
    k: int | None
    weight: Floats | None
    mean: Floats | None
    variance: Floats | None
    density: Callable[[Floats], Floats] | None  # before any recording
    factors: dict[str, Any]

    @classmethod
    def of(cls, y: Floats, truth: Truth, factors: Mapping[str, Any]) -> Self:
        """With copies, since a metric may sort what it is given."""
        parts = (y, truth.allocation, truth.k, truth.weights, truth.means, truth.variances)
        return cls(*deepcopy(parts), truth.density, deepcopy(dict(factors)))
