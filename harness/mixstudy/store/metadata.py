"""What cube.zarr holds for other programs: coordinates and metadata."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixstudy.store.chunks import ChunkedArray
from mixstudy.store.cube import Cube
from mixstudy.store.files import Claim, read_file
from mixstudy.store.layout import STORE
from mixstudy.store.names import CHECKS, coordinate_of, dimension_of
from mixstudy.variables import Status

METADATA = "zarr.json"
_KINDS = {"O": "string", "i": "int64", "f": "float64"}


def attributes_of(cube: Cube, name: str) -> dict[str, Any]:
    column = cube.columns[name]
    attributes: dict[str, Any] = {"definition": column.definition}
    if column.kind:
        attributes["kind"] = column.kind
    if name == "status":
        attributes["flag_values"] = [int(flag) for flag in Status]
        attributes["flag_meanings"] = " ".join(flag.name.lower() for flag in Status)
    return attributes


def coordinates_of(cube: Cube) -> dict[str, tuple[str, NDArray[Any]]]:
    """Each coordinate's dimension and values."""
    arm, coordinates = cube.arm, {}
    for factor, labels in arm.axes.items():
        dimension = dimension_of(factor)
        coordinates[dimension] = (
            dimension,
            np.array(labels, object if isinstance(labels[0], str) else None),
        )
        for key, numbers in arm.swept.get(factor, {}).items():
            along = np.array([numbers.get(label, np.nan) for label in labels], float)
            coordinates[coordinate_of(factor, key)] = dimension, along
    for axis, size in arm.sizes.items():
        coordinates[axis] = axis, np.arange(size) + (axis != "replicate")
    return coordinates


def _group(members: dict[str, Any] | None = None) -> dict[str, Any]:
    listing = {"kind": "inline", "must_understand": False, "metadata": members}
    group = {"zarr_format": 3, "node_type": "group", "attributes": {}}
    return group if members is None else group | {"consolidated_metadata": listing}


def coordinate_arrays(cube: Cube) -> Iterator[tuple[ChunkedArray, NDArray[Any]]]:
    for name, (dimension, values) in coordinates_of(cube).items():
        size, kind = len(values), _KINDS[values.dtype.kind]
        yield ChunkedArray(cube.path / name, {dimension: size}, (size,), kind), values


def _members(cube: Cube) -> dict[str, Any]:
    members = {array.path.name: array.metadata() for array, _ in coordinate_arrays(cube)}
    swept = [name for name, node in members.items() if node["dimension_names"] != [name]]
    for name in cube.columns:
        attributes = attributes_of(cube, name) | ({"coordinates": " ".join(swept)} if swept else {})
        members[name] = cube.array(name).metadata() | {"attributes": attributes}
    return members


def _ensure(claim: Claim, path: Path, content: bytes) -> None:
    if read_file(path) != content:
        claim.put(path, content)


def describe_arm(claim: Claim, cube: Cube) -> None:
    """Make an arm's stored metadata and coordinates match the manifest."""
    for array, values in coordinate_arrays(cube):
        _ensure(claim, array.path / "c.0", array.encode(values))
    members = _members(cube)
    checks = {name: cube.array(name).metadata() for name in cube.checks}
    own = _group(None if cube.arm.storage.group else members)
    for name, node in (members | checks | {CHECKS: _group(), "": own}).items():
        _ensure(claim, cube.path / name / METADATA, json.dumps(node).encode())


def describe_tree(claim: Claim, cubes: Iterable[Cube]) -> None:
    """List every arm's arrays at the root, where xarray looks first."""
    members = {}
    for cube in cubes:
        group = cube.arm.storage.group
        members[group] = _group({})
        members |= {f"{group}/{name}": node for name, node in _members(cube).items()}
    _ensure(claim, claim.folder / STORE / METADATA, json.dumps(_group(members)).encode())
