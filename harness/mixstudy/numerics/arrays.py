"""Array types, and records: fixed-size structs that kernels pass by pointer."""

import math
from collections.abc import Hashable
from functools import cache
from typing import Annotated, Any, Self, TypeVar, cast, get_args, get_type_hints

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Words = NDArray[np.uint32]
AnyRecord = TypeVar("AnyRecord", bound="Record")

# Observations are handled this many at a time on every processor, so sums round alike on all.
LANES = 32
_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


# In a field's shape: as long as the record is wide, and absent from a record of no width.
AXIS = "axis"


class Record:
    """Subclasses declare fields: a number type, or `Annotated[array type, dtype, shape]`.

    A length in a shape may be AXIS, or a function of the record's width.
    """

    @classmethod
    def zeros(cls, width: int = 0) -> Self:
        return cast(Self, aligned_zeros((1,), _record_dtype(cast(Hashable, cls), width))[0])


def copied(record: AnyRecord) -> AnyRecord:
    copy = aligned_zeros((1,), cast(np.void, record).dtype)
    copy[0] = record
    return cast(AnyRecord, copy[0])


def _field(name: str, hint: Any, width: int) -> tuple[str, Any, tuple[int, ...]]:
    if not isinstance(hint, type(Annotated[int, 0])):
        return name, hint, ()
    _, dtype, shape = get_args(hint)
    lengths = (
        width if length == AXIS else length(width) if callable(length) else length
        for length in (shape if isinstance(shape, tuple) else (shape,))
    )
    return name, dtype, tuple(filter(None, lengths))


@cache
def _record_dtype(record: Hashable, width: int) -> np.dtype[Any]:
    hints = get_type_hints(record, include_extras=True)
    fields = [_field(name, hint, width) for name, hint in hints.items()]
    fields.sort(key=lambda field: field[2][-1:] != (LANES,))  # lanes first, so that they align
    return np.dtype((np.record, np.dtype(fields, align=True)))
