"""The components of each draw that hold an observation."""

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.components import new_mixture
from mixstudy.model.likelihood import evaluate
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.moves.filled import reallocate
from mixstudy.numerics.arrays import Bools, Ints
from mixstudy.numerics.jit import kernel

_ALLOCATIONS = 20_000  # at least, over all draws


def freshly_filled(job: Job, table: MixtureTable, repeats: int) -> Bools:
    """(repeat, component, draw), for draws that come without their allocations."""
    chain = new_chain(job.data, job.guiding_prior(len(table.weight)), job.rng)
    is_filled = np.zeros((repeats, *table.weight.shape), bool)
    # The table may hold mixtures that the prior does not allow.
    _mark_filled(chain._replace(mixture=new_mixture(job.units)), table, is_filled)
    return is_filled


def filled_counts(job: Job, table: MixtureTable) -> Ints:
    """(repeat, draw), from fresh allocations."""
    repeats = -(-_ALLOCATIONS // len(table.k))
    return np.asarray(freshly_filled(job, table, repeats).sum(axis=1, dtype=np.int64))


@kernel
def _mark_filled(chain: Chain, table: MixtureTable, is_filled: Bools) -> None:
    for draw in range(len(table.k)):
        read_mixture(chain.mixture, table, draw, chain.data.units)
        evaluate(chain.data, chain.mixture, chain.rows)
        for repeat in range(len(is_filled)):
            reallocate(chain)
            for j in range(table.k[draw]):
                is_filled[repeat, j, draw] = chain.allocation.count[j] > 0


def only(table: MixtureTable, kept: Bools) -> MixtureTable:
    """The components marked in (component, draw), with weights that sum to 1 again."""
    k = kept.sum(axis=0, dtype=np.int64)
    used = np.arange(k.max())[:, None] < k
    parts = [np.full((len(used), *part.shape[1:]), np.nan) for part in table[1:]]
    for part, whole in zip(parts, table[1:], strict=True):
        part.swapaxes(0, 1)[used.T] = whole.swapaxes(0, 1)[kept.T]
    parts[0] /= np.nansum(parts[0], axis=0)
    return MixtureTable(k, *parts)
