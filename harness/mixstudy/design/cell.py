"""One cell of a study: its samples, and the fit of each."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mixstudy.design.methods import Method
from mixstudy.design.scenario import Scenario
from mixstudy.design.seeds import stream, stream_key
from mixstudy.design.spec import Study
from mixstudy.fitting.engine import fit_observations
from mixstudy.methods.plugin import Plugin
from mixstudy.methods.settings import PluginCall
from mixstudy.model.observations import Observations, observe
from mixstudy.model.truth import Truth

if TYPE_CHECKING:
    from mixstudy.fitting.result import Fit


class Cell:
    """The fits that share one level of every factor. Plug-ins must be importable."""

    def __init__(self, study: Study, labels: Mapping[str, Any]) -> None:
        design = study.design
        self.scenario = Scenario(
            design.means[labels["means"]],
            design.weights[labels["weights"]],
            design.variances[labels["variances"]],
            design.family[labels["family"]],
        )
        self._n = labels["n"]
        self._recording = design.recording[labels["recording"]]
        self._prior = study.priors[labels["prior"]]
        settings = study.settings_for(labels["method"], self.scenario.k)
        self._method = Plugin(settings) if isinstance(settings, PluginCall) else settings

        # Defaults are left out, so that a setting added later changes no stream.
        sample = (study.seed, self.scenario.values(), self._n)
        self._sample_key = stream_key("sample", *sample)
        self._fit_key = stream_key(
            "fit",
            *sample,
            self._recording.model_dump(exclude_defaults=True),
            self._prior.model_dump(mode="json", exclude_defaults=True),
            Method(settings).definition(exclude_defaults=True),
        )

    def sample(self, replicate: int) -> tuple[Observations, Truth]:
        exact, truth = self.scenario.simulate(self._n, stream(self._sample_key, replicate))
        how = self._recording
        return observe(how.record(exact), how.resolution, how.censor_below, how.censor_above), truth

    def fit(self, replicate: int) -> "Fit":
        observations, truth = self.sample(replicate)
        rng = stream(self._fit_key, replicate)
        return fit_observations(observations, self._method, self._prior, rng, truth)
