"""The result of one fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mixstudy.errors import InputError
from mixstudy.fitting.groups import find_groups
from mixstudy.fitting.queries import Coordinates, points_of, positions_of
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import PARAMETERS, Posterior
from mixstudy.methods.settings import SPARE_VALUES
from mixstudy.metrics.labels import best_allocation, relabel
from mixstudy.metrics.matching import Groups
from mixstudy.metrics.partitions import likeliest_partition
from mixstudy.metrics.predictive import evenly_spaced, is_near, log_predictive, marginal
from mixstudy.metrics.sampled import Sampled, has_k
from mixstudy.model.data import pack
from mixstudy.model.densities import classification, log_likelihoods
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.variables import VARIABLES

_BAND_DRAWS = 1000
_NOTABLE_AT_LIMIT = 0.02
_CLASSIFIABLE = 1e12  # ranges from the sample
_OF_COORDINATES = ("dimension", "dimension_2")


def _numbered(dataset: xr.Dataset) -> xr.Dataset:
    """k, components and coordinates count from 1; chains, draws and observations from 0."""
    starts = {name: int(name in ("k", "component", *_OF_COORDINATES)) for name in dataset.dims}
    return dataset.assign_coords(
        {name: np.arange(dataset.sizes[name]) + start for name, start in starts.items()}
    )


def _components(dimensions: tuple[str, ...], parts: Any, **others: Any) -> xr.Dataset:
    named = {
        f"component_{name}": ((*dimensions, *_OF_COORDINATES)[: part.ndim], part)
        for name, part in zip(PARAMETERS, parts, strict=True)
    }
    return _numbered(xr.Dataset(others | named))


@dataclass(eq=False, repr=False)
class Fit:
    """Everything is on the scale that was fitted: that of the logarithms, under `log`."""

    job: Job
    posterior: Posterior
    truth: Truth | None
    values: dict[str, float | Floats]  # the cube's variables that apply to this fit
    problems: tuple[str, ...]  # why it is unreliable, in plain words
    sample: Any = None  # in a study, the simulated sample with its truth
    _matched: dict[int, MixtureTable] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        verdict = "unreliable" if self.problems else "ok"
        count = f"k = {self.modal_k}" if self.has_k else f"{self.modal_k} filled"
        kind = "values" if (d := self.observations.d) == 1 else f"vectors of {d}"
        lines = [f"<Fit of {len(self.observations)} {kind}, {count}: {verdict}>"]
        return "\n".join([*lines, *self.problems, *self.notes])

    @property
    def has_k(self) -> bool:
        """If not, `k` in every method here stands for the number of filled components."""
        return has_k(self.job, self.posterior, self._known_k)

    @property
    def _known_k(self) -> int | None:
        return int(self.values.get("k_known", 0)) or None

    @property
    def _count_posterior(self) -> Floats:
        """Empty if k is known, or the method gave a partition alone."""
        return np.asarray(self.values.get("p_k" if self.has_k else "p_filled", ()))

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed about the sample, and whether the prior's limit on k binds."""
        limits = (self._limit_of_em if "bic" in self.values else self._limit_of_prior)()
        return (*self.observations.notes, *limits)

    def _limit_of_prior(self) -> Iterator[str]:
        posterior, k_max = self._count_posterior, self.job.stated_prior.k_max
        if 1 < k_max <= len(posterior) and posterior[k_max - 1] >= _NOTABLE_AT_LIMIT:
            count = "k" if self.has_k else "number of filled components"
            yield (
                f"The largest {count} allowed, {k_max}, has probability "
                f"{posterior[k_max - 1]:.2f}; k_max (--k-max) raises it."
            )

    def _limit_of_em(self) -> Iterator[str]:
        if self._known_k or not len(self._count_posterior):
            return
        bic, k, least = (
            np.asarray(self.values["bic"]),
            self.modal_k,
            self.observations.d + SPARE_VALUES,
        )
        if k == self.job.stated_prior.k_max:
            yield from self._limit_of_prior()
        elif 1 < k == len(bic):
            yield f"EM chose the largest k tried, {k}; max_components (--max-components) raises it."
        elif np.isnan(bic[k : k + 1]).any() and len(self.observations) >= (k + 1) * least:
            yield (
                f"EM found only collapsed optima at k = {k + 1}, as a few outliers or a cluster of "
                f"under {least} can cause, so it could not choose that k."
            )

    @property
    def observations(self) -> Observations:
        return self.job.observations

    @property
    def prior(self) -> Prior:
        """With the sample's midrange and range put in."""
        return self.job.prior

    @cached_property
    def sampled(self) -> Sampled:
        return Sampled(self.job, self.posterior, self._known_k)

    @property
    def modal_k(self) -> int:
        """The known k, or the likeliest; ties go to the smaller."""
        if self._known_k:
            return self._known_k
        if not len(self._count_posterior):
            return int(self.partition().max()) + 1
        return int(np.argmax(self._count_posterior)) + 1

    @cached_property
    def summary(self) -> xr.Dataset:
        """The cube's variables for this fit; NaN where one does not apply."""
        largest_k = int(self.values.get("k_known") or self.values["k_max"])
        sizes = {"k": largest_k, "component": int(self.values.get("k_true", 0))}
        sizes |= {"dimension": self.observations.d} if self.observations.d > 1 else {}
        variables: dict[str, Any] = {}
        for name, variable in VARIABLES.items():
            if variable.needs_truth and self.truth is None:
                continue
            value = self.values.get(name, np.nan)
            if axes := [axis for axis in variable.axes if axis in sizes]:
                padding = 0.0 if variable.zero_padded and name in self.values else np.nan
                value = np.full([sizes[axis] for axis in axes], padding)
                if name in self.values:
                    given = np.asarray(self.values[name])
                    value[: len(given)] = given
            variables[name] = (axes, value, {"definition": variable.definition})
        variables |= {
            name: ((), self.values[name]) for name in self.values if name not in VARIABLES
        }
        attributes = {
            "n": len(self.observations),
            "resolution": self.observations.resolution,
            "notes": " ".join(self.notes),
            "problems": " ".join(self.problems),
        }
        return _numbered(xr.Dataset(variables, attrs=attributes))

    @cached_property
    def draws(self) -> xr.Dataset:
        """As sampled: labels are arbitrary, and components past a draw's k are NaN.

        Under a prior without k, `k` only counts the pieces held; the first `filled` have values.
        """
        draws, steps = self.sampled.draws, ("chain", "draw")
        traces = {"k": (steps, draws.k), "deviance": (steps, self.sampled.deviance)}
        own = {"filled": self.posterior.filled, "concentration": self.posterior.concentration}
        traces |= {name: (steps, trace) for name, trace in own.items() if trace is not None}
        return _components((*steps, "component"), draws[1:], **traces)

    def _relabelled(self, k: int | None) -> MixtureTable:
        k = k or self.modal_k
        if k not in self._matched:
            allocation = best_allocation(self.sampled.best(k), *self.job.packed)
            groups = Groups.labelled(k, k, allocation, *self.job.packed)
            self._matched[k] = relabel(self.sampled.components_given(k), groups, self.job.data)
        return self._matched[k]

    def components(self, k: int | None = None) -> xr.Dataset:
        """The draws with this k, by default the modal one, relabelled to match the best of them."""
        return _components(
            ("draw", "component"), (part.swapaxes(0, 1) for part in self._relabelled(k)[1:])
        )

    def _point(self, single: MixtureTable) -> xr.Dataset:
        deviance = -2 * log_likelihoods(self.job.data, single)[0]
        return _components(("component",), (part[:, 0] for part in single[1:]), deviance=deviance)

    def mode(self, k: int | None = None) -> xr.Dataset:
        """The sampled point with this k of highest posterior density."""
        return self._point(self.sampled.best(k or self.modal_k))

    def mle(self, k: int | None = None) -> xr.Dataset:
        """The sampled point with this k of highest likelihood."""
        return self._point(self.sampled.best(k or self.modal_k, by_likelihood=True))

    def classify(
        self, k: int | None = None, x: ArrayLike | None = None, plug_in: bool = False
    ) -> xr.DataArray:
        """Each observation's probability of each component: the mean over the relabelled draws.

        Args:
            x: new, exact values, or rows of coordinates, to classify in place of the sample.
            plug_in: take the probabilities at the components' posterior means, as equation 8 of
                Xue et al. does. The mean of a component that wanders is no place where it has been.
        """
        table, (data, lane) = self._relabelled(k), self.job.packed
        if plug_in:
            means = (part.mean(axis=1, keepdims=True) for part in table[1:])
            table = MixtureTable(table.k[:1], *means)
        if x is not None:
            points, _ = points_of(self.observations, x, positions_of(self.observations, None))
            if not (len(points) and is_near(self.job.units, points, _CLASSIFIABLE).all()):
                raise InputError("x must hold finite values, within 1e12 ranges of the sample")
            data, lane = pack(Observations.exact(points), self.job.units)
        probabilities = (("observation", "component"), classification(data, table)[:, lane].T)
        return _numbered(xr.Dataset({"probability": probabilities}))["probability"]

    @cached_property
    def _partition(self) -> Ints:
        own = self.posterior.labels
        return likeliest_partition(self.sampled) if own is None else own

    def partition(self) -> Ints:
        """Each observation's likeliest component, from 0 in the order of the means.

        It is over draws with the modal number of filled components, and leaves out empty ones.
        """
        return self._partition.copy()

    def groups(self, count: int | None = None) -> xr.Dataset:
        """Shares and cut-offs of the groups that the predictive density's troughs part."""
        return find_groups(self, count)

    def _density(self, table: MixtureTable, x: ArrayLike, coordinates: Coordinates) -> Floats:
        chosen, units = positions_of(self.observations, coordinates), self.job.units
        points, shape = points_of(self.observations, x, chosen)
        if chosen != positions_of(self.observations, None):
            table, units = marginal(table, self.observations.values, chosen)
        is_missing = np.isnan(points).reshape(len(points), len(chosen)).any(axis=1)
        density = np.exp(log_predictive(table, units, points))
        return np.where(is_missing, np.nan, density).reshape(shape)

    def predictive(
        self,
        x: ArrayLike,
        k: int | None = None,
        coordinates: Coordinates = None,
        draws: int | None = None,
    ) -> Floats:
        """The posterior predictive density at x: over all draws, or over those with this k.

        Args:
            x: values, or for vectors an array whose last axis runs over the coordinates.
            coordinates: give the marginal density of these, by name or by number from 1.
            draws: take at most so many, evenly spaced, which is quicker.
        """
        table = self.sampled.given(k)
        return self._density(evenly_spaced(table, draws) if draws else table, x, coordinates)

    def predictive_band(
        self,
        x: ArrayLike,
        k: int | None = None,
        level: float = 0.95,
        coordinates: Coordinates = None,
    ) -> Floats:
        """The lower and upper ends of the density's equal-tailed interval at each x."""
        if self.posterior.is_point:  # a point estimate has no intervals
            return np.full((2, *self.predictive(x, k, coordinates).shape), np.nan)
        table = evenly_spaced(self.sampled.given(k), _BAND_DRAWS)
        singles = (table.take(np.array([draw])) for draw in range(len(table.k)))
        curves = [self._density(single, x, coordinates) for single in singles]
        return np.asarray(np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0))
