"""The prior on a component's mean and precision, in d coordinates. A scalar is the case d = 1."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, PlainValidator, model_validator

from mixstudy.errors import InputError
from mixstudy.model.matrices import covariance_of, is_diagonal, symmetric
from mixstudy.model.observations import Observations
from mixstudy.model.parameters import as_matrix, as_tuples, fault_in_covariances
from mixstudy.model.partition_prior import GammaHyperprior, ShapeParameter
from mixstudy.numerics.arrays import Floats
from mixstudy.schema import (
    InnerTable,
    Positive,
    Real,
    Table,
    checker,
    fault_in_length,
    fold_keyword,
    unknown_name,
)

_CENTERS = ["midrange", "median", "mean"]


class VectorPrior(NamedTuple):
    """In the data's units. A precision P has density |P|^(shape - (d + 1) / 2) exp(-tr(B P))."""

    mean_center: Floats  # (d,)
    mean_covariance: Floats  # (d, d)
    precision_shape: float
    rate_shape: float  # 0 if B is fixed
    rate: Floats  # (d, d): B, or the rate of its hyperprior


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple) or np.ndim(given) > 0


def _numbers(kind: Any, given: Any) -> Any:
    """One number for all coordinates, or a number for each."""
    return checker(tuple[kind, ...] if _is_list(given) else kind)(given)


def parse_matrix(given: Any) -> Any:
    """A positive number, a diagonal, or the rows of a symmetric, positive definite matrix."""
    if not (_is_list(given) and any(map(_is_list, given))):
        return _numbers(Positive, given)
    rows = checker(tuple[tuple[Real, ...], ...])(given)
    if any(len(row) != len(rows) for row in rows):
        raise ValueError(f"the matrix has {len(rows)} rows, and each needs as many numbers")
    if fault := fault_in_covariances(np.array(rows)):
        raise ValueError(f"the matrix is {fault}")
    return as_tuples(symmetric(np.array(rows)))


def _center(given: Any) -> Any:
    if not (isinstance(given, str) and given.strip().isalpha()):
        return None if given is None else _numbers(Real, given)
    if (word := fold_keyword(given)) not in _CENTERS:
        raise ValueError(f"should be a number, or a word: {unknown_name('word', given, _CENTERS)}")
    return None if word == "midrange" else word


def _sd(given: Any) -> Any:
    return None if given is None else _numbers(Positive, given)


def _covariance(given: Any) -> Any:
    return fold_keyword(given) if fold_keyword(str(given)) == "sample" else parse_matrix(given)


class WishartHyperprior(InnerTable):
    """A hyperprior whose rate is a diagonal or a matrix."""

    shape: ShapeParameter
    rate: Annotated[Any, PlainValidator(parse_matrix)]


class RangeHyperprior(InnerTable):
    """A hyperprior whose rate is `rate_times_range_squared` / R^2, in each coordinate."""

    shape: ShapeParameter
    rate_times_range_squared: Positive


class CovarianceRate(InnerTable):
    """A fixed rate: this multiple of the sample's covariance."""

    times_covariance: Positive


def _rate(given: Any) -> Any:
    if not isinstance(given, Mapping | Table):
        return parse_matrix(given)
    table = dict(given)
    if "rate_times_range_squared" in table:
        return RangeHyperprior.model_validate(table)
    if any(str(key).startswith("times") for key in table):
        return CovarianceRate.model_validate(table)
    law = WishartHyperprior if _is_list(table.get("rate")) else GammaHyperprior
    return law.model_validate(table)


