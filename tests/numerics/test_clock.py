"""A fit's `seconds`, on a simulated machine whose CPU clock ticks as Windows' does."""

import subprocess
import sys

import pytest

MACHINE = """
import time

class Machine:
    cpu = wall = 0.0

    def work(self, seconds):
        self.cpu += seconds
        self.wall += seconds

    def thread_time(self):
        self.work(1e-6)
        return self.cpu // 0.015625 * 0.015625

import numba
machine = Machine()
time.thread_time, time.perf_counter = machine.thread_time, lambda: machine.wall
from mixstudy.numerics.clock import working_seconds
"""
FITS = """
for work, waiting in [(0.001, 0)] * 40 + [(1, 5)]:
    start = working_seconds()
    machine.work(work)
    machine.wall += waiting
    print(working_seconds() - start)
"""
COMPILES = """
from numba.core import event

class Slowly(event.Listener):
    def on_start(self, _):
        machine.work(3)

    def on_end(self, _):
        pass

event.register("numba:compile", Slowly())
start = working_seconds()
machine.work(0.25)
numba.njit(lambda: 1)()  # as a plug-in's own kernel does at its first call
assert machine.cpu > 3
machine.work(0.25)
print(working_seconds() - start)
"""


def times(program):
    return map(float, subprocess.check_output([sys.executable, "-c", MACHINE + program]).split())


def test_short_fits_are_timed_finely_and_waiting_is_not_counted():
    *short, long = times(FITS)
    assert short == pytest.approx([0.001] * 40, rel=0.01)
    assert long == pytest.approx(1, abs=0.032)


def test_a_plugins_own_compilation_is_not_counted():
    assert list(times(COMPILES)) == pytest.approx([0.5], abs=0.032)
