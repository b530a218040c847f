"""Gibbs sampling at a known k, with no constraint on the order of the components."""

from functools import partial

from mixstudy.methods.chains import run_chains
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import GibbsSettings
from mixstudy.methods.trace import Stretch, record
from mixstudy.model.mixture import sort_order
from mixstudy.moves.chain import Chain
from mixstudy.moves.explore import explore_if_due
from mixstudy.moves.gibbs import whole_sweep
from mixstudy.moves.nudge import nudge_if_coarsened
from mixstudy.moves.split_merge import regroup
from mixstudy.numerics.jit import kernel

# A regroup costs a whole sweep of a small sample, where Gibbs mixes well anyway, and a third of
# a sweep of a large one, where it does not. One is tried after this many values, within bounds.
_VALUES_A_REGROUP = 3200
_SHORTEST_PERIOD, _LONGEST_PERIOD = 4, 32


@kernel
def _advance(period: int, chain: Chain, stretch: Stretch) -> None:
    history, mixture = chain.history, chain.mixture
    trace, first, stop, thin, atlas = stretch
    for draw in range(first, stop):
        for _ in range(thin):
            history.sweeps += 1
            if history.sweeps == period:
                history.sweeps = 0
                regroup(chain)
            explore_if_due(chain, atlas)
            nudge_if_coarsened(chain)
            whole_sweep(chain, False)
            history.swaps += sort_order(history.order, mixture.mean, mixture.k)
        record(chain, trace, draw)


def sample(job: Job, settings: GibbsSettings) -> Posterior:
    period = min(max(_VALUES_A_REGROUP // max(job.data.n, 1), _SHORTEST_PERIOD), _LONGEST_PERIOD)
    advance = partial(_advance, period if settings.regroup else 0)
    return run_chains(job, settings, advance)
