"""Points placed where the posterior is, by waste-free sequential Monte Carlo (Dau and Chopin 2022).

A cloud starts as draws from the prior and meets the observations a few at a time. At each stage
it is weighed by the new ones, resampled, and spread by Gibbs sweeps. Several clouds run side by
side and never exchange a point, so their disagreement measures the error.
"""

import math

import numpy as np
from scipy.special import logsumexp, softmax

from mixstudy.methods.fu_wang.cloud import Cloud, systematic
from mixstudy.methods.job import Job
from mixstudy.methods.modes.proposals import atlas_of, sites_of
from mixstudy.methods.modes.search import search_modes
from mixstudy.model.data import Data
from mixstudy.model.densities import log_priors
from mixstudy.model.likelihood import evaluate, log_likelihood, new_rows
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.moves.explore import explore_if_due
from mixstudy.moves.gibbs import gibbs_sweep
from mixstudy.moves.leap import Atlas
from mixstudy.numerics.arrays import Floats, Ints, Singles
from mixstudy.numerics.jit import kernel, routine

CLOUDS = 16
_DESCENDANTS = 16  # of each resampled point
_FEWEST_KEPT = 8192
_GROWTH = 1.15  # of the number of observations, from stage to stage
# A narrow component takes over the posterior within few stages, unless they are closer than that.
_CAREFUL_GROWTH, _NARROW = 1.05, 1e-3  # of the sample's variance
_PERIOD, _CAREFUL_PERIOD = 32, 4  # sweeps between two rounds of exploring


class Tempering:
    """For each stage, the observations met so far and those that come next."""

    def __init__(self, job: Job, draws: int, known_k: int | None) -> None:
        self.job, self.kept, n = job, max(_FEWEST_KEPT, 2 * draws), job.data.n
        self.search = search_modes(job, known_k)
        self.sites = sites_of(self.search)
        log_variances = self.sites.center[: self.sites.count, 2].tolist()
        is_careful = bool(log_variances) and math.exp(min(log_variances)) < _NARROW * float(
            job.observations.values.var() / job.units.scale**2
        )
        growth, self.period = (
            (_CAREFUL_GROWTH, _CAREFUL_PERIOD) if is_careful else (_GROWTH, _PERIOD)
        )
        sizes = [0]
        while sizes[-1] < n:
            sizes.append(min(math.floor(sizes[-1] * growth) + 1, n))
        self.stages = [
            (job.subsample(0, size), job.subsample(size, following))
            for size, following in zip(sizes, [*sizes[1:], n], strict=True)
        ]

    def cloud(self, k: int, points: int) -> Cloud:
        job, prior = self.job, self.job.standard_prior(k)
        ancestors = math.ceil(points / CLOUDS / _DESCENDANTS)
        size = CLOUDS * ancestors * _DESCENDANTS
        table = MixtureTable(np.full(size, k), *(np.ones((k, size)) for _ in range(3)))
        chain, log_evidence = new_chain(job.data, prior, job.rng), np.zeros(CLOUDS)
        chain, atlas = chain._replace(sites=self.sites), atlas_of(self.search, self.period, k)
        gain, deviance = np.zeros((CLOUDS, size // CLOUDS)), np.empty(size)
        for met, following in self.stages:
            parents = table.take(_resample(gain, ancestors, job.rng))
            chain = chain._replace(data=met, rows=new_rows(met, k))
            _spread(
                chain,
                atlas,
                parents,
                table,
                deviance,
                following,
                new_rows(following, k),
                gain.ravel(),
            )
            log_evidence += logsumexp(gain, axis=1) - math.log(gain.shape[1])

        log_posterior = log_priors(job.data, table, prior) - deviance / 2
        best = table.take(np.array([log_posterior.argmax(), deviance.argmin()]))
        relative_variance = float(np.var(softmax(log_evidence) * CLOUDS, ddof=1) / CLOUDS)
        # Neighbours in a short chain are much alike, so only some are kept for resampling.
        stride = min(2 ** max(size // self.kept, 1).bit_length() // 2, _DESCENDANTS)
        kept = np.arange(stride - 1, size, stride)
        log_weight = np.repeat(log_evidence, len(kept) // CLOUDS) - math.log(len(kept))
        errors = relative_variance, float(log_evidence.std(ddof=1))
        redraw, batches = table.take(kept).take, (kept * CLOUDS // size).take
        return Cloud(k, log_weight, deviance[kept], *errors, best, redraw, batches)


def _resample(log_weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Systematically, `count` points from each cloud."""
    return np.concatenate(
        [
            systematic(softmax(row), count, rng) + cloud * len(row)
            for cloud, row in enumerate(log_weights)
        ]
    )


@routine
def _descend(
    chain: Chain,
    atlas: Atlas,
    table: MixtureTable,
    first: int,
    deviance: Floats,
    following: Data,
    following_rows: Singles,
    gain: Floats,
) -> None:
    mixture = chain.mixture
    evaluate(chain.data, mixture, chain.rows)
    for point in range(first, first + _DESCENDANTS):
        gibbs_sweep(chain)
        explore_if_due(chain, atlas)  # while the mixture's sums are still those of the data met
        write_mixture(mixture, table, point, chain.data.units)
        deviance[point] = -2 * log_likelihood(chain.data, mixture)
        evaluate(following, mixture, following_rows)
        gain[point] = log_likelihood(following, mixture)


@kernel
def _spread(
    chain: Chain,
    atlas: Atlas,
    parents: MixtureTable,
    table: MixtureTable,
    deviance: Floats,
    following: Data,
    following_rows: Singles,
    gain: Floats,
) -> None:
    """Fill `table` with short chains from the parents, and `gain` with their next log weights."""
    for parent in range(len(parents.k)):
        read_mixture(chain.mixture, parents, parent, chain.data.units)
        _descend(
            chain, atlas, table, parent * _DESCENDANTS, deviance, following, following_rows, gain
        )
