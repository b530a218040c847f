"""Each step between modes, alone: draws from the prior must stay so, wherever the step aims."""

from collections.abc import Iterator

import numpy as np

from mixstudy.methods.draws import as_draws
from mixstudy.methods.job import Job
from mixstudy.methods.modes.proposals import new_atlas
from mixstudy.methods.modes.search import Mode
from mixstudy.model.components import new_mixture
from mixstudy.model.likelihood import evaluate
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.birth_death import birth_or_death
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.moves.explore import exchange
from mixstudy.moves.leap import Atlas, leap
from mixstudy.moves.split_merge import split_or_merge
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import kernel
from mixstudy.numerics.variates import uniform
from mixstudy.validation.checks import Verdict, compare
from mixstudy.validation.priors import PRIORS, departures, draw_from_prior

_LEAP, _BIRTH, _EXCHANGE, _SPLIT = range(4)
# Each with its number of sites.
MOVES = {
    "leap": (_LEAP, 0),
    "birth at a site": (_BIRTH, 2),
    "exchange": (_EXCHANGE, 0),
    "exchange at a site": (_EXCHANGE, 2),
}
VECTOR_MOVES = MOVES | {"birth": (_BIRTH, 0), "split": (_SPLIT, 0)}
_DRAWS, _STEPS = 60_000, 6
_FEWEST_MOVED = 0.1  # of the draws, or the check would show nothing


def _made_up_mode(k: int, prior: StandardPrior, rng: np.random.Generator) -> Mode:
    means, each = prior.d * k, prior.parameters - 1 - prior.d
    distinct = 1 if prior.common_variance else k
    variances, slopes = min(each, prior.d) * distinct, max(each - prior.d, 0) * distinct
    # In many coordinates, a draw is accepted only if it is much like one from the prior.
    width = 1.0 if prior.d == 1 else 0.5
    center = np.r_[
        np.full(k, -np.log(k)),
        rng.normal(0, 1.5 * width**2, means),
        rng.normal(-1 * width, 0.3, variances),
        rng.normal(0, 0.2, slopes),
    ]
    spread = np.r_[
        np.ones(k), np.full(means, 2 * width**0.5), np.full(variances + slopes, width**0.5)
    ]
    mixing = np.tril(rng.normal(0, 0.1 * width**2, (len(center),) * 2))
    root = (np.eye(len(center)) + mixing) / spread[:, None]
    log_volume = len(center) / 2 * np.log(2 * np.pi) - np.log(np.diag(root)).sum()
    return Mode(k, center, 0.0, log_volume, root, spread, np.zeros(0, np.float32), np.zeros(k))


@kernel
def _step_each(move: int, chain: Chain, atlas: Atlas, table: MixtureTable) -> None:
    for row in range(len(table.k)):
        read_mixture(chain.mixture, table, row, chain.data.units)
        evaluate(chain.data, chain.mixture, chain.rows)
        chain.history.giving_birth = chain.history.splitting = uniform(chain.random) < 0.5
        for _ in range(_STEPS):
            if move == _LEAP:
                leap(chain, atlas)
            elif move == _BIRTH:
                birth_or_death(chain)
            elif move == _SPLIT:
                split_or_merge(chain)
            elif chain.mixture.k > 1:
                exchange(chain)
        write_mixture(chain.mixture, table, row, chain.data.units)


def step_each(name: str, job: Job, table: MixtureTable) -> None:
    """Move each mixture a few times, aiming at made-up modes and sites."""
    (move, sites), prior, rng = VECTOR_MOVES[name], job.standard_prior(None), job.rng
    chain, size = new_chain(job.data, prior, rng), prior.parameters
    chain.sites.count, chain.sites.n = sites, 1
    usual = np.r_[-1, np.zeros(prior.d), np.full(size - 1 - prior.d, -1.5 / prior.d**2)]
    chain.sites.center[:sites, :size] = rng.normal(usual, 0.5, (sites, size))
    chain.sites.spread[:sites] = 0.7
    modes = [_made_up_mode(min(k, prior.k_max), prior, rng) for k in (1, 2, 2, 3, 4)]
    room = new_mixture(job.units, prior)
    _step_each(move, chain, new_atlas(modes, rng.random(len(modes)).tolist(), 1, 1, room), table)


def judge_moved(name: str, case: str, prior: Prior, table: MixtureTable, before: Floats) -> Verdict:
    """Whether draws from the prior still are so. `before` holds the first mean that each had."""
    difference, p_value, is_precise = compare(*departures(as_draws(table), prior, True))
    has_moved = bool(np.mean(~np.isclose(table.mean[0], before)) > _FEWEST_MOVED)
    return Verdict("move", name, case, difference, p_value, is_precise and has_moved)


def keeps_the_prior(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    for case, keys in PRIORS.items():
        prior = Prior.model_validate(keys)
        if "site" in name and prior.variance == "common":  # no component is narrower than another
            continue
        table = draw_from_prior(prior, _DRAWS * effort, rng)
        before = table.mean[0].copy()
        step_each(name, Job(Observations.exact(np.empty(0)), prior, rng), table)
        yield judge_moved(name, case, prior, table, before)
