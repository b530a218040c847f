"""The prior as users state it: a preset with overrides, in the data's units."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from mixstudy.limits import MAX_K
from mixstudy.model.observations import Observations
from mixstudy.numerics.arrays import Floats
from mixstudy.schema import Count, Positive, Real, Table, fold_keyword, unknown_name

# Beyond these, chains stick or differences of log-gamma functions lose their digits.
Shape = Annotated[Positive, Field(ge=1e-6, le=1e9)]


class Poisson(Table):
    poisson: Positive


class GammaHyperprior(Table):
    shape: Shape
    rate: Positive


class RangeHyperprior(Table):
    """A gamma hyperprior whose rate is `rate_times_range_squared` / R^2."""

    shape: Shape
    rate_times_range_squared: Positive


def _k_prior_form(given: Any) -> str:
    if isinstance(given, str):
        return "<name>"
    return "<poisson>" if isinstance(given, Mapping | Poisson) else "<list>"


def _rate_form(given: Any) -> str:
    if not isinstance(given, Mapping | Table):
        return "<number>"
    return "<range>" if "rate_times_range_squared" in dict(given) else "<gamma>"


KPrior = Annotated[
    Annotated[Literal["uniform"], BeforeValidator(fold_keyword), Tag("<name>")]
    | Annotated[Poisson, Tag("<poisson>")]
    | Annotated[tuple[Annotated[Real, Field(ge=0)], ...], Tag("<list>")],
    Discriminator(_k_prior_form),
]
PrecisionRate = Annotated[
    Annotated[Positive, Tag("<number>")]
    | Annotated[GammaHyperprior, Tag("<gamma>")]
    | Annotated[RangeHyperprior, Tag("<range>")],
    Discriminator(_rate_form),
]

PRESETS: dict[str, dict[str, Any]] = {
    "richardson-green": {
        "variance": "separate",
        "k_max": 30,
        "precision_shape": 2.0,
        "precision_rate": {"shape": 0.2, "rate_times_range_squared": 10.0},
    },
    "xue": {"variance": "common", "k_max": 3, "precision_shape": 2.0, "precision_rate": 1.0},
    "mixak": {
        "variance": "separate",
        "k_max": 30,
        "precision_shape": 1.0,
        "precision_rate": {"shape": 0.2, "rate_times_range_squared": 20.0},
    },
}


class Prior(Table):
    """A prior with its preset filled in. Validate it from a preset's name or a table.

    `model_dump()` holds values only, so two ways of writing one prior dump alike. A
    `mean_center` or `mean_sd` of None stands for the sample's midrange or range.
    """

    variance: Annotated[Literal["separate", "common"], BeforeValidator(fold_keyword)]
    k_max: Annotated[Count, Field(le=MAX_K)]
    k_prior: KPrior = "uniform"
    weight_concentration: Shape = 1.0
    mean_center: Real | None = None
    mean_sd: Positive | None = None
    precision_shape: Shape
    precision_rate: PrecisionRate

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"preset": given}
        if not isinstance(given, Mapping):
            return given
        overrides = dict(given)
        preset = fold_keyword(overrides.pop("preset", "richardson-green"))
        if not isinstance(preset, str) or preset not in PRESETS:
            raise ValueError(unknown_name("preset", preset, list(PRESETS)))
        if isinstance(overrides.get("k_prior"), list | tuple):
            overrides.setdefault("k_max", len(overrides["k_prior"]))
        return PRESETS[preset] | overrides

    @model_validator(mode="after")
    def _check_k_prior(self) -> Self:
        if not isinstance(self.k_prior, tuple):
            return self
        if len(self.k_prior) != self.k_max:
            raise ValueError(f"k_prior has {len(self.k_prior)} entries, but k_max is {self.k_max}")
        if not math.isclose(sum(self.k_prior), 1, abs_tol=1e-6):
            raise ValueError(f"k_prior sums to {sum(self.k_prior):g}, not 1")
        possible = [k for k, probability in enumerate(self.k_prior) if probability > 0]
        if possible[-1] - possible[0] >= len(possible):
            raise ValueError("k_prior has a zero between two possible k, which no jump can cross")
        return self

    def resolve(self, observations: Observations) -> Self:
        """This prior with the sample's midrange and range put in where it refers to them."""
        if not len(observations):
            return self
        smallest, largest = float(observations.values.min()), float(observations.values.max())
        spread = largest - smallest
        rate = self.precision_rate
        if isinstance(rate, RangeHyperprior):
            rate = GammaHyperprior(shape=rate.shape, rate=rate.rate_times_range_squared / spread**2)
        center = smallest + spread / 2 if self.mean_center is None else self.mean_center
        resolved = {
            "mean_center": center,
            "mean_sd": self.mean_sd or spread,
            "precision_rate": rate,
        }
        return self.model_copy(update=resolved)

    def log_k_probabilities(self) -> list[float]:
        """log p(k) for k = 1..k_max."""
        ks = range(1, self.k_max + 1)
        if isinstance(self.k_prior, Poisson):
            logs = [k * math.log(self.k_prior.poisson) - math.lgamma(k + 1) for k in ks]
        elif isinstance(self.k_prior, tuple):
            logs = [math.log(p) if p > 0 else -math.inf for p in self.k_prior]
        else:
            logs = [0.0 for _ in ks]
        top = max(logs)
        log_total = top + math.log(math.fsum(math.exp(value - top) for value in logs))
        return [value - log_total for value in logs]

    def log_partition_factors(self, n: int) -> Floats:
        """[filled, k]: log p(k) k! / (k - filled)! Gamma(k a) / Gamma(n + k a), from 0 in both.

        With a the weights' concentration, p(k, partition) is this times a factor for each block.
        """
        factors = np.full((self.k_max + 1, self.k_max + 1), -np.inf)
        for k, log_p in enumerate(self.log_k_probabilities(), 1):
            total = k * self.weight_concentration
            common = log_p + math.lgamma(k + 1) + math.lgamma(total) - math.lgamma(n + total)
            factors[: k + 1, k] = [common - math.lgamma(k - filled + 1) for filled in range(k + 1)]
        return factors
