"""Points drawn uniformly in a box, as published, with the box adjusted from their margins.

A point is (means in rising order, log variances, stick-breaking fractions of the weights), in
standard units. A tight box alone would cut off mass, so the earlier, wider boxes keep a share of
the points, and each point is weighed by the density of all boxes together.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mixstudy.model.densities import log_likelihoods, log_priors
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Bools, Floats, Ints
from mixstudy.numerics.jit import kernel
from mixstudy.samplers.fu_wang.cloud import Cloud
from mixstudy.samplers.job import Job

_ADJUSTMENTS = 8
_PILOT_SHARE = 1 / 16  # of the points, for each adjustment
_FEWEST_PILOT_POINTS = 5000
_GUIDES = 50  # effective points behind the margins that set the next box
_TAIL = 0.01  # of each margin, left outside before the box is widened
_WIDENING = 0.15  # of a side, at each end
_PRIOR_SDS = 6
_CHUNK = 50_000


class _Box(NamedTuple):
    low: Floats  # (coordinate, 1)
    high: Floats

    def holds(self, points: Floats) -> Bools:
        return np.asarray(((self.low <= points) & (points <= self.high)).all(axis=0))


class _Space:
    def __init__(self, job: Job, k: int) -> None:
        self.job, self.k, self.prior = job, k, job.standard_prior(k)
        self.variances = 1 if self.prior.common_variance else k

    def _box(self, means: tuple[float, float], variances: tuple[float, float]) -> _Box:
        ends = np.array([means, np.log(variances), (0, 1)])
        sides = np.repeat(ends, [self.k, self.variances, self.k - 1], axis=0)
        return _Box(sides[:, :1], sides[:, 1:])

    def first_boxes(self) -> list[_Box]:
        """One over the prior, and one over the sample's range."""
        prior, start = self.prior, self.job.units.start
        reach = _PRIOR_SDS / math.sqrt(prior.mean_precision)
        means = min(prior.mean_center - reach, start - 1), max(prior.mean_center + reach, start + 2)
        rate = prior.rate_shape / prior.rate_rate if prior.random_rate else prior.precision_rate
        typical = rate / prior.precision_shape
        variances = min(1e-8, typical * 1e-3), max(1e2, typical * 1e4)
        return [self._box(means, variances), self._box((start, start + 1), (1e-4, 1))]

    def _is_symmetric(self, box: _Box) -> bool:
        return not (np.ptp(box.low[: self.k]) or np.ptp(box.high[: self.k]))

    def draw(self, box: _Box, size: int, seed: int) -> Floats:
        points = box.low + (box.high - box.low) * np.random.default_rng(seed).random(
            (len(box.low), size)
        )
        if self._is_symmetric(box):
            points[: self.k].sort(axis=0)
        return points[:, (np.diff(points[: self.k], axis=0) > 0).all(axis=0)]

    def log_density(self, box: _Box) -> float:
        """Of a point drawn in the box, counting those that were dropped as out of order."""
        folds = math.lgamma(self.k + 1) if self._is_symmetric(box) else 0.0
        return folds - float(np.log(box.high - box.low).sum())

    def mixtures(self, points: Floats) -> tuple[MixtureTable, Floats]:
        """Also the log Jacobian to the data's units, times k! for the order of the means."""
        (center, scale, _), k, size = self.job.units, self.k, points.shape[1]
        means, log_variances, fractions = np.split(points, [k, k + self.variances])
        left = np.cumprod(np.vstack([np.ones(size), 1 - fractions]), axis=0)
        weights = left * np.vstack([fractions, np.ones(size)])
        variances = np.broadcast_to(_exp(np.ascontiguousarray(log_variances)) * scale**2, (k, size))
        parts = (np.array(part, order="C") for part in (weights, means * scale + center, variances))
        constant = math.lgamma(k + 1) + (k + 2 * self.variances) * math.log(scale)
        log_jacobian = log_variances.sum(axis=0) + np.log(left[:-1]).sum(axis=0) + constant
        return MixtureTable(np.full(size, k), *parts), log_jacobian

    def weigh(self, points: Floats) -> tuple[Floats, Floats, MixtureTable]:
        """Log posterior density over the coordinates, deviance, and the best points."""
        table, log_jacobian = self.mixtures(points)
        log_likelihood = log_likelihoods(self.job.data, table)
        log_posterior = log_likelihood + log_priors(self.job.data, table, self.prior)
        best = [values.argmax() for values in (log_posterior, log_likelihood) if len(values)]
        return log_posterior + log_jacobian, -2 * log_likelihood, table.take(np.array(best, int))


def _adjust(space: _Space, boxes: list[_Box], size: int) -> _Box:
    """Fit a box to the margins of a pilot cloud, flattened until enough points have a say."""
    points = space.draw(boxes[-1], size, int(space.job.rng.integers(2**63)))
    if points.shape[1] < 2 * _GUIDES:
        return boxes[-1]
    log_density = space.weigh(points)[0]
    while (softmax(log_density) ** 2).sum() > 1 / _GUIDES:
        log_density *= 0.8
    low, high = np.quantile(
        points, (_TAIL, 1 - _TAIL), axis=1, weights=softmax(log_density), method="inverted_cdf"
    )[..., None]
    margin = _WIDENING * (high - low)
    return _Box(np.maximum(low - margin, boxes[0].low), np.minimum(high + margin, boxes[0].high))


def uniform_cloud(job: Job, k: int, points: int) -> Cloud:
    space = _Space(job, k)
    boxes = space.first_boxes()
    pilot = int(np.clip(points * _PILOT_SHARE, _FEWEST_PILOT_POINTS, 4 * _CHUNK))
    for _ in range(_ADJUSTMENTS):
        boxes.append(_adjust(space, boxes, pilot))
    each = points // len(boxes)
    # Points are drawn again from their seeds when wanted, since they would fill the memory.
    chunks = [
        (box, min(_CHUNK, each - first), int(job.rng.integers(2**63)))
        for box in boxes
        for first in range(0, each, _CHUNK)
    ]
    log_weights, deviances, bests = [], [], []
    for chunk in chunks:
        drawn = space.draw(*chunk)
        log_density, deviance, best = space.weigh(drawn)
        coverage = np.full(len(deviance), -np.inf)
        for box in boxes:
            np.logaddexp(coverage, space.log_density(box), out=coverage, where=box.holds(drawn))
        log_weights.append(log_density - coverage - math.log(each))
        deviances.append(deviance)
        bests.append(best)
    starts = np.cumsum([0, *map(len, deviances)])

    def redraw(index: Ints) -> MixtureTable:
        home = np.searchsorted(starts, index, side="right") - 1
        chosen = np.empty((len(boxes[0].low), len(index)))
        for number in np.unique(home):
            here = home == number
            chosen[:, here] = space.draw(*chunks[number])[:, index[here] - starts[number]]
        return space.mixtures(chosen)[0]

    log_weight = np.concatenate(log_weights)
    relative_variance = float((softmax(log_weight) ** 2).sum() - 1 / len(log_weight))
    best = MixtureTable.joined(bests)
    return Cloud(k, log_weight, np.concatenate(deviances), relative_variance, best, redraw)


@kernel
def _exp(x: Floats) -> Floats:
    """np.exp, outside a kernel, rounds differently on different processors."""
    return np.exp(x)
