"""One pass over the draws that gathers all that needs the likelihood of each observation."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixstudy.metrics.assignment import Assignment
from mixstudy.metrics.matching import NO_GROUPS, Groups, Scores, match
from mixstudy.model.components import new_mixture
from mixstudy.model.data import COUNT, Data
from mixstudy.model.likelihood import evaluate, new_rows, sum_rows
from mixstudy.model.mixture import CAPACITY, Mixture, sort_order
from mixstudy.model.table import MixtureTable, read_component
from mixstudy.numerics.arrays import LANES, Floats, Ints, Record, Singles, aligned_zeros
from mixstudy.numerics.functions import LN2, LOG2E, exp2, log2
from mixstudy.numerics.jit import inline, kernel, leading, routine
from mixstudy.numerics.lanes import (
    absolute,
    doubles,
    fma,
    lane_sum,
    load,
    maximum,
    minimum,
    store,
    where,
    widen,
)

LOST_SHARE = 0.05
# For each lane, in log2: the density under the first draw, and the highest so far.
_FIRST, _HIGHEST = range(2)
# Sums over draws: of density / highest, of log2(density / first), and of that log's square.
_DENSITY, _LOG, _SQUARE = range(3)


class Switches(Record):
    """Counts of the matched draws."""

    switched: int  # whose matches' means are out of order
    lost: int  # in which a group's match holds under LOST_SHARE of it
    crossed: int  # whose matches that are not lost are out of order


class Scan(NamedTuple):
    log_mean_density: Floats  # of each lane over all draws, in standard units
    log_predictive: Floats  # (1,): its sum over the observations, in the data's units
    penalty: Floats  # (1,): the sum of the variances of their log densities
    # (2, batch): to first order, how far each batch's draws move those two, times all draws.
    shares: Floats
    matches: NDArray[np.int8]  # (draw, group): the component matched to it, where k allows
    switches: Switches


class _Ordering(Record):
    order: Annotated[Ints, int, CAPACITY]
    mean: Annotated[Floats, float, CAPACITY]


class _Work(NamedTuple):
    mixture: Mixture
    ordering: _Ordering
    scores: Scores
    assignment: Assignment
    rows: Singles
    levels: Singles
    sums: Floats
    # (2, batch, lane), over the draws up to the end of each batch and relative to the first:
    # the log of the mean density, and the mean of the log density.
    so_far: Singles


def scan(
    data: Data, table: MixtureTable, groups: Groups = NO_GROUPS, batch: Ints | None = None
) -> Scan:
    shape, draws = data.fields.shape[1:], len(table.k)
    batch = np.zeros(draws, np.int64) if batch is None else batch
    ends = np.cumsum(np.bincount(batch))
    levels, sums = aligned_zeros((2, *shape), np.float32), aligned_zeros((3, *shape), float)
    so_far = np.zeros((2, len(ends), levels[0].size), np.float32)
    records = new_mixture(data.units), _Ordering.zeros(), Scores.zeros(), Assignment.zeros()
    work = _Work(*records, new_rows(data, len(table.weight)), levels, sums, so_far)
    matches = np.zeros((draws, len(groups.sizes)), np.int8)
    totals = np.zeros(1), np.zeros(1), np.zeros((2, len(ends)))
    scanned = Scan(np.zeros(levels[0].size), *totals, matches, Switches.zeros())
    _scan(data, table, groups, np.argsort(batch, kind="stable"), ends, work, scanned)
    return scanned


@inline
def _read_sorted(work: _Work, table: MixtureTable, draw: int, data: Data) -> None:
    """In the order of the means, so that labels cannot touch even the rounding of a result."""
    mixture, ordering, k = work.mixture, work.ordering, table.k[draw]
    for j in range(k):
        ordering.order[j], ordering.mean[j] = j, leading(table.mean[j, draw])
    sort_order(ordering.order, ordering.mean, k)
    mixture.k, mixture.total_weight = k, 1.0
    for j in range(k):
        read_component(mixture, j, table, draw, ordering.order[j], data.units)


@inline
def _add_densities(work: _Work, is_first: bool) -> None:
    """Also fills the last two rows as `match` needs them."""
    rows, levels, sums = work.rows, work.levels, work.sums
    for block in range(rows.shape[1]):
        total = sum_rows(rows, block, work.mixture.k)
        level = load(rows, (len(rows) - 1, block)) + log2(total)
        store(rows, (len(rows) - 2, block), 1.0 / total)
        store(rows, (len(rows) - 1, block), level)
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
def _note_match(work: _Work, groups: Groups, draw: int, scanned: Scan) -> None:
    last = last_held = -1
    is_switched = is_lost = is_crossed = False
    for group in range(len(groups.sizes)):
        rank = work.assignment.column_of[group]
        scanned.matches[draw, group] = work.ordering.order[rank]
        is_switched, last = is_switched or rank < last, rank
        if work.scores.summed[group, rank] < LOST_SHARE * groups.sizes[group]:
            is_lost = True
        else:
            is_crossed, last_held = is_crossed or rank < last_held, rank
    scanned.switches.switched += is_switched
    scanned.switches.lost += is_lost
    scanned.switches.crossed += is_crossed


@routine
def _close_batch(data: Data, work: _Work, batch: int, draws: int, scanned: Scan) -> None:
    log_predictive, squares, centers, sums = -data.log_scale, 0.0, 0.0, work.sums
    for at in range(len(scanned.log_mean_density)):
        block, lane = divmod(at, LANES)
        count, mean_log = data.fields[COUNT, block, lane], sums[_LOG, block, lane] * LN2 / draws
        log_mean = math.log(sums[_DENSITY, block, lane] / draws)
        log_mean += float(work.levels[_HIGHEST, block, lane]) * LN2
        scanned.log_mean_density[at] = log_mean
        work.so_far[0, batch, at] = log_mean - float(work.levels[_FIRST, block, lane]) * LN2
        work.so_far[1, batch, at] = mean_log
        log_predictive += count * log_mean
        squares += count * sums[_SQUARE, block, lane] * LN2**2
        centers += count * mean_log * mean_log
    scanned.log_predictive[0] = log_predictive
    scanned.penalty[0] = (squares - draws * centers) / max(draws - 1, 1)
    scanned.shares[1, batch] = squares


@routine
def _share_out(data: Data, work: _Work, ends: Ints, shares: Floats) -> None:
    """The delta method: a draw adds f / mean(f) to one, and (log f - mean)^2 to the other."""
    last = len(ends) - 1
    for batch in range(last, -1, -1):
        ratios, products = doubles(0.0), doubles(0.0)
        for block in range(data.fields.shape[1]):
            count = widen(load(data.fields, (COUNT, block)))
            gap = load(work.so_far[0, batch], block) - load(work.so_far[0, last], block)
            # The polynomial's error, times a million observations, would swamp a small gap.
            near = fma(gap * gap, fma(gap, 1 / 6, 0.5), gap)
            far = exp2(minimum(gap * LOG2E, 100.0)) - 1.0
            ratios = fma(count, widen(where(absolute(gap) < 0.02, near, far)), ratios)
            mean_log = widen(load(work.so_far[1, batch], block))
            products = fma(count * mean_log, widen(load(work.so_far[1, last], block)), products)
        shares[0, batch] = ends[batch] * lane_sum(ratios)
        shares[1, batch] -= 2 * ends[batch] * lane_sum(products)
        if batch < last:  # from sums up to each batch, to sums within it
            shares[0, batch + 1] -= shares[0, batch]
            shares[1, batch + 1] -= shares[1, batch]


@routine
def _scan_draws(
    data: Data,
    table: MixtureTable,
    groups: Groups,
    order: Ints,
    ends: Ints,
    work: _Work,
    scanned: Scan,
) -> None:
    for batch in range(len(ends)):
        for position in range(ends[batch - 1] if batch else 0, ends[batch]):
            draw = order[position]
            _read_sorted(work, table, draw, data)
            evaluate(data, work.mixture, work.rows)
            _add_densities(work, position == 0)
            if groups.least_k <= table.k[draw] <= groups.most_k:
                match(data, work.mixture, work.rows, groups, work.scores, work.assignment)
                _note_match(work, groups, draw, scanned)
        if ends[batch]:
            _close_batch(data, work, batch, ends[batch], scanned)
    _share_out(data, work, ends, scanned.shares)


@kernel
def _scan(
    data: Data,
    table: MixtureTable,
    groups: Groups,
    order: Ints,
    ends: Ints,
    work: _Work,
    scanned: Scan,
) -> None:
    _scan_draws(data, table, groups, order, ends, work, scanned)
