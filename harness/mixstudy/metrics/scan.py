"""One pass over the draws that gathers all that needs the likelihood of each observation."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixstudy.metrics.assignment import Assignment, maximize
from mixstudy.model.data import Data
from mixstudy.model.likelihood import evaluate, new_rows, sum_rows
from mixstudy.model.mixture import CAPACITY, Mixture, sort_order
from mixstudy.model.table import MixtureTable, read_component
from mixstudy.numerics.arrays import LANES, Floats, Ints, Record, Singles, aligned_zeros
from mixstudy.numerics.functions import LN2, exp2, log2
from mixstudy.numerics.jit import inline, kernel, routine
from mixstudy.numerics.lanes import (
    absolute,
    fma,
    lane_sum,
    load,
    maximum,
    singles,
    store,
    where,
    widen,
)

# For each lane, in log2: the density under the first draw, and the highest so far.
_FIRST, _HIGHEST = range(2)
# Sums over draws: of density / highest, of log2(density / first), and of that log's square.
_DENSITY, _LOG, _SQUARE = range(3)
_TINY_SCORE, _LEAST_SCORE = 1e-9, 1e-45


class Groups(NamedTuple):
    """Groups of observations, in the order of their means, to match to draws with this k."""

    k: int
    members: Singles  # (group, block, lane): how many of the lane's observations are in the group
    spans: Ints  # (group, 2): the blocks that hold any

    @classmethod
    def of(cls, k: int, count: int, group: Ints, data: Data, lane: Ints) -> "Groups":
        members = aligned_zeros((count, *data.fields.shape[1:]), np.float32)
        places = np.bincount(group * members[:1].size + lane, minlength=members.size)
        members[:] = places.reshape(members.shape)
        used = members.max(axis=2) > 0
        spans = np.stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)], 1)
        return cls(k, members, np.ascontiguousarray(spans))


class Scan(NamedTuple):
    """Densities are in standard units, for each lane, over all draws."""

    log_mean_density: Floats
    log_density_variance: Floats
    matches: NDArray[np.int8]  # (draw with the groups' k, group): the component matched to it
    switched: int  # draws whose matched means are out of order


class _Ordering(Record):
    order: Annotated[Ints, int, CAPACITY]
    mean: Annotated[Floats, float, CAPACITY]


class _Work(NamedTuple):
    mixture: Mixture
    ordering: _Ordering
    assignment: Assignment
    rows: Singles
    levels: Singles
    sums: Floats


def scan(data: Data, table: MixtureTable, groups: Groups | None = None) -> Scan:
    groups = groups or Groups(0, np.zeros((0, 0, LANES), np.float32), np.zeros((0, 2), np.int64))
    shape = data.fields.shape[1:]
    rows = new_rows(data, len(table.weight))
    levels, sums = aligned_zeros((2, *shape), np.float32), aligned_zeros((3, *shape), float)
    work = _Work(Mixture.zeros(), _Ordering.zeros(), Assignment.zeros(), rows, levels, sums)
    matches = np.zeros((np.count_nonzero(table.k == groups.k), len(groups.spans)), np.int8)
    switched = _scan(data, table, groups, work, matches)
    draws = len(table.k)
    density, log, square = sums.reshape(3, -1)
    log_mean = levels[_HIGHEST].ravel().astype(float) * LN2 + np.log(density / draws)
    variance = (square - log * log / draws) / max(draws - 1, 1) * LN2**2
    return Scan(log_mean, variance, matches, switched)


@inline
def _read_sorted(work: _Work, table: MixtureTable, draw: int, data: Data) -> None:
    """In the order of the means, so that labels cannot touch even the rounding of a result."""
    mixture, ordering, k = work.mixture, work.ordering, table.k[draw]
    for j in range(k):
        ordering.order[j], ordering.mean[j] = j, table.mean[j, draw]
    sort_order(ordering.order, ordering.mean, k)
    mixture.k, mixture.total_weight = k, 1.0
    for j in range(k):
        read_component(mixture, j, table, draw, ordering.order[j], data.units)


@inline
def _add_densities(work: _Work, is_first: bool) -> None:
    """Also replaces the row of offsets with 1 / (sum of the rows)."""
    rows, levels, sums = work.rows, work.levels, work.sums
    for block in range(rows.shape[1]):
        total = sum_rows(rows, block, work.mixture.k)
        level = load(rows, (len(rows) - 1, block)) + log2(total)
        store(rows, (len(rows) - 1, block), 1.0 / total)
        if is_first:
            store(levels, (_FIRST, block), level)
            store(levels, (_HIGHEST, block), level)
        highest = load(levels, (_HIGHEST, block))
        store(levels, (_HIGHEST, block), maximum(level, highest))
        ratio, so_far = widen(exp2(0.0 - absolute(level - highest))), load(sums, (_DENSITY, block))
        store(
            sums, (_DENSITY, block), where(level > highest, fma(so_far, ratio, 1.0), so_far + ratio)
        )
        change = widen(level - load(levels, (_FIRST, block)))
        store(sums, (_LOG, block), load(sums, (_LOG, block)) + change)
        store(sums, (_SQUARE, block), fma(change, change, load(sums, (_SQUARE, block))))


@inline
def _keep_visible(score: float) -> float:
    """Raise tiny scores, in order, to where adding them to large ones does not round them away."""
    score = max(score, _LEAST_SCORE)  # a group with no members scores 0
    return score if score > _TINY_SCORE else _TINY_SCORE * (1 + math.log(score / _TINY_SCORE) / 200)


@inline
def _match(work: _Work, groups: Groups) -> None:
    """Score each pairing by the group's summed classification probabilities."""
    rows, k = work.rows, work.mixture.k
    for group in range(len(groups.spans)):
        for j in range(k):
            score = singles(0.0)
            for block in range(groups.spans[group, 0], groups.spans[group, 1]):
                share = load(groups.members, (group, block)) * load(rows, (len(rows) - 1, block))
                score = fma(share, load(rows, (j, block)), score)
            work.assignment.score[group, j] = _keep_visible(lane_sum(score))
    maximize(work.assignment, len(groups.spans), k)


@routine
def _scan_draws(
    data: Data, table: MixtureTable, groups: Groups, work: _Work, matches: NDArray[np.int8]
) -> int:
    matched = switched = 0
    for draw in range(len(table.k)):
        _read_sorted(work, table, draw, data)
        evaluate(data, work.mixture, work.rows)
        _add_densities(work, draw == 0)
        if table.k[draw] != groups.k:
            continue
        _match(work, groups)
        ranks, out_of_order = work.assignment.column_of, False
        for group in range(len(groups.spans)):
            matches[matched, group] = work.ordering.order[ranks[group]]
            out_of_order |= group > 0 and ranks[group] < ranks[group - 1]
        matched += 1
        switched += out_of_order
    return switched


@kernel
def _scan(
    data: Data, table: MixtureTable, groups: Groups, work: _Work, matches: NDArray[np.int8]
) -> int:
    return _scan_draws(data, table, groups, work, matches)
