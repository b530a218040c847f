"""Where chains start: near a mode that the search found, or at good, dispersed points."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.components import prepare, put_round
from mixstudy.model.data import scattered
from mixstudy.model.likelihood import evaluate, log_likelihood
from mixstudy.model.mixture import Mixture
from mixstudy.model.standard_prior import log_prior
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.chain import Chain, on_data
from mixstudy.moves.filled import put_filled_first, reallocate
from mixstudy.moves.gibbs import finish_sweep, gibbs_sweep
from mixstudy.moves.leap import Atlas, adopt, draw_near
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import inline, kernel
from mixstudy.numerics.variates import uniform

_LANDMARKS = 500
_TRIALS, _TRIAL_SWEEPS = 6, 20
_SPREAD_OF_K = 8
_SMALLEST_PART, _GROWTH = 2000, 4
_PART_EFFORT = 100_000  # sweeps, times the square root of the part's size
_FALLBACK_VARIANCE = 0.01  # if the seeds sit on every value


class _Seeding(NamedTuple):
    points: Floats  # (point, coordinate)
    distances: Floats
    chosen: Ints
    center: Floats  # of the prior


def start_chains(job: Job, chains: list[Chain], sweep: Callable[[Chain, int], None]) -> None:
    """Put each chain at the best of several short runs from k-means++ seeds and the prior.

    On a large sample a surplus component takes very long to go. There the chains start on a
    part of it, and follow the posterior as that part grows.
    """
    points = job.landmarks(_LANDMARKS) if job.data.n else np.zeros((1, job.observations.d))
    prior = chains[0].prior
    center = np.array(prior.mean_center, ndmin=1)
    sizes = (job.data.n // _GROWTH**step for step in range(8, 0, -1))
    parts = [
        scattered(job.subsample(job.representative_order[:size]), job.rng)
        for size in sizes
        if size >= _SMALLEST_PART
    ]
    # Chains of unknown k start from a spread of k, in a random rotation.
    choices = range(prior.k_min, min(prior.k_min + _SPREAD_OF_K, prior.k_max + 1))
    turn = job.rng.random()
    for number, chain in enumerate(chains):
        k = choices[int((number + turn) / len(chains) * len(choices))]
        first = on_data(chain, parts[0]) if parts else chain
        work = _Seeding(points, np.empty(len(points)), np.empty(k, np.int64), center)
        _start(first, work, MixtureTable.empty(1, k, job.axes))
        for part in parts:
            sweep(on_data(chain, part), round(_PART_EFFORT / math.sqrt(part.n)))
        if parts:
            chains[number] = on_data(chain, chain.data)


@inline
def _seed(chain: Chain, work: _Seeding) -> None:
    """Each mean is a point drawn in proportion to its squared distance from the others."""
    (points, distances, chosen, _), mixture = work, chain.mixture
    k, total = len(chosen), float(points.size)
    for i in range(len(points)):
        distances[i] = chain.prior.d
    for j in range(k):
        remaining, at = total * uniform(chain.random), 0
        while at < len(points) - 1 and remaining >= distances[at]:
            remaining -= distances[at]
            at += 1
        chosen[j], total = at, 0.0
        for i in range(len(points)):
            distance = 0.0
            for coordinate in range(chain.prior.d):
                distance += (points[i, coordinate] - points[at, coordinate]) ** 2
            distances[i] = min(distances[i], distance)
            total += distances[i]
    mixture.k, mixture.total_weight = k, 1.0
    variance = total / points.size if total > 0 else _FALLBACK_VARIANCE
    for j in range(k):
        put_round(mixture, j, 1 / k, points[chosen[j]], variance)


@inline
def _move_to_prior(mixture: Mixture, center: Floats) -> None:
    """A prior far from the data makes a second mode there, of wide components."""
    variance = 1.0
    for coordinate in center:
        variance += coordinate * coordinate
    for j in range(mixture.k):
        put_round(mixture, j, mixture.weight[j], center, variance)


@kernel
def _start(chain: Chain, work: _Seeding, best: MixtureTable) -> None:
    highest = -np.inf
    for trial in range(_TRIALS + 1):
        _seed(chain, work)
        if trial == _TRIALS:
            _move_to_prior(chain.mixture, work.center)
        for j in range(chain.mixture.k):
            prepare(chain.mixture, j)
        evaluate(chain.data, chain.mixture, chain.rows)
        for _ in range(_TRIAL_SWEEPS):
            gibbs_sweep(chain)
        reached = log_likelihood(chain.data, chain.mixture) + log_prior(chain.prior, chain.mixture)
        if trial == 0 or reached > highest:
            highest = reached
            write_mixture(chain.mixture, best, 0, chain.data.units)
    read_mixture(chain.mixture, best, 0, chain.data.units)
    evaluate(chain.data, chain.mixture, chain.rows)


@kernel
def start_near(chain: Chain, atlas: Atlas, mode: int) -> None:
    while not draw_near(chain, atlas, mode):
        pass
    adopt(chain.mixture, atlas)
    evaluate(chain.data, chain.mixture, chain.rows)


@kernel
def drop_empty(chain: Chain) -> None:
    reallocate(chain)
    put_filled_first(chain)
    chain.mixture.k = chain.allocation.filled
    finish_sweep(chain, True)
