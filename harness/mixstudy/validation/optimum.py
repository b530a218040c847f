"""EM against a general optimiser, on a likelihood in plain SciPy that shares no code with it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special, stats

from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.numerics.arrays import Floats
from mixstudy.validation.checks import Verdict, sample

_N, _K = 400, 2
_TOLERANCE = 0.01  # in BIC and ICL
_RECORDINGS: dict[str, dict[str, Any]] = {
    "exact": {"resolution": 0},
    "rounded": {"resolution": 1.0},
    "censored": {"resolution": 0, "censor_below": -1.0, "censor_above": 4.5},
}


class _Model(NamedTuple):
    """Its free parameters are the log odds of the weights, the means, and the log variances."""

    observations: Observations
    is_common: bool

    def free(self, weights: Floats, means: Floats, variances: Floats) -> Floats:
        spreads = np.log(variances[: 1 if self.is_common else _K])
        return np.concatenate([np.log(weights[1:] / weights[0]), means, spreads])

    def log_terms(self, free: Floats) -> Floats:
        """(component, observation); a rounded value counts by the mean density of its cell."""
        odds, means, spreads = np.split(free[:, None], [_K - 1, 2 * _K - 1])
        law = stats.norm(means, np.exp(spreads / 2))
        lower, upper = self.observations.lower, self.observations.upper
        widths = np.where((lower < upper) & np.isfinite(upper - lower), upper - lower, 1)
        masses = np.maximum(law.cdf(upper) - law.cdf(lower), 1e-300)
        terms = np.where(lower == upper, law.logpdf(lower), np.log(masses / widths))
        return np.asarray(terms + special.log_softmax(np.vstack([[0], odds])))

    def bic(self, free: Floats) -> float:
        deviance = -2 * special.logsumexp(self.log_terms(free), axis=0).sum()
        return float(deviance + len(free) * math.log(_N))

    def icl(self, free: Floats) -> float:
        return float(-2 * self.log_terms(free).max(axis=0).sum() + len(free) * math.log(_N))


def _gap(name: str, variance: str, recording: dict[str, Any], rng: np.random.Generator) -> float:
    """How far the criteria are from those of the mixture, or BIC from that of the optimiser."""
    truth = np.array([0.6, 0.4]), np.array([0.0, 4.0]), np.array([1.0, 0.7])
    labels = rng.choice(_K, _N, p=truth[0])
    y = rng.normal(truth[1][labels], np.sqrt(truth[2][labels]))
    model = _Model(
        observe(y.round() if recording["resolution"] else y, **recording), variance == "common"
    )
    prior = Prior.model_validate({"variance": variance})
    found = sample({"sampler": name, "k": _K}, model.observations, prior, rng)
    if found.draws is None or found.problems:
        return math.inf
    free = model.free(*(part[0, 0] for part in found.draws[1:]))
    bic, icl = (np.asarray(found.values[criterion])[-1] for criterion in ("bic", "icl"))
    lowest = min(optimize.minimize(model.bic, start).fun for start in (free, model.free(*truth)))
    return float(np.abs([bic - model.bic(free), icl - model.icl(free), bic - lowest]).max())


def reaches_the_optimum(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """Nothing here is left to chance, so the p-value is 1 or 0."""
    for variance in ("separate", "common"):
        for words, recording in _RECORDINGS.items():
            gap = max(_gap(name, variance, recording, rng) for _ in range(effort))
            yield Verdict("optimum", name, f"{variance}, {words}", gap, float(gap < _TOLERANCE))
