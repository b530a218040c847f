"""The one process that writes a results folder. It can be killed at any moment."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Bools
from mixstudy.store.arrays import CHECKSUM, Arrays
from mixstudy.store.failures import append_failures, tidy_failures
from mixstudy.store.manifest import Block, Manifest
from mixstudy.store.reader import Snapshot
from mixstudy.store.results import Results, fingerprint, pad
from mixstudy.variables import VARIABLES, Status


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, which the system releases if this process dies."""
    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another run is writing to {folder}; wait for it, or stop it") from None
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"cannot write results to {folder}: a file is in the way") from None
    except PermissionError:
        raise InputError(f"cannot write results to {folder}: permission denied") from None
    try:
        yield
    finally:
        lock.release()


def adopt(folder: Path, manifest: Manifest, status: NDArray[np.int8]) -> Arrays:
    """Make `manifest` the folder's, and grow the store to match it."""
    manifest.write(folder)
    arrays = Arrays(folder, manifest)
    arrays.lay_out()
    tidy_failures(folder, status)
    if manifest.sizes["k"] > manifest.chunks["k"]:
        _pad_probabilities(arrays)
    return arrays


def discard(snapshot: Snapshot, unwanted: Bools) -> None:
    for block in snapshot.manifest.blocks():
        if unwanted[block].any():
            store(snapshot.arrays, Results(snapshot.manifest.fits_in(block, unwanted)))


def store(arrays: Arrays, results: Results) -> None:
    """Replace all that is stored of these fits. Those with no status become not run."""
    manifest = arrays.manifest
    append_failures(arrays.folder, results.messages, manifest.shape)
    index = np.transpose(np.unravel_index(results.fits, manifest.shape))
    corners = index - index % manifest.block_shape
    block_of = np.ravel_multi_index(tuple(corners.T), manifest.shape)
    for each in np.unique(block_of):
        rows = np.flatnonzero(block_of == each)
        start = corners[rows[0]]
        block = manifest.block_at(start.tolist())
        values = {name: column[rows] for name, column in results.values.items()}
        _store_block(arrays, block, tuple((index[rows] - start).T), values)


def _store_block(arrays: Arrays, block: Block, at: tuple[Any, ...], values: dict[str, Any]) -> None:
    def update(name: str, new: Any) -> None:
        stored = arrays.read(name, block)
        before = stored[at]
        stored[at] = new
        if not np.array_equal(before, stored[at], equal_nan=True):
            arrays.write(name, block, stored)

    for name in VARIABLES:
        if name != "status" and (name in values or arrays.holds(name, block)):
            update(name, values.get(name, np.nan))
    update(CHECKSUM, sum(fingerprint(name, column) for name, column in values.items()))
    update("status", values.get("status", Status.NOT_RUN))


def _pad_probabilities(arrays: Arrays) -> None:
    """Give fits stored under a shorter k axis the zeros that a fresh run would."""
    padded = [name for name, variable in VARIABLES.items() if variable.zero_padded]
    for block in arrays.manifest.blocks():
        for name in padded:
            stored = arrays.read(name, block)
            if not np.array_equal(whole := pad(name, stored), stored, equal_nan=True):
                arrays.write(name, block, whole)
