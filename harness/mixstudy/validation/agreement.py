"""Checks against a known answer: the prior, the exact posterior, the fit in other units."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixstudy.methods.convergence import BATCHES
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import SAMPLERS
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.numerics.arrays import Floats
from mixstudy.validation.checks import (
    METHODS,
    ONLY_KNOWN_K,
    Verdict,
    batch_means,
    compare,
    sample,
)
from mixstudy.validation.priors import PRIORS, departures

_UNITS = {"y * 1e-6": (1e-6, 0.0), "y * 1e6": (1e6, 0.0), "y + 1e7": (1.0, 1e7)}
_SAMPLE_SIZE = 9
_FOR_A_SPIKE = 3  # times the work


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


def _spiked_sample(rng: np.random.Generator) -> Floats:
    """Most of it lies so close together that any other value may have a narrow component."""
    return np.append(rng.normal(np.linspace(-2, 2, 5), 0.2), np.linspace(0.3, 0.3001, 8))


def _estimate(posterior: Posterior) -> tuple[Floats, Floats]:
    """p(k) with its errors or, at a known k, the chances that the heaviest weight passes marks."""
    if "p_k" in posterior.values:
        return np.asarray(posterior.values["p_k"]), np.asarray(posterior.values["p_k_se"])
    assert posterior.draws is not None
    return batch_means(
        np.greater.outer(posterior.draws.weight.max(axis=2), [0.5, 0.7]).transpose(2, 0, 1)
    )


def prior_recovery(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """With no data, a sampler must give back the prior."""
    if name == "exact":  # it sums over partitions of the data
        return
    for case, table in PRIORS.items():
        prior, no_data = _prior(name, table), Observations.exact(np.empty(0))
        posterior = sample(METHODS[name], no_data, prior, rng, **_size(name, effort))
        assert posterior.draws is not None
        parts = [departures(posterior.draws, prior, is_k_free=False)]
        if "p_k" in posterior.values:
            estimate, errors = _estimate(posterior)
            parts.append((estimate, np.exp(prior.log_k_probabilities()), errors))
        yield Verdict("prior", name, case, *compare(*np.concatenate(parts, axis=1)))


def exact_agreement(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """p(k) on a fresh small sample; at a known k, p(filled)."""
    if name == "exact":
        return
    y, method = _small_sample(rng), METHODS[name]
    cases = {case: (y, table) for case, table in PRIORS.items()}
    cases["Richardson and Green's prior"] = y, {"k_max": 6}
    if name in SAMPLERS:  # the variants need not seek such modes
        cases["a spike"] = _spiked_sample(rng), {"k_max": 4}
    for case, (y, table) in cases.items():
        observations, prior = Observations.exact(y), _prior(name, table)
        work = effort * (_FOR_A_SPIKE if case == "a spike" else 1)
        if "k" in method:
            prior = _prior(name, table | ONLY_KNOWN_K)
            size = {"sweeps": 2500 * work, "chains": 1}
            runs = [sample(method, observations, prior, rng, **size) for _ in range(BATCHES)]
            filled = np.array([run.values["p_filled"] for run in runs])
            (estimate, errors), variable = batch_means(filled.T), "p_filled"
        else:
            posterior = sample(method, observations, prior, rng, **_size(name, work))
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
