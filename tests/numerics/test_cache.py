"""The kernel cache, through a small kernel in fresh processes."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
from mixstudy.numerics import jit
from mixstudy.methods.fu_wang.uniform import _exp

compiled = jit._load(_exp.__wrapped__, (np.zeros((1, 1)),))
assert compiled(np.zeros((1, 1)))[0, 0] == 1
print("loaded" if compiled.stats.cache_hits else "compiled")
"""


def start(folder, first=""):
    environment = os.environ | {"MIXSTUDY_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", first + PROGRAM]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def outcome(process):
    try:
        printed = process.communicate(timeout=120)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return printed.strip()


def test_workers_on_a_cold_cache_compile_once(tmp_path):
    processes = [start(tmp_path) for _ in range(3)]
    assert sorted(map(outcome, processes)) == ["compiled", "loaded", "loaded"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data[:900] + b"\xff" * 64 + data[964:]],
    ids=["truncated", "overwritten"],
)
def test_a_damaged_cache_is_compiled_again(tmp_path, damage):
    outcome(start(tmp_path))
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [outcome(start(tmp_path)) for _ in range(2)] == ["compiled", "loaded"]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert outcome(start(tmp_path / "file" / "cache")) == "compiled"


def test_a_lock_left_by_another_node_without_flock_is_not_waited_for_for_ever(tmp_path):
    no_flock = """
import contextlib, errno, fcntl, os, socket
def refuse(*_):
    raise OSError(errno.ENOSYS, "no flock")
fcntl.flock = refuse
with contextlib.suppress(ImportError):
    from mixstudy import locks
    locks.LEASE_SECONDS = 1
"""
    dies = """
socket.gethostname = lambda: "elsewhere"
import numba
from mixstudy.methods.fu_wang import uniform
numba.njit = lambda *_, **__: os._exit(0)
"""
    assert outcome(start(tmp_path, no_flock + dies)) == ""
    assert [outcome(start(tmp_path, no_flock)) for _ in range(2)] == ["compiled", "loaded"]


def test_a_holder_that_is_stuck_is_done_without(tmp_path):
    stuck = """
from mixstudy.methods.fu_wang.uniform import _exp
from mixstudy.numerics import cache
cache.PATIENCE_SECONDS = 0.1
holder = cache.guarded_cache(_exp)
assert holder.__enter__()
"""
    assert outcome(start(tmp_path, stuck)) == "compiled"
