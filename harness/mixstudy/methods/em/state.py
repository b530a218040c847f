"""What EM works on.

A point is a mixture in standard units, with a row for each component: its weight, its d means,
and the lower triangle of its covariances. A scalar sample has d = 1. For rounded vectors these
are the covariances of the recorded points, which hold the rounding's own.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.model.allocation import Allocation
from mixstudy.model.components import by_family, new_mixture
from mixstudy.model.components.vector.records import form_of
from mixstudy.model.data import Data
from mixstudy.model.likelihood import new_rows
from mixstudy.model.mixture import Mixture
from mixstudy.model.units import VectorUnits
from mixstudy.numerics.arrays import Floats, Record, Singles
from mixstudy.numerics.jit import inline
from mixstudy.numerics.matrices import Form

WEIGHT, MEAN = 0, 1  # columns of a point


class Plan(Record):
    is_common: bool
    is_spherical: bool
    most_iterations: int  # of one climb
    iterations: int  # made so far, in all


class State(NamedTuple):
    data: Data
    rows: Singles
    mixture: Mixture
    allocation: Allocation
    plan: Plan
    edges: Floats  # of the cells of rounded scalars, in order
    blur: Floats  # the variance that rounding adds to each coordinate of a vector
    trail: Floats  # two points

    @classmethod
    def of(cls, job: Job, largest_k: int, most_iterations: int) -> "State":
        plan, prior, data, d = Plan.zeros(), job.stated_prior, job.data, job.observations.d
        plan.is_common, plan.most_iterations = prior.variance == "common", most_iterations
        mixture: Any = new_mixture(data.units)
        if d > 1:
            mixture.is_full = prior.covariance == "full"
            plan.is_spherical = prior.covariance == "spherical"
            sums, edges = Allocation.zeros(d), np.empty(0)
            blur = cast(VectorUnits, data.units).blur
        else:
            sums, edges, blur = Allocation.zeros(), _edges(job), np.zeros(1)
        trail = np.zeros((2, largest_k, MEAN + d * (d + 3) // 2))
        return cls(data, new_rows(data, largest_k), mixture, sums, plan, edges, blur, trail)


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
def _of_scalars(mixture: Any) -> Form:
    return Form(1, False)


_form_of = by_family(_of_scalars, form_of)


@inline
def form(state: State) -> Form:
    """Unless it is full, a point's entries off the diagonal mean nothing."""
    return _form_of(state.mixture)


@inline
def dimension(state: State) -> int:
    return form(state).d


@inline
def covariance(d: int, row: int, column: int) -> int:
    """The column of a point that holds this entry, at or below the diagonal."""
    return MEAN + d + row * (row + 1) // 2 + column


@inline
def copy_point(state: State, source: Floats, target: Floats, k: int) -> None:
    d = dimension(state)
    for j in range(k):
        for at in range(covariance(d, d, 0)):
            target[j, at] = source[j, at]
