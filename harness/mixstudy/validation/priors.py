"""Fixed priors for the checks, with draws and quantiles that share no code with the samplers."""

from typing import Any

import numpy as np
from scipy import stats

from mixstudy.methods.posterior import Draws
from mixstudy.model.prior import GammaHyperprior, Prior
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats
from mixstudy.validation.checks import batch_means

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


def draw_from_prior(prior: Prior, size: int, rng: np.random.Generator, k: int = 0) -> MixtureTable:
    """With this k, if one is given. Unused entries are NaN."""
    ks = rng.choice(prior.k_max, size, p=np.exp(prior.log_k_probabilities())) + 1
    ks = np.full(size, k) if k else ks
    used = np.where(np.arange(max(prior.k_max, k))[:, None] < ks, 1, np.nan)
    weight = rng.gamma(prior.mean_concentration, size=used.shape) * used
    mean = rng.normal(prior.mean_center or 0, prior.mean_sd or 1, used.shape) * used
    rate = prior.precision_rate
    assert isinstance(rate, float | GammaHyperprior)
    rates = rate if isinstance(rate, float) else rng.gamma(rate.shape, 1 / rate.rate, size)
    shape = (1, size) if prior.variance == "common" else used.shape
    variance = rates / rng.gamma(prior.precision_shape, size=shape) * used
    return MixtureTable(ks, weight / np.nansum(weight, axis=0), mean, variance)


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
