"""Every cube variable of one fit."""

import numpy as np

from mixstudy.methods.convergence import frequencies
from mixstudy.metrics import labels
from mixstudy.metrics.criteria import criteria
from mixstudy.metrics.filled import filled_posterior
from mixstudy.metrics.predictive import density_errors
from mixstudy.metrics.sampled import Sampled
from mixstudy.metrics.scan import scan
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats

Values = dict[str, float | Floats]
# Of the squared range. Densities lose their precision not far below it.
_COLLAPSED_VARIANCE = 1e-22
_NEGLIGIBLE = 0.01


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


def degeneracies(sampled: Sampled, values: Values) -> list[str]:
    """Ways in which the model itself leaves DIC and WAIC without meaning."""
    job = sampled.job
    if (
        np.fmin.reduce(sampled.table.variance, axis=None)
        <= _COLLAPSED_VARIANCE * job.units.scale**2
    ):
        return [
            "A component shrank to a point, so the deviance means nothing. If values repeat, the "
            "posterior is improper: give their resolution."
        ]
    # With every value alone nothing holds the rate up, and the mean density is infinite.
    rate, all_alone = (
        job.prior.precision_rate,
        np.asarray(values["p_filled"])[job.data.n - 1 :].sum(),
    )
    is_unbounded = not isinstance(rate, float) and rate.shape <= 0.5 and job.data.exact_blocks > 0
    if is_unbounded and all_alone > _NEGLIGIBLE:
        return [
            "Every value can have a component to itself, so DIC and WAIC have no finite limit. "
            "Keep k below the number of values."
        ]
    return []
