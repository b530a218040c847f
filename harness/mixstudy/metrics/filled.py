"""How many components hold an observation, for draws that come without their allocations."""

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.likelihood import evaluate
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.moves.allocate import allocate
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.numerics.arrays import Ints
from mixstudy.numerics.jit import kernel

_ALLOCATIONS = 20_000  # at least, over all draws


def filled_counts(job: Job, table: MixtureTable) -> Ints:
    """(repeat, draw), from fresh allocations."""
    chain = new_chain(job.data, job.standard_prior(len(table.weight)), job.rng)
    counts = np.zeros((-(-_ALLOCATIONS // len(table.k)), len(table.k)), np.int64)
    _count_filled(chain, table, counts)
    return counts


@kernel
def _count_filled(chain: Chain, table: MixtureTable, counts: Ints) -> None:
    for draw in range(len(table.k)):
        read_mixture(chain.mixture, table, draw, chain.data.units)
        evaluate(chain.data, chain.mixture, chain.rows)
        for repeat in range(len(counts)):
            allocate(chain.data, chain.mixture, chain.rows, chain.allocation, chain.random)
            counts[repeat, draw] = chain.allocation.filled
