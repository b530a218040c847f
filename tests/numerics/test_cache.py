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


def start(folder):
    environment = os.environ | {"MIXSTUDY_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def outcome(process):
    printed = process.communicate(timeout=120)[0]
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
