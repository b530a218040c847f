"""The model written again with SciPy, sharing nothing with the kernels; and samples for it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special, stats

from mixstudy.methods.settings import Settings
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth
from mixstudy.variables import VARIABLES

DATA = Path(__file__).with_name("data")
HETEROGENEOUS, HOMOGENEOUS = [-3.0, 0, 4, 11, 16], [0.0, 2, 4, 6, 8]
WEIGHTS, VARIANCES = [0.21, 0.51, 0.23, 0.03, 0.02], [0.22, 1.95, 0.92, 0.74, 1.13]


def simulate(n, seed, means=HETEROGENEOUS, weights=WEIGHTS, variances=VARIANCES):
    weights, means, variances = (np.array(part, float) for part in (weights, means, variances))
    rng = np.random.default_rng(seed)
    allocation = rng.choice(len(means), n, p=weights)
    y = rng.normal(means[allocation], np.sqrt(variances[allocation]))

    def density(x):
        return stats.norm.pdf(np.asarray(x)[..., None], means, np.sqrt(variances)) @ weights

    return y, Truth(weights, means, variances, allocation, density)


def read_sample(folder, name, column=0):
    return np.genfromtxt(folder / f"{name}.csv", delimiter=",", skip_header=1, usecols=column)


def read_case(name):
    return read_sample(DATA / "cases", name)


def single(weights, means, variances):
    parts = (np.array(part, float)[:, None] for part in (weights, means, variances))
    return MixtureTable(np.array([len(means)]), *parts)


def log_terms(lower, upper, weight, mean, variance):
    """log(weight_j f_j) as (..., observation, component), from parameters (..., component)."""
    weight, mean, sd = (
        np.asarray(part)[..., None, :] for part in (weight, mean, np.sqrt(variance))
    )
    low, high = (lower[:, None] - mean) / sd, (upper[:, None] - mean) / sd
    with np.errstate(all="ignore"):
        flip = low + high > 0
        log_near = special.log_ndtr(np.where(flip, -low, high))
        log_far = special.log_ndtr(np.where(flip, -high, low))
        log_probability = log_near + np.log(-np.expm1(log_far - log_near))
        width = (upper - lower)[:, None]
        per_width = log_probability - np.where(np.isinf(width), 0, np.log(width))
        terms = np.log(weight) + np.where(
            width == 0, stats.norm.logpdf(low) - np.log(sd), per_width
        )
    return np.where(np.isnan(weight), -np.inf, terms)


def log_densities(observations, weight, mean, variance):
    terms = log_terms(observations.lower, observations.upper, weight, mean, variance)
    return special.logsumexp(terms, axis=-1)


def parameters(draws):
    """Weights, means and variances of an xarray of draws, as (draw, component)."""
    names = ("weight", "mean", "variance")
    return [
        draws[f"component_{name}"].values.reshape(-1, draws.sizes["component"]) for name in names
    ]


def total_variation(first, second):
    return np.abs(np.asarray(first) - np.asarray(second)).sum() / 2


def partition_references(data):
    lines = (DATA / "reference" / "partitions.jsonl").read_text().splitlines()
    return [row for row in map(json.loads, lines) if row["data"] == data]


class Given(Settings):
    """A method that returns the posterior that it was made with."""

    variables = tuple(VARIABLES)
    posterior: Any

    @property
    def is_audited(self):
        return False

    def load(self):
        return lambda job: self.posterior
