"""Run one method on one sample, and measure what it gives. Studies and `fit` both come here."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np

from mixstudy.fitting.result import Fit
from mixstudy.methods.job import Job, Progress, silent
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import Settings
from mixstudy.metrics.measure import degeneracies, measure, truth_values
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.truth import Truth
from mixstudy.numerics.jit import working_seconds
from mixstudy.variables import Status

PlugIn = Callable[[Observations, Prior, np.random.Generator], Posterior]


def fit_observations(
    observations: Observations,
    method: Settings | PlugIn,
    prior: Prior,
    rng: np.random.Generator,
    truth: Truth | None = None,
    progress: Progress = silent,
) -> Fit:
    """A plug-in that is given its k says so in an attribute, `known_k`."""
    job, known_k = Job(observations, prior, rng, progress), getattr(method, "known_k", None)
    if isinstance(method, Settings):
        run = partial(import_module(method.module).sample, job, method)
    else:
        run = partial(method, observations, prior, rng)
    started = working_seconds()
    posterior = run()
    fit = Fit(job, posterior, truth, dict(posterior.values), posterior.problems)
    if posterior.draws is not None:
        fit.values = measure(fit.sampled, fit.values, known_k, truth)
        fit.problems += tuple(degeneracies(fit.sampled, fit.values))
    if truth is not None:
        fit.values |= truth_values(truth)
    fit.values |= {"k_known": known_k} if known_k else {"k_max": prior.k_max}
    fit.values["status"] = int(Status.UNRELIABLE if fit.problems else Status.OK)
    fit.values["seconds"] = working_seconds() - started
    return fit
