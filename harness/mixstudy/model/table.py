"""Many mixtures, in the data's own units."""

from typing import NamedTuple

import numpy as np

from mixstudy.model.data import Units
from mixstudy.model.mixture import Mixture, set_component
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import inline


class MixtureTable(NamedTuple):
    """Component comes first, so that memory for a k that is never reached is never touched."""

    k: Ints  # (mixture,)
    weight: Floats  # (component, mixture); meaningless past each mixture's k
    mean: Floats
    variance: Floats

    @classmethod
    def empty(cls, size: int, k_max: int) -> "MixtureTable":
        return cls(np.zeros(size, np.int64), *(np.zeros((k_max, size)) for _ in range(3)))

    @classmethod
    def joined(cls, tables: "list[MixtureTable]") -> "MixtureTable":
        k = np.concatenate([table.k for table in tables])
        whole, first = cls.empty(len(k), int(k.max())), 0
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
    mean = (table.mean[component, row] - units.center) / units.scale
    variance = table.variance[component, row] / (units.scale * units.scale)
    set_component(mixture, j, table.weight[component, row], mean, variance)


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
        table.mean[j, row] = mixture.mean[j] * units.scale + units.center
        table.variance[j, row] = mixture.variance[j] * units.scale * units.scale
