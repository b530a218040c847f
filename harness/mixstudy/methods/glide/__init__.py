"""Many cheap steps on a binned sample, and then one test on the whole sample.

The steps are reversible for the posterior given the bins, so the test needs only the two
likelihoods at both ends, and the posterior stays exact.
"""

import math

from mixstudy.methods.glide.bins import binned, edges_for
from mixstudy.methods.glide.trajectory import Flight, fly
from mixstudy.methods.job import Job
from mixstudy.methods.modes.proposals import MOST_MODES
from mixstudy.methods.modes.search import LARGEST_K, Search
from mixstudy.model.allocation import Allocation
from mixstudy.model.data import Data
from mixstudy.model.likelihood import evaluate, log_likelihood, new_rows
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.moves.birth_death import birth_or_death
from mixstudy.moves.chain import Chain, History
from mixstudy.moves.explore import exchange
from mixstudy.moves.filled import copy_mixture, stands, take_back
from mixstudy.moves.leap import Atlas, leap
from mixstudy.moves.split_merge import regroup, split_or_merge
from mixstudy.numerics.jit import kernel, routine
from mixstudy.numerics.variates import uniform

SMALLEST_N = 10_000
_VALUES_A_ROUND = 20_000  # in each sweep, so that a glide costs about what the sweeps do
_USUAL_BINS = 512  # with more, there are fewer rounds
_JUMPS = 16  # on either side of a trajectory
_SPLITS, _BIRTHS, _REGROUPS, _EXCHANGES = 0.6, 0.85, 0.93, 0.97  # running shares; the rest leap


@routine
def _jump(chain: Chain, atlas: Atlas) -> None:
    """Each is picked at random, with its direction, since a fixed order is not reversible."""
    history, can_grow = chain.history, chain.prior.k_min < chain.prior.k_max
    # Without a k, each jump would need an allocation of the whole sample.
    for _ in range(0 if chain.prior.pool else _JUMPS):
        level = uniform(chain.random)
        history.splitting = history.giving_birth = uniform(chain.random) < 0.5
        if can_grow and level < _SPLITS:
            split_or_merge(chain)
        elif can_grow and level < _BIRTHS:
            birth_or_death(chain)
        elif level < _REGROUPS:
            regroup(chain)
        elif level < _EXCHANGES:
            if chain.mixture.k > 1:
                exchange(chain)
        elif len(atlas.k):
            leap(chain, atlas)


@kernel
def _glide(chain: Chain, coarse: Chain, atlas: Atlas, flight: Flight, rounds: int) -> None:
    """`coarse` shares the chain's mixture. Its rounds read the same backwards."""
    mixture = chain.mixture
    copy_mixture(mixture, chain.before)
    log_ratio = -log_likelihood(chain.data, mixture)
    evaluate(coarse.data, mixture, coarse.rows)
    log_ratio += log_likelihood(coarse.data, mixture)
    for _ in range(rounds):
        _jump(coarse, atlas)
        fly(coarse, flight)
        _jump(coarse, atlas)
    log_ratio -= log_likelihood(coarse.data, mixture)
    evaluate(chain.data, mixture, chain.rows)
    if math.log(uniform(chain.random)) < log_ratio + log_likelihood(chain.data, mixture):
        stands(chain)
    else:
        take_back(chain)


class Glider:
    """It serves any chain of this prior, one at a time."""

    def __init__(self, bins: Data, prior: StandardPrior, rounds: int) -> None:
        self._bins, self._rounds = bins, rounds
        self._rows, self._flight = new_rows(bins, prior.k_max), Flight.of(bins, prior.k_max)
        self._allocation, self._history = Allocation.zeros(), History.zeros()

    def __call__(self, chain: Chain, atlas: Atlas, sweeps: int) -> None:
        """One glide, as long as is due for this many sweeps."""
        coarse = chain._replace(
            data=self._bins, rows=self._rows, allocation=self._allocation, history=self._history
        )
        _glide(chain, coarse, atlas, self._flight, sweeps * self._rounds)


def glider_for(job: Job, search: Search, prior: StandardPrior) -> Glider | None:
    """None where the sample is too small for glides to pay, or is of vectors."""
    edges = job.bin_edges
    if edges is None:
        if job.data.n < SMALLEST_N or job.axes:
            return None
        if not (modes := search.ranked()[:MOST_MODES] or search.levels[LARGEST_K]):
            return None
        edges = edges_for(job, modes)
    bins = binned(job, edges)
    cost = max(bins.fields[0].size / _USUAL_BINS, 1)
    return Glider(bins, prior, math.ceil(job.data.n / _VALUES_A_ROUND / cost))
