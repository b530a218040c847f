"""The sampler of Fu and Wang (2002): discretise the posterior, contourise it, resample."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logsumexp, softmax

from mixstudy.methods.convergence import MIN_EFFECTIVE_DRAWS
from mixstudy.methods.draws import as_draws
from mixstudy.methods.fu_wang.adaptive import Tempering
from mixstudy.methods.fu_wang.cloud import Cloud, systematic
from mixstudy.methods.fu_wang.uniform import uniform_cloud
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import FuWangSettings
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats, Ints

MIN_EFFECTIVE_POINTS = 100
# A k with fewer effective points may be underrated many times over, unless it is hopeless anyway.
_FEWEST_FOR_ONE_K, _HOPELESS = 5, 1e-4
_DOUBT = 4  # how many spreads between its clouds such a k may be underrated by
_ADAPTIVE_POINTS, _UNIFORM_POINTS = 20_000, 1_000_000
_SMALL_N, _AFFORDABLE_COMPONENTS = 200, 3_000_000
_FULL_SIZE_N = 5000  # default clouds shrink from this n on
_FEWEST_POINTS = 1000
_SMALLEST_SHARE = 0.1
_REPEAT_FACTOR = 4
_POINTS_A_CONTOUR = 5


def sample(job: Job, settings: FuWangSettings) -> Posterior:
    def with_points(count: int) -> Posterior:
        return _resample(job, settings, _discretize(job, settings, count))

    points = settings.points or _default_points(job, settings)
    is_too_few = settings.draws < MIN_EFFECTIVE_DRAWS  # which more points would not mend
    if settings.points or settings.discretization == "uniform" or is_too_few:
        return with_points(points)
    return replace(with_points(points), longer=partial(with_points, _REPEAT_FACTOR * points))


def _default_points(job: Job, settings: FuWangSettings) -> int:
    n, points = max(job.data.n, 1), _UNIFORM_POINTS
    if settings.discretization == "adaptive":
        # A small sample costs less for each point, and its flatter p(k) needs more of them.
        wanted = _ADAPTIVE_POINTS * (_SMALL_N / n) ** 0.75
        affordable = _AFFORDABLE_COMPONENTS / max(sum(_log_k_prior(job, settings)), 20)
        points = max(_ADAPTIVE_POINTS, round(min(wanted, affordable)))
    return max(points * _FULL_SIZE_N // max(n, _FULL_SIZE_N), _FEWEST_POINTS)


def _log_k_prior(job: Job, settings: FuWangSettings) -> dict[int, float]:
    if settings.k:
        return {settings.k: 0.0}
    logs = enumerate(job.prior.log_k_probabilities(), 1)
    return {k: log for k, log in logs if log > -math.inf}


def _discretize(job: Job, settings: FuWangSettings, points: int) -> list[Cloud]:
    """One cloud for each k. By default they shrink once k has passed its likeliest values."""
    place: Callable[[int, int], Cloud] = partial(uniform_cloud, job)
    if settings.discretization == "adaptive":
        place = Tempering(job, settings.draws, settings.k).cloud
    log_k_prior = _log_k_prior(job, settings)
    clouds, log_masses, share = [], [], 1.0
    for k, log_prior in log_k_prior.items():
        clouds.append(place(k, round(points * share)))
        job.progress(len(clouds), len(log_k_prior))
        log_masses.append(log_prior + float(logsumexp(clouds[-1].log_weight)))
        if settings.points is None:
            share = math.exp((log_masses[-1] - max(log_masses)) / 2)
            share = max(share, 1 / len(log_k_prior), _SMALLEST_SHARE)
    return clouds


def _contourize(
    weight: Floats, deviance: Floats, settings: FuWangSettings, rng: np.random.Generator
) -> tuple[Ints, float]:
    """Draw contours by their weight, then a point in each. Also the deviance that this expects."""
    contours = min(settings.contours or math.ceil(len(weight) / _POINTS_A_CONTOUR), len(weight))
    order = np.argsort(-weight.astype(np.float32), kind="stable")
    edges = np.arange(contours + 1) * len(weight) // contours
    sizes, masses = np.diff(edges), np.add.reduceat(weight[order], edges[:-1])
    drawn = rng.permutation(systematic(masses, settings.draws, rng))
    expected = (masses * np.add.reduceat(deviance[order], edges[:-1]) / sizes).sum()
    return order[edges[drawn] + rng.integers(sizes[drawn])], float(expected)


def _resample(job: Job, settings: FuWangSettings, clouds: list[Cloud]) -> Posterior:
    log_k_prior = _log_k_prior(job, settings)
    weight = softmax(np.concatenate([cloud.log_weight + log_k_prior[cloud.k] for cloud in clouds]))
    deviance = np.concatenate([cloud.deviance for cloud in clouds])
    starts = np.cumsum([0, *(len(cloud.deviance) for cloud in clouds)])
    values, problems = _estimates(job, settings, clouds, np.add.reduceat(weight, starts[:-1]))

    index, contoured = _contourize(weight, deviance, settings, job.rng)
    mean = (weight * deviance).sum()
    variance = (weight * (deviance - mean) ** 2).sum()
    error = math.sqrt(variance * (1 / float(values["effective_points"]) + 1 / settings.draws))
    if abs(contoured - mean) > error + 1e-9:
        problems.append(
            f"Contouring moves the mean deviance by {contoured - mean:.3g}, beyond its Monte Carlo "
            f"error of {error:.2g}; use more contours."
        )
    if settings.draws < MIN_EFFECTIVE_DRAWS:
        problems.append(f"There are only {settings.draws} draws, under {MIN_EFFECTIVE_DRAWS}.")
    prior = job.prior
    if (
        settings.discretization == "uniform"
        and min(prior.dirichlet_parameter(clouds[-1].k), prior.precision_shape) < 1
    ):
        problems.append(
            "Uniform points miss the tails of a prior whose weight_concentration or "
            "precision_shape is under 1; use the adaptive discretization."
        )
    table, batch = MixtureTable.empty(settings.draws, clouds[-1].k, job.axes), np.zeros_like(index)
    for cloud, first, stop in zip(clouds, starts, starts[1:], strict=False):
        if len(here := np.flatnonzero((first <= index) & (index < stop))):
            table.put(here, cloud.points(index[here] - first))
            batch[here] = cloud.batches(index[here] - first)
    best = as_draws(MixtureTable.joined([cloud.best for cloud in clouds]))
    drawn = as_draws(table), values, tuple(problems), deviance[index][None]
    return Posterior(*drawn, batch=batch, candidates=best)


def _estimates(
    job: Job, settings: FuWangSettings, clouds: list[Cloud], mass: Floats
) -> tuple[dict[str, float | Floats], list[str]]:
    """From the exact weights. Clouds are independent, so their errors add in squares."""

    def over_k(given: Floats, otherwise: float) -> Floats:
        full = np.full(settings.k or job.prior.k_max, otherwise)
        full[[cloud.k - 1 for cloud in clouds]] = given
        return full

    effective = np.array([cloud.effective_points for cloud in clouds])
    variances = np.array([cloud.relative_variance for cloud in clouds])
    is_vague = effective < _FEWEST_FOR_ONE_K
    spread = np.array([cloud.log_spread for cloud in clouds]) * is_vague
    total = float(1 / (mass**2 / effective).sum())
    log_marginal = np.array([logsumexp(cloud.log_weight) for cloud in clouds])
    values: dict[str, float | Floats] = {
        "effective_points": total,
        "log_marginal_likelihood": over_k(log_marginal, math.nan),
        "log_marginal_likelihood_se": over_k(np.maximum(np.sqrt(variances), spread), math.nan),
    }
    problems = []
    if total < MIN_EFFECTIVE_POINTS:
        problems.append(
            f"There are only {total:.0f} effective points, under {MIN_EFFECTIVE_POINTS}. "
            "Try more points."
        )
    if settings.k:
        return values, problems
    errors = mass * np.sqrt(((np.eye(len(mass)) - mass) ** 2 * variances).sum(axis=1))
    values |= {"p_k": over_k(mass, 0.0), "p_k_se": over_k(errors, 0.0)}
    at_most = np.log(np.maximum(mass, 1e-300)) + _DOUBT * spread
    for place in np.flatnonzero(is_vague & (at_most > math.log(_HOPELESS)))[:1]:
        problems.append(
            f"k = {clouds[place].k} rests on under {_FEWEST_FOR_ONE_K} effective points. "
            "Try more points."
        )
    return values, problems
