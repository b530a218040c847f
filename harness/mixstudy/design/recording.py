"""How a study's simulated values are written down."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from mixstudy.numerics.arrays import Floats
from mixstudy.schema import Real, Table, checker, fault_in_length, fold_keyword

_Step = Annotated[Real, Field(ge=0)]


def _resolution(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        return checker(_Step)(given)
    steps = checker(tuple[_Step, ...])(given)
    return steps[0] if len(set(steps)) == 1 else steps


class Recording(Table):
    """A resolution of 0 is exact. Vectors may have one for each coordinate."""

    resolution: Annotated[Any, PlainValidator(_resolution)] = 0.0
    censor_below: Real | None = None
    censor_above: Real | None = None

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        below, above = self.censor_below, self.censor_above
        if below is not None and above is not None and below >= above:
            raise ValueError(f"censor_below ({below:g}) must be less than censor_above ({above:g})")
        return self

    @property
    def coarsens(self) -> bool:
        return bool(self.model_dump(exclude_defaults=True))

    def fault_for(self, d: int) -> str | None:
        if d > 1 and (self.censor_below, self.censor_above) != (None, None):
            return "a coordinate of a vector cannot be censored"
        fault = fault_in_length(self.resolution, d)
        return fault and f"resolution: {fault}"

    def record(self, exact: Floats) -> Floats:
        """Values at or past a limit become that limit, and the rest are rounded."""
        step = np.where(self.resolution, self.resolution, 1)
        recorded = np.where(self.resolution, np.rint(exact / step) * step, exact)
        if (below := self.censor_below) is not None:
            recorded = np.where(np.minimum(exact, recorded) <= below, below, recorded)
        if (above := self.censor_above) is not None:
            recorded = np.where(np.maximum(exact, recorded) >= above, above, recorded)
        return recorded


def parse_recording(given: Any) -> Recording:
    if isinstance(given, Mapping | Recording):
        return Recording.model_validate(given)
    if fold_keyword(given) == "exact":
        return Recording()
    raise ValueError(f'should be "exact" or a table such as {{ resolution = 0.5 }}, not {given!r}')
