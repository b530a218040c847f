"""Reversible jump MCMC (Richardson and Green 1997)."""

from mixstudy.moves.birth_death import birth_or_death
from mixstudy.moves.chain import Chain
from mixstudy.moves.gibbs import gibbs_sweep
from mixstudy.moves.split_merge import split_or_merge
from mixstudy.numerics.jit import kernel, routine
from mixstudy.samplers.chains import Algorithm, Trace, record, run_chains
from mixstudy.samplers.job import Job
from mixstudy.samplers.posterior import Posterior
from mixstudy.samplers.settings import RjmcmcSettings


@routine
def _sweeps(chain: Chain, count: int) -> None:
    for _ in range(count):
        for _ in range(2):
            split_or_merge(chain)
        birth_or_death(chain)
        gibbs_sweep(chain)


@kernel
def advance(chain: Chain, trace: Trace, first: int, stop: int, thin: int) -> None:
    for draw in range(first, stop):
        _sweeps(chain, thin)
        record(chain, trace, draw)


def sample(job: Job, settings: RjmcmcSettings) -> Posterior:
    return run_chains(job, settings, Algorithm(advance, sweeps=50_000, thin=10))
