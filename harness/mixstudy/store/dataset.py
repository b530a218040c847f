"""One arm of a snapshot as a lazy xarray Dataset."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Bools, Floats
from mixstudy.store.checksums import seal, share
from mixstudy.store.chunks import ChunkedArray
from mixstudy.store.cube import Cube
from mixstudy.store.layout import Block, Grid, Layout, label_order
from mixstudy.store.manifest import new_token
from mixstudy.store.manifest_file import MANIFEST, read_manifest
from mixstudy.store.metadata import attributes_of, coordinates_of
from mixstudy.store.names import dimension_of
from mixstudy.store.reader import Snapshot, cubes_of
from mixstudy.store.results import Measured, finished, resized


@dataclass(frozen=True)
class _Values:
    """One variable in one block, exactly as the snapshot saw it, or else an error."""

    folder: Path
    grid: Grid
    array: ChunkedArray
    zero_padded: bool
    block: Block
    status: NDArray[np.int8]
    measured: NDArray[np.int8] | None
    seal: int

    def __call__(self) -> Floats:
        done = finished(self.status)
        values = self.array.blank(self.array.shape_of(self.block))
        stored = self.array.read(self.block)
        rows = None if stored is None else self._checked(stored[done], done)
        if rows is None:
            rows = self._checked(self._from_new_chunks(done), done)
        if rows is None:
            raise InputError(
                f"{self.folder} was damaged or recomputed after it was loaded, in its values of "
                f"{self.array.path.name}; load it again"
            )
        values[done] = rows
        return values

    def _checked(self, rows: Floats, done: Bools) -> Floats | None:
        rows = resized(rows, self.array.shape_of(self.block)[done.ndim :], self.zero_padded)
        if self.measured is not None:
            rows = np.where(self.measured[done] == Measured.DONE, rows, np.nan)
        shares = share(self.array.path.name, rows, self.zero_padded)
        return rows if seal(shares) == self.seal else None

    def _from_new_chunks(self, done: Bools) -> Floats:
        """A later run may have rewritten the arm, with these values in other places."""
        name, grid = self.array.path.name, self.grid
        rows = self.array.blank((int(done.sum()), *self.array.shape_of(self.block)[done.ndim :]))
        cube = _current_cubes(self.folder).get(grid.arm)
        if cube and name in cube.columns and list(cube.grid.axes) == list(grid.axes):
            index = grid.index_of(grid.fits_in(self.block)[done])
            fits = cube.grid.fits_at(grid.places_in(cube.grid), index)
            for block, chosen, at in cube.grid.by_block(fits if fits.min() >= 0 else fits[:0]):
                if (stored := cube.array(name).read(block)) is not None:
                    rows[chosen] = resized(stored[at], rows.shape[1:])
        return rows


def _current_cubes(folder: Path) -> dict[str, Cube]:
    try:
        stat = (folder / MANIFEST).stat()
    except OSError:
        raise InputError(
            f"cannot see {folder}. If this is a Dask worker, read the cube on your own "
            'machine with dask.config.set(scheduler="threads")'
        ) from None
    return _cubes_at(folder, stat.st_ino, stat.st_mtime_ns, stat.st_size)


@lru_cache(maxsize=1)
def _cubes_at(folder: Path, *file_version: int) -> dict[str, Cube]:
    manifest = read_manifest(folder)
    return cubes_of(folder, manifest, Layout(manifest))


def as_dataset(snapshot: Snapshot, arm: str) -> xr.Dataset:
    """The arm's cube, with labels sorted so that it does not show how it was built."""
    cube, token = snapshot.cubes[arm], new_token()
    grid = cube.grid
    status, planned = grid.part(snapshot.status), grid.asked_by(cube.arm.plans)
    blocks = {grid.corner(block): block for block in grid.blocks()}
    chunks = da.core.normalize_chunks(grid.block_shape, grid.shape)
    dimensions = (*map(dimension_of, grid.axes), "replicate")

    def lazy(name: str, kind: Any, readers: dict[Any, Any], own: dict[str, int]) -> xr.Variable:
        key = f"{name}-{token}"
        graph = {(key, *corner, *[0] * len(own)): (read,) for corner, read in readers.items()}
        sizes = (*chunks, *((size,) for size in own.values()))
        array = da.Array(graph, key, sizes, meta=np.empty((0,) * len(sizes), kind))
        attributes = attributes_of(cube, name) if name in cube.columns else {}
        return xr.Variable((*dimensions, *own), array, attributes, fastpath=True)

    def in_memory(name: str, flags: NDArray[Any]) -> xr.Variable:
        return lazy(name, flags.dtype, {at: flags[block].copy for at, block in blocks.items()}, {})

    def stored(name: str) -> xr.Variable:
        array, readers = cube.array(name), {}
        states = grid.part(snapshot.measured[name]) if name in snapshot.measured else None
        for corner, block in blocks.items():
            readers[corner] = partial(np.full, array.shape_of(block), np.nan)
            if (expected := snapshot.seals.get((arm, corner, name))) is not None:
                padded = cube.columns[name].zero_padded
                measured = None if states is None else states[block]
                readers[corner] = partial(
                    _Values(
                        cube.folder, grid, array, padded, block, status[block], measured, expected
                    )
                )
        return lazy(name, float, readers, cube.own_axes(name))

    variables = {
        name: in_memory(name, status) if name == "status" else stored(name) for name in cube.columns
    }
    dataset = xr.Dataset(
        variables, coordinates_of(cube) | {"planned": in_memory("planned", planned)}
    )
    if snapshot.manifest.format_version > 1:
        return dataset
    in_order = {factor: sorted(labels, key=label_order) for factor, labels in grid.axes.items()}
    return dataset.sel(
        {dimension_of(key): value for key, value in in_order.items() if value != grid.axes[key]}
    )
