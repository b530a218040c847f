"""Good, dispersed starting points, from the sample alone."""

import numpy as np

from mixstudy.model.likelihood import evaluate, log_likelihood
from mixstudy.model.mixture import set_component
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.chain import Chain
from mixstudy.moves.gibbs import gibbs_sweep
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, kernel, routine
from mixstudy.numerics.variates import uniform
from mixstudy.samplers.job import Job

_LANDMARKS = 500
_TRIAL_SWEEPS = 20
_FALLBACK_VARIANCE = 0.01  # if the seeds sit on every value


def landmarks(job: Job) -> Floats:
    """Evenly spaced order statistics, both ends included, in standard units."""
    values = np.sort(job.observations.values) if job.data.n else np.zeros(1)
    ranks = np.linspace(0, len(values) - 1, min(len(values), _LANDMARKS)).astype(int)
    return np.asarray((values[ranks] - job.units.center) / job.units.scale)


def start(chain: Chain, points: Floats, k: int, trials: int) -> None:
    """Put the chain at the best of several short runs from k-means++ seeds."""
    _start(chain, points, np.empty_like(points), MixtureTable.empty(1, k), trials)


@inline
def _seed(chain: Chain, points: Floats, distances: Floats, k: int) -> None:
    """Each mean is a point drawn in proportion to its squared distance from the others."""
    mixture, total = chain.mixture, float(len(points))
    for i in range(len(points)):
        distances[i] = 1.0
    for j in range(k):
        remaining, chosen = total * uniform(chain.random), 0
        while chosen < len(points) - 1 and remaining >= distances[chosen]:
            remaining -= distances[chosen]
            chosen += 1
        mixture.mean[j], total = points[chosen], 0.0
        for i in range(len(points)):
            distances[i] = min(distances[i], (points[i] - points[chosen]) ** 2)
            total += distances[i]
    mixture.k, mixture.total_weight = k, 1.0
    variance = total / len(points) if total > 0 else _FALLBACK_VARIANCE
    for j in range(k):
        set_component(mixture, j, 1 / k, mixture.mean[j], variance)


@routine
def _keep_best(
    chain: Chain, points: Floats, distances: Floats, best: MixtureTable, trials: int
) -> None:
    highest = -np.inf
    for trial in range(trials):
        _seed(chain, points, distances, len(best.weight))
        evaluate(chain.data, chain.mixture, chain.rows)
        for _ in range(_TRIAL_SWEEPS):
            gibbs_sweep(chain)
        reached = log_likelihood(chain.data, chain.mixture)
        if trial == 0 or reached > highest:
            highest = reached
            write_mixture(chain.mixture, best, 0, chain.data.units)
    read_mixture(chain.mixture, best, 0, chain.data.units)
    evaluate(chain.data, chain.mixture, chain.rows)


@kernel
def _start(
    chain: Chain, points: Floats, distances: Floats, best: MixtureTable, trials: int
) -> None:
    _keep_best(chain, points, distances, best, trials)
