"""What EM works on.

A point is a mixture in standard units, with a row for each component: its weight, its d means,
and its d x d covariances. A scalar sample has d = 1.
"""

from typing import NamedTuple

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.allocation import Allocation
from mixstudy.model.data import Data
from mixstudy.model.likelihood import new_rows
from mixstudy.model.mixture import Mixture
from mixstudy.numerics.arrays import Floats, Record, Singles
from mixstudy.numerics.jit import inline

WEIGHT, MEAN = 0, 1  # columns of a point


class Plan(Record):
    common_variance: bool
    most_iterations: int  # of one climb
    iterations: int  # made so far, in all


class State(NamedTuple):
    data: Data
    rows: Singles
    mixture: Mixture
    allocation: Allocation
    plan: Plan
    edges: Floats  # of the cells of rounded values, in order
    trail: Floats  # two points

    @classmethod
    def of(cls, job: Job, largest_k: int, most_iterations: int) -> "State":
        plan = Plan.zeros()
        plan.common_variance = job.stated_prior.variance == "common"
        plan.most_iterations = most_iterations
        rows, trail = new_rows(job.data, largest_k), np.zeros((2, largest_k, 3))
        return cls(job.data, rows, Mixture.zeros(), Allocation.zeros(), plan, _edges(job), trail)


def _edges(job: Job) -> Floats:
    lower, upper = job.observations.lower, job.observations.upper
    if not (is_rounded := (lower < upper) & np.isfinite(upper - lower)).any():
        return np.empty(0)
    lower, upper = lower[is_rounded], upper[is_rounded]
    edges = np.union1d(lower, upper)
    # Neighbouring cells meet only to within the rounding of floats.
    is_new = np.diff(edges, prepend=-np.inf) > (upper - lower).min() / 4
    return np.asarray((edges[is_new] - job.units.center) / job.units.scale)


@inline
def dimension(state: State) -> int:
    return 1


@inline
def covariance(d: int, row: int, column: int) -> int:
    """The column of a point that holds this entry."""
    return MEAN + d + row * d + column


@inline
def copy_point(state: State, source: Floats, target: Floats, k: int) -> None:
    d = dimension(state)
    for j in range(k):
        for at in range(covariance(d, d, 0)):
            target[j, at] = source[j, at]
