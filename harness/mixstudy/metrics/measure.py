"""Every cube variable of one fit."""

import numpy as np

from mixstudy.methods.convergence import frequencies
from mixstudy.metrics.criteria import criteria
from mixstudy.metrics.distances import density_errors
from mixstudy.metrics.labels import Reference, as_reported, best_allocation
from mixstudy.metrics.matching import NO_GROUPS
from mixstudy.metrics.sampled import Sampled, Values
from mixstudy.metrics.scan import scan
from mixstudy.model.truth import Truth


def truth_values(truth: Truth) -> Values:
    labels = truth.allocation
    given = {
        "k_true": truth.k,
        "filled_true": None if labels is None else len(np.unique(labels[labels >= 0])),
        "true_weight": truth.weights,
        "true_mean": truth.means,
        "true_variance": None if truth.variances is None else as_reported(truth.variances, 1),
    }
    return {name: value for name, value in given.items() if value is not None}


def count_posteriors(sampled: Sampled, known_k: int | None) -> Values:
    """p(k) and p(filled), each with its error, unless the method gives it."""
    given, largest = sampled.posterior.values, known_k or sampled.job.prior.k_max
    values: Values = {}
    if sampled.has_k and not known_k and "p_k" not in given:
        values["p_k"], values["p_k_se"] = frequencies(sampled.table.k, sampled.batch, largest)
    if "p_filled" not in given and not (sampled.posterior.is_point and sampled.has_k):
        both = frequencies(sampled.filled, sampled.batch, largest)
        values["p_filled"], values["p_filled_se"] = both
    if sampled.posterior.is_point:
        return {name: value for name, value in values.items() if not name.endswith("_se")}
    return values


def _reference(sampled: Sampled, truth: Truth | None) -> Reference | None:
    if truth is None:
        best = sampled.best(sampled.modal_k)
        return Reference(
            sampled.modal_k, best_allocation(best, *sampled.job.packed), best.mean[:, 0]
        )
    if truth.k is None or truth.allocation is None or truth.allocation.max() < 0:
        return None
    return Reference(truth.k, truth.allocation, truth.means, filled_only=not sampled.has_k)


def scanned_values(sampled: Sampled, truth: Truth | None) -> Values:
    """All that takes a pass over the draws and the sample."""
    job, table, is_point = sampled.job, sampled.table, sampled.posterior.is_point
    values: Values = {
        "mean_deviance": float(sampled.deviance.mean()),
        "point_estimate": is_point * 1,
    }
    if is_point and truth is None:
        return values
    reference = _reference(sampled, truth)
    groups = reference.groups(*job.packed) if reference else NO_GROUPS
    is_whole = sampled.counted is table
    scanned = scan(job.data, table, groups if is_whole else NO_GROUPS, sampled.batch)
    if not is_point:
        values |= criteria(sampled.deviance, sampled.batch, scanned)
    if sampled.posterior.concentration is not None:
        values["mean_concentration"] = float(sampled.posterior.concentration.mean())
    matched = table
    if reference and not is_whole:
        index = np.flatnonzero(sampled.counted.k == reference.k_of_draws)
        matched = sampled.counted.take(index if len(index) else np.arange(1))  # scan needs a draw
        scanned = scan(job.data, matched, groups)
    if reference and not is_point:
        values |= reference.switching(matched, scanned)
    if reference and truth is not None:
        values |= reference.estimates(matched, scanned, intervals=not is_point)
    if truth is not None:
        values |= density_errors(table, job, truth)
    return values
