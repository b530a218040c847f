"""What a method is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mixstudy.model.data import Data, pack
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.standard_prior import StandardPrior, standardize_prior
from mixstudy.model.units import Units
from mixstudy.numerics.arrays import Floats, Ints

# Told how many steps are done, and of how many; the total grows if the sampler goes on longer.
Progress = Callable[[int, int], None]


def silent(done: int, total: int) -> None:
    pass


@dataclass
class Job:
    observations: Observations
    stated_prior: Prior
    rng: np.random.Generator
    progress: Progress = silent
    searches: dict[int | None, Any] = field(default_factory=dict)  # for modes, by the known k
    bin_edges: Floats | None = None  # if given, chains glide on these bins, whatever n is

    @cached_property
    def prior(self) -> Prior:
        return self.stated_prior.resolve(self.observations)

    @cached_property
    def units(self) -> Units:
        return Units.of(self.observations, self.stated_prior.covariance == "spherical")

    @cached_property
    def packed(self) -> tuple[Data, Ints]:
        return pack(self.observations, self.units)

    @property
    def data(self) -> Data:
        return self.packed[0]

    @cached_property
    def representative_order(self) -> Ints:
        """Every prefix is like the whole: both extremes, then ranks in golden-ratio steps."""
        n = len(self.observations)
        steps = np.arange(1, n - 1) * (math.sqrt(5) - 1) / 2 % 1
        ranks = np.concatenate([[0, n - 1], 1 + np.argsort(np.argsort(steps))])
        leading = self.observations.values.reshape(n, self.observations.d)[:, 0]
        return np.argsort(leading, kind="stable").take(ranks[:n])

    @property
    def standard_values(self) -> Floats:
        return np.asarray((self.observations.values - self.units.center) / self.units.scale)

    def landmarks(self, most: int) -> Floats:
        """(point, coordinate): standard values at even ranks of the first, both ends included."""
        values = self.standard_values.reshape(-1, self.observations.d)
        ranks = np.linspace(0, len(values) - 1, min(len(values), most)).astype(int)
        return np.asarray(values[np.argsort(values[:, 0], kind="stable")[ranks]])

    def subsample(self, rows: Ints) -> Data:
        whole = self.observations
        part = Observations(whole.values[rows], whole.lower[rows], whole.upper[rows])
        return pack(part, self.units)[0]

    @property
    def axes(self) -> tuple[int, ...]:
        """The shape of one observation."""
        return self.observations.values.shape[1:]

    def standard_prior(self, known_k: int | None) -> StandardPrior:
        """Given a k, a prior that has none is replaced by its guide."""
        prior = self._guide(known_k) if known_k and not self.prior.has_k else self.prior
        return standardize_prior(prior, self.observations, self.units, known_k)

    def guiding_prior(self, known_k: int | None) -> StandardPrior:
        """A like prior with static weights, for starts and for the search, which only propose."""
        return standardize_prior(self._guide(known_k), self.observations, self.units, known_k)

    def _guide(self, known_k: int | None) -> Prior:
        prior, parameter = self.prior, 1.0
        if prior.weight_prior == "static" or (known_k and prior.has_k):
            parameter = prior.dirichlet_parameter(known_k or 1)
        static = {"weight_prior": "static", "weight_concentration": parameter}
        return prior.model_copy(update=static)
