"""Mixtures with a component far narrower than the rest, which tempering meets too abruptly.

They are proposed in two ways: at the modes that the search found, and by a birth from those with
one component fewer. Under a random rate a spike makes every surplus component narrow too, and no
sweep changes all of those at once.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mixstudy.methods.job import Job
from mixstudy.methods.modes.search import Mode, Search
from mixstudy.model.likelihood import evaluate
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.birth_death import log_jacobian, proposed_weight
from mixstudy.moves.chain import Chain, Sites, new_chain
from mixstudy.moves.jump import (
    add,
    begin,
    commit,
    log_likelihood_ratio,
    log_prior_ratio,
    prepare_added,
    remove,
)
from mixstudy.moves.leap import Atlas, adopt, log_weight_here, propose
from mixstudy.moves.newborn import draw_newborn, log_newborn_density
from mixstudy.numerics.arrays import Bools, Floats, Ints
from mixstudy.numerics.jit import inline, kernel, routine

_MATTERS = 8.0  # below the best mode, in log mass
_WIDE = 100.0  # times a spike's variance
_LONE_COUNT = 2.5  # with the one that the prior adds


class Spike(NamedTuple):
    """In the data's units."""

    k: int  # the fewest components that suit it
    weight: float
    mean: float
    variance: float
    widest: float  # the largest variance that counts as the spike's
    is_alone: bool  # if so, no component is wider than that

    def is_in(self, table: MixtureTable) -> Bools:
        is_narrow = table.variance < self.widest
        if self.is_alone:
            return np.asarray(is_narrow.all(axis=0))
        is_near = np.square(table.mean - self.mean) < self.widest
        return np.asarray((is_narrow & is_near & (table.weight > self.weight / 8)).any(axis=0))


def has_any(table: MixtureTable, spikes: list[Spike]) -> Bools:
    return np.asarray(np.any([spike.is_in(table) for spike in spikes], axis=0))


def find_spikes(job: Job, search: Search) -> list[Spike]:
    """One beside a wide component, then one beside narrow ones alone; either may be missing."""
    modes = [
        mode for k, level in search.levels.items() if k <= search.prior.k_max for mode in level
    ]
    narrow = [mode for mode in modes if search.is_narrow(mode.log_variances.max())]
    others = [mode for mode in modes if mode not in narrow]
    heaviest = (
        _heaviest([mode for mode in others if mode.has_spike], others),
        # With no wide mode to leave, tempering meets nothing abrupt, and is the more exact.
        _heaviest(narrow, modes) if others else None,
    )
    return [_spike_of(job, search, mode) for mode in heaviest if mode]


def _heaviest(modes: list[Mode], rivals: list[Mode]) -> Mode | None:
    floor = max((mode.log_set_mass for mode in rivals), default=0) - _MATTERS
    heavy = [mode for mode in modes if mode.log_set_mass > floor]
    return max(heavy, key=lambda mode: mode.log_set_mass, default=None)


def _spike_of(job: Job, search: Search, mode: Mode) -> Spike:
    (center, scale, _), k = job.units, mode.k
    log_variances = np.broadcast_to(mode.log_variances, k)
    weights, variances = np.exp(mode.center[:k]), np.exp(log_variances) * scale**2
    j, is_alone = int(log_variances.argmin()), search.is_narrow(log_variances.max())
    if not is_alone and search.is_narrow(log_variances[j]):
        # Births find every lone value, and the modes hold only some.
        is_narrow = variances < _WIDE * variances[j]
        is_lone = is_narrow & (weights * (search.n + k) < _LONE_COUNT)
        j = int((weights * is_narrow).argmax())
        k -= int(np.delete(is_lone, j).sum())
    # A spike of few values has much of its mass at far greater widths than its mode's.
    widest = max(16 * variances[j], variances.max() * (_WIDE if is_alone else 1 / _WIDE))
    mean = mode.center[mode.k + j] * scale + center
    return Spike(k, weights[j], mean, variances[j], widest, is_alone)


