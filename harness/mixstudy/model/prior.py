"""The prior as users state it: a preset with overrides, in the data's units."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Tag, model_validator

from mixstudy.model.observations import Observations
from mixstudy.model.partition_prior import GammaHyperprior as GammaHyperprior
from mixstudy.model.partition_prior import PartitionPrior, Shape
from mixstudy.schema import Positive, Real, Table, fold_keyword, unknown_name


class RangeHyperprior(Table):
    """A gamma hyperprior whose rate is `rate_times_range_squared` / R^2."""

    shape: Shape
    rate_times_range_squared: Positive


def _rate_form(given: Any) -> str:
    if not isinstance(given, Mapping | Table):
        return "<number>"
    return "<range>" if "rate_times_range_squared" in dict(given) else "<gamma>"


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


class Prior(PartitionPrior):
    """A prior with its preset filled in. Validate it from a preset's name or a table.

    `model_dump()` holds values only, so two ways of writing one prior dump alike. A
    `mean_center` or `mean_sd` of None stands for the sample's midrange or range.
    """

    variance: Annotated[Literal["separate", "common"], BeforeValidator(fold_keyword)]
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
