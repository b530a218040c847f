"""Each fit's checksum. A chunk that is missing, stale or another's has no CRC to fail, but fails
this, since it covers the fit's values and all that the fit means."""

from functools import lru_cache
from hashlib import shake_128
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.store.layout import Grid
from mixstudy.store.manifest import Label, Manifest, digest

Sums = NDArray[np.uint64]


@lru_cache(maxsize=1024)
def _multipliers(name: str, count: int) -> Sums:
    odd: Sums = np.frombuffer(shake_128(name.encode()).digest(8 * count), "<u8") | np.uint64(1)
    return odd


def share(name: str, values: Floats, zero_padded: bool = False) -> Sums:
    """One variable's part in each fit's checksum. NaN and padding add nothing."""
    if values.ndim > 2:  # so that no entry's part changes as the axis of coordinates comes or grows
        names = [name, *(f"{name}[{at}]" for at in range(1, values.shape[2]))]
        parts = [share(each, values[:, :, at]) for at, each in enumerate(names)]
        return np.asarray(np.sum(parts, axis=0, dtype=np.uint64))
    rows = values.reshape(len(values), int(np.prod(values.shape[1:])))
    counted = ~np.isnan(rows)
    if zero_padded:
        counted[:, 1:] &= rows[:, 1:] != 0
    shares: Sums = ((rows.view(np.uint64) + np.uint64(1)) * counted) @ _multipliers(
        name, rows.shape[1]
    )
    return shares


def mixed(sums: Sums) -> Sums:
    """SplitMix64's finaliser, so that no two changes cancel in a sum."""
    for shift, odd in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        sums = (sums ^ (sums >> np.uint64(shift))) * np.uint64(odd)
    return sums ^ (sums >> np.uint64(31))


def seal(shares: Sums) -> int:
    """One number for a variable's shares of many fits, in their order."""
    return int(mixed(np.add(shares, np.arange(len(shares)).astype(np.uint64))).sum())


def key(*values: Any) -> np.uint64:
    return np.uint64(int.from_bytes(digest(*values)[:8], "little"))


class Meanings:
    """A number for each fit of an arm, from its seed, its replicate and each of its levels."""

    def __init__(self, manifest: Manifest, grid: Grid) -> None:
        arm = manifest.arms[grid.arm]

        def level(factor: str, label: Label) -> Any:
            if factor in ("prior", "method"):
                return getattr(manifest, f"{factor}s")[label].edition
            return arm.design[factor][str(label)] if factor in arm.design else None

        self._grid = grid
        generator = arm.generator and arm.generator.edition
        self._whole = key(manifest.seed, manifest.simulation_version, generator)
        self._levels = [
            np.array([key(factor, label, level(factor, label)) for label in labels], np.uint64)
            for factor, labels in grid.axes.items()
        ]

    def of(self, fits: Ints) -> Sums:
        *cell, replicates = self._grid.index_of(fits)
        sums = replicates.astype(np.uint64) + self._whole
        for keys, at in zip(self._levels, cell, strict=True):
            sums += keys[at]
        return mixed(sums)