def crowds_last(job: Job, order: Ints, spikes: list[Spike]) -> Ints:
    """Two of a spike's values among the first few would draw a cloud into a trap."""
    values = job.observations.values[order]
    ranks, reach = np.argsort(values, kind="stable"), 4 * math.sqrt(spikes[0].variance)
    is_crowded = np.zeros(len(order), bool)
    is_crowded[ranks[1:]] = np.diff(values[ranks]) < reach
    return order[np.argsort(is_crowded, kind="stable")]


def propose_spiked(
    job: Job, sites: Sites, atlas: Atlas, count: int, fewer: tuple[MixtureTable, Floats] | None
) -> list[tuple[MixtureTable, Floats]]:
    """Mixtures and their log weights, whose means sum to p(y | k), as far as the proposals reach.

    `atlas` has one k. `fewer` has equally weighted mixtures of k - 1, and the log evidence of each
    one's cloud. The two ways share each mixture by the balance heuristic of Veach and Guibas.
    """
    if not (fewer or len(atlas.k)):
        return []
    k = len(fewer[0].weight) + 1 if fewer else int(atlas.k[0])
    prior, parts, usual = job.standard_prior(k), [], 0.0
    if fewer:
        below, usual = job.standard_prior(k - 1), logsumexp(fewer[1]) - math.log(len(fewer[1]))
        prior.log_set_weight[k - 1] = below.log_set_weight[k - 1]
    chain = new_chain(job.data, prior, job.rng)._replace(sites=sites)
    ways = [fewer] if fewer else []
    ways += [(MixtureTable.empty(0, k), np.array(usual))] if len(atlas.k) else []
    for parents, log_evidence in ways:
        table = MixtureTable.empty(len(parents.k) or count, k)
        by_birth, by_atlas = log_weights = np.full((2, len(table.k)), math.inf)
        _propose(chain, atlas, parents, bool(fewer), table, log_weights)
        with np.errstate(invalid="ignore"):  # NaN where a draw is no mixture
            parts.append((table, log_evidence - np.logaddexp(-by_birth, usual - by_atlas)))
    return parts


@routine
def _log_weight_of_child(chain: Chain) -> float:
    """Against the density of bearing it in any order.

    Taking the last birth alone would lose most of the mass where few components can be spared.
    """
    mixture, log_total = chain.mixture, -math.inf
    for j in range(mixture.k):
        begin(mixture)
        born = remove(mixture, j)
        log_ratio, fewer, others = log_prior_ratio(chain.prior, mixture)
        log_ratio += log_likelihood_ratio(chain, others)[0]
        log_ratio += log_newborn_density(chain, born, fewer, others)
        log_ratio -= log_jacobian(born.weight / mixture.total_weight, fewer)
        log_total = np.logaddexp(log_total, log_ratio)
    return -log_total


@inline
def _bear(chain: Chain, parents: MixtureTable, row: int) -> None:
    mixture = chain.mixture
    read_mixture(mixture, parents, row, chain.data.units)
    begin(mixture)
    add(mixture, draw_newborn(chain, mixture.k, mixture.total_weight))
    prepare_added(mixture)
    commit(mixture, chain.rows, proposed_weight(mixture))


@kernel
def _propose(
    chain: Chain,
    atlas: Atlas,
    parents: MixtureTable,
    has_fewer: bool,
    table: MixtureTable,
    log_weights: Floats,
) -> None:
    """From the parents, or else from the atlas. Each way's log weight is as if it were the only."""
    for row in range(len(table.k)):
        if len(parents.k):
            _bear(chain, parents, row)
        else:
            log_weights[1, row] = propose(chain, atlas)
            adopt(chain.mixture, atlas)
        evaluate(chain.data, chain.mixture, chain.rows)
        if len(parents.k) and len(atlas.k):
            log_weights[1, row] = log_weight_here(chain, atlas)
        if has_fewer:
            log_weights[0, row] = _log_weight_of_child(chain)
        write_mixture(chain.mixture, table, row, chain.data.units)
