"""The discretised posterior of one k."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats, Ints


class Cloud(NamedTuple):
    k: int
    log_weight: Floats  # for each point; the weights sum to the marginal likelihood
    deviance: Floats
    relative_variance: float  # of that sum
    log_spread: float  # of the log of that sum, between independent clouds; 0 if there are none
    best: MixtureTable  # the points of highest posterior density and of highest likelihood
    points: Callable[[Ints], MixtureTable]
    batches: Callable[[Ints], Ints]  # points of different batches are independent

    @property
    def effective_points(self) -> float:
        """For independent points this is (sum of weights)^2 / (sum of squared weights)."""
        return 1 / (self.relative_variance + 1 / len(self.log_weight))


def systematic(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Indices drawn in proportion to `weights`, at evenly spaced levels, in rising order."""
    cumulative = np.cumsum(weights)
    levels = (np.arange(count) + rng.random()) / count * cumulative[-1]
    return np.asarray(np.searchsorted(cumulative[:-1], levels, side="right"))
