"""The telescoping sampler (Fruehwirth-Schnatter, Malsiner-Walli and Gruen 2021)."""

from functools import partial

import numpy as np

from mixstudy.methods.chains import Stretch, record, run_chains
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import TelescopingSettings
from mixstudy.model.likelihood import evaluate
from mixstudy.model.mixture import copy_component
from mixstudy.moves.allocate import allocate
from mixstudy.moves.chain import Chain
from mixstudy.moves.explore import explore_if_due
from mixstudy.moves.gibbs import update_parameters
from mixstudy.moves.nudge import nudge_if_coarsened
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, kernel
from mixstudy.numerics.variates import uniform


@inline
def _move_filled_first(chain: Chain) -> None:
    allocation, place = chain.allocation, 0
    for j in range(chain.mixture.k):
        if allocation.count[j] > 0:
            copy_component(chain.mixture, j, place)
            allocation.count[place] = allocation.count[j]
            allocation.deviation[place] = allocation.deviation[j]
            allocation.square[place] = allocation.square[j]
            place += 1


@inline
def _update_k(chain: Chain, cumulative: Floats) -> None:
    """Draw k given the partition. The components past the filled ones are empty."""
    allocation, level = chain.allocation, uniform(chain.random)
    k = max(allocation.filled, chain.prior.k_min)
    while k < chain.prior.k_max and cumulative[allocation.filled, k] <= level:
        k += 1
    chain.mixture.k = k
    for j in range(allocation.filled, k):
        copy_component(chain.mixture, 0, j)
        allocation.count[j] = allocation.deviation[j] = allocation.square[j] = 0.0


@kernel
def _advance(cumulative: Floats, chain: Chain, stretch: Stretch) -> None:
    trace, first, stop, thin, atlas = stretch
    for draw in range(first, stop):
        for _ in range(thin):
            explore_if_due(chain, atlas)
            nudge_if_coarsened(chain)
            allocate(chain.data, chain.mixture, chain.rows, chain.allocation, chain.random)
            _move_filled_first(chain)
            _update_k(chain, cumulative)
            update_parameters(chain.prior, chain.mixture, chain.allocation, chain.random)
            evaluate(chain.data, chain.mixture, chain.rows)
        record(chain, trace, draw)


def sample(job: Job, settings: TelescopingSettings) -> Posterior:
    factors = job.prior.log_partition_factors(job.data.n)
    possible = factors[np.isfinite(factors).any(axis=1)]
    running = np.logaddexp.accumulate(possible, axis=1)
    cumulative = np.exp(running - running[:, -1:])  # P(K <= k | filled)
    return run_chains(job, settings, partial(_advance, cumulative))
