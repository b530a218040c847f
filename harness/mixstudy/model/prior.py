"""The prior as users state it: a preset with overrides, in the data's units."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import PrivateAttr, model_validator
from pydantic.functional_validators import ModelWrapValidatorHandler

from mixstudy.errors import InputError
from mixstudy.model.component_prior import ComponentPrior
from mixstudy.model.observations import Observations
from mixstudy.model.partition_prior import PartitionPrior
from mixstudy.schema import fold_keyword, unknown_name

DEFAULT_PRESET = "richardson-green"
_USUAL = {"variance": "separate", "k_max": 30}
# But for their precisions, which depend on the number of coordinates.
PRESETS: dict[str, dict[str, Any]] = {
    "richardson-green": _USUAL,
    "xue": {"variance": "common", "k_max": 3},
    "mixak": _USUAL,
    "fruehwirth-schnatter": _USUAL
    | {"mean_center": "median", "weight_prior": "dynamic", "k_prior": {"bnb": [1, 4, 3]}},
    "miller-harrison": _USUAL
    | {"mean_center": "mean", "mean_covariance": "sample", "k_prior": {"geometric": 0.1}},
}
_FOR_SCALARS = ("xue", "mixak")
# For d = 1: the shape of a precision, and that of its random rate.
_SHAPES = {"richardson-green": (2.0, 0.2), "mixak": (1.0, 0.2), "fruehwirth-schnatter": (2.5, 0.5)}
_PRECISION_KEYS = ("precision_shape", "precision_rate")


def _precisions(preset: str, d: int) -> dict[str, Any]:
    if preset == "xue":
        return {"precision_shape": 2.0, "precision_rate": 1.0}
    if preset == "miller-harrison":
        return {"precision_shape": d / 2, "precision_rate": {"times_covariance": d / 2}}
    shape, rate_shape = (each + (d - 1) / 2 for each in _SHAPES[preset])
    rate = {"shape": rate_shape, "rate_times_range_squared": 100 * rate_shape / shape}
    return {"precision_shape": shape, "precision_rate": rate}


def laid_over(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Either way of stating the means' spread replaces the other."""
    spreads = {"mean_sd", "mean_covariance"}
    replaced = spreads if any(over.get(key) is not None for key in spreads) else set()
    return {key: under[key] for key in under if key not in replaced} | dict(over)


class Prior(ComponentPrior, PartitionPrior):
    """A prior with its preset filled in. Validate it from a preset's name or a table.

    `model_dump()` holds values only, so two ways of writing one prior for scalars dump alike.
    """

    _preset: str = PrivateAttr(DEFAULT_PRESET)
    _inherited: tuple[str, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _fill_from_preset(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(given, str):
            given = {"preset": given}
        if not isinstance(given, Mapping):
            return validate(given)
        overrides = dict(given)
        preset = fold_keyword(overrides.pop("preset", DEFAULT_PRESET))
        if not isinstance(preset, str) or preset not in PRESETS:
            raise ValueError(unknown_name("preset", preset, list(PRESETS)))
        if isinstance(overrides.get("k_prior"), list | tuple):
            overrides.setdefault("k_max", len(overrides["k_prior"]))
        prior = validate(laid_over(PRESETS[preset] | _precisions(preset, 1), overrides))
        prior._preset = preset
        prior._inherited = tuple(key for key in _PRECISION_KEYS if key not in overrides)
        return prior

    @property
    def from_preset(self) -> dict[str, str]:
        """The keys that hold a preset's value for scalars, and take another for vectors."""
        return dict.fromkeys(self._inherited, self._preset)

    def written(self) -> dict[str, Any]:
        """A table that means the same for scalars and vectors."""
        stated = self.model_dump(mode="json", exclude_unset=True, exclude=set(self._inherited))
        return {"preset": self._preset} | stated

    def for_dimension(self, d: int, place: str = "prior") -> Self:
        if d > 1 and self._preset in _FOR_SCALARS:
            others = ", ".join(name for name in PRESETS if name not in _FOR_SCALARS)
            raise InputError(
                f"{place}: the preset {self._preset} is for scalars; for vectors use {others}"
            )
        prior = self
        if d > 1 and self.covariance == "full" and self._inherited:
            grown = {key: _precisions(self._preset, d)[key] for key in self._inherited}
            prior = self.model_validate(self.written() | grown)
        return ComponentPrior.for_dimension(prior, d, place)

    def resolve(self, observations: Observations) -> Self:
        if (resolved := super().resolve(observations)) is not self:
            resolved._inherited = ()
        return resolved
