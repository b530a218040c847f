"""Boxes of mixtures with one k, in standard units.

Points are an array (parameter, component, point) of weights, means and log variances. A box puts
the components in the order of one parameter, and bounds every coordinate that is free.
"""

import math
from dataclasses import dataclass

import numpy as np

from mixstudy.numerics.arrays import Bools, Floats

WEIGHT, MEAN, LOG_VARIANCE = range(3)


def in_order(points: Floats, parameter: int) -> Floats:
    return np.take_along_axis(points, points[parameter].argsort(axis=0)[None], axis=1)


def free_coordinates(k: int, common_variance: bool) -> Bools:
    """(parameter, component): all but the last weight and the copies of a common variance."""
    free = np.ones((3, k), bool)
    free[WEIGHT, -1] = False
    free[LOG_VARIANCE, 1:] = not common_variance
    return free


@dataclass(frozen=True)
class Box:
    low: Floats  # (parameter, component)
    high: Floats
    free: Bools
    order: int | None  # None if the box is alike for all components, and has any weights

    def draw(self, size: int, seed: int) -> Floats:
        """Uniform points, less those that are no mixture or out of order."""
        points = np.random.default_rng(seed).random((*self.low.shape, size))
        points = points * (self.high - self.low)[..., None] + self.low[..., None]
        weights = points[WEIGHT]
        if self.order is None:
            weights[:-1] = np.diff(np.sort(weights[:-1], axis=0), axis=0, prepend=0)
        weights[-1] = 1 - weights[:-1].sum(axis=0)
        points[LOG_VARIANCE, ~self.free[LOG_VARIANCE]] = points[LOG_VARIANCE, 0]
        is_kept = weights[-1] > 0
        if self.order is not None:
            is_kept &= (np.diff(points[self.order], axis=0) > 0).all(axis=0)
        return points.compress(is_kept, axis=2)

    def holds(self, ordered: Floats) -> Bools:
        """`ordered` has its components in this box's order."""
        inside = (self.low[..., None] <= ordered) & (ordered <= self.high[..., None])
        return np.asarray(inside[self.free].all(axis=0))

    @property
    def log_density(self) -> float:
        """Of a drawn point, as a set of components, counting the points that were dropped."""
        k = self.low.shape[1]
        unordered = math.lgamma(k + 1) + math.lgamma(k) if self.order is None else 0.0
        return unordered - float(np.log((self.high - self.low)[self.free]).sum())
