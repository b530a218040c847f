"""Removing what a cube has outgrown. Whatever else lies in cube.zarr is the user's, and stays."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mixstudy.store.chunks import ChunkedArray
from mixstudy.store.cube import Cube
from mixstudy.store.files import Claim, read_file
from mixstudy.store.metadata import METADATA, coordinate_arrays
from mixstudy.store.names import CHECKS

# A coordinate's chunk; a variable's, with at least five dimensions; or one that Zarr was writing
# when a run of format 1 was killed.
_CHUNK = re.compile(r"c\.[0-9]+|(c\.)?[0-9]+(\.[0-9]+){4,}|.+\.[0-9a-f]{32}\.partial")


def clear_slot(claim: Claim, cube: Cube) -> None:
    """Remove what an unfinished rewrite left where this cube's chunks will go."""
    if cube.path.is_dir():
        for array in cube.arrays():
            for file in array.path.glob("*"):
                if array.is_chunk(file.name):
                    claim.remove(file)


def tidy(claim: Claim, cubes: Iterable[Cube], under: Path) -> None:
    """Remove every chunk, array and group of ours below `under` that none of these cubes has."""
    arrays: dict[str, ChunkedArray | None] = {str(under): None}
    for cube in cubes:
        own = [*cube.arrays(), *(array for array, _ in coordinate_arrays(cube))]
        arrays |= dict.fromkeys([str(cube.path), str(cube.path / CHECKS)])
        arrays |= {str(array.path): array for array in own}
    # Some file systems list a folder under the spelling that it was first given.
    spelt = {path.casefold(): path for path in arrays}
    for folder, _, files in os.walk(under, topdown=False):
        path = spelt.get(folder.casefold())
        if path and (path == folder or _same_folder(path, folder)):
            _remove_chunks(claim, Path(folder), files, but=arrays[path])
        else:
            _remove_node(claim, Path(folder), files)


def _remove_chunks(
    claim: Claim, folder: Path, files: list[str], but: ChunkedArray | None = None
) -> None:
    for file in filter(_CHUNK.fullmatch, files):
        if not (but and but.is_chunk(file)):
            claim.remove(folder / file)


def _remove_node(claim: Claim, folder: Path, files: list[str]) -> None:
    kind = _our_kind(folder / METADATA)
    if kind or METADATA not in files:  # a rewrite's chunks come before their metadata
        _remove_chunks(claim, folder, files)
    # NFS keeps a removed file that a reader has open under a hidden name.
    if kind == "array" or (kind == "group" and [*folder.glob("[!.]*")] == [folder / METADATA]):
        claim.remove(folder / METADATA)
    with suppress(OSError):
        folder.rmdir()


def _our_kind(metadata: Path) -> str | None:
    """The type of a node that is written as we write them, which is not Zarr's default way."""
    with suppress(ValueError, LookupError, TypeError):
        node = json.loads(read_file(metadata) or b"")
        if node["node_type"] == "group":
            return None if node["attributes"] else "group"
        dotted = node["chunk_key_encoding"]["configuration"]["separator"] == "."
        return "array" if dotted and node["codecs"][-1]["name"] == "crc32c" else None
    return None


def _same_folder(one: str, other: str) -> bool:
    return Path(one).exists() and Path(one).samefile(other)
