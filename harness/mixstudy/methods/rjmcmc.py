"""Reversible jump MCMC (Richardson and Green 1997)."""

from functools import partial

from mixstudy.methods.chains import run_chains
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import RjmcmcSettings
from mixstudy.methods.trace import Stretch, record
from mixstudy.moves import richardson_green
from mixstudy.moves.birth_death import birth_or_death
from mixstudy.moves.chain import Chain
from mixstudy.moves.explore import explore_if_due
from mixstudy.moves.gibbs import gibbs_sweep, whole_sweep
from mixstudy.moves.nudge import nudge_if_coarsened
from mixstudy.moves.renewal import sweep_filled
from mixstudy.moves.split_merge import split_or_merge
from mixstudy.numerics.jit import kernel


@kernel
def _advance(splits: int, births: int, chain: Chain, stretch: Stretch) -> None:
    # Births and deaths alone would renew such empty components slowly.
    redraws_k = chain.prior.is_shared or chain.prior.d > 1
    trace, first, stop, thin, atlas = stretch
    for draw in range(first, stop):
        for _ in range(thin):
            for _ in range(splits):
                split_or_merge(chain)
            for _ in range(births):
                birth_or_death(chain)
            explore_if_due(chain, atlas)
            nudge_if_coarsened(chain)
            if chain.prior.pool:
                sweep_filled(chain)
            else:
                whole_sweep(chain, redraws_k)
        record(chain, trace, draw)


@kernel
def _advance_as_published(splits: int, births: int, chain: Chain, stretch: Stretch) -> None:
    trace, first, stop, thin, _ = stretch
    for draw in range(first, stop):
        for _ in range(thin):
            for _ in range(splits):
                richardson_green.split_or_merge(chain)
            for _ in range(births):
                richardson_green.birth_or_death(chain)
            gibbs_sweep(chain)
        record(chain, trace, draw)


def sample(job: Job, settings: RjmcmcSettings) -> Posterior:
    advance, splits = (_advance, 3) if settings.moves == "tuned" else (_advance_as_published, 1)
    tries = splits if settings.splits is None else settings.splits, settings.births
    prior = job.standard_prior(None)
    if prior.k_min == prior.k_max:  # there is nowhere to jump
        tries = 0, 0
    return run_chains(job, settings, partial(advance, *tries))
