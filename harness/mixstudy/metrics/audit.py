"""Whether a method that may miss a mode has done so, by short chains of the default sampler."""

from copy import copy

import numpy as np

from mixstudy.methods import gibbs, rjmcmc
from mixstudy.methods.convergence import frequencies
from mixstudy.methods.job import silent
from mixstudy.methods.modes.places import Places
from mixstudy.methods.settings import DEFAULT_CHAINS, GibbsSettings, RjmcmcSettings
from mixstudy.metrics.predictive import evenly_spaced
from mixstudy.metrics.sampled import Sampled

_MATTERS = 0.05  # of the posterior
_MISSED = 0.25  # of a place's share
_DRAWS = 1000
_RARE, _FEW = 0.01, 5  # a share of the draws, and a number of them
# For each chain. Weighed points cost far more, and their p(k) is compared too.
_SWEEPS, _SWEEPS_BESIDE_POINTS = 1000, 8000
_THIN, _ERRORS = 4, 4


def _guide(sampled: Sampled, known_k: int | None) -> Sampled:
    job = copy(sampled.job)
    job.progress = silent
    sweeps = _SWEEPS if known_k or sampled.posterior.batch is None else _SWEEPS_BESIDE_POINTS
    length = {"burn": sweeps // 5, "sweeps": sweeps, "thin": _THIN}
    if known_k:
        return Sampled(
            job, gibbs.sample(job, GibbsSettings.model_validate(length | {"k": known_k}))
        )
    return Sampled(job, rjmcmc.sample(job, RjmcmcSettings.model_validate(length)))


def _missed_place(sampled: Sampled, guide: Sampled, places: Places) -> str | None:
    """The last place is wherever the deviance is lower than in nearly all of the draws."""
    count = len(sampled.table.k)
    some = evenly_spaced(sampled.table, _DRAWS)
    found = np.append(places.visits(some).mean(axis=1), _RARE + _FEW / count)
    is_lower = guide.deviance.ravel() < np.quantile(sampled.deviance, _RARE)
    visits = np.vstack([places.visits(guide.table), is_lower])
    # The second lowest chain, since one that lingers where it was started proves nothing.
    shares = np.sort(visits.reshape(len(visits), DEFAULT_CHAINS, -1).mean(axis=2))[:, 1]
    if not (is_missed := (shares >= _MATTERS) & (found < _MISSED * shares)).any():
        return None
    named = (shares * is_missed)[:-1]
    worst = int(named.argmax()) if named.any() else -1
    place = places.describe(worst) if named.any() else "a mode of lower deviance"
    return f"The draws miss {place}, which holds about {visits[worst].mean():.0%} of the posterior."


def _missed_k(sampled: Sampled, guide: Sampled) -> str | None:
    """Weighed points can agree with each other on a p(k) that leaves out part of a mode."""
    given = sampled.posterior.values
    if "p_k" not in given:
        return None
    own, errors = np.asarray(given["p_k"]), np.asarray(given["p_k_se"])
    p_k, guide_errors = frequencies(guide.table.k, guide.batch, len(own))
    by_chain = (guide.draws.k[..., None] == np.arange(1, len(own) + 1)).mean(axis=1)
    excess = np.abs(p_k - own) - np.maximum(_ERRORS * np.hypot(errors, guide_errors), _MATTERS)
    excess *= (by_chain > own).all(axis=0) | (by_chain < own).all(axis=0)
    if not excess[worst := int(excess.argmax())] > 0:
        return None
    return (
        f"The points miss part of a mode: they give k = {worst + 1} a probability of "
        f"{own[worst]:.2f}, and it has about {p_k[worst]:.2f}."
    )


def missed_modes(sampled: Sampled, known_k: int | None) -> list[str]:
    guide = _guide(sampled, known_k)
    missed = _missed_place(sampled, guide, Places(sampled.job, known_k)) or _missed_k(
        sampled, guide
    )
    remedy = f"{'gibbs' if known_k else 'rjmcmc'} with its default moves reaches it."
    return [f"{missed} More of the same is unlikely to help; {remedy}"] if missed else []
