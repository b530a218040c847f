"""Deviance and the information criteria, with their Monte Carlo errors."""

import numpy as np

from mixstudy.methods.convergence import batch_error
from mixstudy.metrics.scan import Scan
from mixstudy.numerics.arrays import Floats, Ints


def criteria(deviance: Floats, batch: Ints, scanned: Scan) -> dict[str, float]:
    """A batch's share of a criterion is the change that it makes to draws times the criterion.

    To first order that is the delta method's, and it needs no memory for each batch and value.
    """
    sizes = np.bincount(batch)
    so_far = np.maximum(np.cumsum(sizes), 1)
    mean_deviance = np.cumsum(np.bincount(batch, deviance.ravel())) / so_far
    running = {
        "dic": 2 * mean_deviance + 2 * scanned.log_predictive,
        "waic": -2 * scanned.log_predictive + 2 * scanned.penalty,
    }
    values = {"mean_deviance": float(mean_deviance[-1])}
    for name, criterion in running.items():
        shares = np.diff(np.cumsum(sizes) * (criterion - criterion[-1]), prepend=0)
        values |= {name: float(criterion[-1]), f"{name}_se": float(batch_error(shares, sizes))}
    return values
