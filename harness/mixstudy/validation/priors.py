"""Fixed priors for the checks, with draws and quantiles that share no code with the samplers."""

from typing import Any

import numpy as np
from scipy import stats

from mixstudy.methods.posterior import Draws
from mixstudy.model.partition_prior import GammaHyperprior
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.validation.checks import batch_means
from mixstudy.validation.quantities import Mixtures

_STICKS = 100  # of a process; they leave (c / (1 + c))^100 of its weight
_SCALES = {"mean_center": 0.5, "mean_sd": 3.0}
PRIORS: dict[str, dict[str, Any]] = {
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


def _draw_weights(prior: Prior, c: Floats, ks: Ints, rng: np.random.Generator) -> Floats:
    """(component, mixture), with NaN past each k."""
    if prior.weight_prior == "dirichlet-process":
        breaks = rng.beta(1, c, (_STICKS, len(c)))
        weight = breaks * np.cumprod(np.vstack([np.ones_like(c), 1 - breaks[:-1]]), axis=0)
    else:
        each, shape = (
            c / ks if prior.weight_prior == "dynamic" else c,
            (max(prior.k_max, ks.max()), len(c)),
        )
        # In logarithms, since gamma variates of a small shape underflow.
        logs = np.log(rng.gamma(each + 1, size=shape)) - rng.exponential(size=shape) / each
        logs[np.arange(len(logs))[:, None] >= ks] = np.nan
        weight = np.exp(logs - np.nanmax(logs, axis=0))
    return np.asarray(weight / np.nansum(weight, axis=0))


def _draw_concentrations(prior: Prior, size: int, rng: np.random.Generator) -> Floats:
    law = prior.weight_concentration
    if isinstance(law, GammaHyperprior):
        return rng.gamma(law.shape, 1 / law.rate, size)
    return np.full(size, law)


def draw_with_labels(
    prior: Prior, size: int, n: int, rng: np.random.Generator, k: int = 0
) -> tuple[Mixtures, Ints]:
    """Mixtures, and the (value, mixture) labels of n values. Those that pass k_max are dropped."""
    c = _draw_concentrations(prior, size, rng)
    table = draw_from_prior(prior, size, rng, k, c)
    ends = np.cumsum(table.weight, axis=0)
    labels = np.array(
        [np.minimum((ends < u).sum(axis=0), table.k - 1) for u in rng.random((n, size))]
    )
    is_filled = np.zeros(table.weight.shape, bool)
    is_filled[labels, np.arange(size)] = True
    kept = np.flatnonzero(is_filled.sum(axis=0) <= max(prior.k_max, k))
    table = table.take(kept)
    return Mixtures(table, is_filled[: len(table.weight), kept], c[kept]), labels[:, kept]


def draw_from_prior(
    prior: Prior, size: int, rng: np.random.Generator, k: int = 0, c: Floats | None = None
) -> MixtureTable:
    """With this k and these concentrations, if they are given. Unused entries are NaN."""
    c = _draw_concentrations(prior, size, rng) if c is None else c
    k = {"sparse": prior.k_max, "dirichlet-process": _STICKS}.get(prior.weight_prior, k)
    ks = rng.choice(prior.k_max, size, p=np.exp(prior.log_k_probabilities())) + 1
    ks = np.full(size, k) if k else ks
    weight = _draw_weights(prior, c, ks, rng)
    used = np.where(np.isnan(weight), np.nan, 1)
    mean = rng.normal(prior.mean_center or 0, prior.mean_sd or 1, used.shape) * used
    rate = prior.precision_rate
    assert isinstance(rate, float | GammaHyperprior)
    rates = rate if isinstance(rate, float) else rng.gamma(rate.shape, 1 / rate.rate, size)
    shape = (1, size) if prior.variance == "common" else used.shape
    variance = rates / rng.gamma(prior.precision_shape, size=shape) * used
    return MixtureTable(ks, weight, mean, variance)


def departures(draws: Draws, prior: Prior, is_k_free: bool) -> tuple[Floats, Floats, Floats]:
    """Estimates, their right values and their errors, if these draws are from the prior.

    They are how often a component's parameters fall below each quartile, and each k's probability.
    """
    k, weight, mean, variance = draws
    shape, rate, each = prior.precision_shape, prior.precision_rate, prior.mean_concentration
    uniforms = (
        stats.beta.cdf(weight, each, (k[..., None] - 1) * each),  # NaN where k is 1
        stats.norm.cdf(mean, prior.mean_center or 0, prior.mean_sd or 1),
        stats.invgamma.cdf(variance, shape, scale=rate)
        if isinstance(rate, float)
        else stats.betaprime.cdf(variance * dict(rate)["rate"], rate.shape, shape),
    )
    events = [
        np.where(np.isnan(uniform), 0, (uniform < level) - level).sum(axis=2) / k
        for uniform in uniforms
        for level in (0.25, 0.5, 0.75)
    ]
    right = [0.0] * len(events)
    if is_k_free:
        events += [k == count for count in range(1, prior.k_max + 1)]
        right += np.exp(prior.log_k_probabilities()).tolist()
    estimate, errors = batch_means(np.array(events))
    return estimate, np.array(right), errors
