"""Gibbs sampling at a known k, with no constraint on the order of the components."""

from mixstudy.model.mixture import sort_order
from mixstudy.moves.chain import Chain
from mixstudy.moves.gibbs import gibbs_sweep
from mixstudy.numerics.jit import kernel, routine
from mixstudy.samplers.chains import Algorithm, Trace, record, run_chains
from mixstudy.samplers.job import Job
from mixstudy.samplers.posterior import Posterior
from mixstudy.samplers.settings import GibbsSettings


@routine
def _sweeps(chain: Chain, count: int) -> None:
    for _ in range(count):
        gibbs_sweep(chain)
        chain.tally.swaps += sort_order(chain.tally.order, chain.mixture.mean, chain.mixture.k)


@kernel
def advance(chain: Chain, trace: Trace, first: int, stop: int, thin: int) -> None:
    for draw in range(first, stop):
        _sweeps(chain, thin)
        record(chain, trace, draw)


def sample(job: Job, settings: GibbsSettings) -> Posterior:
    return run_chains(job, settings, Algorithm(advance, sweeps=25_000, thin=4, counts_swaps=True))
