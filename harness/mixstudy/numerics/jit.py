"""The numba decorators. None uses fast maths, which would tie results to the processor."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock

from mixstudy.numerics.cache import guarded_cache
from mixstudy.numerics.processor import warn_if_slow

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True, "_nrt": False}  # no reference counting


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def routine(function: Function) -> Function:
    """Compile a function that only other compiled code calls."""
    return cast(Function, numba.njit(**_INNER)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: cached on disk, and run without the GIL.

    It is compiled once, for the argument types of its first call.
    """
    compiled: Any = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            # numba's own lock, which keeps all of this off a fit's time and its time limit.
            with global_compiler_lock:
                compiled = compiled or _load(function, arguments)
        return compiled(*arguments)

    return cast(Function, call)


def _load(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    warn_if_slow()
    signature = tuple(numba.typeof(argument) for argument in arguments)
    with guarded_cache(function) as cached:
        return numba.njit([signature], cache=cached, nogil=True, **_OPTIONS)(function)
