"""Each kind of covariance: every jump alone against the prior, and every sampler against the
posterior of a few vectors, found by weighing draws from the prior."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import softmax

from mixstudy.methods.convergence import BATCHES
from mixstudy.methods.draws import as_table
from mixstudy.methods.job import Job
from mixstudy.model.component_prior import VectorPrior
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats
from mixstudy.validation.checks import (
    BAYESIAN,
    KNOWN_K,
    METHODS,
    Verdict,
    batch_means,
    compare,
    sample,
)
from mixstudy.validation.moves import VECTOR_MOVES, step_each

_K_MAX = 3
_STEP = 1.5  # of the rounded sample
_SAMPLE = np.array([[-1.4, -0.9, 0.3], [-0.8, -1.3, 1.1], [1.6, 1.2, -0.7]])
_WEIGHED, _MOVED = 64_000, 16_000
_FEWEST_MOVED = 0.05
_KINDS = ("full", "diagonal", "spherical")


def _prior(kind: str, d: int, is_common: bool) -> Prior:
    """Separate variances with a random rate, or a common one with a fixed rate."""
    diagonal = np.diag([1.8, 2.6, 1.4][:d])
    rate: Any = {"full": (diagonal + 0.5).tolist(), "diagonal": diagonal.diagonal().tolist()}
    rate = rate.get(kind, 2.2)
    keys = {
        "covariance": kind,
        "variance": "common" if is_common else "separate",
        "k_prior": [0.3, 0.4, 0.3],
        "weight_concentration": 2.0 if is_common else 0.8,
        "mean_center": [0.3, -0.2, 0.1][:d],
        "mean_sd": [1.5, 1.2, 1.0][:d],
        "precision_shape": 4.0,
        "precision_rate": rate if is_common else {"shape": 5.0, "rate": rate},
    }
    return Prior.model_validate(keys)


def _cases(kind: str) -> Iterator[tuple[str, int, Prior]]:
    """Each d has kernels of its own. Three coordinates are the first to show every term."""
    for d, is_common in ((3, False), (2, True), *([(2, False), (3, True)] * (kind == "full"))):
        yield (
            f"{kind}, {'common' if is_common else 'separate'}, d = {d}",
            d,
            _prior(kind, d, is_common),
        )


def _wishart(kind: str, shape: float, rates: Floats, rng: np.random.Generator) -> Floats:
    """One draw for each of the (..., d, d) rates."""
    d, many = rates.shape[-1], rates.shape[:-2]
    if kind != "full":
        unit = rng.gamma(shape, size=(*many, d if kind == "diagonal" else 1))
        return np.asarray((unit / rates.diagonal(axis1=-2, axis2=-1))[..., None] * np.eye(d))
    plain = stats.wishart.rvs(2 * shape, np.eye(d) / 2, size=int(np.prod(many)), random_state=rng)
    root = np.linalg.cholesky(np.linalg.inv(rates))
    return np.asarray(root @ np.reshape(plain, rates.shape) @ root.swapaxes(-2, -1))


def _draw(prior: Prior, given: VectorPrior, size: int, rng: np.random.Generator) -> MixtureTable:
    """From the prior, by code that the samplers do not share. Unused weights are 0."""
    k = rng.choice(_K_MAX, size, p=np.exp(prior.log_k_probabilities())) + 1
    weight = rng.gamma(prior.mean_concentration, size=(_K_MAX, size))
    weight *= np.arange(_K_MAX)[:, None] < k
    mean = rng.multivariate_normal(given.mean_center, given.mean_covariance, (_K_MAX, size))
    rates = np.broadcast_to(given.rate, (size, *given.rate.shape))
    if given.rate_shape:
        rates = _wishart(prior.covariance, given.rate_shape, rates, rng)
    rates = np.broadcast_to(rates, (1 if prior.variance == "common" else _K_MAX, *rates.shape))
    variance = np.linalg.inv(_wishart(prior.covariance, given.precision_shape, rates, rng))
    variance = np.broadcast_to(variance, (_K_MAX, *variance.shape[1:]))
    return MixtureTable(k, weight / weight.sum(axis=0), mean, np.array(variance, float, order="C"))


def _events(table: MixtureTable) -> Floats:
    """(event, mixture): its k, and the weight of its components that pass some marks."""
    is_used = np.arange(len(table.weight))[:, None] < table.k
    weight, mean, variance = (np.nan_to_num(part) for part in table[1:])
    marks = (
        weight > 0.5,
        mean[..., 0] > 1,
        mean[..., 0] * mean[..., -1] > 0,
        variance[..., 0, 0] > 0.6,
        variance[..., -1, -1] > 1.2,
        variance[..., 0, -1] > 0.1,
        np.linalg.det(variance) > 0.4,
    )
    shares = [(weight * is_used * mark).sum(axis=0) for mark in marks]
    return np.array([*(table.k == k for k in range(1, _K_MAX + 1)), *shares], float)


def _observations(d: int, is_rounded: bool) -> Observations:
    values, half = _SAMPLE[:, :d].copy(), _STEP / 2 * is_rounded
    return Observations(values, values - half, values + half)


@cache
def _posterior(kind: str, d: int, is_common: bool, is_rounded: bool, size: int) -> Floats:
    """(2, event, batch): weighed sums of the events, over all k and at the known k."""
    prior, observed = _prior(kind, d, is_common), _observations(d, is_rounded)
    rng = np.random.default_rng([_KINDS.index(kind), d, is_common, is_rounded])
    given = prior.vector(observed)
    table, log_likelihood = _draw(prior, given, size, rng), np.zeros(size)
    # Each value is given a component at random, and the means are integrated out as they come.
    center = np.broadcast_to(given.mean_center, table.mean.shape).copy()
    doubt = np.broadcast_to(given.mean_covariance, table.variance.shape).copy()
    for lower, upper in zip(observed.lower, observed.upper, strict=True):
        own = (table.weight.cumsum(axis=0)[:-1] < rng.random(size)).sum(axis=0), np.arange(size)
        # A random point of a cell gives its probability without bias.
        gap = (lower + (upper - lower) * rng.random((size, d)) - center[own])[..., None]
        precision = np.linalg.inv(doubt[own] + table.variance[own])
        square = (gap * (precision @ gap)).sum(axis=(1, 2))
        log_likelihood += (np.linalg.slogdet(precision)[1] - square) / 2
        center[own] += (doubt[own] @ precision @ gap)[..., 0]
        doubt[own] -= doubt[own] @ precision @ doubt[own]
    noise = np.linalg.cholesky(doubt) @ rng.normal(size=(*center.shape, 1))
    table = table._replace(mean=center + noise[..., 0])
    weights = softmax(log_likelihood) * [np.ones(size), table.k == KNOWN_K]
    events = np.vstack([np.ones(size), _events(table)])
    return np.asarray((weights[:, None] * events).reshape(2, len(events), BATCHES, -1).sum(axis=3))


def _agreement(pair: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    name, kind = pair.split(": ")
    size = {"sweeps": 10_000 * effort, "thin": 4 * effort, "points": 16_000 * effort}
    for number, (case, d, prior) in enumerate(_cases(kind)):
        is_rounded = number % 2 == 1 and name != "fu-wang"
        sums = _posterior(kind, d, prior.variance == "common", is_rounded, _WEIGHED * effort)
        totals, *sums = sums[int("k" in METHODS[name])]
        right = np.sum(sums, axis=1) / totals.sum()
        own_errors = np.sqrt(((sums - np.outer(right, totals)) ** 2).sum(axis=1)) / totals.sum()
        draws = sample(METHODS[name], _observations(d, is_rounded), prior, rng, **size).draws
        assert draws is not None
        estimate, errors = batch_means(_events(as_table(draws)))
        verdict = compare(estimate, right, np.hypot(errors, own_errors))
        yield Verdict("weighed", name, case + ", rounded" * is_rounded, *verdict)


def _keeps_the_prior(pair: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """Chains also draw k given the partition, which could hide a wrong jump."""
    name, kind = pair.split(": ")
    for case, d, prior in _cases(kind):
        if "site" in name and prior.variance == "common":
            continue
        job = Job(Observations.exact(np.empty((0, d))), prior, rng)
        table = _draw(prior, prior.vector(job.observations), _MOVED * effort, rng)
        before, means = _events(table), table.mean[0].copy()
        step_each(name, job, table)
        has_moved = bool(np.mean(table.mean[0] != means) > _FEWEST_MOVED)
        changes, errors = batch_means(_events(table) - before)
        difference, p_value, is_precise = compare(changes, 0 * changes, errors)
        yield Verdict("move", name, case, difference, p_value, is_precise and has_moved)


# By method or move, and kind of covariance, as in "rjmcmc: full".
VECTOR_CHECKS = {
    f"{name}: {kind}": (_keeps_the_prior if name in VECTOR_MOVES else _agreement,)
    for name in (*(name for name in BAYESIAN if BAYESIAN[name].fits_vectors), *VECTOR_MOVES)
    for kind in _KINDS
}
