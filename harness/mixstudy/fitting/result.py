"""The result of one fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.metrics.labels import PARAMETERS, relabel
from mixstudy.metrics.predictive import evenly_spaced, log_predictive
from mixstudy.metrics.sampled import Sampled
from mixstudy.model.densities import classification, log_likelihoods
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats
from mixstudy.variables import VARIABLES

_BAND_DRAWS = 1000
_FAR = 1e30  # ranges from the sample; single precision ends soon after, and every density before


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

    def __repr__(self) -> str:
        verdict = "unreliable" if self.problems else "ok"
        lines = [f"<Fit of {len(self.observations)} values, k = {self.modal_k}: {verdict}>"]
        return "\n".join([*lines, *self.problems, *self.observations.notes])

    @property
    def observations(self) -> Observations:
        return self.job.observations

    @property
    def prior(self) -> Prior:
        """With the sample's midrange and range put in."""
        return self.job.prior

    @cached_property
    def sampled(self) -> Sampled:
        return Sampled(self.job, self.posterior)

    @property
    def modal_k(self) -> int:
        """The known k, or the likeliest; ties go to the smaller."""
        return int(self.values.get("k_known") or np.argmax(self.values["p_k"]) + 1)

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
        attributes = {
            "n": len(self.observations),
            "resolution": self.observations.resolution,
            "notes": " ".join(self.observations.notes),
            "problems": " ".join(self.problems),
        }
        return _numbered(xr.Dataset(variables, attrs=attributes))

    @cached_property
    def draws(self) -> xr.Dataset:
        """As sampled: labels are arbitrary, and components past a draw's k are NaN."""
        draws, steps = self.sampled.draws, ("chain", "draw")
        traces = {"k": (steps, draws.k), "deviance": (steps, self.sampled.deviance)}
        return _components((*steps, "component"), draws[1:], **traces)

    def _relabelled(self, k: int | None) -> MixtureTable:
        k = k or self.modal_k
        return relabel(self.sampled.given(k), self.sampled.best(k), *self.job.packed)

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

    def classify(self, k: int | None = None) -> xr.DataArray:
        """Each observation's probability of each component, at the components' posterior means."""
        table = self._relabelled(k)
        means = MixtureTable(table.k[:1], *(part.mean(axis=1, keepdims=True) for part in table[1:]))
        probabilities = (("observation", "component"), classification(*self.job.packed, means))
        return _numbered(xr.Dataset({"probability": probabilities}))["probability"]

    def _density(self, table: MixtureTable, x: ArrayLike) -> Floats:
        points = np.asarray(x, float)
        density = np.where(np.isnan(points), np.nan, 0.0)
        if (near := np.abs(points - self.job.units.center) < _FAR * self.job.units.scale).any():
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
