"""Each sampler's settings, and the registry of samplers. Importing this compiles nothing."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from mixstudy.limits import MAX_EXACT_N, MAX_K
from mixstudy.model.prior import Prior
from mixstudy.schema import Count, Table, Whole, fold_keyword, unknown_name

KnownK = Annotated[Count, Field(le=MAX_K)]


class Settings(Table):
    """How one method fits a sample. None stands for a default chosen from the sample."""

    module: ClassVar[str]  # holds `sample(observations, prior, settings, rng) -> Posterior`
    version: ClassVar[int]  # raised whenever the sampler's numbers change

    @property
    def known_k(self) -> int | None:
        k: int | None = getattr(self, "k", None)
        return k

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        """Raise ValueError if these settings cannot fit n values, rounded or censored if so."""


class ChainSettings(Settings):
    chains: Annotated[Count, Field(le=1024)] | None = None
    burn: Annotated[Whole, Field(ge=0)] | None = None
    sweeps: Count | None = None
    thin: Count | None = None


class GibbsSettings(ChainSettings):
    module = "mixstudy.samplers.gibbs"
    version = 1

    sampler: Literal["gibbs"] = "gibbs"
    k: KnownK | None = None  # a study fills in the true k


class RjmcmcSettings(ChainSettings):
    module = "mixstudy.samplers.rjmcmc"
    version = 1

    sampler: Literal["rjmcmc"] = "rjmcmc"


class TelescopingSettings(ChainSettings):
    module = "mixstudy.samplers.telescoping"
    version = 1

    sampler: Literal["telescoping"] = "telescoping"


class FuWangSettings(Settings):
    module = "mixstudy.samplers.fu_wang"
    version = 1

    sampler: Literal["fu-wang"] = "fu-wang"
    k: KnownK | None = None  # None is unknown k, in a study too
    discretization: Annotated[Literal["adaptive", "uniform"], BeforeValidator(fold_keyword)] = (
        "adaptive"
    )
    points: Count | None = None
    contours: Count | None = None
    draws: Count = 3000


class ExactSettings(Settings):
    module = "mixstudy.samplers.exact"
    version = 1

    sampler: Literal["exact"] = "exact"

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        if n > MAX_EXACT_N:
            raise ValueError(f"exact takes at most {MAX_EXACT_N} values, not {n}; use rjmcmc")
        if coarsened:
            raise ValueError(
                "exact cannot fit rounded or censored values; use rjmcmc, or resolution = 0"
            )


SAMPLERS: dict[str, type[Settings]] = {
    "gibbs": GibbsSettings,
    "rjmcmc": RjmcmcSettings,
    "telescoping": TelescopingSettings,
    "fu-wang": FuWangSettings,
    "exact": ExactSettings,
}


def parse_settings(given: Mapping[str, Any]) -> Settings:
    """Validate a table that holds `sampler` and that sampler's settings."""
    name = fold_keyword(given.get("sampler"))
    if not isinstance(name, str) or name not in SAMPLERS:
        raise ValueError(unknown_name("sampler", name, list(SAMPLERS)))
    return SAMPLERS[name].model_validate({**given, "sampler": name})
