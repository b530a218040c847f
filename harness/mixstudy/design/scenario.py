"""The mixture that generates a cell's samples."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from mixstudy.design.families import Family
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats


class Population(Protocol):
    """What a cell's samples are drawn from."""

    @property
    def k(self) -> int | None:
        """None if it is known only once a sample is drawn."""

    def values(self) -> list[Any]:
        """All that defines it, however the spec wrote it. The samples' streams depend on this."""

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Floats, Truth]: ...


class Scenario:
    def __init__(
        self,
        means: Sequence[float],
        weights: Sequence[float] | str,
        variances: Sequence[float] | float,
        family: Family,
    ) -> None:
        self.k = len(means)
        self.means = np.array(means, float) + 0.0  # so that -0.0 seeds as 0.0 does
        if isinstance(weights, str):
            weights = [1 / self.k] * self.k
        self.weights = np.array(weights, float) / math.fsum(weights)
        self.variances = np.full(self.k, variances, float)
        self.family = family
        self._sds = np.sqrt(self.variances)
        self._cuts = np.cumsum(self.weights)[:-1]

    def values(self) -> list[Any]:
        parameters = (self.means, self.weights, self.variances)
        return [*(each.tolist() for each in parameters), self.family.model_dump()]

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Floats, Truth]:
        allocation = self._cuts.searchsorted(rng.random(n), "right").astype(np.int64, copy=False)
        sample = self.means[allocation] + self._sds[allocation] * self.family.draw(rng, n)
        return sample, Truth(self.weights, self.means, self.variances, allocation, self.density)

    def density(self, x: Floats) -> Floats:
        z = (x[..., None] - self.means) / self._sds
        density: Floats = np.einsum("...j,j", self.family.density(z), self.weights / self._sds)
        return density

    def grid(self) -> Floats:
        """Points on which to draw the density, closer together where a component is narrow."""
        around = self.means[:, None] + self._sds[:, None] * np.linspace(-4, 4, 41)
        return np.union1d(around, np.linspace(around.min(), around.max(), 200))
