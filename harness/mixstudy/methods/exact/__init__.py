"""The posterior for a small sample, summed over every partition. It shares no kernel with others.

Means are integrated in closed form. What the blocks of a partition share, the precision rate or
a common precision, is integrated by the trapezoid rule in its logarithm, as is each block's own
precision. Given the shared quantity, a recursion over subsets sums the partitions of each shape.
"""

import math

import numpy as np
from scipy.special import gammaln, logsumexp

from mixstudy.errors import InputError
from mixstudy.methods.exact.shapes import Shapes, sum_partitions
from mixstudy.methods.exact.weights import concentration_nodes, log_partition_probabilities
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import ExactSettings
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.numerics.arrays import Floats

_TAIL = 16.0  # a grid stops where its integrand has fallen by about e to this power
_MOST_NODES = 4000
_LARGEST_LOG = 90.0  # of a precision; beyond it a power of the precision overflows
_NODES_AT_ONCE = 32
_MOST_EDGE_MASS = 1e-5


def _grid(low: float, high: float, shape: float) -> Floats:
    """Logarithms of nodes, close enough for a peak like that of a gamma density of this shape."""
    step = min(0.4, 1 / math.sqrt(shape))
    if (high - low) / step > _MOST_NODES:
        raise InputError("this prior on the precisions is too sharp for exact; use rjmcmc")
    return np.arange(max(low, -4 * _LARGEST_LOG), min(high, _LARGEST_LOG), step)


def _gamma_masses(logs: Floats, shape: float, log_rate: Floats | float) -> Floats:
    """Trapezoid weights times a gamma density, at nodes whose logarithms are `logs`."""
    scaled = np.minimum(np.add.outer(logs, log_rate), 700)
    return np.asarray(
        np.exp(shape * scaled - np.exp(scaled) - gammaln(shape)) * (logs[1] - logs[0])
    )


def _rate_nodes(prior: StandardPrior, y: Floats) -> tuple[Floats, Floats]:
    """Logarithms of the precision rate, and their prior masses."""
    if not prior.random_rate:
        return np.log([prior.precision_rate]), np.ones(1)
    gaps = np.diff(np.unique(y))
    typical = math.log(prior.rate_shape / prior.rate_rate)
    low = min(typical, 2 * math.log(gaps.min())) - _TAIL / min(prior.rate_shape, 1)
    shape = prior.rate_shape + min(prior.k_max, len(y)) * prior.precision_shape
    high = math.log(2 * (shape + _TAIL) / prior.rate_rate)
    logs = _grid(max(low, 10 - _LARGEST_LOG), high, shape)
    masses = _gamma_masses(logs, prior.rate_shape, math.log(prior.rate_rate))
    # Below the first node, only partitions that do not depend on the rate have any mass.
    masses[0] += max(1 - masses.sum(), 0)
    return logs, masses


def _precision_nodes(prior: StandardPrior, log_rates: Floats, n: int) -> tuple[Floats, Floats]:
    """Logarithms of a precision, and their prior masses (precision, rate)."""
    shape, fullest = prior.precision_shape, prior.precision_shape + n / 2
    widest = math.log(n * (1 + abs(prior.mean_center)) ** 2)  # a variance that reaches the prior
    low = min(math.log(shape) - log_rates.max(), -widest) - _TAIL / min(shape, 2)
    logs = _grid(low, math.log(4 * fullest + 2 * _TAIL) - log_rates.min(), fullest)
    return logs, _gamma_masses(logs, shape, log_rates)


