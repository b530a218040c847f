"""The shapes that simulated components take, each scaled to mean 0 and covariance I.

Variates use only the generator, square roots and arithmetic, so every CPU draws the same bits.
Points are (..., d). The first coordinates of a family follow that family in fewer dimensions.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from mixstudy.numerics.arrays import Floats
from mixstudy.schema import Real, Table, fold_keyword


def _squared(z: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i", z, z))


class Normal(Table):
    def draw(self, rng: np.random.Generator, n: int, d: int) -> Floats:
        return rng.standard_normal((n, d))

    def density(self, z: Floats) -> Floats:
        return np.asarray(np.exp(-0.5 * _squared(z)) / math.sqrt(2 * math.pi) ** z.shape[-1])


class StudentT(Table):
    student_t: Annotated[Real, Field(gt=2, le=1e6)]  # up to 2, the variance is infinite

    def draw(self, rng: np.random.Generator, n: int, d: int) -> Floats:
        """Given those before it, each coordinate is a t with one more degree of freedom."""
        z, spread = np.empty((n, d)), np.full(n, self.student_t - 2)
        for at in range(d):
            freedom = self.student_t + at
            z[:, at] = rng.standard_t(freedom, n) * np.sqrt(spread / freedom)
            spread += z[:, at] * z[:, at]
        return z

    def density(self, z: Floats) -> Floats:
        d, spread = z.shape[-1], self.student_t - 2
        power = (self.student_t + d) / 2
        peak = math.lgamma(power) - math.lgamma(power - d / 2) - d / 2 * math.log(math.pi * spread)
        return np.asarray(np.exp(peak - power * np.log1p(_squared(z) / spread)))


class SkewNormal(Table):
    """The first coordinate is skewed, and the others are normal."""

    skew_normal: Annotated[Real, Field(ge=-1e6, le=1e6)]  # Azzalini's shape

    def _moments(self) -> tuple[float, float, float]:
        """Azzalini's delta, and the mean and standard deviation before scaling."""
        delta = self.skew_normal / math.sqrt(1 + self.skew_normal * self.skew_normal)
        mean = delta * math.sqrt(2 / math.pi)
        return delta, mean, math.sqrt(1 - mean * mean)

    def draw(self, rng: np.random.Generator, n: int, d: int) -> Floats:
        delta, mean, sd = self._moments()
        folded, free = np.abs(rng.standard_normal(n)), rng.standard_normal(n)
        skewed = (delta * folded + math.sqrt(1 - delta * delta) * free - mean) / sd
        return np.column_stack([skewed, rng.standard_normal((n, d - 1))])

    def density(self, z: Floats) -> Floats:
        _, mean, sd = self._moments()
        x = np.concatenate([mean + sd * z[..., :1], z[..., 1:]], axis=-1)
        tilt: Floats = ndtr(self.skew_normal * x[..., 0])
        return 2 * sd * Normal().density(x) * tilt


Family = Normal | StudentT | SkewNormal


def parse_family(given: Any) -> Family:
    if fold_keyword(given) == "normal":
        return Normal()
    if isinstance(given, Mapping):
        skewed = any(str(key).lower().startswith("sk") for key in given)
        return (SkewNormal if skewed else StudentT).model_validate(given)
    raise ValueError(
        f'should be "normal", {{ student_t = 5 }} or {{ skew_normal = 4 }}, not {given!r}'
    )
