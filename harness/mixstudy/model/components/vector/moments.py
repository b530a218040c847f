"""Each component's count, sum and sum of products.

They are summed in the component's own standard units, where single precision is enough however
thin it is.
"""

from mixstudy.model.allocation import Allocation
from mixstudy.model.components.vector.density import z_score
from mixstudy.model.components.vector.records import ONE, VectorMixture, form_of
from mixstudy.model.data import Data
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Singles
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import Lanes, any_lane, fma, lane_sum, load, singles, store, where
from mixstudy.numerics.matrices import first
from mixstudy.numerics.variates import Random


@inline
def moment_count(mixture: VectorMixture) -> int:
    d = form_of(mixture).d
    return 1 + d + (d * (d + 1) // 2 if mixture.is_full else d)


@inline
def add_shares(
    data: Data,
    block: int,
    mixture: VectorMixture,
    j: int,
    allocation: Allocation,
    share: Lanes,
    is_exact: bool,
) -> None:
    form, moments, matters, at = form_of(mixture), allocation.lane_moments, share > 0.0, 1
    # Near points share a block, so most blocks hold nothing of most components.
    if form.d > 2 and not any_lane(matters):
        return
    store(moments, (j, 0), load(moments, (j, 0)) + share)
    for row in range(form.d):
        z = where(matters, z_score(data, block, mixture, j, row), 0.0)
        weighted = share * z
        store(moments, (j, at), load(moments, (j, at)) + weighted)
        at += 1
        if form.is_full:
            store(mixture.z_lanes, row, z)
            for column in range(row):
                product = fma(weighted, load(mixture.z_lanes, column), load(moments, (j, at)))
                store(moments, (j, at), product)
                at += 1
        store(moments, (j, at), fma(weighted, z, load(moments, (j, at))))
        at += 1


@inline
def add_members(
    data: Data, block: int, mixture: VectorMixture, j: int, allocation: Allocation, is_member: Lanes
) -> None:
    add_shares(data, block, mixture, j, allocation, where(is_member, singles(1.0), 0.0), True)


@inline
def allocate_intervals(
    data: Data,
    block: int,
    mixture: VectorMixture,
    rows: Singles,
    allocation: Allocation,
    random: Random,
) -> None:
    """There are none: a chain holds a true value for each rounded coordinate."""


@routine
def sum_moments(mixture: VectorMixture, allocation: Allocation, j: int) -> None:
    form, moments, at = form_of(mixture), allocation.lane_moments, 1
    deviation, square = allocation.deviation[j], allocation.square[j]
    for row in range(form.d):
        deviation[row] = lane_sum(load(moments, (j, at)))
        at += 1
        for column in range(first(form, row), row + 1):
            square[row, column] = lane_sum(load(moments, (j, at)))
            at += 1
    matrices.apply(form, mixture.root[j], deviation, deviation)
    matrices.sandwich(form, mixture.root[j], square, mixture.room[ONE], square)


@routine
def copy_moments(
    mixture: VectorMixture, allocation: Allocation, j: int, to: int, times: float
) -> None:
    form = form_of(mixture)
    for row in range(form.d):
        allocation.deviation[to, row] = times * allocation.deviation[j, row]
    matrices.scale(form, times, allocation.square[j], allocation.square[to])
