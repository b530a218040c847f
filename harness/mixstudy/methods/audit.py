"""Whether a method that takes no steps between modes has missed one."""

import math
from copy import copy

import numpy as np

from mixstudy.methods import gibbs, rjmcmc
from mixstudy.methods.job import Job, as_table, silent
from mixstudy.methods.modes.places import Places
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import DEFAULT_CHAINS, GibbsSettings, RjmcmcSettings
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats

_MATTERS = 0.05  # of the posterior
_MISSED = 0.25  # of a place's share
_DRAWS = 1000
_RARE, _FEW = 0.01, 5  # a share of the draws, and a number of them


def _guide(job: Job, known_k: int | None) -> Posterior:
    quiet = copy(job)
    quiet.progress = silent
    length = {"burn": 200, "sweeps": _DRAWS, "thin": DEFAULT_CHAINS}
    if known_k:
        return gibbs.sample(quiet, GibbsSettings.model_validate({"k": known_k, **length}))
    return rjmcmc.sample(quiet, RjmcmcSettings.model_validate(length))


def missed_modes(job: Job, table: MixtureTable, deviance: Floats, known_k: int | None) -> list[str]:
    """Short chains of the default sampler say how much of the posterior each place holds.

    The last place is wherever the deviance is lower than in nearly all of the draws.
    """
    places, guide = Places(job, known_k), _guide(job, known_k)
    assert guide.draws is not None
    assert guide.deviance is not None
    some = table.take(np.arange(0, len(table.k), math.ceil(len(table.k) / _DRAWS)))
    found = np.append(places.visits(some).mean(axis=1), _RARE + _FEW / deviance.size)
    is_lower = guide.deviance.ravel() < np.quantile(deviance, _RARE)
    visits = np.vstack([places.visits(as_table(guide.draws)), is_lower])
    # The second lowest chain, since one that lingers where it was started proves nothing.
    shares = np.sort(visits.reshape(len(visits), DEFAULT_CHAINS, -1).mean(axis=2))[:, 1]
    is_missed = (shares >= _MATTERS) & (found < _MISSED * shares)
    if not is_missed.any():
        return []
    named = (shares * is_missed)[:-1]
    worst = int(named.argmax()) if named.any() else -1
    place = places.describe(worst) if named.any() else "a mode of lower deviance"
    return [
        f"The draws miss {place}, which holds about {visits[worst].mean():.0%} of the posterior. "
        f"More of the same is unlikely to help; {'gibbs' if known_k else 'rjmcmc'} with its "
        "default moves reaches it."
    ]
