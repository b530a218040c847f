"""The numba decorators. None uses fast maths, which would tie results to the processor."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload

from mixstudy.numerics.cache import guarded_cache
from mixstudy.numerics.linking import KernelCompiler, PartCompiler
from mixstudy.numerics.processor import warn_if_slow

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# With no reference counting, and no way in from Python.
_INNER = {**_OPTIONS, "no_cpython_wrapper": True, "_nrt": False, "pipeline_class": PartCompiler}


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def routine(function: Function) -> Function:
    """Compile a function that only other compiled code calls."""
    # Unless told, numba would inline it everywhere if its first caller is inlined.
    return cast(Function, numba.njit(forceinline=False, **_INNER)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: cached on disk, and run without the GIL.

    It is compiled at its first call, and again for arguments of other types.
    """
    compiled: Any = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is not None:
            try:
                return compiled(*arguments)
            except TypeError:  # compiled code raises none, so these are new types
                pass
        # numba's own lock, which keeps all of this off a fit's time and its time limit.
        with global_compiler_lock:
            loaded = _load(function, arguments)
            compiled = compiled or loaded
            for signature, version in loaded.overloads.items():
                if signature not in compiled.overloads:
                    compiled.add_overload(version)
        return compiled(*arguments)

    return cast(Function, call)


def _load(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    warn_if_slow()
    signature = tuple(numba.typeof(argument) for argument in arguments)
    with guarded_cache(function) as cached:
        options = {"cache": cached, "nogil": True, "pipeline_class": KernelCompiler, **_OPTIONS}
        return numba.njit([signature], **options)(function)


def by_axes(field: str, choose: Callable[[int], Any]) -> Any:
    """A function for compiled code, which is `choose(axes)` for each caller.

    `axes` is how many this field has in the first record, among the arguments and within their
    tuples, that has the field. The choice is made while compiling, and so costs nothing.
    """

    def stub(*arguments: Any) -> Any:
        raise NotImplementedError("only compiled code can call this")

    @overload(stub, strict=False, jit_options={"forceinline": True, **_INNER})  # type: ignore[untyped-decorator]
    def resolve(*kinds: Any) -> Any:
        chosen = choose(next(_axes(field, kinds)))
        return chosen.py_func if chosen.targetoptions.get("forceinline") else lambda *a: chosen(*a)

    return stub


def _axes(field: str, kinds: Iterable[Any]) -> Iterator[int]:
    for kind in kinds:
        if isinstance(kind, types.BaseTuple):
            yield from _axes(field, kind)
        elif isinstance(kind, types.Record) and field in kind.fields:
            yield getattr(kind.typeof(field), "ndim", 0)


def leading(value: Any) -> float:
    """For compiled code: a number itself, or a vector's first entry."""
    raise NotImplementedError


@overload(leading, strict=False, jit_options={"forceinline": True, **_INNER})  # type: ignore[untyped-decorator]
def _leading(value: Any) -> Any:
    return (lambda value: value[0]) if isinstance(value, types.Array) else lambda value: value
