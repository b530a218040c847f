"""Points placed where the posterior is, by waste-free sequential Monte Carlo (Dau and Chopin 2022).

A cloud starts as draws from the prior and meets the observations a few at a time. At each stage
it is weighed by the new ones, resampled, and spread by Gibbs sweeps. Several clouds run side by
side and never exchange a point, so their disagreement measures the error.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from mixstudy.methods.fu_wang.cloud import Cloud, systematic
from mixstudy.methods.fu_wang.spike import crowds_last, find_spikes, has_any, propose_spiked
from mixstudy.methods.job import Job
from mixstudy.methods.modes.proposals import atlas_of, sites_of
from mixstudy.methods.modes.search import search_modes
from mixstudy.model.data import Data
from mixstudy.model.densities import log_priors
from mixstudy.model.likelihood import evaluate, log_likelihood, new_rows
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.moves.explore import LONE_HASTE, explore_if_due, exploring_period
from mixstudy.moves.gibbs import gibbs_sweep
from mixstudy.moves.leap import Atlas
from mixstudy.numerics.arrays import Bools, Floats, Ints, Singles
from mixstudy.numerics.jit import kernel, routine

CLOUDS = 16
_DESCENDANTS = 16  # of each resampled point
_FEWEST_KEPT = 8192
_GROWTH = 1.15  # of the number of observations, from stage to stage
_NEGLIGIBLE = 1e-4

Stage = tuple[Data, Data]  # the observations met so far, and those that come next
Weighed = tuple[MixtureTable, Floats]  # with log weights, as (cloud, point)


class _Population(NamedTuple):
    """Within each cloud, points have equal weights."""

    table: MixtureTable
    deviance: Floats
    log_evidence: Floats  # of each cloud


class Tempering:
    def __init__(self, job: Job, draws: int, known_k: int | None) -> None:
        self.job, self.kept = job, max(_FEWEST_KEPT, 2 * draws)
        self.search = search_modes(job, known_k)
        self.sites = sites_of(self.search)
        self.spikes = [] if job.axes else find_spikes(job, self.search)
        sizes, n, order = [0], job.data.n, job.representative_order
        if self.sites.has_lone and self.spikes:
            order = crowds_last(job, order, self.spikes)
        while sizes[-1] < n:
            sizes.append(min(math.floor(sizes[-1] * _GROWTH) + 1, n))
        self._stages = [
            (job.subsample(order[:size]), job.subsample(order[size:following]))
            for size, following in zip(sizes, [*sizes[1:], n], strict=True)
        ]
        self._last: _Population | None = None

    def cloud(self, k: int, points: int) -> Cloud:
        ancestors = math.ceil(points / CLOUDS / _DESCENDANTS)
        table, deviance, log_evidence = self._population(k, ancestors)
        size, prior = len(deviance), self.job.standard_prior(k)
        log_posterior = log_priors(self.job.data, table, prior) - deviance / 2
        best = table.take(np.array([log_posterior.argmax(), deviance.argmin()]))
        relative_variance = float(np.var(softmax(log_evidence) * CLOUDS, ddof=1) / CLOUDS)
        # Neighbours in a short chain are much alike, so only some are kept for resampling.
        stride = min(2 ** max(size // self.kept, 1).bit_length() // 2, _DESCENDANTS)
        kept = np.arange(stride - 1, size, stride)
        log_weight = np.repeat(log_evidence, len(kept) // CLOUDS) - math.log(len(kept))
        errors = relative_variance, float(log_evidence.std(ddof=1))
        redraw, batches = table.take(kept).take, (kept * CLOUDS // size).take
        return Cloud(k, log_weight, deviance[kept], *errors, best, redraw, batches)

    def _population(self, k: int, ancestors: int) -> _Population:
        spikes = [spike for spike in self.spikes if not spike.is_alone or spike.k <= k]
        if not spikes:
            return self._tempered(k, ancestors)
        fewer, has_plain = None, True
        if k > min(spike.k for spike in spikes):
            is_next = self._last and len(self._last.table.weight) == k - 1
            last = self._last if self._last and is_next else self._population(k - 1, ancestors)
            fewer = last.table, np.repeat(last.log_evidence, len(last.deviance) // CLOUDS)
            has_plain = has_any(last.table, spikes).mean() < 1 - _NEGLIGIBLE
        atlas, count = atlas_of(self.search, 0, k), CLOUDS * ancestors * _DESCENDANTS
        parts = [
            _part(table, log_weight, has_any(table, spikes))
            for table, log_weight in propose_spiked(self.job, self.sites, atlas, count, fewer)
        ]
        if has_plain:
            table, _, log_evidence = self._tempered(k, ancestors)
            log_weight = np.repeat(log_evidence, count // CLOUDS)
            parts.append(_part(table, log_weight, ~has_any(table, spikes)))
        self._last = self._advance(*_side_by_side(parts), ancestors, self._stages[-1:])
        return self._last

    def _tempered(self, k: int, ancestors: int) -> _Population:
        size = CLOUDS * ancestors * _DESCENDANTS
        table = MixtureTable.empty(size, k, self.job.axes)
        # Any mixtures will do: with no observation met, one sweep draws from the prior.
        table.k[:], table.weight[:], table.mean[:] = k, 1, 1
        table.variance[:] = np.eye(self.job.observations.d).squeeze()
        return self._advance(table, np.zeros((CLOUDS, size // CLOUDS)), ancestors, self._stages)

    def _advance(
        self, table: MixtureTable, gain: Floats, ancestors: int, stages: list[Stage]
    ) -> _Population:
        """From points with these log weights, as (cloud, point), through the stages."""
        job, k, size = self.job, len(table.weight), CLOUDS * ancestors * _DESCENDANTS
        chain = new_chain(job.data, job.standard_prior(k), job.rng)._replace(sites=self.sites)
        atlas, log_evidence = atlas_of(self.search, 0, k), np.zeros(CLOUDS)
        points, deviance = MixtureTable.empty(size, k, job.axes), np.empty(size)
        haste = LONE_HASTE if self.sites.has_lone else 1
        for met, following in stages:
            log_evidence += logsumexp(gain, axis=1) - math.log(gain.shape[1])
            parents = table.take(_resample(gain, ancestors, job.rng))
            chain = chain._replace(data=met, rows=new_rows(met, k))
            atlas = atlas._replace(period=exploring_period(met.n, haste))
            table, gain, rows = points, np.empty((CLOUDS, size // CLOUDS)), new_rows(following, k)
            _spread(chain, atlas, parents, table, deviance, following, rows, gain.ravel())
        return _Population(table, deviance, log_evidence)


def _part(table: MixtureTable, log_weight: Floats, is_counted: Bools) -> Weighed:
    log_weight = np.where(is_counted & np.isfinite(log_weight), log_weight, -1e300)
    return table, log_weight.reshape(CLOUDS, -1)


def _side_by_side(parts: list[Weighed]) -> Weighed:
    """Each cloud takes its share of every part, and the sum of their mean weights."""
    ends = np.cumsum([len(table.k) for table, _ in parts])
    rows = np.hstack(
        [each.reshape(CLOUDS, -1) for each in np.split(np.arange(ends[-1]), ends[:-1])]
    )
    log_weights = np.hstack([own + math.log(ends[-1] / own.size) for _, own in parts])
    return MixtureTable.joined([table for table, _ in parts]).take(rows.ravel()), log_weights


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
