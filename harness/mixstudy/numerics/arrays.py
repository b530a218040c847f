"""Array types, and records: fixed-size structs that kernels pass by pointer."""

import math
from collections.abc import Hashable
from functools import cache
from typing import Annotated, Any, Self, cast, get_args, get_type_hints

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Words = NDArray[np.uint32]

# Observations are handled this many at a time on every processor, so sums round alike on all.
LANES = 32
_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Record:
    """Subclasses declare fields: a number type, or `Annotated[array type, dtype, shape]`."""

    @classmethod
    def zeros(cls) -> Self:
        return cast(Self, aligned_zeros((1,), _record_dtype(cast(Hashable, cls)))[0])


@cache
def _record_dtype(record: Hashable) -> np.dtype[Any]:
    fields = [
        (name, *get_args(hint)[1:]) if isinstance(hint, type(Annotated[int, 0])) else (name, hint)
        for name, hint in get_type_hints(record, include_extras=True).items()
    ]
    return np.dtype((np.record, np.dtype(fields, align=True)))
