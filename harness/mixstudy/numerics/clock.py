"""The clock that times a fit."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import local


class _Readings(local):
    def __init__(self) -> None:
        self.cpu, self.wall, self.worked = time.thread_time(), time.perf_counter(), 0.0


_last = _Readings()


def working_seconds() -> float:
    """This thread's CPU time, less what it spent on compiling and loading kernels.

    On Windows that ticks every 16 ms, longer than many a fit. So between two readings, the time
    elapsed is taken, but no more of it than the ticks allow.
    """
    tick = _tick()
    cpu, wall = time.thread_time(), time.perf_counter()
    _last.worked += min(wall - _last.wall, cpu - _last.cpu + tick)
    _last.cpu, _last.wall = cpu, wall
    return _last.worked


@contextmanager
def off_the_clock() -> Iterator[None]:
    before = working_seconds()
    try:
        yield
    finally:
        working_seconds()
        _last.worked = before


@cache
def _tick() -> float:
    """Measured, since Windows claims a resolution of 100 ns."""
    start = time.thread_time()
    while (now := time.thread_time()) == start:
        pass
    return now - start
