"""Every cube variable of one fit."""

import numpy as np

from mixstudy.metrics import labels
from mixstudy.metrics.criteria import criteria
from mixstudy.metrics.filled import filled_posterior
from mixstudy.metrics.predictive import density_errors
from mixstudy.metrics.sampled import Sampled
from mixstudy.metrics.scan import scan
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats
from mixstudy.samplers.convergence import frequencies

Values = dict[str, float | Floats]
# Of the squared range. Densities lose their precision not far below it.
_COLLAPSED_VARIANCE = 1e-22


def truth_values(truth: Truth) -> Values:
    return {
        "k_true": len(truth.means),
        "filled_true": int(np.count_nonzero(np.bincount(truth.allocation))),
        "true_weight": truth.weights,
        "true_mean": truth.means,
        "true_variance": truth.variances,
    }


def measure(sampled: Sampled, given: Values, known_k: int | None, truth: Truth | None) -> Values:
    """What the draws tell, beside what the sampler has `given`."""
    job, table, values = sampled.job, sampled.table, dict(given)
    data, lane = job.packed
    if not known_k and "p_k" not in values:
        values["p_k"] = frequencies(table.k, job.prior.k_max)
    if "p_filled" not in values:
        values["p_filled"] = filled_posterior(job, sampled.unlabelled, known_k or job.prior.k_max)
    if truth is None:
        best = sampled.best(int(np.bincount(table.k).argmax()))
        allocation, means = labels.best_allocation(best, data, lane), best.mean[:, 0]
    else:
        allocation, means = truth.allocation, truth.means
    scanned = scan(data, table, labels.filled_groups(allocation, means, data, lane))
    values |= criteria(sampled.deviance, scanned, data) | labels.switching(scanned, means)
    if truth is not None:
        values |= labels.component_estimates(table, scanned, truth)
        values |= density_errors(table, job.units, truth)
    return values


def collapse_problems(sampled: Sampled) -> list[str]:
    narrowest = np.fmin.reduce(sampled.table.variance, axis=None)
    if narrowest > _COLLAPSED_VARIANCE * sampled.job.units.scale**2:
        return []
    return [
        "A component shrank to a point, so the deviance means nothing. If values repeat, the "
        "posterior is improper: give their resolution."
    ]
