"""Good, dispersed starting points, for chains that take none from the search for modes."""

import math
from collections.abc import Callable

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.likelihood import evaluate, log_likelihood
from mixstudy.model.mixture import set_component
from mixstudy.model.standard_prior import log_prior
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.chain import Chain, on_data
from mixstudy.moves.gibbs import gibbs_sweep
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, kernel
from mixstudy.numerics.variates import uniform

_LANDMARKS = 500
_TRIALS, _TRIAL_SWEEPS = 6, 20
_SPREAD_OF_K = 8
_SMALLEST_PART, _GROWTH = 2000, 4
_PART_EFFORT = 100_000  # sweeps, times the square root of the part's size
_FALLBACK_VARIANCE = 0.01  # if the seeds sit on every value


def start_chains(job: Job, chains: list[Chain], sweep: Callable[[Chain, int], None]) -> None:
    """Put each chain at the best of several short runs from k-means++ seeds and the prior.

    On a large sample a surplus component takes very long to go. There the chains start on a
    part of it, and follow the posterior as that part grows.
    """
    points, prior = _landmarks(job), chains[0].prior
    sizes = (job.data.n // _GROWTH**step for step in range(8, 0, -1))
    parts = [job.subsample(0, size) for size in sizes if size >= _SMALLEST_PART]
    # Chains of unknown k start from a spread of k, in a random rotation.
    choices = range(prior.k_min, min(prior.k_min + _SPREAD_OF_K, prior.k_max + 1))
    turn = job.rng.random()
    for number, chain in enumerate(chains):
        k = choices[int((number + turn) / len(chains) * len(choices))]
        first = on_data(chain, parts[0]) if parts else chain
        _start(first, points, np.empty_like(points), MixtureTable.empty(1, k))
        for part in parts:
            sweep(on_data(chain, part), round(_PART_EFFORT / math.sqrt(part.n)))
        if parts:
            chains[number] = on_data(chain, job.data)


def _landmarks(job: Job) -> Floats:
    """Evenly spaced order statistics, both ends included, in standard units."""
    values = np.sort(job.observations.values) if job.data.n else np.zeros(1)
    ranks = np.linspace(0, len(values) - 1, min(len(values), _LANDMARKS)).astype(int)
    return np.asarray((values[ranks] - job.units.center) / job.units.scale)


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


@inline
def _move_to_prior(chain: Chain) -> None:
    """A prior far from the data makes a second mode there, of wide components."""
    mixture, center = chain.mixture, chain.prior.mean_center
    for j in range(mixture.k):
        set_component(mixture, j, mixture.weight[j], center, 1 + center * center)


@kernel
def _start(chain: Chain, points: Floats, distances: Floats, best: MixtureTable) -> None:
    highest = -np.inf
    for trial in range(_TRIALS + 1):
        _seed(chain, points, distances, len(best.weight))
        if trial == _TRIALS:
            _move_to_prior(chain)
        evaluate(chain.data, chain.mixture, chain.rows)
        for _ in range(_TRIAL_SWEEPS):
            gibbs_sweep(chain)
        reached = log_likelihood(chain.data, chain.mixture) + log_prior(chain.prior, chain.mixture)
        if trial == 0 or reached > highest:
            highest = reached
            write_mixture(chain.mixture, best, 0, chain.data.units)
    read_mixture(chain.mixture, best, 0, chain.data.units)
    evaluate(chain.data, chain.mixture, chain.rows)
