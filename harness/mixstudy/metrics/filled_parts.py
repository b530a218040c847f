"""The filled components of each draw, which stand in for its k under a prior that has none."""

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.metrics.filled import reading_chain
from mixstudy.model.likelihood import evaluate
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.moves.chain import Chain
from mixstudy.moves.filled import reallocate
from mixstudy.numerics.arrays import Bools
from mixstudy.numerics.jit import kernel


def only(table: MixtureTable, kept: Bools) -> MixtureTable:
    """The components marked in (component, draw), with weights that sum to 1 again."""
    k = kept.sum(axis=0, dtype=np.int64)
    used = np.arange(k.max())[:, None] < k
    parts = [np.full((len(used), *part.shape[1:]), np.nan) for part in table[1:]]
    for part, whole in zip(parts, table[1:], strict=True):
        part.swapaxes(0, 1)[used.T] = whole.swapaxes(0, 1)[kept.T]
    parts[0] /= np.nansum(parts[0], axis=0)
    return MixtureTable(k, *parts)


def freshly_filled(job: Job, table: MixtureTable) -> Bools:
    """(component, draw): which hold an observation, for draws that come without allocations."""
    chain = reading_chain(job, table)
    is_filled = np.zeros(table.weight.shape, bool)
    _mark_filled(chain, table, is_filled)
    return is_filled


@kernel
def _mark_filled(chain: Chain, table: MixtureTable, is_filled: Bools) -> None:
    for draw in range(len(table.k)):
        read_mixture(chain.mixture, table, draw, chain.data.units)
        evaluate(chain.data, chain.mixture, chain.rows)
        reallocate(chain)
        for j in range(table.k[draw]):
            is_filled[j, draw] = chain.allocation.count[j] > 0
