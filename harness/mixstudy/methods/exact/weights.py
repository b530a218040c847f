"""The prior probability of a partition, with the weights integrated out."""

import math

import numpy as np
from scipy.special import gammainccinv, gammaincinv, gammaln, logsumexp

from mixstudy.model.partition_prior import GammaHyperprior, PartitionPrior
from mixstudy.numerics.arrays import Floats, Ints

_TAIL = 1e-14
_FAR_BELOW = 25.0  # in logarithms; so far below 1, a concentration fills no second component


def concentration_nodes(prior: PartitionPrior, n: int) -> tuple[Floats, Floats]:
    """Concentrations and the logarithms of their prior masses, by the trapezoid rule in logs.

    A partition of n values moves the hyperprior's shape by less than n either way.
    """
    law = prior.weight_concentration
    if not isinstance(law, GammaHyperprior):
        return np.array([law]), np.zeros(1)
    low = floor = min(-math.log(law.rate), 0) - _FAR_BELOW
    if law.shape > n + 1:
        low = max(low, math.log(gammaincinv(law.shape - n, _TAIL) / law.rate))
    high = math.log(gammainccinv(law.shape + n, _TAIL) / law.rate)
    step = 0.7 / math.sqrt(law.shape + n + 2)
    logs = np.arange(low, high, step)
    from_mean = logs - math.log(law.shape / law.rate)
    masses = law.shape * (from_mean - np.expm1(from_mean))
    if low == floor:  # the nodes below form a geometric series, and all act as 0 does
        below = masses[0] - law.shape * step - math.log(-math.expm1(-law.shape * step))
        logs, masses = np.append(low - 4 * _FAR_BELOW, logs), np.append(below, masses)
    return np.exp(logs), masses - logsumexp(masses)


def _log_rising(start: Floats, n: int) -> Floats:
    """(m, node): log of start (start + 1) ... (start + m - 1), for m from 0 to n."""
    terms = np.log(np.add.outer(np.arange(n), start))
    return np.vstack([np.zeros_like(start), np.cumsum(terms, axis=0)])


def log_partition_probabilities(prior: PartitionPrior, sizes: Ints, c: Floats) -> Floats:
    """(shape, k, concentration): log p(partition | k, c). A prior without k has one entry for k."""
    n, blocks = int(sizes[0].sum()), np.count_nonzero(sizes, axis=1)[:, None]

    def dirichlet(k: int) -> Floats:
        each = c / k if prior.weight_prior == "dynamic" else c
        labellings = gammaln(k + 1) - gammaln(np.maximum(k - blocks + 1, 0))
        of_blocks = _log_rising(each, n)[sizes].sum(axis=1)
        return np.asarray(labellings + of_blocks - _log_rising(k * each, n)[n])

    if prior.has_k:
        return np.stack([dirichlet(k) for k in range(1, prior.k_max + 1)], axis=1)
    if prior.weight_prior == "sparse":
        return dirichlet(prior.k_max)[:, None]
    of_blocks = gammaln(np.maximum(sizes, 1)).sum(axis=1, keepdims=True)
    return np.asarray(blocks * np.log(c) + of_blocks - _log_rising(c, n)[n])[:, None]  # Ewens
