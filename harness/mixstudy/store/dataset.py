"""A snapshot as a lazy xarray Dataset."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Floats
from mixstudy.store.arrays import Arrays, attributes_of, coordinates_of, dimensions_of
from mixstudy.store.factors import DIMENSIONS
from mixstudy.store.manifest import MANIFEST, Manifest, label_order
from mixstudy.store.reader import Snapshot
from mixstudy.store.results import pad
from mixstudy.variables import VARIABLES, Status


def as_dataset(snapshot: Snapshot) -> xr.Dataset:
    """The cube, with labels sorted so that it does not show the order in which it was built."""
    manifest = snapshot.manifest
    token = uuid4().hex
    status, planned = (
        da.from_array(flags, manifest.block_shape, name=f"{name}-{token}")
        for name, flags in [
            ("status", snapshot.status),
            ("planned", manifest.asked_by(*manifest.plans)),
        ]
    )
    variables = {}
    for name, variable in VARIABLES.items():
        values = status
        if name != "status":
            width = [(manifest.sizes[variable.axis],)] if variable.axis else []
            values = status.map_blocks(
                partial(_read_finished, snapshot.arrays, name),
                chunks=(*status.chunks, *width),
                new_axis=[status.ndim] if width else None,
                meta=np.empty((0,) * (status.ndim + len(width))),
                name=f"{name}-{token}",
            )
        variables[name] = (dimensions_of(name), values, attributes_of(name))
    cube = xr.Dataset(variables, {**coordinates_of(manifest), "planned": (DIMENSIONS, planned)})
    in_order = {factor: sorted(labels, key=label_order) for factor, labels in manifest.axes.items()}
    return cube.sel({key: value for key, value in in_order.items() if value != manifest.axes[key]})


def _read_finished(
    arrays: Arrays, name: str, status: NDArray[np.int8], block_id: tuple[int, ...] = ()
) -> Floats:
    corner = [at * step for at, step in zip(block_id, arrays.manifest.block_shape, strict=False)]
    values = pad(name, arrays.read(name, arrays.manifest.block_at(corner)))
    _check_current(arrays)
    values[(status != Status.OK) & (status != Status.UNRELIABLE)] = np.nan
    return values


def _check_current(arrays: Arrays) -> None:
    try:
        stat = (arrays.folder / MANIFEST).stat()
    except OSError:
        raise InputError(
            f"cannot see {arrays.folder}. If this is a Dask worker, read the cube on your own "
            'machine with dask.config.set(scheduler="threads")'
        ) from None
    if _generation(arrays.folder, stat.st_ino, stat.st_mtime_ns) != arrays.manifest.generation:
        raise InputError(f"{arrays.folder} was recomputed after it was loaded; load it again")


@lru_cache(maxsize=16)
def _generation(folder: Path, *file_version: Any) -> str:
    return Manifest.read(folder).generation
