"""Points drawn uniformly in a box, as published, with the box adjusted from their margins.

A tight box alone would cut off mass. So the earlier, wider boxes keep a share of the points, and
each point is weighed by the density of all boxes together. Boxes come in two series: in order of
the means, as published, and in order of the weights, where a nearly empty component can roam.
"""

import math

import numpy as np
from scipy.special import softmax

from mixstudy.methods.convergence import BATCHES
from mixstudy.methods.fu_wang.boxes import MEAN, WEIGHT, Box, free_coordinates, in_order
from mixstudy.methods.fu_wang.cloud import Cloud
from mixstudy.methods.job import Job
from mixstudy.model.densities import log_likelihoods, log_priors
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import kernel

_ADJUSTMENTS = 8
_TAIL = 0.01  # of each margin, left outside before the box is widened
_NEARLY_EMPTY = 5  # observations
_WIDENING = 0.15  # of a side, at each end
_PILOT_SHARE = 1 / 32  # of the points, for each adjustment
_FEWEST_PILOT_POINTS = 10_000
_GUIDES = 50  # effective points behind the margins that set the next box
_PRIOR_SDS = 6
_CHUNK = 50_000


@kernel
def _exp(x: Floats) -> Floats:
    """np.exp, outside a kernel, rounds differently on different processors."""
    return np.exp(x)


class _Space:
    def __init__(self, job: Job, k: int) -> None:
        self.job, self.k, self.prior = job, k, job.standard_prior(k)
        self.free = free_coordinates(k, self.prior.common_variance)

    def seed(self) -> int:
        return int(self.job.rng.integers(2**63))

    def widest_box(self) -> Box:
        prior, start = self.prior, self.job.units.start
        reach = _PRIOR_SDS / math.sqrt(prior.mean_precision)
        means = min(prior.mean_center - reach, start - 1), max(prior.mean_center + reach, start + 2)
        rate = prior.rate_shape / prior.rate_rate if prior.random_rate else prior.precision_rate
        typical = rate / prior.precision_shape
        variances = math.log(min(1e-8, typical * 1e-3)), math.log(max(1e2, typical * 1e4))
        return self._even_box(means, variances)

    def sample_box(self) -> Box:
        start = self.job.units.start
        return self._even_box((start, start + 1), (math.log(1e-4), 0.0))

    def _even_box(self, means: tuple[float, float], log_variances: tuple[float, float]) -> Box:
        sides = np.array([(0, 1), means, log_variances])
        low, high = np.repeat(sides.T[..., None], self.k, axis=2)
        return Box(low, high, self.free, None)

    def roaming_box(self, by_weight: Box) -> Box:
        """The same box, but with its lightest component nearly empty and anywhere in the prior."""
        low, high = by_weight.low.copy(), by_weight.high.copy()
        reach = _PRIOR_SDS / 2 / math.sqrt(self.prior.mean_precision)
        low[WEIGHT, 0], high[WEIGHT, 0] = 0, min(_NEARLY_EMPTY / max(self.job.data.n, 1), 1)
        low[MEAN, 0], high[MEAN, 0] = self.prior.mean_center - reach, self.prior.mean_center + reach
        return Box(low, high, self.free, by_weight.order)

    def mixtures(self, points: Floats) -> MixtureTable:
        (center, scale, _), (weight, mean, log_variance) = self.job.units, points
        parts = weight.copy(), mean * scale + center, _exp(log_variance.copy()) * scale**2
        return MixtureTable(np.full(points.shape[2], self.k), *parts)

    def weigh(self, points: Floats) -> tuple[Floats, Floats, MixtureTable]:
        """Log posterior density of each point as a set, its deviance, and the best points."""
        table = self.mixtures(points)
        log_likelihood = log_likelihoods(self.job.data, table)
        log_posterior = log_likelihood + log_priors(self.job.data, table, self.prior)
        best = [values.argmax() for values in (log_posterior, log_likelihood) if len(values)]
        log_variances = points[2, self.free[2]]
        log_scales = (self.k + 2 * len(log_variances)) * math.log(self.job.units.scale)
        log_jacobian = log_variances.sum(axis=0) + log_scales + math.lgamma(self.k + 1)
        return log_posterior + log_jacobian, -2 * log_likelihood, table.take(np.array(best, int))

    def adjusted_boxes(self, widest: Box, order: int, size: int) -> list[Box]:
        """Each fits the margins of a pilot cloud, flattened until enough points have a say."""
        boxes = [self.sample_box()]
        for _ in range(_ADJUSTMENTS):
            points = in_order(boxes[-1].draw(size, self.seed()), order)
            if points.shape[2] < 2 * _GUIDES:
                break
            log_density = np.maximum(self.weigh(points)[0], -1e300)
            while ((weights := softmax(log_density)) ** 2).sum() > 1 / _GUIDES:
                log_density *= 0.8
            matters = weights > 1e-3 * _TAIL / len(weights)
            low, high = np.quantile(
                points[..., matters],
                (_TAIL, 1 - _TAIL),
                axis=2,
                weights=weights[matters],
                method="inverted_cdf",
            )
            margin = _WIDENING * (high - low)
            ends = np.clip([low - margin, high + margin], widest.low, widest.high)
            boxes.append(Box(ends[0], ends[1], self.free, order))
        return boxes[1:]


