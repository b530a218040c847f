"""Each sampler's settings, and the registry of samplers. Importing this compiles nothing."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from mixstudy.limits import MAX_EXACT_N, MAX_K, MAX_KEPT_COMPONENTS, MAX_POINTS
from mixstudy.model.prior import Prior
from mixstudy.schema import Count, Table, Whole, fold_keyword, unknown_name
from mixstudy.variables import VARIABLES

if TYPE_CHECKING:
    from mixstudy.methods.job import Job
    from mixstudy.methods.posterior import Posterior

Sampler = Callable[["Job"], "Posterior"]
KnownK = Annotated[Count, Field(le=MAX_K)]
Tries = Annotated[Whole, Field(ge=0, le=100)]
DEFAULT_CHAINS = 4
_MARGINAL = ("log_marginal_likelihood", "log_marginal_likelihood_se")
SPARE_VALUES = 4  # a component of em must hold the weight of d observations and this many more


def _check_kept(mixtures: int, k: int, d: int, remedy: str) -> None:
    """A component of d coordinates has 1 + d + d^2 numbers, where a scalar one has 3."""
    if mixtures * k > (most := 3 * MAX_KEPT_COMPONENTS // (1 + d + d * d)):
        raise ValueError(
            f"{mixtures:,} mixtures of up to {k} components pass the limit of {most:,} components "
            f"held at once; {remedy}"
        )


def _require_k(prior: Prior, sampler: str) -> None:
    if not prior.has_k:
        raise ValueError(
            f'{sampler} works with a number of components, and weight_prior "{prior.weight_prior}" '
            "has none; use rjmcmc, with no k"
        )


def _require_static(prior: Prior, subject: str, remedy: str) -> None:
    if prior.weight_prior != "static" or prior.has_random_concentration:
        raise ValueError(
            f'{subject} takes only weight_prior "static" with a fixed weight_concentration; '
            f"{remedy}"
        )


class Settings(Table):
    """How one method, built in or a user's, fits a sample.

    None stands for a default chosen from the sample.
    """

    module: ClassVar[str]  # holds `sample(job, settings) -> Posterior`
    version: ClassVar[int | None] = None  # raised whenever a built-in sampler's numbers change
    needs_k: ClassVar[bool] = False  # if so, a study that gives it none tells it the true k
    fits_vectors: ClassVar[bool] = False
    # A point is one mixture, and ignores the prior's laws. Only a result shows what a user's gives.
    gives: ClassVar[Literal["draws", "a point", "probabilities", "any"]] = "draws"
    # The cube's variables that it may give itself. All others are measured from its draws.
    variables: ClassVar[tuple[str, ...]] = ()

    def load(self) -> "Sampler":
        """Import what it needs, which no fit is timed for."""
        return partial(import_module(self.module).sample, settings=self)

    def definition(self, exclude_defaults: bool = False) -> dict[str, Any]:
        """As a spec would write it."""
        settings = self.model_dump(mode="json", exclude_defaults=exclude_defaults)
        return self.model_dump(include={"sampler"}) | settings

    def largest_k(self, prior: Prior) -> int:
        return self.known_k or prior.k_max

    @property
    def known_k(self) -> int | None:
        k: int | None = getattr(self, "k", None)
        return k

    @property
    def is_audited(self) -> bool:
        """Whether its draws are checked against the modes that the search finds."""
        return True

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        """Raise ValueError if these settings cannot fit n values, rounded or censored if so."""

    def check_vectors(self, rounded: bool) -> None:
        if not self.fits_vectors:
            raise ValueError(f"{dict(self)['sampler']} cannot fit vectors")

    def check_memory(self, d: int, prior: Prior) -> None:
        pass

    def check_sample(self, n: int, d: int, prior: Prior, coarsened: bool) -> None:
        """Every check, for a sample of n x d."""
        prior.for_dimension(d)
        if d > 1:
            self.check_vectors(coarsened)
        self.check(n, prior, coarsened)
        self.check_memory(d, prior)


class ChainSettings(Settings):
    usual_sweeps: ClassVar[int]  # the default for each chain, on a small sample
    fits_vectors = True
    variables = (
        "total_sweeps",
        "swap_rate",
        *(name for name in VARIABLES if name.startswith("accept_")),
    )

    chains: Annotated[Count, Field(le=1024)] | None = None
    burn: Annotated[Whole, Field(ge=0)] | None = None
    sweeps: Count | None = None
    thin: Count | None = None

    @property
    def explores(self) -> bool:
        """Whether the chains start at the modes that the search finds, and step between them."""
        return True

    @property
    def is_audited(self) -> bool:
        return not self.explores

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        if self.thin is not None and self.sweeps is not None and self.thin > self.sweeps:
            raise ValueError(f"thin ({self.thin}) exceeds sweeps ({self.sweeps}): no draw is kept")

    def check_memory(self, d: int, prior: Prior) -> None:
        if self.thin is None:
            return
        draws = (self.chains or DEFAULT_CHAINS) * ((self.sweeps or self.usual_sweeps) // self.thin)
        _check_kept(draws, self.largest_k(prior), d, "raise thin")


class GibbsSettings(ChainSettings):
    module = "mixstudy.methods.gibbs"
    usual_sweeps = 25_000
    needs_k = True
    version = 2

    sampler: Literal["gibbs"] = "gibbs"
    k: KnownK | None = None
    regroup: bool = True

    @property
    def explores(self) -> bool:
        return self.regroup

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        _require_k(prior, "gibbs")
        super().check(n, prior, coarsened)


class RjmcmcSettings(ChainSettings):
    module = "mixstudy.methods.rjmcmc"
    usual_sweeps = 50_000
    version = 2

    sampler: Literal["rjmcmc"] = "rjmcmc"
    moves: Annotated[Literal["tuned", "richardson-green"], BeforeValidator(fold_keyword)] = "tuned"
    splits: Tries | None = None  # tries of split or merge in each sweep
    births: Tries = 1  # tries of birth or death

    @property
    def explores(self) -> bool:
        return self.moves == "tuned"

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        if self.moves == "richardson-green":
            _require_static(prior, 'moves = "richardson-green"', 'use rjmcmc with moves = "tuned"')
        super().check(n, prior, coarsened)

    def check_vectors(self, rounded: bool) -> None:
        if self.moves == "richardson-green":
            raise ValueError('moves = "richardson-green" are for scalars; for vectors use "tuned"')
        super().check_vectors(rounded)

    @model_validator(mode="after")
    def _needs_a_jump(self) -> Self:
        if self.splits == self.births == 0:
            raise ValueError("splits and births are both 0, so k could never move")
        return self


class TelescopingSettings(ChainSettings):
    module = "mixstudy.methods.telescoping"
    usual_sweeps = 200_000
    version = 2

    sampler: Literal["telescoping"] = "telescoping"
    leaps: bool = True

    @property
    def explores(self) -> bool:
        return self.leaps

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        _require_k(prior, "telescoping")
        super().check(n, prior, coarsened)


class FuWangSettings(Settings):
    module = "mixstudy.methods.fu_wang"
    variables = ("p_k", "p_k_se", "effective_points", *_MARGINAL)
    fits_vectors = True
    version = 2

    sampler: Literal["fu-wang"] = "fu-wang"
    k: KnownK | None = None  # None is unknown k, in a study too
    discretization: Annotated[Literal["adaptive", "uniform"], BeforeValidator(fold_keyword)] = (
        "adaptive"
    )
    points: Annotated[Whole, Field(ge=100, le=MAX_POINTS)] | None = None  # for each k
    contours: Count | None = None
    draws: Count = 3000

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        _require_k(prior, "fu-wang")
        if prior.has_random_concentration:
            other = "gibbs" if self.k else "rjmcmc"
            raise ValueError(f"fu-wang takes only a fixed weight_concentration; use {other}")

    def check_vectors(self, rounded: bool) -> None:
        if self.discretization == "uniform":
            raise ValueError('uniform fu-wang is for scalars; for vectors use "adaptive"')
        if rounded:
            raise ValueError(
                f"fu-wang cannot fit rounded vectors; use {'gibbs' if self.k else 'rjmcmc'}, or "
                "resolution = 0"
            )
        super().check_vectors(rounded)

    def check_memory(self, d: int, prior: Prior) -> None:
        largest_k = self.largest_k(prior)
        _check_kept(self.draws, largest_k, d, "lower draws")
        blocks = 1 if self.k else prior.k_max
        if self.points is None:
            return
        if self.points * blocks > 2 * MAX_POINTS:
            raise ValueError(f"points times k_max passes the limit of {2 * MAX_POINTS:,}")
        if self.discretization == "adaptive":
            _check_kept(self.points * blocks, largest_k, d, "lower points")


class ExactSettings(Settings):
    module = "mixstudy.methods.exact"
    gives = "probabilities"
    variables = ("p_k", "p_k_se", "p_filled", "p_filled_se", "mean_concentration", *_MARGINAL)
    version = 1

    sampler: Literal["exact"] = "exact"

    def check_vectors(self, rounded: bool) -> None:
        raise ValueError("exact is for scalars; for vectors use rjmcmc")

    def check(self, n: int, prior: Prior, coarsened: bool) -> None:
        if n > MAX_EXACT_N:
            raise ValueError(f"exact takes at most {MAX_EXACT_N} values, not {n}; use rjmcmc")
        if coarsened:
            raise ValueError(
                "exact cannot fit rounded or censored values; use rjmcmc, or resolution = 0"
            )


class EmSettings(Settings):
    module = "mixstudy.methods.em"
    version = 1
    fits_vectors = True
    gives = "a point"
    variables = ("p_k", "p_filled", "bic", "icl", "total_sweeps")

    sampler: Literal["em"] = "em"
    k: KnownK | None = None  # None is unknown k, in a study too
    max_components: KnownK = 9
    criterion: Annotated[Literal["bic", "icl"], BeforeValidator(fold_keyword)] = "bic"
    starts: Annotated[Count, Field(le=1000)] | None = None  # for each k
    iterations: Annotated[Count, Field(le=10**9)] = 20_000  # the most from one start

    @property
    def is_audited(self) -> bool:
        return False

    def largest_k(self, prior: Prior) -> int:
        return self.k or min(self.max_components, prior.k_max)

    def check_memory(self, d: int, prior: Prior) -> None:
        _check_kept(self.starts or 1, self.largest_k(prior), d, "lower starts")

    def check_sample(self, n: int, d: int, prior: Prior, coarsened: bool) -> None:
        super().check_sample(n, d, prior, coarsened)
        if n < (fewest := (self.k or 1) * (d + SPARE_VALUES)):
            raise ValueError(
                f"em needs {d + SPARE_VALUES} observations for each component, so {fewest} at "
                f"k = {self.k or 1}, not {n}; use {'gibbs' if self.k else 'rjmcmc'}"
            )


class PluginCall(Settings):
    """A user's own function, and the keyword arguments that the spec gives it."""

    module = "mixstudy.methods.plugin"
    fits_vectors = True
    gives = "any"
    variables = ("p_k", "p_filled")

    callable: str
    k: KnownK | None = None
    options: dict[str, JsonValue]

    @property
    def is_audited(self) -> bool:
        return False

    def load(self) -> Sampler:
        sampler: Sampler = import_module(self.module).Plugin(self)
        return sampler

    def definition(self, exclude_defaults: bool = False) -> dict[str, Any]:
        return {"callable": self.callable, **self.keywords}

    @property
    def keywords(self) -> dict[str, Any]:
        return self.options | self.model_dump(include={"k"}, exclude_none=True)


SAMPLERS: dict[str, type[Settings]] = {
    "gibbs": GibbsSettings,
    "rjmcmc": RjmcmcSettings,
    "telescoping": TelescopingSettings,
    "fu-wang": FuWangSettings,
    "exact": ExactSettings,
    "em": EmSettings,
}


def parse_settings(given: Mapping[str, Any]) -> Settings:
    """Validate a table that holds `sampler` and that sampler's settings."""
    name = fold_keyword(given.get("sampler"))
    if not isinstance(name, str) or name not in SAMPLERS:
        raise ValueError(unknown_name("sampler", name, list(SAMPLERS)))
    if "k" in given and "k" not in SAMPLERS[name].model_fields:
        raise ValueError(f"{name} estimates k, so takes none; for a known k use gibbs or fu-wang")
    return SAMPLERS[name].model_validate({**given, "sampler": name})
