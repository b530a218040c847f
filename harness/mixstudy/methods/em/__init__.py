"""Maximum likelihood by EM (Dempster, Laird and Rubin 1977), at a given k or the best.

Each k starts partly from the optimum of the one before, so a given k is reached by way of all.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mixstudy.errors import InputError
from mixstudy.methods.draws import as_draws
from mixstudy.methods.em.search import STANDINGS, search
from mixstudy.methods.em.starts import Sketch
from mixstudy.methods.em.state import MEAN, WEIGHT, State
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import SPARE_VALUES, EmSettings
from mixstudy.model.densities import classification
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats

_STARTS = 24
_SMALL = 900  # observations; a half or a third as many get twice or thrice the starts
_IN_REACH = 10.0  # of the best criterion so far
# A k further than this past the best so far gets only this share of the starts.
_NEAR, _SHARE_OF_STARTS = 2, 1 / 3
_ROUNDS = 10  # of starts at a given k, while all of them collapse
_SEEN = 0.5  # observations


class Optimum(NamedTuple):
    point: Floats
    deviance: float
    bic: float
    icl: float
    has_converged: bool


def free_parameters(job: Job, k: int) -> int:
    prior, d = job.stated_prior, job.observations.d
    spreads = {"full": d * (d + 1) // 2, "diagonal": d, "spherical": 1}[prior.covariance]
    return k - 1 + k * d + spreads * (1 if prior.variance == "common" else k)


def _usual_starts(job: Job) -> int:
    """A small sample of vectors has many optima, and a start on it costs little."""
    return _STARTS * (min(max(_SMALL // job.data.n, 1), 3) if job.axes else 1)


def _optima(job: Job, settings: EmSettings, state: State) -> Iterator[Optimum]:
    """Of each k in turn that has one."""
    sketch, (_, largest_k, width) = Sketch.of(job), state.trail.shape
    count = settings.starts or _usual_starts(job)
    points, standings = np.zeros((count, largest_k, width)), np.zeros((count, STANDINGS))
    parent, lowest, best_k = np.zeros((0, width)), math.inf, 1
    for k in range(1, largest_k + 1):
        penalty, best = free_parameters(job, k) * math.log(job.data.n), np.zeros((k, width))
        contending = -math.inf if k == settings.k else (penalty - lowest - _IN_REACH) / 2
        share = 1 if k == settings.k or k <= best_k + _NEAR else _SHARE_OF_STARTS
        starts = standings[: 1 if k == 1 else math.ceil(share * count)]
        for turn in range(_ROUNDS if k == settings.k else 1):
            height, certainty, has_converged = search(
                state, sketch, parent, best, points, starts, turn, contending
            )
            if height > -math.inf:
                bic = penalty - 2 * height
                optimum = Optimum(best, -2 * height, bic, bic - 2 * certainty, has_converged)
                score, parent = getattr(optimum, settings.criterion), best
                lowest, best_k = min((lowest, best_k), (score, k))
                yield optimum
                break
        job.progress(k * (k + 1), largest_k * (largest_k + 1))


def _in_own_units(job: Job, state: State, point: Floats) -> MixtureTable:
    point, d, scale = point[np.argsort(point[:, MEAN])], job.observations.d, job.units.scale
    covariances, (rows, columns) = np.zeros((len(point), d, d)), np.tril_indices(d)
    covariances[:, rows, columns] = covariances[:, columns, rows] = point[:, MEAN + d :]
    if job.stated_prior.covariance != "full":
        covariances = np.where(np.eye(d), covariances, 0)
    covariances = (covariances - np.diag(state.blur)) * np.outer(scale, scale)
    parts = point[:, WEIGHT], point[:, MEAN : MEAN + d] * scale + job.units.center, covariances
    shaped = (part.reshape(len(point), 1, *job.axes * power) for power, part in enumerate(parts))
    return MixtureTable(np.array([len(point)]), *map(np.array, shaped))


def _problems(job: Job, optima: list[Optimum], table: MixtureTable) -> Iterator[str]:
    if slow := [str(len(optimum.point)) for optimum in optima if not optimum.has_converged]:
        yield f"EM has not converged at k = {', '.join(slow)}. Try more iterations."
    if not job.data.censored:
        return
    is_measured = np.isfinite(job.observations.upper - job.observations.lower)
    seen = classification(job.data, table)[:, job.packed[1][is_measured]].sum(axis=1)
    for component in np.flatnonzero(seen < _SEEN):
        yield (
            f"Component {component + 1} holds only censored values, so the likelihood has no "
            "maximum: its weight is known, but its mean and variance are arbitrary."
        )


def sample(job: Job, settings: EmSettings) -> Posterior:
    fewest = job.observations.d + SPARE_VALUES
    collapse = f"a component loses its width, or holds the weight of under {fewest} observations"
    largest_k = settings.largest_k(job.stated_prior)
    state = State.of(job, min(largest_k, job.data.n // fewest), settings.iterations)
    optima = [
        each for each in _optima(job, settings, state) if settings.k in (None, len(each.point))
    ]
    bic, icl, choice = np.full(largest_k, np.nan), np.full(largest_k, np.nan), np.zeros(largest_k)
    values: dict[str, float | Floats] = {"total_sweeps": int(state.plan.iterations)}
    if not optima and settings.k:  # other samples of a study may well have one
        problem = f"EM finds no optimum at k = {settings.k}: {collapse}. Try a smaller k, or gibbs."
        return Posterior(None, values, (problem,))
    if not optima:
        raise InputError(f"em finds no optimum at any k: {collapse}; use rjmcmc")
    for optimum in optima:
        bic[len(optimum.point) - 1], icl[len(optimum.point) - 1] = optimum.bic, optimum.icl
    chosen = min(optima, key=lambda optimum: getattr(optimum, settings.criterion))
    choice[len(chosen.point) - 1] = 1
    values |= {"bic": bic, "icl": icl, "p_filled": choice} | ({} if settings.k else {"p_k": choice})
    table = _in_own_units(job, state, chosen.point)
    problems = tuple(_problems(job, optima, table))
    return Posterior(as_draws(table), values, problems, np.array([[chosen.deviance]]))