def _log_coverage(boxes: list[Box], points: Floats) -> Floats:
    """The log of the boxes' summed densities."""
    ordered = {None: points, MEAN: in_order(points, MEAN), WEIGHT: in_order(points, WEIGHT)}
    coverage = np.full(points.shape[2], -np.inf)
    for box in boxes:
        np.logaddexp(coverage, box.log_density, out=coverage, where=box.holds(ordered[box.order]))
    return coverage


def _batches(index: Ints) -> Ints:
    return index % BATCHES


def uniform_cloud(job: Job, k: int, points: int) -> Cloud:
    space = _Space(job, k)
    widest = space.widest_box()
    pilot = int(np.clip(points * _PILOT_SHARE, _FEWEST_PILOT_POINTS, 4 * _CHUNK))
    boxes = [widest, space.sample_box(), *space.adjusted_boxes(widest, MEAN, pilot)[1:]]
    if k > 1:
        by_weight = space.adjusted_boxes(widest, WEIGHT, pilot)[-2:]
        boxes += [*by_weight, *map(space.roaming_box, by_weight)]
    each = points // len(boxes)
    # Points are drawn again from their seeds when wanted, since they would fill the memory.
    chunks = [
        (box, min(_CHUNK, each - first), space.seed())
        for box in boxes
        for first in range(0, each, _CHUNK)
    ]
    log_weights, deviances, bests = [], [], []
    for box, size, seed in chunks:
        drawn = box.draw(size, seed)
        log_density, deviance, best = space.weigh(drawn)
        log_weights.append(log_density - _log_coverage(boxes, drawn) - math.log(each))
        deviances.append(deviance)
        bests.append(best)
    starts = np.cumsum([0, *map(len, deviances)])

    def redraw(index: Ints) -> MixtureTable:
        home, chosen = (
            np.searchsorted(starts, index, side="right") - 1,
            np.empty((3, k, len(index))),
        )
        for number in np.unique(home):
            here, (box, size, seed) = home == number, chunks[number]
            chosen[..., here] = box.draw(size, seed)[..., index[here] - starts[number]]
        return space.mixtures(in_order(chosen, MEAN))

    log_weight = np.concatenate(log_weights)
    relative_variance = float((softmax(log_weight) ** 2).sum() - 1 / len(log_weight))
    best = MixtureTable.joined(bests)
    deviance = np.concatenate(deviances)
    return Cloud(k, log_weight, deviance, relative_variance, 0.0, best, redraw, _batches)
