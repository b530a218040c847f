"""Deviance and the information criteria, with their Monte Carlo errors."""

import numpy as np

from mixstudy.methods.convergence import batch_error
from mixstudy.metrics.scan import Scan
from mixstudy.numerics.arrays import Floats, Ints


def criteria(deviance: Floats, batch: Ints, scanned: Scan) -> dict[str, float]:
    sizes, deviances = np.bincount(batch), np.bincount(batch, deviance.ravel())
    log_predictive, (of_predictive, of_penalty) = scanned.log_predictive[0], scanned.shares
    return {
        "dic": 2 * float(deviance.mean() + log_predictive),
        "dic_se": 2 * float(batch_error(deviances + of_predictive, sizes)),
        "waic": 2 * float(scanned.penalty[0] - log_predictive),
        "waic_se": 2 * float(batch_error(of_penalty - of_predictive, sizes)),
    }
