"""Each step between modes, alone: draws from the prior must stay so, wherever the step aims."""

from collections.abc import Iterator

import numpy as np

from mixstudy.methods.job import Job, as_draws
from mixstudy.methods.modes.proposals import new_atlas
from mixstudy.methods.modes.search import Mode
from mixstudy.model.components import new_mixture
from mixstudy.model.likelihood import evaluate
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.birth_death import birth_or_death
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.moves.explore import exchange
from mixstudy.moves.leap import Atlas, leap
from mixstudy.numerics.jit import kernel
from mixstudy.numerics.variates import uniform
from mixstudy.validation.checks import Verdict, compare
from mixstudy.validation.priors import PRIORS, departures, draw_from_prior

_LEAP, _BIRTH, _EXCHANGE = range(3)
# Each with its number of sites.
MOVES = {
    "leap": (_LEAP, 0),
    "birth at a site": (_BIRTH, 2),
    "exchange": (_EXCHANGE, 0),
    "exchange at a site": (_EXCHANGE, 2),
}
_DRAWS, _STEPS = 60_000, 6
_FEWEST_MOVED = 0.1  # of the draws, or the check would show nothing


def _made_up_mode(k: int, prior: Prior, rng: np.random.Generator) -> Mode:
    variances = 1 if prior.variance == "common" else k
    center = np.r_[np.full(k, -np.log(k)), rng.normal(0, 1.5, k), rng.normal(-1, 0.3, variances)]
    spread = np.r_[np.ones(k), np.full(k, 2.0), np.ones(variances)]
    root = (np.eye(len(center)) + np.tril(rng.normal(0, 0.1, (len(center),) * 2))) / spread[:, None]
    log_volume = len(center) / 2 * np.log(2 * np.pi) - np.log(np.diag(root)).sum()
    return Mode(k, center, 0.0, log_volume, root, spread, np.zeros(0, np.float32), center[2 * k :])


@kernel
def _step_each(move: int, chain: Chain, atlas: Atlas, table: MixtureTable) -> None:
    for row in range(len(table.k)):
        read_mixture(chain.mixture, table, row, chain.data.units)
        evaluate(chain.data, chain.mixture, chain.rows)
        chain.history.giving_birth = uniform(chain.random) < 0.5
        for _ in range(_STEPS):
            if move == _LEAP:
                leap(chain, atlas)
            elif move == _BIRTH:
                birth_or_death(chain)
            elif chain.mixture.k > 1:
                exchange(chain)
        write_mixture(chain.mixture, table, row, chain.data.units)


def keeps_the_prior(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    move, sites = MOVES[name]
    for case, keys in PRIORS.items():
        prior = Prior.model_validate(keys)
        if sites and prior.variance == "common":  # no component is narrower than another
            continue
        job = Job(Observations.exact(np.empty(0)), prior, rng)
        chain = new_chain(job.data, job.standard_prior(None), rng)
        chain.sites.count, chain.sites.n = sites, 1
        chain.sites.center[:sites] = rng.normal([-1, 0, -1.5], 0.5, (sites, 3))
        chain.sites.spread[:sites] = 0.7
        modes = [_made_up_mode(k, prior, rng) for k in (1, 2, 2, 3, 4)]
        table = draw_from_prior(prior, _DRAWS * effort, rng)
        before = table.mean[0].copy()
        atlas = new_atlas(modes, rng.random(len(modes)).tolist(), 1, 1, new_mixture(job.units))
        _step_each(move, chain, atlas, table)
        difference, p_value, is_precise = compare(*departures(as_draws(table), prior, True))
        has_moved = bool(np.mean(table.mean[0] != before) > _FEWEST_MOVED)
        yield Verdict("move", name, case, difference, p_value, is_precise and has_moved)
