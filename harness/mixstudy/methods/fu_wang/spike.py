"""Mixtures with a component far narrower than the rest, which tempering meets too abruptly.

Up to the k that suits the spike, they are drawn at the modes that the search found. Past it they
are grown from those with one component fewer: under a random rate a spike makes every surplus
component narrow too, and no sweep changes all of those at once.
"""

import math
from typing import NamedTuple

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.methods.modes.search import Search
from mixstudy.model.likelihood import evaluate
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.birth_death import propose_birth
from mixstudy.moves.chain import Chain, Sites, new_chain
from mixstudy.moves.jump import begin, commit, log_likelihood_ratio, log_prior_ratio
from mixstudy.moves.leap import Atlas, propose
from mixstudy.numerics.arrays import Bools, Floats
from mixstudy.numerics.jit import kernel

_MATTERS = 8.0  # below the best mode, in log mass


class Spike(NamedTuple):
    """In the data's units."""

    k: int  # of the heaviest mode that has it
    weight: float
    mean: float
    variance: float

    def is_in(self, table: MixtureTable) -> Bools:
        is_near = np.square(table.mean - self.mean) < 16 * self.variance
        is_like = (table.variance < 16 * self.variance) & (table.weight > self.weight / 8)
        return np.asarray((is_near & is_like).any(axis=0))


def find_spike(job: Job, search: Search) -> Spike | None:
    modes = [
        mode for k, level in search.levels.items() if k <= search.prior.k_max for mode in level
    ]
    masses = [mode.log_mass + math.lgamma(mode.k + 1) for mode in modes]
    for at in np.argsort(masses, kind="stable")[::-1].tolist():
        mode = modes[at]
        if masses[at] > max(masses) - _MATTERS and mode.has_spike:
            log_weight, mean, log_variance = mode.center[
                mode.center[2 * mode.k :].argmin() :: mode.k
            ]
            center, scale, _ = job.units
            variance = math.exp(log_variance) * scale**2
            return Spike(mode.k, math.exp(log_weight), mean * scale + center, variance)
    return None


def draw_at_modes(job: Job, atlas: Atlas, count: int) -> tuple[MixtureTable, Floats]:
    """From an atlas of one k. The weights' mean is p(y | k), as far as the atlas reaches."""
    chain = new_chain(job.data, job.standard_prior(k := int(atlas.k[0])), job.rng)
    table, log_weight = MixtureTable.empty(count, k), np.empty(count)
    _draw_at_modes(chain, atlas, table, log_weight)
    return table, log_weight


@kernel
def _draw_at_modes(chain: Chain, atlas: Atlas, table: MixtureTable, log_weight: Floats) -> None:
    for row in range(len(log_weight)):
        log_weight[row] = propose(chain, atlas)
        write_mixture(atlas.proposed, table, row, chain.data.units)


def bear(job: Job, parents: MixtureTable, sites: Sites) -> tuple[MixtureTable, Floats]:
    """Give each mixture one more component. The weights' mean is p(y | k + 1) / p(y | k)."""
    k = len(parents.weight)
    prior, fewer = job.standard_prior(k + 1), job.standard_prior(k)
    prior.log_set_weight[k] = fewer.log_set_weight[k]
    chain = new_chain(job.data, prior, job.rng)._replace(sites=sites)
    children, log_weight = MixtureTable.empty(len(parents.k), k + 1), np.empty(len(parents.k))
    _bear(chain, parents, children, log_weight)
    return children, log_weight


@kernel
def _bear(chain: Chain, parents: MixtureTable, children: MixtureTable, log_weight: Floats) -> None:
    mixture = chain.mixture
    for row in range(len(parents.k)):
        read_mixture(mixture, parents, row, chain.data.units)
        evaluate(chain.data, mixture, chain.rows)
        begin(mixture)
        log_proposal = propose_birth(chain, mixture.k)
        log_prior, _, total_weight = log_prior_ratio(chain.prior, mixture)
        log_weight[row] = log_likelihood_ratio(chain, total_weight)[0] + log_prior + log_proposal
        commit(mixture, chain.rows, total_weight)
        write_mixture(mixture, children, row, chain.data.units)