class ComponentPrior(Table):
    """A `mean_center` of None is the sample's midrange; with no spread, means take its range."""

    variance: Annotated[Literal["separate", "common"], BeforeValidator(fold_keyword)]
    covariance: Annotated[
        Literal["full", "diagonal", "spherical"], BeforeValidator(fold_keyword)
    ] = "full"
    mean_center: Annotated[Any, PlainValidator(_center)] = None
    mean_sd: Annotated[Any, PlainValidator(_sd)] = None
    mean_covariance: Annotated[Any, PlainValidator(_covariance)] | None = None
    precision_shape: ShapeParameter
    precision_rate: Annotated[Any, PlainValidator(_rate)]

    @model_validator(mode="after")
    def _check_one_spread(self) -> Self:
        if self.mean_sd is not None and self.mean_covariance is not None:
            raise ValueError("give mean_sd or mean_covariance, not both")
        return self

    def for_dimension(self, d: int, place: str = "prior") -> Self:
        """This prior, once it is known to suit d coordinates. Raises InputError if it does not."""
        for key, cause in self._faults(d):
            raise InputError(f"{place}.{key}: {cause}")
        return self

    def _faults(self, d: int) -> Iterator[tuple[str, str]]:
        rate = getattr(self.precision_rate, "rate", self.precision_rate)
        matrices = {"mean_covariance": self.mean_covariance, "precision_rate": rate}
        lists = {"mean_center": self.mean_center, "mean_sd": self.mean_sd} | matrices
        for key, value in lists.items():
            if fault := fault_in_length(value, d):
                yield key, fault
            if np.ndim(value) == 2 and self.covariance == "diagonal" and not is_diagonal(value):
                yield key, "should be diagonal, as the covariances are"
        if self.covariance == "spherical" and isinstance(rate, tuple):
            matrix = as_matrix(rate, d)
            if not np.array_equal(matrix, matrix[0, 0] * np.eye(d)):
                yield "precision_rate", "should be one number, as the covariances are spherical"
        shapes = {
            "precision_shape": self.precision_shape,
            "precision_rate.shape": getattr(self.precision_rate, "shape", np.inf),
        }
        for key, shape in shapes.items():
            if self.covariance == "full" and shape <= (least := (d - 1) / 2):
                yield key, f"full covariances need it above (d - 1) / 2 = {least:g}, not {shape:g}"

    def vector(self, observations: Observations) -> VectorPrior:
        """With the sample's own location and spread put in where the prior refers to them."""
        prior, d = self.for_dimension(observations.d), observations.d
        values = observations.values.reshape(len(observations), d)
        spread, rate = prior._mean_covariance(values), prior._rate(values)
        if prior.covariance != "full":
            rate = np.diag(rate.diagonal())
        if prior.covariance == "diagonal":
            spread = np.diag(spread.diagonal())
        shape = getattr(prior.precision_rate, "shape", 0.0)
        return VectorPrior(prior._center(values), spread, prior.precision_shape, shape, rate)

    def resolve(self, observations: Observations) -> Self:
        """`vector` as a prior that holds numbers alone, and for scalars plain ones."""
        if not len(observations):
            return self
        center, spread, shape, rate_shape, rate = self.vector(observations)
        law: Any = WishartHyperprior
        means: dict[str, Any] = {"mean_sd": None, "mean_covariance": as_tuples(spread)}
        if observations.d == 1:
            center, rate, law = center[0], rate[0, 0], GammaHyperprior
            means = {"mean_sd": float(np.sqrt(spread[0, 0])), "mean_covariance": None}
        stated = as_tuples(rate)
        resolved = {
            "mean_center": as_tuples(center),
            "precision_shape": shape,
            "precision_rate": law.model_construct(shape=rate_shape, rate=stated)
            if rate_shape
            else stated,
        }
        return self.model_copy(update=resolved | means)

    def _center(self, values: Floats) -> Floats:
        if self.mean_center is None:
            return np.asarray(values.min(axis=0) + np.ptp(values, axis=0) / 2)
        if isinstance(self.mean_center, str):
            average = np.median if self.mean_center == "median" else np.mean
            return np.array([average(column) for column in values.T])
        return np.full(values.shape[1], self.mean_center, float)

    def _mean_covariance(self, values: Floats) -> Floats:
        if self.mean_covariance == "sample":
            return covariance_of(values)
        if self.mean_covariance is not None:
            return as_matrix(self.mean_covariance, values.shape[1])
        sds = np.ptp(values, axis=0) if self.mean_sd is None else self.mean_sd
        with np.errstate(over="ignore"):  # a sampler refuses what is so far off the sample's scale
            return as_matrix(np.square(sds), values.shape[1])

    def _rate(self, values: Floats) -> Floats:
        given, d = self.precision_rate, values.shape[1]
        if isinstance(given, RangeHyperprior):
            squares = self._pooled(np.diag(np.ptp(values, axis=0) ** 2)).diagonal()
            return as_matrix(given.rate_times_range_squared / squares, d)
        if isinstance(given, CovarianceRate):
            return given.times_covariance * self._pooled(covariance_of(values))
        return as_matrix(getattr(given, "rate", given), d)

    def _pooled(self, spread: Floats) -> Floats:
        is_spherical = self.covariance == "spherical"
        return as_matrix(spread.diagonal().mean(), len(spread)) if is_spherical else spread
