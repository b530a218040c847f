"""Run one method on one sample, and measure what it gives. Studies and `fit` both come here."""

from dataclasses import replace

import numpy as np

from mixstudy.fitting.result import Fit
from mixstudy.methods.job import Job, Progress, silent
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import Sampler, Settings
from mixstudy.metrics.audit import missed_modes
from mixstudy.metrics.degeneracy import degeneracies
from mixstudy.metrics.diagnostics import check_chains, check_cloud, check_criteria
from mixstudy.metrics.measure import count_posteriors, scanned_values, truth_values
from mixstudy.metrics.partitions import agreement
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.truth import Truth
from mixstudy.numerics.clock import working_seconds
from mixstudy.variables import VARIABLES, Status


def _measured(
    job: Job, posterior: Posterior, known_k: int | None, truth: Truth | None
) -> Fit | None:
    """None if the method can go on, and should. The truth plays no part in that."""
    values = posterior.values | ({"k_known": known_k} if known_k else {"k_max": job.prior.k_max})
    fit = Fit(job, replace(posterior, longer=None), truth, values, posterior.problems)
    if posterior.draws is None:
        return fit
    fit.values |= count_posteriors(fit.sampled, known_k)
    if posterior.is_point:
        fit.values |= scanned_values(fit.sampled, truth)
        return fit
    is_chain = posterior.batch is None
    diagnosis = check_chains(fit.sampled, fit.values) if is_chain else check_cloud(fit.values)
    fit.problems += tuple(diagnosis.problems)
    if posterior.longer and (fit.problems or diagnosis.is_short_of_goal):
        return None
    fit.values |= scanned_values(fit.sampled, truth)
    diagnosis = check_criteria(fit.values, job.observations.d)
    if posterior.longer and (diagnosis.problems or (is_chain and diagnosis.is_short_of_goal)):
        return None
    if diagnosis.problems and not fit.problems:
        diagnosis.problems[-1] += f" Try more {'sweeps' if is_chain else 'points and draws'}."
    fit.problems += tuple(diagnosis.problems)
    return fit


def fit_observations(
    observations: Observations,
    method: Settings,
    prior: Prior,
    rng: np.random.Generator,
    truth: Truth | None = None,
    progress: Progress = silent,
    sampler: Sampler | None = None,
) -> Fit:
    """`sampler` is the method's, if it has been loaded."""
    job, known_k = Job(observations, prior, rng, progress), method.known_k
    sampler = sampler or method.load()
    started = working_seconds()
    posterior = sampler(job)
    undeclared = VARIABLES.keys() & posterior.values.keys() - set(method.variables)
    assert not undeclared, f"the method gave {undeclared}, which it does not declare"
    while not (fit := _measured(job, posterior, known_k, truth)):
        assert posterior.longer
        posterior = posterior.longer()
    if posterior.draws is not None:
        if method.is_audited:
            fit.problems += tuple(missed_modes(fit.sampled, known_k))
        fit.problems += tuple(degeneracies(fit.sampled, fit.values))
    if truth is not None:
        fit.values |= truth_values(truth)
        has_partition = posterior.draws is not None or posterior.labels is not None
        if has_partition and truth.allocation is not None:
            fit.values |= agreement(fit.partition(), truth.allocation)
    fit.values["status"] = int(Status.UNRELIABLE if fit.problems else Status.OK)
    fit.values["seconds"] = working_seconds() - started
    return fit
