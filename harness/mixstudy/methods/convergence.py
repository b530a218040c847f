"""Monte Carlo errors, effective sizes and R-hat of plain arrays, and their limits."""

import math

import numpy as np
from arviz_stats.base import array_stats

from mixstudy.numerics.arrays import Floats, Ints

MAX_RHAT = 1.05
MIN_EFFECTIVE_DRAWS = 100
MAX_P_K_ERROR = 0.03
BATCHES = 32


def usual_draws(d: int) -> int:
    """The most that chains of no stated length keep. Those of vectors cost more to measure."""
    return 40_000 // d


def chain_batches(chains: int, length: int) -> Ints:
    """Each draw's batch, from 0. No batch spans two chains."""
    cuts = min(math.ceil(BATCHES / chains), length)
    return (np.arange(length) * cuts // length + cuts * np.arange(chains)[:, None]).ravel()


def batch_error(totals: Floats | Ints, sizes: Floats | Ints) -> Floats:
    """The standard error of a mean, from independent batches' totals along the last axis."""
    batches, count = np.count_nonzero(sizes), sizes.sum()
    residuals = totals - totals.sum(axis=-1, keepdims=True) * (sizes / count)
    inflation = batches / (batches - 1) if batches > 1 else math.nan
    return np.asarray(np.sqrt(inflation * (residuals**2).sum(axis=-1)) / count)


def frequencies(counts: Ints, batch: Ints, largest: int) -> tuple[Floats, Floats]:
    """Of 1..largest among `counts`, whose last axis runs over the draws; and their errors."""
    batches = int(batch.max()) + 1
    table = np.bincount((counts * batches + batch).ravel(), minlength=(largest + 1) * batches)
    table = table.reshape(-1, batches)
    return table[1:].sum(axis=1) / counts.size, batch_error(table[1:], table.sum(axis=0))


def total_error(errors: Floats | float) -> float:
    """The expected total variation between an estimate with these errors and its limit."""
    return float(np.sum(errors)) / math.sqrt(2 * math.pi)


def effective_size(trace: Floats | Ints) -> float:
    """Of a (chain, draw) trace; NaN if it never moves."""
    if trace.min() == trace.max():
        return math.nan
    return float(array_stats.ess(trace.astype(float), method="mean"))


def split_rhat(trace: Floats | Ints) -> float:
    half = trace.shape[1] // 2
    halves = np.concatenate([trace[:, :half], trace[:, -half:]]).astype(float)
    if not np.ptp(halves, axis=1).any():  # a k that rightly never moves, or chains stuck apart
        return math.inf if np.ptp(halves) else 1.0
    return float(array_stats.rhat(halves, method="identity"))
