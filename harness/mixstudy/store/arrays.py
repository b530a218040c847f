"""cube.zarr: its arrays, read and written a block at a time.

Arrays are opened from the manifest, not from their stored metadata, so a store that was caught
while growing reads like any other. The stored metadata serve other programs.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.storage import LocalStore, StorePath

from mixstudy.store.factors import DIMENSIONS
from mixstudy.store.manifest import Block, Manifest, write_whole
from mixstudy.variables import VARIABLES, Status

STORE = "cube.zarr"
# Each fit's checksum. A chunk that is missing or stale has no CRC to fail, but fails this.
CHECKSUM = "checks/checksum"

_TYPES = {"status": "int8", CHECKSUM: "uint64"}
_FILLS = {"float64": "NaN", "string": ""}
_COORDINATE_CHUNK = 100_000
_GROUP = {"zarr_format": 3, "node_type": "group", "attributes": {}}


def dimensions_of(name: str) -> tuple[str, ...]:
    axis = VARIABLES[name].axis if name in VARIABLES else None
    return (*DIMENSIONS, axis) if axis else DIMENSIONS


def attributes_of(name: str) -> dict[str, Any]:
    attributes: dict[str, Any] = {"definition": VARIABLES[name].definition}
    if name == "status":
        attributes["flag_values"] = [int(flag) for flag in Status]
        attributes["flag_meanings"] = " ".join(flag.name.lower() for flag in Status)
    return attributes


def coordinates_of(manifest: Manifest) -> dict[str, NDArray[Any]]:
    labels = {
        factor: np.array(labels, np.int64 if factor == "n" else object)
        for factor, labels in manifest.axes.items()
    }
    counts = {
        axis: np.arange(size) + (axis != "replicate") for axis, size in manifest.sizes.items()
    }
    return labels | counts


def _metadata(shape: dict[str, int], chunks: list[int], kind: str) -> dict[str, Any]:
    as_bytes = {"name": "bytes", "configuration": {"endian": "little"}}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(shape.values()),
        "dimension_names": list(shape),
        "data_type": kind,
        "fill_value": _FILLS.get(kind, 0),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [
            {"name": "vlen-utf8", "configuration": {}} if kind == "string" else as_bytes,
            {"name": "zstd", "configuration": {"level": 1, "checksum": False}},
            {"name": "crc32c"},
        ],
        "attributes": {},
    }


class Arrays:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder.resolve()
        self.manifest = manifest
        self._root = self.folder / STORE
        self._sizes = dict(zip(DIMENSIONS, manifest.shape, strict=True)) | manifest.sizes
        self._opened: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Arrays, (self.folder, self.manifest)

    def holds(self, name: str, block: Block) -> bool:
        return any(path.exists() for path in self._files(name, block))

    def read(self, name: str, block: Block) -> NDArray[Any]:
        """A block of one array. A damaged chunk reads as a missing one: NaN, or 0."""
        array = self._array(name)
        if self.holds(name, block):
            with suppress(ValueError):  # its CRC is wrong
                return np.asarray(array[block])
        shape = (*(part.stop - part.start for part in block), *array.shape[len(block) :])
        return np.full(shape, array.fill_value, array.dtype)

    def write(self, name: str, block: Block, values: NDArray[Any]) -> None:
        try:
            self._array(name)[block] = values
        except ValueError:  # zarr reads a chunk that it fills only in part, and this is damaged
            for path in self._files(name, block):
                path.unlink(missing_ok=True)
            self._array(name)[block] = values

    def lay_out(self) -> None:
        """Make the stored metadata and coordinates match the manifest."""
        for leftover in self._root.rglob("*.partial"):
            leftover.unlink()
        nodes = {name: self._metadata(name) for name in VARIABLES}
        for name, node in nodes.items():
            node["attributes"] = attributes_of(name)
        for name, labels in coordinates_of(self.manifest).items():
            kind = "string" if labels.dtype == object else "int64"
            chunk = _COORDINATE_CHUNK if name == "replicate" else 128
            nodes[name] = _metadata({name: len(labels)}, [chunk], kind)
            # Whole chunks, so that zarr reads nothing that may be damaged.
            whole = np.full(-(-len(labels) // chunk) * chunk, _FILLS.get(kind, 0), labels.dtype)
            whole[: len(labels)] = labels
            self._open(name, nodes[name] | {"shape": [len(whole)]})[:] = whole
        listing = {"kind": "inline", "must_understand": False, "metadata": nodes}
        top = _GROUP | {"consolidated_metadata": listing}
        others = {"checks": _GROUP, CHECKSUM: self._metadata(CHECKSUM), "": top}
        for name, node in (nodes | others).items():
            path, text = self._root / name / "zarr.json", json.dumps(node)
            if not path.exists() or path.read_bytes() != text.encode():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(path, text)

    def _metadata(self, name: str) -> dict[str, Any]:
        shape = {dimension: self._sizes[dimension] for dimension in dimensions_of(name)}
        chunks = [self.manifest.chunks[dimension] for dimension in shape]
        return _metadata(shape, chunks, _TYPES.get(name, "float64"))

    def _open(self, name: str, metadata: dict[str, Any]) -> Any:
        return zarr.Array.from_dict(StorePath(LocalStore(self._root), name), metadata)

    def _array(self, name: str) -> Any:
        if name not in self._opened:
            self._opened[name] = self._open(name, self._metadata(name))
        return self._opened[name]

    def _files(self, name: str, block: Block) -> list[Path]:
        steps = zip(block, self.manifest.block_shape, strict=True)
        key = ".".join(["c", *(str(part.start // step) for part, step in steps)])
        if (axis := dimensions_of(name)[-1]) == "replicate":
            return [self._root / name / key]
        count = -(-self._sizes[axis] // self.manifest.chunks[axis])
        return [self._root / name / f"{key}.{part}" for part in range(count)]
