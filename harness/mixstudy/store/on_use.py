"""Arrays that xarray reads when they are used, by the means that it offers to file backends.

They cost far less to set up than Dask's, and keep no values unless some are assigned to them.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

Reader = Callable[[], NDArray[Any]]


class _Unread(BackendArray):
    __slots__ = ("_read", "dtype", "shape")

    def __init__(self, read: Reader, shape: tuple[int, ...], kind: DTypeLike) -> None:
        self._read, self.shape, self.dtype = read, shape, np.dtype(kind)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        whole = indexing.as_indexable(self._read())  # type: ignore[no-untyped-call]
        return np.asarray(indexing.apply_indexer(whole, key))


@lru_cache(maxsize=256)
def _blank(shape: tuple[int, ...]) -> indexing.LazilyIndexedArray:
    return indexing.LazilyIndexedArray(_Unread(partial(np.full, shape, np.nan), shape, float))


def read_on_use(read: Reader | None, shape: tuple[int, ...], kind: DTypeLike) -> Any:
    """Data for a Variable; all NaN if there is nothing to read."""
    unread: Any = indexing.LazilyIndexedArray(_Unread(read, shape, kind)) if read else _blank(shape)
    return indexing.CopyOnWriteArray(unread)
