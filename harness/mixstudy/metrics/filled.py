"""How many components hold an observation, for draws that come without their allocations."""

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.likelihood import evaluate
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.moves.allocate import allocate
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import kernel

_ALLOCATIONS = 20_000  # at least, over all draws


def filled_posterior(job: Job, table: MixtureTable, k_max: int) -> Floats:
    chain = new_chain(job.data, job.standard_prior(len(table.weight)), job.rng)
    counts = np.zeros(k_max + 1)
    _count_filled(chain, table, -(-_ALLOCATIONS // len(table.k)), counts)
    return np.asarray(counts[1:] / counts.sum())


@kernel
def _count_filled(chain: Chain, table: MixtureTable, repeats: int, counts: Floats) -> None:
    for draw in range(len(table.k)):
        read_mixture(chain.mixture, table, draw, chain.data.units)
        evaluate(chain.data, chain.mixture, chain.rows)
        for _ in range(repeats):
            allocate(chain.data, chain.mixture, chain.rows, chain.allocation, chain.random)
            counts[chain.allocation.filled] += 1
