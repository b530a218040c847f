"""One cell of a study: its samples, and the fit of each."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from mixstudy.design.sample import Sample
from mixstudy.design.seeds import stream
from mixstudy.design.spec import Study
from mixstudy.errors import InputError
from mixstudy.fitting.engine import fit_observations
from mixstudy.methods.settings import Sampler, Settings
from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats
from mixstudy.store.manifest import MAIN, Label, digest

if TYPE_CHECKING:
    from mixstudy.fitting.result import Fit


class Cells:
    """The cells of a study. The user's functions must be importable while this is used."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.fitter = lru_cache(4096)(self._fitter)

    def at(self, labels: Mapping[str, Label], arm: str = MAIN) -> "Cell":
        return Cell(self, arm, labels)

    def _fitter(
        self, prior_label: str, method: str, k_true: int | None
    ) -> tuple[Settings, Sampler, Prior, list[Any]]:
        """A method ready to call, its prior, and their part in the stream of a fit."""
        prior = self.study.prior_for(prior_label, method)
        settings = self.study.settings_for(method, k_true)
        # Defaults are left out, so that a setting added later changes no stream.
        values = [
            prior.model_dump(mode="json", exclude_defaults=True),
            settings.definition(exclude_defaults=True),
        ]
        return settings, settings.load(), prior, values


class Cell:
    """The fits that share one level of every factor."""

    def __init__(self, cells: Cells, arm: str, labels: Mapping[str, Label]) -> None:
        self._cells, self._arm, self.labels = cells, cells.study.arms[arm], labels
        self._population = self._arm.population(labels)
        self._recording = self._arm.level("recording", labels)
        self._values = (cells.study.seed, self._population.values(), labels["n"])
        self._sample_key = digest("sample", *self._values)
        self._fit_keys: dict[int | None, bytes] = {}

    def simulate(self, replicate: int) -> tuple[Floats, Truth]:
        return self._population.simulate(self.labels["n"], stream(self._sample_key, replicate))

    def recorded(self, exact: Floats) -> Observations:
        how = self._recording
        if fault := how.fault_for(exact[0].size):
            raise InputError(f"recording: {fault}")
        return observe(how.record(exact), how.resolution, how.censor_below, how.censor_above)

    def fit(self, replicate: int, simulated: tuple[Floats, Truth] | None = None) -> "Fit":
        exact, truth = simulated or self.simulate(replicate)
        label, k = self.labels["method"], None
        if self._cells.study.methods[label].told_true_k:
            k = truth.k
            if k is None:
                raise ValueError("the method needs the true k, and the generator returned none")
        method, sampler, prior, values = self._cells.fitter(self.labels["prior"], label, k)
        if k not in self._fit_keys:
            recording = self._recording.model_dump(exclude_defaults=True)
            self._fit_keys[k] = digest("fit", *self._values, recording, *values)
        rng = stream(self._fit_keys[k], replicate)
        observations = self.recorded(exact)
        if self._population.d is None:
            method.check_sample(len(exact), observations.d, prior, observations.coarsened)
        return fit_observations(observations, method, prior, rng, truth, sampler=sampler)

    def sample_of(self, fit: "Fit") -> Sample:
        assert fit.truth
        return Sample.of(fit.observations.values, fit.truth, self._arm.sample_factors(self.labels))
