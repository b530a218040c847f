"""How many components hold an observation, for draws that come without their allocations."""

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.components import new_mixture
from mixstudy.model.likelihood import evaluate
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.moves.filled import reallocate
from mixstudy.numerics.arrays import Ints
from mixstudy.numerics.jit import kernel

_ALLOCATIONS = 20_000  # at least, over all draws


def reading_chain(job: Job, table: MixtureTable) -> Chain:
    """One that can hold any of the table's mixtures, whatever the prior allows."""
    chain = new_chain(job.data, job.guiding_prior(len(table.weight)), job.rng)
    return chain._replace(mixture=new_mixture(job.units))


def filled_counts(job: Job, table: MixtureTable) -> Ints:
    """(repeat, draw), from fresh allocations."""
    chain = reading_chain(job, table)
    counts = np.zeros((-(-_ALLOCATIONS // len(table.k)), len(table.k)), np.int64)
    _count_filled(chain, table, counts)
    return counts


@kernel
def _count_filled(chain: Chain, table: MixtureTable, counts: Ints) -> None:
    for draw in range(len(table.k)):
        read_mixture(chain.mixture, table, draw, chain.data.units)
        evaluate(chain.data, chain.mixture, chain.rows)
        for repeat in range(len(counts)):
            reallocate(chain)
            counts[repeat, draw] = chain.allocation.filled
