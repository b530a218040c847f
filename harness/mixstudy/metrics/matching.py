"""Give each group of observations its own component of one draw."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from mixstudy.limits import MAX_K
from mixstudy.metrics.assignment import Assignment, maximize
from mixstudy.model.components import log2_term
from mixstudy.model.data import Data
from mixstudy.model.mixture import CAPACITY, Mixture
from mixstudy.numerics.arrays import LANES, Floats, Ints, Record, Singles, aligned_zeros
from mixstudy.numerics.functions import LN2, exp2, log2
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import (
    fma,
    lane_maximum,
    lane_sum,
    load,
    maximum,
    singles,
    where,
    widen,
)

# Sums in single precision cannot rank scores this small beside large ones.
_SMALL = 1e-4
_NEAR_UNDERFLOW = 1e-28
_LOWEST = -1e30


class Groups(NamedTuple):
    """Groups of observations, in the order of their means, and the draws to match them to."""

    least_k: int
    most_k: int
    members: Singles  # (group, block, lane): how many of the lane's observations are in the group
    spans: Ints  # (group, 2): the blocks that hold any
    sizes: Floats

    @classmethod
    def of(cls, k: int | None, shares: Floats) -> "Groups":
        """From (group, lane) counts, for the draws with this k or with enough components."""
        members = aligned_zeros((len(shares), shares.shape[1] // LANES, LANES), np.float32)
        members[:] = shares.reshape(members.shape)
        used = members.max(axis=2) > 0
        spans = np.stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)], 1)
        ks = (len(shares), MAX_K) if k is None else (k, k)
        return cls(*ks, members, np.ascontiguousarray(spans), shares.sum(axis=1, dtype=float))

    @classmethod
    def labelled(cls, k: int, count: int, group: Ints, data: Data, lane: Ints) -> "Groups":
        """From each observation's group, or -1."""
        lanes = data.fields[0].size
        places = (group * lanes + lane)[group >= 0]
        shares = np.bincount(places, minlength=count * lanes).astype(float)
        return cls.of(k, shares.reshape(count, lanes))


NO_GROUPS = Groups.of(0, np.zeros((0, LANES)))


class Scores(Record):
    """(group, component): the summed classification probabilities of the group's observations."""

    summed: Annotated[Floats, float, (CAPACITY, CAPACITY)]


@inline
def _kept_visible(log_score: float) -> float:
    """A small score, raised in order to where adding it to large ones does not round it away."""
    return _SMALL / (1 + math.log(_SMALL) - log_score)


@routine
def _log_score(
    data: Data, mixture: Mixture, rows: Singles, groups: Groups, group: int, j: int
) -> float:
    """In logarithms throughout. The last row holds log2 of each observation's density."""
    highest, total = singles(_LOWEST), singles(0.0)
    for block in range(groups.spans[group, 0], groups.spans[group, 1]):
        count = load(groups.members, (group, block))
        term = log2_term(data, block, mixture, j, block < data.exact_blocks)
        term = term - load(rows, (len(rows) - 1, block)) + log2(maximum(count, 1e-30))
        term = where(count > 0.0, maximum(term, _LOWEST), _LOWEST)
        raised = maximum(term, highest)
        highest, total = raised, fma(total, exp2(highest - raised), exp2(term - raised))
    top = lane_maximum(highest)
    return float(top * LN2 + math.log(lane_sum(widen(total * exp2(highest - top)))))


@routine
def match(
    data: Data, mixture: Mixture, rows: Singles, groups: Groups, scores: Scores, work: Assignment
) -> None:
    """Fill `work.column_of`, so that the matched scores have the highest sum.

    The next to last row must hold 1 / (sum of the rows), and the last log2 of the density.
    """
    count, k = len(groups.sizes), mixture.k
    for group in range(count):
        for j in range(k):
            lanes = singles(0.0)
            for block in range(groups.spans[group, 0], groups.spans[group, 1]):
                share = load(groups.members, (group, block)) * load(rows, (len(rows) - 2, block))
                lanes = fma(share, load(rows, (j, block)), lanes)
            score = scores.summed[group, j] = lane_sum(lanes)
            if score < _SMALL:
                score = _kept_visible(math.log(max(score, _NEAR_UNDERFLOW)))
            work.score[group, j] = score
    maximize(work, count, k)
    is_unsure = False
    for group in range(count):
        is_lost = scores.summed[group, work.column_of[group]] < _NEAR_UNDERFLOW
        is_unsure |= is_lost and groups.sizes[group] > 0
    if not is_unsure:
        return
    for group in range(count):
        for j in range(k):
            if scores.summed[group, j] < _NEAR_UNDERFLOW and groups.sizes[group] > 0:
                work.score[group, j] = _kept_visible(
                    _log_score(data, mixture, rows, groups, group, j)
                )
    maximize(work, count, k)
