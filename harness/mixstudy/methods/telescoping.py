"""The telescoping sampler (Fruehwirth-Schnatter, Malsiner-Walli and Gruen 2021)."""

from mixstudy.methods.chains import run_chains
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import TelescopingSettings
from mixstudy.methods.trace import Stretch, record
from mixstudy.moves.chain import Chain
from mixstudy.moves.explore import explore_if_due
from mixstudy.moves.gibbs import whole_sweep
from mixstudy.moves.nudge import nudge_if_coarsened
from mixstudy.numerics.jit import kernel


@kernel
def _advance(chain: Chain, stretch: Stretch) -> None:
    trace, first, stop, thin, atlas = stretch
    for draw in range(first, stop):
        for _ in range(thin):
            explore_if_due(chain, atlas)
            nudge_if_coarsened(chain)
            whole_sweep(chain, True)
        record(chain, trace, draw)


def sample(job: Job, settings: TelescopingSettings) -> Posterior:
    return run_chains(job, settings, _advance)