def _block_likelihoods(prior: StandardPrior, y: Floats, log_precisions: Floats) -> Floats:
    """(subset, precision): the density of a subset's values if they form one component."""
    members = (np.arange(1, 2 ** len(y))[:, None] >> np.arange(len(y))) & 1
    size = members.sum(axis=1, keepdims=True)
    average = (members * y).sum(axis=1, keepdims=True) / size
    squares = (members * (y - average) ** 2).sum(axis=1, keepdims=True)
    precision = np.exp(log_precisions)
    spread = 1 / prior.mean_precision + 1 / (size * precision)  # variance of the average
    log_density = (size - 1) * (log_precisions - math.log(2 * math.pi)) - precision * squares
    log_density -= np.log(2 * math.pi * size * spread) + (average - prior.mean_center) ** 2 / spread
    return np.vstack([np.zeros_like(precision), np.exp(log_density / 2)])


def _sums_by_shape(job: Job, shapes: Shapes) -> tuple[Floats, Floats]:
    """(shape, node): the likelihood times the shared quantity's mass; and each node's sharpness."""
    prior = job.guiding_prior(None)
    y = job.standard_values
    log_rates, masses = _rate_nodes(prior, y)
    log_precisions, given_rate = _precision_nodes(prior, log_rates, len(y))
    blocks = _block_likelihoods(prior, y, log_precisions)
    if prior.common_variance:
        masses = given_rate @ masses
    else:
        blocks = blocks @ given_rate
    parts = np.array_split(blocks, math.ceil(len(masses) / _NODES_AT_ONCE), axis=1)
    sums = np.hstack([sum_partitions(np.ascontiguousarray(part), shapes) for part in parts])
    return sums * masses, log_precisions if prior.common_variance else -log_rates


def sample(job: Job, settings: ExactSettings) -> Posterior:
    prior, y = job.prior, job.observations.values
    shapes = Shapes.of(len(y), min(len(y), prior.k_max))
    sums, sharpness = _sums_by_shape(job, shapes)
    concentrations, log_masses = concentration_nodes(prior, len(y))
    log_k = np.array(prior.log_k_probabilities() if prior.has_k else [0.0])
    log_joint = log_partition_probabilities(prior, shapes.sizes, concentrations)
    with np.errstate(divide="ignore"):
        log_joint += np.log(sums.sum(axis=1))[:, None, None] + log_k[:, None] + log_masses
    if not np.isfinite(log_joint.max()):
        raise InputError("the sample is too unlikely under this prior for exact; use rjmcmc")
    joint = np.exp(log_joint - logsumexp(log_joint))  # (shape, k, concentration)
    p_shape, blocks = joint.sum(axis=(1, 2)), np.count_nonzero(shapes.sizes, axis=1)
    if not isinstance(prior.precision_rate, float) and len(set(y)) < len(y):
        _refuse_if_improper(sums, p_shape, sharpness)
    values: dict[str, float | Floats] = {
        "p_filled": p_shape @ np.eye(prior.k_max)[blocks - 1],
        "p_filled_se": np.zeros(prior.k_max),
    }
    if prior.has_random_concentration:
        values["mean_concentration"] = float(joint.sum(axis=(0, 1)) @ concentrations)
    if prior.has_k:
        with np.errstate(invalid="ignore", divide="ignore"):  # NaN where the prior rules k out
            log_marginal = logsumexp(log_joint, axis=(0, 2)) - log_k
        values["log_marginal_likelihood"] = log_marginal - len(y) * math.log(job.units.scale)
        values |= {"p_k": joint.sum(axis=(0, 2)), "p_k_se": np.zeros(prior.k_max)}
    return Posterior(values=values)


def _refuse_if_improper(sums: Floats, p_shape: Floats, sharpness: Floats) -> None:
    """With ties, mass can pile up without end where components are far narrower than any gap."""
    beyond = sharpness > sharpness.max() - _TAIL / 2
    shares = sums[:, beyond].sum(axis=1) / np.maximum(sums.sum(axis=1), np.finfo(float).tiny)
    if (shares * p_shape).sum() > _MOST_EDGE_MASS:
        raise InputError(
            "the repeated values make this posterior improper; give precision_rate a number, or "
            "use rjmcmc with a resolution"
        )
