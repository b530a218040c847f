"""The fits still to be sent out, cut into batches by what fits have cost so far."""

import math
from collections import deque

import numpy as np

from mixstudy.numerics.arrays import Bools, Ints
from mixstudy.store.layout import Layout

MAX_BATCH = 5_000
# One driver handles a few hundred tasks a second; this keeps it well under that.
TASKS_A_SECOND = 50


def batch_seconds(threads: int) -> float:
    return max(1.0, threads / TASKS_A_SECOND)


class Backlog:
    """Goes a block at a time, so that each chunk is written few times, and within a block a
    replicate at a time, so that batches cost alike and a partial cube is balanced."""

    def __init__(self, layout: Layout, to_do: Bools) -> None:
        self._blocks = (
            np.moveaxis(grid.fits_in(block), -1, 0)[np.moveaxis(grid.part(to_do)[block], -1, 0)]
            for grid in layout
            for block in grid.blocks()
        )
        self._ready: deque[Ints] = deque()
        self.size = int(to_do.sum())
        self._recent_fits = self._recent_seconds = 0.0

    def take(self, threads: int) -> Ints:
        fits = np.empty(0, np.int64)
        wanted = self._batch_size(threads)
        while len(fits) < wanted:
            some = self._ready.popleft() if self._ready else next(self._blocks)
            some, rest = np.split(some, [wanted - len(fits)])
            fits = np.concatenate([fits, some])
            if len(rest):
                self._ready.appendleft(rest)
        self.size -= len(fits)
        return fits

    def put_back(self, fits: Ints) -> None:
        self._ready.appendleft(fits)
        self.size += len(fits)

    def record_cost(self, fits: int, seconds: float) -> None:
        self._recent_fits = 0.7 * self._recent_fits + fits
        self._recent_seconds = 0.7 * self._recent_seconds + seconds

    def _batch_size(self, threads: int) -> int:
        if not self._recent_seconds:
            return 1
        usual = batch_seconds(threads) * self._recent_fits / self._recent_seconds
        # Batches shrink towards the end, so that all workers finish together.
        tapered = max(self.size / (2 * threads), usual / 20)
        return math.ceil(min(usual, tapered, MAX_BATCH, self.size))
