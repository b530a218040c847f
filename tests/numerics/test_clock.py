"""A fit's `seconds`, on a simulated machine whose CPU clock ticks as Windows' does."""

import subprocess
import sys

import pytest

PROGRAM = """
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
from mixstudy.numerics.jit import working_seconds

for work, waiting in [(0.001, 0)] * 40 + [(1, 5)]:
    start = working_seconds()
    machine.work(work)
    machine.wall += waiting
    print(working_seconds() - start)
"""


def test_short_fits_are_timed_finely_and_waiting_is_not_counted():
    *short, long = map(float, subprocess.check_output([sys.executable, "-c", PROGRAM]).split())
    assert short == pytest.approx([0.001] * 40, rel=0.01)
    assert long == pytest.approx(1, abs=0.032)
