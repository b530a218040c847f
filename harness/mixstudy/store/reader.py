"""A consistent view of a results folder, even while a run writes to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixstudy.numerics.arrays import Bools
from mixstudy.store.arrays import CHECKSUM, Arrays
from mixstudy.store.manifest import Block, Manifest
from mixstudy.store.results import fingerprint
from mixstudy.variables import VARIABLES, Status


@dataclass(frozen=True)
class Snapshot:
    """Which fits were whole at one moment. Their values never change afterwards."""

    arrays: Arrays
    status: NDArray[np.int8]  # in stored order
    damaged: Bools  # stored once but no longer whole, and so not run in `status`

    @property
    def manifest(self) -> Manifest:
        return self.arrays.manifest


def scan(arrays: Arrays, blocks: Iterable[Block]) -> Snapshot:
    """Check each stored fit of these blocks against its checksum."""
    status = np.zeros(arrays.manifest.shape, np.int8)
    damaged = np.zeros(status.shape, bool)
    for block in blocks:
        # Status is written last and read first, so all that it vouches for is there to read.
        flags = arrays.read("status", block)
        if not flags.any():
            continue
        total = fingerprint("status", flags.astype(float))
        for name in VARIABLES:
            if name != "status" and arrays.holds(name, block):
                total += fingerprint(name, arrays.read(name, block))
        damaged[block] = (total != arrays.read(CHECKSUM, block)) & (flags != Status.NOT_RUN)
        status[block] = np.where(damaged[block], Status.NOT_RUN, flags)
    return Snapshot(arrays, status, damaged)


def take_snapshot(folder: Path) -> Snapshot:
    while True:
        manifest = Manifest.read(folder)
        snapshot = scan(Arrays(folder, manifest), manifest.blocks())
        if Manifest.read(folder).generation == manifest.generation:
            return snapshot
