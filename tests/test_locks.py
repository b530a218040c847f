"""The lock, with the system's own locks and without, from this node and from another."""

import errno
import fcntl
import os
import shutil
import signal
import subprocess
import sys

import pytest

from mixstudy import locks
from mixstudy.locks import Busy, locked

LEASE = 1.5
HOLDER = f"""
import errno, fcntl, pathlib, socket, sys
from mixstudy import locks

def refuse(*_):
    raise OSError(errno.ENOSYS, "no flock")

if sys.argv[2] == "other node":
    fcntl.flock, socket.gethostname = refuse, lambda: "elsewhere"
locks.LEASE_SECONDS = {LEASE}
with locks.locked(pathlib.Path(sys.argv[1])) as hold:
    while True:
        print(hold.is_ours(), flush=True)
        input()
"""


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", LEASE)
    (tmp_path / "folder").mkdir()
    return tmp_path / "folder/.lock"


@pytest.fixture
def hold_on(lock):
    holders = []

    def start(node):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        holders.append(subprocess.Popen([sys.executable, "-c", HOLDER, lock, node], **pipes))
        assert holders[-1].stdout.readline() == "True\n"
        return holders[-1]

    yield start
    for holder in holders:
        holder.kill()
        holder.communicate()


@pytest.mark.parametrize("code", [None, errno.ENOSYS, errno.ENOLCK])
def test_another_nodes_lock_is_taken_only_once_it_is_killed(lock, hold_on, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    if code:  # or else flock works, but each node has its own
        monkeypatch.setattr(fcntl, "flock", refuse)
    holder = hold_on("other node")
    for patience in (0, 1.5 * LEASE):
        with pytest.raises(Busy), locked(lock, patience):
            pass
    holder.kill()
    with locked(lock) as hold:
        assert hold.is_ours()


def test_a_suspended_holder_keeps_the_systems_lock(lock, hold_on):
    hold_on("this node").send_signal(signal.SIGSTOP)
    with pytest.raises(Busy), locked(lock, 1.5 * LEASE):
        pass


def test_a_holder_whose_lease_lapsed_knows_it(lock, hold_on):
    holder = hold_on("other node")
    holder.send_signal(signal.SIGSTOP)
    with locked(lock) as hold:
        holder.send_signal(signal.SIGCONT)
        assert holder.communicate("\n")[0] == "False\n"
        assert hold.is_ours()


def test_a_marker_left_empty_is_taken(lock):
    lock.with_name(".lock.lease").touch()
    with locked(lock) as hold:
        assert hold.is_ours()


def test_a_hold_ends_with_its_folder_and_spares_the_next(lock):
    first = locked(lock)
    hold = first.__enter__()
    shutil.rmtree(lock.parent)
    assert not hold.is_ours()
    lock.parent.mkdir()
    second = subprocess.Popen(
        [sys.executable, "-c", HOLDER, lock, "this node"],
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    )
    second.stdout.readline()
    assert not hold.is_ours()
    first.__exit__(None, None, None)
    assert second.communicate(b"\n")[0] == b"True\n"
