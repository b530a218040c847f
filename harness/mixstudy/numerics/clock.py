"""The clock that times a fit."""

import time
from collections.abc import Callable
from functools import cache
from threading import local

from numba.core import event


class _Readings(local):
    def __init__(self) -> None:
        self.cpu, self.wall, self.worked = time.thread_time(), time.perf_counter(), 0.0


_last = _Readings()


class _Depth(local):
    locks = 0


class Compilations(event.Listener):  # type: ignore[misc]
    """From now on, calls `begin` and `end` around numba's work, in the thread that does it."""

    def __init__(self, begin: Callable[[], object], end: Callable[[], object]) -> None:
        self._begin, self._end = begin, end
        self._held = _Depth()
        event.register("numba:compiler_lock", self)

    def on_start(self, _: object) -> None:
        self._held.locks += 1
        if self._held.locks == 1:
            self._begin()

    def on_end(self, _: object) -> None:
        self._held.locks -= 1
        if self._held.locks == 0:
            self._end()


def working_seconds() -> float:
    """This thread's CPU time, less what numba spent on compiling and loading, for anyone.

    On Windows that ticks every 16 ms, longer than many a fit. So between two readings, the time
    elapsed is taken, but no more of it than the ticks allow.
    """
    tick = _tick()
    cpu, wall = time.thread_time(), time.perf_counter()
    _last.worked += min(wall - _last.wall, cpu - _last.cpu + tick)
    _last.cpu, _last.wall = cpu, wall
    return _last.worked


@cache
def _tick() -> float:
    """Measured, since Windows claims a resolution of 100 ns."""
    start = time.thread_time()
    while (now := time.thread_time()) == start:
        pass
    return now - start


def _skip_to_now() -> None:
    _last.cpu, _last.wall = time.thread_time(), time.perf_counter()


Compilations(begin=working_seconds, end=_skip_to_now)
