"""All that the updates need to know of which component holds each observation."""

import math
from typing import Annotated

import numpy as np

from mixstudy.model.data import COUNT, Data
from mixstudy.model.mixture import CAPACITY
from mixstudy.numerics.arrays import AXIS, LANES, Floats, Record, Singles
from mixstudy.numerics.jit import inline
from mixstudy.numerics.lanes import Lanes, load, where
from mixstudy.numerics.variates import Random, uniform_lanes

NEGLIGIBLE = 1e-20  # of an observation's largest term; products of less would be subnormal


def _moments(width: int) -> int:
    """The count; then each coordinate, before its products with those up to itself."""
    return (max(width, 1) + 1) * (max(width, 1) + 2) // 2


class Allocation(Record):
    # Room for the sums below, in each component's own standard units.
    lane_moments: Annotated[Singles, np.float32, (CAPACITY, _moments, LANES)]
    count: Annotated[Floats, float, CAPACITY]
    # Sums of (y - mean) and of its square.
    deviation: Annotated[Floats, float, (CAPACITY, AXIS)]
    square: Annotated[Floats, float, (CAPACITY, AXIS, AXIS)]
    filled: int


@inline
def draw_position(data: Data, block: int, copy: int, total: Lanes, random: Random) -> Lanes:
    """A uniform point below `total` in each lane that has this many copies; else out of reach."""
    is_real = load(data.fields, (COUNT, block)) > copy
    return where(is_real, uniform_lanes(random) * total, math.inf)


@inline
def step_over(position: Lanes, start: Lanes, row: Lanes) -> tuple[Lanes, Lanes]:
    """Whether `position` falls in the stretch that `row` adds to `start`; and the stretch's end."""
    end = start + row
    return (position > start) & (end >= position), end
