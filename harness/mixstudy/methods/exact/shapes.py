"""Sums over the partitions of a sample, by shape: the sizes of a partition's blocks.

Every prior on the weights gives the same probability to two partitions of one shape.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import kernel


def _shapes_of(total: int, largest: int, blocks: int) -> Iterator[tuple[int, ...]]:
    if total == 0:
        yield ()
    for size in range(1, min(total, largest) + 1 if blocks else 0):
        yield from ((*rest, size) for rest in _shapes_of(total - size, size, blocks - 1))


class Shapes(NamedTuple):
    sizes: Ints  # (shape, block) of the whole sample's shapes, padded with 0
    counts: Ints  # of the shapes of each number of values
    # (values, shape, size): what a shape becomes with one more block, or -1 if that is too many.
    grown: Ints
    members: Ints  # of each subset
    first_row: Ints  # of each subset in a table with a row for each of its shapes

    @classmethod
    def of(cls, n: int, most_blocks: int) -> "Shapes":
        listed = [list(_shapes_of(total, total, most_blocks)) for total in range(n + 1)]
        place = {shape: at for shapes in listed for at, shape in enumerate(shapes)}
        counts = np.array([len(shapes) for shapes in listed])
        grown = np.full((n + 1, counts.max(), n + 1), -1)
        for shape, at in place.items():
            for size in range(1, n + 1 - sum(shape)):
                grown[sum(shape), at, size] = place.get(tuple(sorted((*shape, size))), -1)
        sizes = np.array([(*shape, *[0] * (most_blocks - len(shape))) for shape in listed[n]])
        members = np.bitwise_count(np.arange(2**n)).astype(np.int64)
        rows = counts[members]
        rows[1:-1:2] = 0  # the first value is placed first, so no smaller subset holds it
        return cls(sizes, counts, grown, members, np.append(0, np.cumsum(rows)))


@kernel
def sum_partitions(blocks: Floats, shapes: Shapes) -> Floats:
    """(shape, node): the sum over a shape's partitions of the product of their blocks' values."""
    subsets, nodes = blocks.shape
    sums = np.zeros((shapes.first_row[-1], nodes))
    sums[0] = 1.0
    for half in range(1, subsets // 2 + 1):
        subset = min(2 * half, subsets - 1)
        others = left = subset ^ (subset & -subset)
        while True:
            block, count = blocks[subset ^ left], shapes.members[left]
            for shape in range(shapes.counts[count]):
                grown = shapes.grown[count, shape, shapes.members[subset] - count]
                if grown >= 0:
                    total = sums[shapes.first_row[subset] + grown]
                    rest = sums[shapes.first_row[left] + shape]
                    for node in range(nodes):
                        total[node] += block[node] * rest[node]
            if left == 0:
                break
            left = (left - 1) & others
    return sums[shapes.first_row[-2] :].copy()
