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
from mixstudy.store.on_use import Reader, read_on_use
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


@lru_cache(maxsize=256)
def _index(dimension: str, kind: np.dtype[Any], labels: tuple[Any, ...]) -> xr.Coordinates:
    """Arms mostly have the same labels, and an index is slow to build and never changes."""
    return xr.Coordinates({dimension: np.array(labels, kind)})


def _coordinates(cube: Cube, planned: xr.Variable) -> xr.Coordinates:
    variables: dict[Any, Any] = {}
    indexes: dict[Any, Any] = {}
    for name, (dimension, values) in coordinates_of(cube).items():
        if name == dimension:
            index = _index(name, values.dtype, tuple(values.tolist()))
            variables[name], indexes[name] = index.variables[name], index.xindexes[name]
        else:
            variables[name] = xr.Variable(dimension, values)
    return xr.Coordinates(variables | {"planned": planned}, indexes)


def as_dataset(snapshot: Snapshot, arm: str) -> xr.Dataset:
    """The arm's cube, with labels sorted so that it does not show how it was built."""
    cube, token = snapshot.cubes[arm], new_token()
    grid = cube.grid
    status, planned = grid.part(snapshot.status), grid.asked_by(cube.arm.plans)
    blocks = {grid.corner(block): block for block in grid.blocks()}
    dimensions = (*map(dimension_of, grid.axes), "replicate")
    # A Dask array for each variable of each small arm would cost more than the arm's fits.
    is_small_arm = snapshot.manifest.has_arms and len(blocks) == 1

    def lazy(name: str, kind: Any, readers: dict[Any, Any], own: dict[str, int]) -> xr.Variable:
        shape = (*grid.shape, *own.values())
        if is_small_arm:
            array = read_on_use(next(iter(readers.values())), shape, kind)
        else:
            key = f"{name}-{token}"
            graph = {
                (key, *corner, *[0] * len(own)): (
                    readers[corner]
                    or partial(np.full, (*status[block].shape, *own.values()), np.nan),
                )
                for corner, block in blocks.items()
            }
            chunks, meta = (*grid.block_shape, *own.values()), np.empty((0,) * len(shape), kind)
            array = da.Array(graph, key, chunks, meta=meta, shape=shape)
        attributes = attributes_of(cube, name) if name in cube.columns else {}
        return xr.Variable((*dimensions, *own), array, attributes, fastpath=True)

    def in_memory(name: str, flags: NDArray[Any]) -> xr.Variable:
        return lazy(name, flags.dtype, {at: flags[block].copy for at, block in blocks.items()}, {})

    def reader(name: str, corner: tuple[int, ...], block: Block) -> Reader | None:
        if (expected := snapshot.seals.get((arm, corner, name))) is None:
            return None
        array, padded = cube.array(name), cube.columns[name].zero_padded
        measured = grid.part(snapshot.measured[name])[block] if name in snapshot.measured else None
        return partial(
            _Values(cube.folder, grid, array, padded, block, status[block], measured, expected)
        )

    def stored(name: str) -> xr.Variable:
        readers = {corner: reader(name, corner, block) for corner, block in blocks.items()}
        return lazy(name, float, readers, cube.own_axes(name))

    variables = {
        name: in_memory(name, status) if name == "status" else stored(name) for name in cube.columns
    }
    dataset = xr.Dataset(variables, _coordinates(cube, in_memory("planned", planned)))
    if snapshot.manifest.format_version > 1:
        return dataset
    in_order = {factor: sorted(labels, key=label_order) for factor, labels in grid.axes.items()}
    return dataset.sel(
        {dimension_of(key): value for key, value in in_order.items() if value != grid.axes[key]}
    )
