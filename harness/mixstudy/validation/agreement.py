"""Checks against a known answer: the prior, the exact posterior, the fit in other units."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import stats

from mixstudy.methods.posterior import Posterior
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.numerics.arrays import Floats
from mixstudy.validation.checks import KNOWN_K, METHODS, Verdict, compare, sample

_SCALES = {"mean_center": 0.5, "mean_sd": 3.0}
_PRIORS: dict[str, dict[str, Any]] = {
    "separate variances, random rate": {
        **_SCALES,
        "k_max": 6,
        "k_prior": {"poisson": 2.5},
        "weight_concentration": 0.6,
        "precision_shape": 2.5,
        "precision_rate": {"shape": 1.5, "rate": 2.0},
    },
    "common variance, fixed rate": {
        **_SCALES,
        "preset": "xue",
        "k_prior": [0.1, 0.4, 0.2, 0.3],
        "weight_concentration": 2.0,
    },
}
_UNITS = {"y * 1e-6": (1e-6, 0.0), "y * 1e6": (1e6, 0.0), "y + 1e7": (1.0, 1e7)}
_SAMPLE_SIZE = 9
_BATCHES = 32


def _size(name: str, effort: int) -> dict[str, int]:
    points = 200_000 if "uniform" in name else 16_000
    return {"sweeps": 20_000 * effort, "thin": effort, "points": points * effort}


def _prior(name: str, table: dict[str, Any]) -> Prior:
    """Uniform points serve few dimensions, so they get at most two components."""
    return Prior.model_validate(
        table | ({"k_max": 2, "k_prior": [0.6, 0.4]} if "uniform" in name else {})
    )


def _small_sample(rng: np.random.Generator) -> Floats:
    return np.asarray(rng.normal(rng.choice([-2.0, 0.0, 3.0], _SAMPLE_SIZE), 0.8))


def _batch_means(indicators: Floats) -> tuple[Floats, Floats]:
    """Of (event, chain, draw): each event's probability and its standard error."""
    flat = indicators.reshape(len(indicators), -1)
    means = np.array([batch.mean(axis=1) for batch in np.array_split(flat, _BATCHES, axis=1)])
    return means.mean(axis=0), means.std(axis=0, ddof=1) / np.sqrt(_BATCHES)


def _estimate(posterior: Posterior) -> tuple[Floats, Floats]:
    """p(k) with its errors or, at a known k, the chances that the heaviest weight passes marks."""
    if "p_k" in posterior.values:
        return np.asarray(posterior.values["p_k"]), np.asarray(posterior.values["p_k_se"])
    assert posterior.draws is not None
    return _batch_means(
        np.greater.outer(posterior.draws.weight.max(axis=2), [0.5, 0.7]).transpose(2, 0, 1)
    )


def _prior_quartiles(posterior: Posterior, prior: Prior) -> tuple[Floats, Floats, Floats]:
    """How often a component's parameters fall below each quartile of their priors."""
    assert posterior.draws is not None
    k, weight, mean, variance = posterior.draws
    shape, rate, each = prior.precision_shape, prior.precision_rate, prior.weight_concentration
    others = (k[..., None] - 1) * each
    uniforms = (
        stats.beta.cdf(weight, each, others),  # NaN where k is 1
        stats.norm.cdf(mean, prior.mean_center or 0, prior.mean_sd or 1),
        stats.invgamma.cdf(variance, shape, scale=rate)
        if isinstance(rate, float)
        else stats.betaprime.cdf(variance * dict(rate)["rate"], rate.shape, shape),
    )
    excess = [
        np.where(np.isnan(uniform), 0, (uniform < level) - level).sum(axis=2) / k
        for uniform in uniforms
        for level in (0.25, 0.5, 0.75)
    ]
    estimate, errors = _batch_means(np.array(excess))
    return estimate, np.zeros_like(estimate), errors


def prior_recovery(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """With no data, a sampler must give back the prior."""
    if name == "exact":  # it sums over partitions of the data
        return
    for case, table in _PRIORS.items():
        prior, no_data = _prior(name, table), Observations.exact(np.empty(0))
        posterior = sample(METHODS[name], no_data, prior, rng, **_size(name, effort))
        parts = [_prior_quartiles(posterior, prior)]
        if "p_k" in posterior.values:
            estimate, errors = _estimate(posterior)
            parts.append((estimate, np.exp(prior.log_k_probabilities()), errors))
        yield Verdict("prior", name, case, *compare(*np.concatenate(parts, axis=1)))


def exact_agreement(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """p(k) on a fresh small sample; at a known k, p(filled)."""
    if name == "exact":
        return
    observations, method = Observations.exact(_small_sample(rng)), METHODS[name]
    for case, table in (_PRIORS | {"Richardson and Green's prior": {"k_max": 6}}).items():
        prior = _prior(name, table)
        if "k" in method:
            prior = _prior(
                name, table | {"k_max": KNOWN_K, "k_prior": np.eye(KNOWN_K)[-1].tolist()}
            )
            size = {"sweeps": 2500 * effort, "chains": 1}
            runs = [sample(method, observations, prior, rng, **size) for _ in range(_BATCHES)]
            filled = np.array([run.values["p_filled"] for run in runs])
            (estimate, errors), variable = _batch_means(filled.T), "p_filled"
        else:
            posterior = sample(method, observations, prior, rng, **_size(name, effort))
            (estimate, errors), variable = _estimate(posterior), "p_k"
        right = np.asarray(sample(METHODS["exact"], observations, prior, rng).values[variable])
        yield Verdict("exact", name, case, *compare(estimate, right, errors))


def invariance(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """The default prior follows the sample's range, so the units must not matter."""
    y, prior = _small_sample(rng), _prior(name, {"k_max": 6})

    def estimate_in(scale: float, shift: float) -> tuple[Floats, Floats]:
        observations = Observations.exact(y * scale + shift)
        return _estimate(sample(METHODS[name], observations, prior, rng, **_size(name, effort)))

    plain, plain_errors = estimate_in(1.0, 0.0)
    for case, change in _UNITS.items():
        estimate, errors = estimate_in(*change)
        yield Verdict(
            "units", name, case, *compare(estimate, plain, np.hypot(errors, plain_errors))
        )
