"""Deviance and the information criteria."""

from mixstudy.metrics.scan import Scan
from mixstudy.model.data import COUNT, Data
from mixstudy.numerics.arrays import Floats


def criteria(deviance: Floats, scanned: Scan, data: Data) -> dict[str, float]:
    count = data.fields[COUNT].ravel()
    log_predictive = float((count * scanned.log_mean_density).sum()) - data.log_scale
    penalty = float((count * scanned.log_density_variance).sum())
    mean_deviance = float(deviance.mean())
    return {
        "mean_deviance": mean_deviance,
        "dic": 2 * mean_deviance + 2 * log_predictive,
        "waic": -2 * log_predictive + 2 * penalty,
    }
