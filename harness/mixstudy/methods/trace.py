"""What a chain records, and the order to record a stretch of it."""

from typing import NamedTuple

from mixstudy.model.likelihood import evaluate, log_likelihood
from mixstudy.model.table import MixtureTable, write_mixture
from mixstudy.moves.chain import Chain
from mixstudy.moves.filled import add_unfilled
from mixstudy.moves.gibbs import finish_sweep
from mixstudy.moves.leap import Atlas
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import routine


class Trace(NamedTuple):
    mixtures: MixtureTable
    deviance: Floats
    filled: Ints
    concentration: Floats


@routine
def record(chain: Chain, trace: Trace, draw: int) -> None:
    mixture, k, total_weight = chain.mixture, chain.mixture.k, chain.mixture.total_weight
    if chain.prior.pool:
        add_unfilled(chain)
        finish_sweep(chain, False)
    write_mixture(mixture, trace.mixtures, draw, chain.data.units)
    trace.deviance[draw] = -2 * log_likelihood(chain.data, mixture)
    trace.filled[draw] = chain.allocation.filled
    trace.concentration[draw] = chain.prior.concentration
    if chain.prior.pool:
        mixture.k, mixture.total_weight = k, total_weight
        evaluate(chain.data, mixture, chain.rows)


class Stretch(NamedTuple):
    """An order to record draws first..stop-1 in `trace`, each after `thin` sweeps."""

    trace: Trace
    first: int
    stop: int
    thin: int
    atlas: Atlas
