"""The shapes that simulated components take, each scaled to mean 0 and variance 1.

Variates use only the generator, square roots and arithmetic, so every CPU draws the same bits.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from mixstudy.numerics.arrays import Floats
from mixstudy.schema import Real, Table, fold_keyword


class Normal(Table):
    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.standard_normal(n)

    def density(self, z: Floats) -> Floats:
        return np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)


class StudentT(Table):
    student_t: Annotated[Real, Field(gt=2, le=1e6)]  # up to 2, the variance is infinite

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        freedom = self.student_t
        return rng.standard_t(freedom, n) * math.sqrt((freedom - 2) / freedom)

    def density(self, z: Floats) -> Floats:
        power, spread = (self.student_t + 1) / 2, self.student_t - 2
        peak = math.exp(math.lgamma(power) - math.lgamma(power - 0.5)) / math.sqrt(math.pi * spread)
        return peak * np.exp(-power * np.log1p(z * z / spread))


class SkewNormal(Table):
    skew_normal: Annotated[Real, Field(ge=-1e6, le=1e6)]  # Azzalini's shape

    def _moments(self) -> tuple[float, float, float]:
        """Azzalini's delta, and the mean and standard deviation before scaling."""
        delta = self.skew_normal / math.sqrt(1 + self.skew_normal * self.skew_normal)
        mean = delta * math.sqrt(2 / math.pi)
        return delta, mean, math.sqrt(1 - mean * mean)

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        delta, mean, sd = self._moments()
        folded, free = np.abs(rng.standard_normal(n)), rng.standard_normal(n)
        return (delta * folded + math.sqrt(1 - delta * delta) * free - mean) / sd

    def density(self, z: Floats) -> Floats:
        _, mean, sd = self._moments()
        x = mean + sd * z
        tilt: Floats = ndtr(self.skew_normal * x)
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
