"""One Zarr array, read and written a block at a time.

Its layout comes from the manifest, so a folder that was caught while growing reads like any other.
Chunks are encoded here because zarr's own calls cost more than a small arm's fits do.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import VLenUTF8, Zstd
from numpy.typing import NDArray

from mixstudy.store.files import Claim, read_file

_ZSTD = Zstd(level=1)
_FILLS = {"float64": np.nan, "string": ""}
_PREFIXES = {"default": "c.", "v2": ""}


def _crc(content: bytes) -> bytes:
    return int(google_crc32c.value(content)).to_bytes(4, "little")


@dataclass(frozen=True)
class ChunkedArray:
    path: Path
    sizes: dict[str, int]  # by dimension
    chunks: tuple[int, ...]
    kind: str = "float64"
    slot: str = "default"

    @property
    def _dtype(self) -> np.dtype[Any]:
        return np.dtype(object) if self.kind == "string" else np.dtype(self.kind).newbyteorder("<")

    def blank(self, shape: tuple[int, ...]) -> NDArray[Any]:
        return np.full(shape, _FILLS.get(self.kind, 0), self._dtype)

    def shape_of(self, block: tuple[slice, ...]) -> tuple[int, ...]:
        """A block gives the first axes, and takes the rest whole."""
        return (*(part.stop - part.start for part in block), *[*self.sizes.values()][len(block) :])

    def is_chunk(self, file: str) -> bool:
        """Whether a file's name is that of one of this array's chunks."""
        prefix = _PREFIXES[self.slot]
        numbers = file.removeprefix(prefix).split(".")
        fits = file.startswith(prefix) and len(numbers) == len(self.chunks)
        return fits and all(map(str.isdecimal, numbers))

    def read(self, block: tuple[slice, ...]) -> NDArray[Any] | None:
        """None if the block's chunks are missing or damaged."""
        values = None
        for file, region in self._parts(block):
            if (chunk := self._decode(read_file(file))) is not None:
                values = self.blank(self.shape_of(block)) if values is None else values
                values[region] = chunk[tuple(map(slice, values[region].shape))]
        return values

    def write(self, claim: Claim, block: tuple[slice, ...], values: NDArray[Any]) -> None:
        for file, region in self._parts(block):
            claim.put(file, self.encode(values[region]))

    def encode(self, values: NDArray[Any]) -> bytes:
        chunk = self.blank(self.chunks)
        chunk[tuple(map(slice, values.shape))] = values
        content = _ZSTD.encode(VLenUTF8().encode(chunk) if self.kind == "string" else chunk)
        return bytes(content) + _crc(content)

    def metadata(self) -> dict[str, Any]:
        """What other programs need to read it."""
        as_bytes = {"name": "bytes", "configuration": {"endian": "little"}}
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": list(self.sizes.values()),
            "dimension_names": list(self.sizes),
            "data_type": self.kind,
            "fill_value": "NaN" if self.kind == "float64" else _FILLS.get(self.kind, 0),
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": self.chunks}},
            "chunk_key_encoding": {"name": self.slot, "configuration": {"separator": "."}},
            "codecs": [
                {"name": "vlen-utf8", "configuration": {}} if self.kind == "string" else as_bytes,
                {"name": "zstd", "configuration": {"level": 1, "checksum": False}},
                {"name": "crc32c"},
            ],
            "attributes": {},
        }

    def _decode(self, content: bytes | None) -> NDArray[Any] | None:
        if content and _crc(body := content[:-4]) == content[-4:]:
            # The CRC of nothing is zero, and a chunk of another layout has another size.
            with suppress(RuntimeError, ValueError):
                return np.frombuffer(_ZSTD.decode(body), self._dtype).reshape(self.chunks)
        return None

    def _parts(self, block: tuple[slice, ...]) -> Iterator[tuple[Path, tuple[Any, ...]]]:
        """Each file of a block, and what it holds. Format 1 could split a variable's own axes."""
        corner = [part.start // step for part, step in zip(block, self.chunks, strict=False)]
        rest = list(zip(self.sizes.values(), self.chunks, strict=True))[len(block) :]
        for parts in product(*(range(-(-size // step)) for size, step in rest)):
            name = _PREFIXES[self.slot] + ".".join(map(str, [*corner, *parts]))
            steps = zip(parts, rest, strict=True)
            region = (slice(at * step, (at + 1) * step) for at, (_, step) in steps)
            yield self.path / name, (..., *region)
