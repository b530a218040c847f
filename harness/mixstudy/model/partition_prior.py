"""The keys of a prior that decide how a sample is parted: k, and the weights given k."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from mixstudy.limits import MAX_K
from mixstudy.schema import Count, InnerTable, Positive, Real, Table, fold_keyword, unknown_name

# Beyond these, chains stick or differences of log-gamma functions lose their digits.
_SMALLEST, _LARGEST = 1e-6, 1e9
ShapeParameter = Annotated[Positive, Field(ge=_SMALLEST, le=_LARGEST)]

WeightPriorName = Literal["static", "dynamic", "sparse", "dirichlet-process"]
SPARSE_CONCENTRATION = 0.01


class GammaHyperprior(InnerTable):
    shape: ShapeParameter
    rate: Positive


class Poisson(Table):
    poisson: Positive

    def log_odds(self, k: int) -> float:
        return k * math.log(self.poisson) - math.lgamma(k + 1)


class Geometric(Table):
    geometric: Annotated[Positive, Field(lt=1)]

    def log_odds(self, k: int) -> float:
        return (k - 1) * math.log1p(-self.geometric)


def _three_numbers(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 3:
        raise ValueError(f"should be three numbers [r, a, b], such as [1, 4, 3], not {given!r}")
    return given


class BetaNegativeBinomial(Table):
    """Of k - 1 (Fruehwirth-Schnatter, Malsiner-Walli and Gruen 2021)."""

    bnb: Annotated[
        tuple[ShapeParameter, ShapeParameter, ShapeParameter], BeforeValidator(_three_numbers)
    ]

    def log_odds(self, k: int) -> float:
        r, a, b = self.bnb
        ratios = ((r + j) * (b + j) / ((j + 1) * (r + a + b + j)) for j in range(k - 1))
        return math.fsum(map(math.log, ratios))


_K_LAWS = ["poisson", "geometric", "bnb"]


def _one_law(given: Any) -> Any:
    if isinstance(given, Mapping):
        for key in given:
            if key not in _K_LAWS:
                raise ValueError(unknown_name("key", key, _K_LAWS))
        if len(given) != 1:
            raise ValueError(f"should name one of {', '.join(_K_LAWS)}, as in {{ poisson = 3 }}")
    return given


def _k_prior_form(given: Any) -> str:
    if isinstance(given, Mapping | Table):
        return f"<{next(iter(dict(given)))}>"
    return "<name>" if isinstance(given, str) else "<list>"


def _concentration_form(given: Any) -> str:
    return "<gamma>" if isinstance(given, Mapping | Table) else "<number>"


def _check_mean(law: GammaHyperprior) -> GammaHyperprior:
    if not _SMALLEST <= (mean := law.shape / law.rate) <= _LARGEST:
        raise ValueError(
            f"its mean, shape / rate, should be from {_SMALLEST:g} to {_LARGEST:g}, not {mean:g}"
        )
    return law


KPrior = Annotated[
    Annotated[Literal["uniform"], BeforeValidator(fold_keyword), Tag("<name>")]
    | Annotated[Poisson, Tag("<poisson>")]
    | Annotated[Geometric, Tag("<geometric>")]
    | Annotated[BetaNegativeBinomial, Tag("<bnb>")]
    | Annotated[tuple[Annotated[Real, Field(ge=0)], ...], Tag("<list>")],
    Discriminator(_k_prior_form),
    BeforeValidator(_one_law),
]
Concentration = Annotated[
    Annotated[ShapeParameter, Tag("<number>")]
    | Annotated[GammaHyperprior, AfterValidator(_check_mean), Tag("<gamma>")],
    Discriminator(_concentration_form),
]


class PartitionPrior(Table):
    k_max: Annotated[Count, Field(le=MAX_K)]
    k_prior: KPrior = "uniform"
    weight_prior: Annotated[WeightPriorName, BeforeValidator(fold_keyword)] = "static"
    weight_concentration: Concentration = 1.0

    @property
    def has_k(self) -> bool:
        """If not, the number of filled components is all that can be asked for."""
        return self.weight_prior in ("static", "dynamic")

    @property
    def has_random_concentration(self) -> bool:
        return isinstance(self.weight_concentration, GammaHyperprior)

    @property
    def mean_concentration(self) -> float:
        given = self.weight_concentration
        return given.shape / given.rate if isinstance(given, GammaHyperprior) else given

    def dirichlet_parameter(self, k: int) -> float:
        """Of each of k weights, at the mean concentration. The process has none."""
        return self.mean_concentration / (k if self.weight_prior == "dynamic" else 1)

    @model_validator(mode="after")
    def _settle_what_depends_on_the_weight_prior(self) -> Self:
        """Past the frozen model, so that these keys stay unset if another prior is laid over it."""
        if self.weight_prior == "sparse" and "weight_concentration" not in self.model_fields_set:
            vars(self)["weight_concentration"] = SPARSE_CONCENTRATION
        if not self.has_k:
            vars(self)["k_prior"] = "uniform"
        return self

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

    def log_k_probabilities(self) -> list[float]:
        """log p(k) for k = 1..k_max. They mean nothing unless `has_k`."""
        if isinstance(self.k_prior, str):
            logs = [0.0] * self.k_max
        elif isinstance(self.k_prior, tuple):
            logs = [math.log(p) if p > 0 else -math.inf for p in self.k_prior]
        else:
            logs = [self.k_prior.log_odds(k) for k in range(1, self.k_max + 1)]
        top = max(logs)
        log_total = top + math.log(math.fsum(math.exp(value - top) for value in logs))
        return [value - log_total for value in logs]
