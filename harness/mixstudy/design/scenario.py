"""The mixture that generates a cell's samples."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from mixstudy.design.families import Family
from mixstudy.model.matrices import cholesky, colour, diagonals, whiten
from mixstudy.model.parameters import without_unit_axes
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats

_SIDE = 64  # points along each axis of a picture of two coordinates


class Population(Protocol):
    """What a cell's samples are drawn from."""

    @property
    def k(self) -> int | None:
        """None if it is known only once a sample is drawn."""

    @property
    def d(self) -> int | None:
        """Likewise."""

    def values(self) -> list[Any]:
        """All that defines it, however the spec wrote it. The samples' streams depend on this."""

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Floats, Truth]: ...


class Scenario:
    def __init__(
        self, means: Any, weights: Sequence[float] | str, variances: Any, family: Family
    ) -> None:
        """Means are numbers or vectors. Variances are a number, or a number or matrix for each."""
        self.k, self.family = len(means), family
        # 0.0 is added so that -0.0 seeds as 0.0 does.
        self._means = np.array(means, float).reshape(self.k, -1) + 0.0
        self.d = self._means.shape[1]
        if isinstance(weights, str):
            weights = [1 / self.k] * self.k
        self.weights = np.array(weights, float) / math.fsum(weights)
        if np.ndim(variances) < 3:
            variances = np.full(self.k, variances)[:, None, None] * np.eye(self.d)
        self._variances = np.array(variances, float) + 0.0
        self.means = without_unit_axes(self._means, self.d)
        self.variances = without_unit_axes(self._variances, self.d, 2)
        self._roots = cholesky(self._variances)
        self._cuts = np.cumsum(self.weights)[:-1]

    def values(self) -> list[Any]:
        parameters = (self.means, self.weights, self.variances)
        return [*(each.tolist() for each in parameters), self.family.model_dump()]

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Floats, Truth]:
        allocation = self._cuts.searchsorted(rng.random(n), "right").astype(np.int64, copy=False)
        noise = colour(self._roots, allocation, self.family.draw(rng, n, self.d))
        sample = without_unit_axes(self._means[allocation] + noise, self.d)
        truth = Truth(self.weights, self.means, self.variances, allocation, self.density)
        truth.pair_density = self.pair_density if self.d > 1 else None
        return sample, truth

    def density(self, x: Floats) -> Floats:
        points = np.asarray(x, float)[..., None] if self.d == 1 else np.asarray(x, float)
        z = whiten(self._roots, points[..., None, :] - self._means)
        heights = self.weights / diagonals(self._roots).prod(axis=1)
        return np.asarray(np.einsum("...j,j", self.family.density(z), heights))

    def pair_density(self, x: Floats) -> Floats:
        """Of the first two coordinates."""
        pair = self._means[:, :2], self.weights.tolist(), self._variances[:, :2, :2]
        return Scenario(*pair, self.family).density(x)

    def picture(self) -> dict[str, Any]:
        """The density on points that lie closer together where a component is narrow.

        For vectors it is that of the first two coordinates, with a row for each y.
        """
        sds = np.sqrt(diagonals(self._variances))
        if self.d == 1:
            around = self._means + sds * np.linspace(-4, 4, 41)
            x = np.union1d(around, np.linspace(around.min(), around.max(), 200))
            return {"x": x.tolist(), "density": self.density(x).tolist()}
        around = self._means + sds * np.linspace(-4, 4, _SIDE)[:, None, None]
        x, y = (np.quantile(around[..., at], np.linspace(0, 1, _SIDE)) for at in range(2))
        density = self.pair_density(np.stack(np.meshgrid(x, y), axis=-1))
        rounded = density.round(5 - math.floor(math.log10(density.max())))
        return {"x": x.tolist(), "y": y.tolist(), "density": rounded.tolist()}
