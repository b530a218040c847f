"""Many mixtures, in the data's own units."""

from typing import NamedTuple

import numpy as np

from mixstudy.model.components import prepare, put_from_table, write_to_table
from mixstudy.model.mixture import Mixture
from mixstudy.model.units import Units
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import inline


class MixtureTable(NamedTuple):
    """Component comes first, so that memory for a k that is never reached is never touched."""

    k: Ints  # (mixture,)
    weight: Floats  # (component, mixture); meaningless past each mixture's k
    mean: Floats  # with one more axis for vectors
    variance: Floats  # with two

    @classmethod
    def empty(cls, size: int, k_max: int, axes: tuple[int, ...] = ()) -> "MixtureTable":
        """`axes` is the shape of one observation."""
        parts = (np.zeros((k_max, size, *axes * power)) for power in range(3))
        return cls(np.zeros(size, np.int64), *parts)

    @property
    def axes(self) -> tuple[int, ...]:
        return self.mean.shape[2:]

    @classmethod
    def joined(cls, tables: "list[MixtureTable]") -> "MixtureTable":
        k = np.concatenate([table.k for table in tables])
        whole, first = cls.empty(len(k), int(k.max()), tables[0].axes), 0
        for table in tables:
            whole.put(slice(first, first := first + len(table.k)), table)
        return whole

    def take(self, index: Ints) -> "MixtureTable":
        width = self.k[index].max(initial=1)
        return MixtureTable(self.k[index], *(part[:width].take(index, 1) for part in self[1:]))

    def put(self, index: slice | Ints, other: "MixtureTable") -> None:
        self.k[index], width = other.k, other.k.max(initial=1)
        for part, new in zip(self[1:], other[1:], strict=True):
            part[:width, index] = new[:width]


@inline
def read_component(
    mixture: Mixture, j: int, table: MixtureTable, row: int, component: int, units: Units
) -> None:
    put_from_table(mixture, j, table, row, component, units)
    prepare(mixture, j)


@inline
def read_mixture(mixture: Mixture, table: MixtureTable, row: int, units: Units) -> None:
    mixture.k, mixture.total_weight = table.k[row], 1.0
    for j in range(mixture.k):
        read_component(mixture, j, table, row, j, units)


@inline
def write_mixture(mixture: Mixture, table: MixtureTable, row: int, units: Units) -> None:
    table.k[row] = mixture.k
    for j in range(mixture.k):
        table.weight[j, row] = mixture.weight[j] / mixture.total_weight
        write_to_table(mixture, j, table, row, units)
