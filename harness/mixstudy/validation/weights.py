"""Each prior on the weights under each sampler that takes it, with a fixed and a random c."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixstudy.methods.settings import parse_settings
from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.validation.calibration import RECORDINGS, calibrate
from mixstudy.validation.checks import (
    BAYESIAN,
    METHODS,
    ONLY_KNOWN_K,
    Verdict,
    batch_means,
    compare,
    sample,
)
from mixstudy.validation.priors import draw_with_labels
from mixstudy.validation.quantities import COUNTS, Mixtures

_SHARED = {"mean_center": 0.5, "mean_sd": 3.0, "precision_shape": 3.0, "k_max": 5}
_RANDOM_RATE = {"precision_rate": {"shape": 4.0, "rate": 2.0}}
_COMMON = {"variance": "common", "precision_rate": 2.0}
# The keys for a fixed and for a random concentration. Under the process, k_max binds.
_PRIORS: dict[str, list[dict[str, Any]]] = {
    "static": [
        {"k_prior": {"geometric": 0.2}, "weight_concentration": {"shape": 2, "rate": 2}}
        | _RANDOM_RATE
    ],
    "dynamic": [
        {"k_prior": {"geometric": 0.2}, "weight_concentration": 1.5} | _COMMON,
        {"k_prior": {"bnb": [3, 4, 3]}, "weight_concentration": {"shape": 2, "rate": 1}}
        | _RANDOM_RATE,
    ],
    "sparse": [
        {"weight_concentration": 0.1} | _RANDOM_RATE,
        {"weight_concentration": {"shape": 2, "rate": 8}} | _COMMON,
    ],
    "dirichlet-process": [
        {"weight_concentration": 1.5, "k_max": 4} | _COMMON,
        {"weight_concentration": {"shape": 2, "rate": 2}} | _RANDOM_RATE,
    ],
}
_PAIRS_OF_JUMPS = ("rjmcmc, split/merge only", "rjmcmc, birth/death only")
_N, _FAR = 8, 100.0
_SIMULATIONS = 20_000


def _priors(name: str, kind: str) -> Iterator[tuple[str, Prior]]:
    """Those of this kind that the method takes, each with its name."""
    method = METHODS[name]
    for keys in _PRIORS[kind]:
        table = _SHARED | keys | {"weight_prior": kind}
        if "k" in method:
            table |= ONLY_KNOWN_K
        prior = Prior.model_validate(table)
        try:
            parse_settings(method).check(_N, prior, coarsened=False)
        except ValueError:
            continue
        words = "process" if kind == "dirichlet-process" else kind
        yield f"{words}, {'random' if prior.has_random_concentration else 'fixed'} c", prior


def _size(effort: int) -> dict[str, int]:
    return {"sweeps": 20_000 * effort, "thin": 4 * effort, "points": 16_000 * effort}


def _silent_sample() -> Observations:
    """Values that are known only to lie where the prior has all its mass."""
    sides = np.resize([-1, 1], _N)
    return observe(-_FAR * sides, 0.0, censored=sides)


def _recovery(pair: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """A chain without k holds filled components, so it needs values, but they need say nothing."""
    name, kind = pair.split(": ")
    if name == "exact":
        return
    for case, prior in _priors(name, kind):
        posterior = sample(METHODS[name], _silent_sample(), prior, rng, **_size(effort))
        drawn = Mixtures.of(posterior).quantities(prior)
        simulated, _ = draw_with_labels(prior, _SIMULATIONS, _N, rng)
        right, parts = simulated.quantities(prior), []
        for quantity, values in drawn.items():
            quartiles = np.quantile(right[quantity], [0.25, 0.5, 0.75])
            marks = np.arange(1.0, prior.k_max) if quantity in COUNTS else quartiles
            (estimate, errors), (truth, own_errors) = (
                batch_means(np.greater_equal.outer(marks, each))
                for each in (values, right[quantity])
            )
            parts.append((estimate, truth, np.hypot(errors, own_errors)))
        yield Verdict("prior", name, case, *compare(*np.concatenate(parts, axis=1)))


def _agreement(pair: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """The posteriors of k, of the filled components and of c, on a fresh small sample."""
    name, kind = pair.split(": ")
    if name == "exact":
        return
    y = Observations.exact(rng.normal(rng.choice([-3.0, 0.0, 2.0], _N), 0.7))
    for case, prior in _priors(name, kind):
        posterior = sample(METHODS[name], y, prior, rng, **_size(effort))
        found, right = posterior.values, sample(METHODS["exact"], y, prior, rng).values
        parts: list[Any] = [
            (found[variable], right[variable], found[f"{variable}_se"])
            for variable in ("p_k", "p_filled")
            if variable in found
        ]
        if posterior.concentration is not None:
            unit = 4 * prior.mean_concentration  # so that its error is like a probability's
            estimate, error = batch_means(posterior.concentration[None] / unit)
            parts.append((estimate, [right["mean_concentration"] / unit], error))
        yield Verdict("exact", name, case, *compare(*np.concatenate(parts, axis=1)))


def _calibration(pair: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """With a random c, if the method takes one. The kinds of prior share out the recordings."""
    name, kind = pair.split(": ")
    if name in _PAIRS_OF_JUMPS:
        return
    case, prior = list(_priors(name, kind))[-1]
    place = list(_PRIORS).index(kind) % len(RECORDINGS)
    recording = "exact" if name == "exact" else list(RECORDINGS)[place]
    verdict = calibrate(name, prior, recording, rng, effort)
    yield verdict._replace(case=f"{case}, {recording}")


# By method and kind of prior, as in "rjmcmc: sparse".
WEIGHT_CHECKS = {
    f"{name}: {kind}": (_recovery, _agreement, _calibration)
    for name in (*BAYESIAN, *_PAIRS_OF_JUMPS)
    for kind in _PRIORS
    if any(_priors(name, kind))
}
