"""Whether a method that takes no steps between modes has missed one."""

import math
from copy import copy

import numpy as np

from mixstudy.methods import gibbs, rjmcmc
from mixstudy.methods.job import Job, as_table, silent
from mixstudy.methods.modes.places import Places
from mixstudy.methods.settings import DEFAULT_CHAINS, GibbsSettings, RjmcmcSettings
from mixstudy.model.table import MixtureTable

_MATTERS = 0.05  # of the posterior
_MISSED = 0.25  # of a place's share
_DRAWS = 1000


def missed_modes(job: Job, table: MixtureTable, known_k: int | None) -> list[str]:
    """Short chains of the default sampler say how much of the posterior each place holds."""
    places = Places(job, known_k)
    found = places.visits(table.take(np.arange(0, len(table.k), math.ceil(len(table.k) / _DRAWS))))
    if not len(found) or found.mean(axis=1).min() >= _MISSED:
        return []
    quiet = copy(job)
    quiet.progress = silent
    length = {"burn": 200, "sweeps": _DRAWS, "thin": DEFAULT_CHAINS}
    if known_k:
        guide = gibbs.sample(quiet, GibbsSettings.model_validate({"k": known_k, **length}))
    else:
        guide = rjmcmc.sample(quiet, RjmcmcSettings.model_validate(length))
    assert guide.draws is not None
    visits = places.visits(as_table(guide.draws)).reshape(len(found), DEFAULT_CHAINS, -1)
    # The second lowest chain, since one that lingers where it was started proves nothing.
    shares = np.sort(visits.mean(axis=2))[:, 1]
    is_missed = (shares >= _MATTERS) & (found.mean(axis=1) < _MISSED * shares)
    if not is_missed.any():
        return []
    worst = int((shares * is_missed).argmax())
    return [
        f"The draws miss {places.describe(worst)}, which holds about {visits[worst].mean():.0%} of "
        f"the posterior and {found[worst].mean():.0%} of them. More of the same is unlikely to "
        f"help; {'gibbs' if known_k else 'rjmcmc'} with its default moves reaches it."
    ]
