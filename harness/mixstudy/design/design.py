"""The factors of a spec's [design] table."""

import math
from collections.abc import Mapping
from itertools import product
from numbers import Number
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PlainSerializer,
    PlainValidator,
    Tag,
    model_validator,
)

from mixstudy.design.families import Family, Normal
from mixstudy.limits import MAX_K, MAX_N
from mixstudy.numerics.arrays import Floats
from mixstudy.schema import Count, Positive, Real, Table, Whole, fold_keyword

T = TypeVar("T")


class Recording(Table):
    """How simulated values are written down. A resolution of 0 is exact."""

    resolution: Annotated[Real, Field(ge=0)] = 0.0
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

    def record(self, exact: Floats) -> Floats:
        """Values at or past a limit become that limit, and the rest are rounded."""
        recorded = np.rint(exact / self.resolution) * self.resolution if self.resolution else exact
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


class _Spaced(Table):
    k: Annotated[Count, Field(le=MAX_K)]
    spacing: Positive


def _spell_out_means(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    spaced = _Spaced.model_validate(given)
    return [step * spaced.spacing for step in range(spaced.k)]


def _check_sum(weights: tuple[float, ...]) -> tuple[float, ...]:
    if not math.isclose(total := math.fsum(weights), 1, abs_tol=1e-6):
        raise ValueError(f"the weights sum to {total:.8g}, not 1")
    return weights


def _check_distinct(sizes: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(sizes)) < len(sizes):
        raise ValueError(f"{max(sizes, key=sizes.count)} is given twice")
    return sizes


def _form(given: Any) -> str:
    return "<one>" if isinstance(given, str | Number) else "<list>"


def _label_lone_level(given: Any) -> Any:
    if isinstance(given, Mapping):
        return given
    return {fold_keyword(given) if isinstance(given, str) else "default": given}


Label = Annotated[str, Field(min_length=1)]
Levels = Annotated[dict[Label, T], Field(min_length=1), BeforeValidator(_label_lone_level)]
Sizes = Annotated[
    tuple[Annotated[Whole, Field(ge=2, le=MAX_N)], ...],
    Field(min_length=1),
    BeforeValidator(lambda given: [given] if _form(given) == "<one>" else given),
    AfterValidator(_check_distinct),
]
Means = Annotated[
    tuple[Real, ...], Field(min_length=1, max_length=MAX_K), BeforeValidator(_spell_out_means)
]
Weights = Annotated[
    Annotated[Literal["equal"], BeforeValidator(fold_keyword), Tag("<one>")]
    | Annotated[tuple[Positive, ...], AfterValidator(_check_sum), Tag("<list>")],
    Discriminator(_form),
]
Variances = Annotated[
    Annotated[Positive, Tag("<one>")] | Annotated[tuple[Positive, ...], Tag("<list>")],
    Discriminator(_form),
]
RecordingLevel = Annotated[
    Recording,
    PlainValidator(parse_recording),
    PlainSerializer(lambda recording: recording.model_dump(exclude_defaults=True) or "exact"),
]


class Design(Table):
    n: Sizes
    means: Levels[Means]
    weights: Levels[Weights] = Field(default={"equal": "equal"})
    variances: Levels[Variances] = Field(default={"unit": 1.0})
    family: Levels[Family] = Field(default={"normal": Normal()})
    recording: Levels[RecordingLevel] = Field(default={"exact": Recording()})

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        lengths = {len(means): label for label, means in self.means.items()}
        for factor in ("weights", "variances"):
            for (label, level), k in product(getattr(self, factor).items(), lengths):
                if isinstance(level, tuple) and len(level) != k:
                    raise ValueError(
                        f"{factor}.{label} has {len(level)} entries, but means.{lengths[k]} has {k}"
                    )
        return self
