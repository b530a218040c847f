"""The result of one fit."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mixstudy.errors import InputError
from mixstudy.fitting.groups import find_groups
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.metrics.labels import PARAMETERS, best_allocation, relabel
from mixstudy.metrics.matching import Groups
from mixstudy.metrics.partitions import likeliest_partition
from mixstudy.metrics.predictive import evenly_spaced, log_predictive
from mixstudy.metrics.sampled import Sampled, has_k
from mixstudy.model.data import pack
from mixstudy.model.densities import classification, log_likelihoods
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Bools, Floats, Ints
from mixstudy.variables import VARIABLES

_BAND_DRAWS = 1000
_NOTABLE_AT_LIMIT = 0.02
_FAR = 1e30  # ranges from the sample; single precision ends soon after, and every density before
_CLASSIFIABLE = 1e12


def _numbered(dataset: xr.Dataset) -> xr.Dataset:
    """k and components count from 1; chains, draws and observations from 0."""
    starts = {name: int(name in ("k", "component")) for name in dataset.dims}
    return dataset.assign_coords(
        {name: np.arange(dataset.sizes[name]) + start for name, start in starts.items()}
    )


def _components(dimensions: tuple[str, ...], parts: Any, **others: Any) -> xr.Dataset:
    named = {
        f"component_{name}": (dimensions, part)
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
        lines = [f"<Fit of {len(self.observations)} values, {count}: {verdict}>"]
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
        posterior, k_max = self._count_posterior, self.job.stated_prior.k_max
        if k_max == 1 or len(posterior) < k_max or posterior[k_max - 1] < _NOTABLE_AT_LIMIT:
            return self.observations.notes
        at_limit = (
            f"The largest {'k' if self.has_k else 'number of filled components'} allowed, {k_max}, "
            f"has probability {posterior[k_max - 1]:.2f}; k_max (--k-max) raises it."
        )
        return (*self.observations.notes, at_limit)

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
        variables: dict[str, Any] = {}
        for name, variable in VARIABLES.items():
            if variable.needs_truth and self.truth is None:
                continue
            value = self.values.get(name, np.nan)
            if variable.axis:
                given = np.atleast_1d(value)
                padding = 0.0 if variable.zero_padded and name in self.values else np.nan
                value = np.append(given, [padding] * (sizes[variable.axis] - len(given)))
            variables[name] = (variable.axis or (), value, {"definition": variable.definition})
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
        own = {"filled": self.posterior.filled, "concentration": self.sampled.concentration}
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
        return _components(("draw", "component"), (part.T for part in self._relabelled(k)[1:]))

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
            x: new, exact values to classify in place of the sample.
            plug_in: take the probabilities at the components' posterior means, as equation 8 of
                Xue et al. does. The mean of a component that wanders is no place where it has been.
        """
        table, (data, lane) = self._relabelled(k), self.job.packed
        if plug_in:
            means = (part.mean(axis=1, keepdims=True) for part in table[1:])
            table = MixtureTable(table.k[:1], *means)
        if x is not None:
            points = np.ravel(np.asarray(x, float))
            if not (len(points) and self._is_near(points, _CLASSIFIABLE).all()):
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

    def _is_near(self, points: Floats, ranges: float) -> Bools:
        return np.abs(points - self.job.units.center) < ranges * self.job.units.scale

    def _density(self, table: MixtureTable, x: ArrayLike) -> Floats:
        points = np.asarray(x, float)
        density = np.where(np.isnan(points), np.nan, 0.0)
        if (near := self._is_near(points, _FAR)).any():
            density[near] = np.exp(log_predictive(table, self.job.units, points[near]))
        return density

    def predictive(self, x: ArrayLike, k: int | None = None) -> Floats:
        """The posterior predictive density at x: over all draws, or over those with this k."""
        return self._density(self.sampled.given(k), x)

    def predictive_band(self, x: ArrayLike, k: int | None = None, level: float = 0.95) -> Floats:
        """The lower and upper ends of the density's equal-tailed interval at each x."""
        table = evenly_spaced(self.sampled.given(k), _BAND_DRAWS)
        curves = [self._density(table.take(np.array([draw])), x) for draw in range(len(table.k))]
        return np.asarray(np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0))
