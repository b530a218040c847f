"""One arm's arrays in cube.zarr, and its fits as rows of them."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.store.checksums import Meanings, Sums, key, mixed, share
from mixstudy.store.chunks import ChunkedArray
from mixstudy.store.files import Claim
from mixstudy.store.layout import STORE, Block, Grid
from mixstudy.store.manifest import Manifest
from mixstudy.store.names import CHECKS, dimension_of
from mixstudy.store.results import Measured, Results, finished, resized

CHECKSUM = f"{CHECKS}/checksum"
Within = tuple[Ints, ...]  # some fits' places in their block


def _check_of(metric: str) -> str:
    """A metric has a checksum apart, so that it can be added to a stored fit."""
    return f"{CHECKS}/metric_{metric}"


class Cube:
    def __init__(self, folder: Path, manifest: Manifest, grid: Grid) -> None:
        self.manifest, self.grid, self.arm = manifest, grid, manifest.arms[grid.arm]
        self.folder, self.path = folder, folder / STORE / self.arm.storage.group
        self.columns = manifest.columns_of(self.arm)
        self._arrays: dict[str, ChunkedArray] = {}
        self.checks = [CHECKSUM, *map(_check_of, manifest.metrics)]
        self._dimensions = dict(
            zip(map(dimension_of, (*grid.axes, "replicate")), grid.shape, strict=True)
        )

    @cached_property
    def predated(self) -> set[str]:
        """The variables that some fits may lack only because they are older."""
        return set().union(*map(self.manifest.predated, self.grid.axes["method"]))

    def own_axes(self, name: str) -> dict[str, int]:
        axes = self.columns[name].axes if name in self.columns else []
        return {axis: self.arm.sizes[axis] for axis in axes if axis in self.arm.sizes}

    def array(self, name: str) -> ChunkedArray:
        if name not in self._arrays:
            self._arrays[name] = self._array(name)
        return self._arrays[name]

    def arrays(self) -> list[ChunkedArray]:
        return [*map(self.array, [*self.columns, *self.checks])]

    def _array(self, name: str) -> ChunkedArray:
        own, storage = self.own_axes(name), self.arm.storage
        chunks = (*self.grid.block_shape, *(storage.chunks[axis] for axis in own))
        kind = "int8" if name == "status" else "float64" if name in self.columns else "uint64"
        return ChunkedArray(self.path / name, self._dimensions | own, chunks, kind, storage.slot)

    def fitted(self, results: Results) -> Results:
        """Results with the variables of this cube, each in its shape here."""
        values = {
            name: resized(column, [*self.own_axes(name).values()], self.columns[name].zero_padded)
            for name, column in results.values.items()
            if name in self.columns
        }
        measured = {name: each for name, each in results.measured.items() if name in self.columns}
        return Results(results.fits, values, measured=measured)

    def share(self, name: str, values: Floats) -> Sums:
        return share(name, values, self.columns[name].zero_padded)

    def read(self, fits: Ints) -> Results:
        """Those of these fits that are stored whole."""
        parts = [self.read_block(block, at)[0] for block, _, at in self.grid.by_block(fits)]
        return Results.join(parts) if parts else Results(fits)

    def read_block(self, block: Block, at: Within | None = None) -> tuple[Results, int]:
        """A block's whole fits, or those among `at`, and how many more claim to be stored."""
        # Status is written last and read first, so all that it vouches for is there to read.
        flags = self.array("status").read(block)
        if flags is None:
            return Results(np.empty(0, np.int64)), self._orphans(block)
        at = np.nonzero(flags) if at is None else tuple(each[flags[at] != 0] for each in at)
        found = Results(self.grid.fits_in(block)[at], {"status": flags[at].astype(float)})
        if not len(found.fits):
            return found, 0
        for name in self.columns.keys() - {"status"}:
            if (values := self.array(name).read(block)) is not None:
                found.values[name] = values[at]
        checksums = self._checksums(found)
        whole = self._rows(CHECKSUM, block, at) == checksums
        for metric in self.manifest.metrics:
            values = found.values.get(metric, np.full(len(whole), np.nan))
            state = self._rows(_check_of(metric), block, at) - self._base(metric, values, checksums)
            known = (state <= Measured.RAISED) & finished(found.status)
            found.measured[metric] = np.where(known, state, 0).astype(np.int8)
            found.values[metric] = np.where(found.measured[metric] == Measured.DONE, values, np.nan)
        return self.fitted(found if whole.all() else found.take(whole)), int((~whole).sum())

    def write(self, claim: Claim, block: Block, at: Within, results: Results) -> None:
        """Store `fitted` results of fits that are not stored yet."""
        checksums = self._checksums(results)
        for name in self.columns.keys() - {"status", *self.manifest.metrics}:
            self._update(claim, name, block, at, results.values.get(name, np.nan))
        self.write_metrics(claim, block, at, results, self.manifest.metrics)
        self._update(claim, CHECKSUM, block, at, checksums)
        self._update(claim, "status", block, at, results.status)

    def write_metrics(
        self, claim: Claim, block: Block, at: Within, results: Results, metrics: Iterable[str]
    ) -> None:
        checksums = None
        for metric in metrics:
            checksums = self._checksums(results) if checksums is None else checksums
            values = results.values.get(metric, np.full(len(results.fits), np.nan))
            state = results.measured.get(metric, np.zeros(len(values))).astype(np.uint64)
            self._update(claim, metric, block, at, values)
            checks = (self._base(metric, values, checksums) + state) * (state != 0)
            self._update(claim, _check_of(metric), block, at, checks)

    @cached_property
    def _meanings(self) -> Meanings:
        return Meanings(self.manifest, self.grid)

    def _checksums(self, results: Results) -> Sums:
        sums = np.zeros(len(results.fits), np.uint64)
        for name in results.values.keys() - self.manifest.metrics.keys():
            sums += self.share(name, results.values[name])
        return sums if self.manifest.format_version == 1 else sums + self._meanings.of(results.fits)

    def _base(self, metric: str, values: Floats, checksums: Sums) -> Sums:
        return mixed(checksums + key(self.manifest.metrics[metric].edition)) + share(metric, values)

    def _orphans(self, block: Block) -> int:
        """Format 1 does not count its fits, so only their checksums tell of a lost status."""
        checksums = self.array(CHECKSUM).read(block) if self.manifest.format_version == 1 else None
        return 0 if checksums is None else int(np.count_nonzero(checksums))

    def _rows(self, name: str, block: Block, at: Within) -> NDArray[Any]:
        values = self.array(name).read(block)
        return np.zeros(len(at[0]), np.uint64) if values is None else values[at]

    def _update(self, claim: Claim, name: str, block: Block, at: Within, new: Any) -> None:
        array = self.array(name)
        if (stored := array.read(block)) is None:
            if np.isnan(new).all():
                return
            stored = array.blank(array.shape_of(block))
        before = stored[at]
        stored[at] = new
        if not np.array_equal(before, stored[at], equal_nan=True):
            array.write(claim, block, stored)
