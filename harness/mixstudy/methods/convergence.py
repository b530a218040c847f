"""Whether chains can be trusted, judged on quantities that relabelling leaves unchanged."""

import math

import numpy as np
from arviz_stats.base import array_stats

from mixstudy.numerics.arrays import Floats, Ints

MAX_RHAT = 1.05
MIN_EFFECTIVE_DRAWS = 100
MAX_P_K_ERROR = 0.03
_BATCHES = 32
_FEWEST_DRAWS = 4  # a chain


def frequencies(k: Ints, k_max: int) -> Floats:
    """Of 1..k_max."""
    return np.bincount(k.ravel(), minlength=k_max + 1)[1:] / k.size


def batch_errors(k: Ints, k_max: int) -> Floats:
    """Standard errors of `frequencies`, from batches that never span two chains."""
    cuts = min(math.ceil(_BATCHES / len(k)), k.shape[1])
    batches = [frequencies(batch, k_max) for chain in k for batch in np.array_split(chain, cuts)]
    if len(batches) < 2:
        return np.full(k_max, np.nan)
    return np.asarray(np.std(batches, axis=0, ddof=1) / math.sqrt(len(batches)))


def total_error(errors: Floats | float) -> float:
    """The expected total variation between an estimate with these errors and its limit."""
    return float(np.sum(errors)) / math.sqrt(2 * math.pi)


def p_k_problems(errors: Floats) -> list[str]:
    if (error := total_error(errors)) <= MAX_P_K_ERROR:
        return []
    return [
        f"The posterior of k is imprecise: its total error is {error:.3f}, over {MAX_P_K_ERROR}."
    ]


def effective_size(trace: Floats | Ints) -> float:
    if trace.min() == trace.max():
        return math.nan
    return float(array_stats.ess(trace.astype(float), method="mean"))


def _split_rhat(trace: Floats | Ints) -> float:
    half = trace.shape[1] // 2
    halves = np.concatenate([trace[:, :half], trace[:, -half:]]).astype(float)
    if not np.ptp(halves, axis=1).any():  # a k that rightly never moves, or chains stuck apart
        return math.inf if np.ptp(halves) else 1.0
    return float(array_stats.rhat(halves, method="identity"))


def diagnose(deviance: Floats, k: Ints) -> tuple[dict[str, float], list[str]]:
    """The diagnostics of (chain, draw) traces, and what they find wrong."""
    if deviance.shape[1] < _FEWEST_DRAWS:
        return {}, ["The chains are too short to be checked."]
    values = {
        "rhat": max(_split_rhat(deviance), _split_rhat(k)),
        "ess_deviance": effective_size(deviance),
        "ess_k": effective_size(k),
    }
    problems = []
    if not values["rhat"] <= MAX_RHAT:
        problems.append(f"The chains disagree: R-hat is {values['rhat']:.2f}, over {MAX_RHAT}.")
    if values["ess_deviance"] < MIN_EFFECTIVE_DRAWS:
        problems.append(
            f"The deviance has only {values['ess_deviance']:.0f} effective draws, "
            f"under {MIN_EFFECTIVE_DRAWS}."
        )
    return values, problems
