"""What goes wrong around a fit is never booked as its method's failure."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import mixstudy
from mixstudy import RunStopped
from study_kit import lines_in, run, small_spec, start, wait_until, with_test_plugins, write_toml

PLUGINS = """
import errno, os, pathlib, resource, signal, subprocess, sys, time

kept = []

def note(*words):
    with pathlib.Path(__file__).with_name("log").open("a") as log:
        print(*words, file=log)

def prints(y, prior, rng):
    note(os.getpid())
    while pathlib.Path(__file__).with_name("gate").exists():
        time.sleep(0.05)
    print("\\u03c3", flush=True)
    print("a warning", file=sys.stderr)
    subprocess.run(["echo", "from a program"], check=True)
    return [1.0]

def floods(y, prior, rng):
    note(os.getpid())
    print("x" * 500_000)
    return [1.0]

def leaks(y, prior, rng, what):
    note(os.getpid())
    if what == "memory":
        if not kept:
            import psutil
            limit = psutil.Process().memory_info().vms + 450 * 2**20
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        import numpy
        kept.append(numpy.empty(100 * 2**20, "u1"))
    elif what == "files":
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        kept.extend(open(os.devnull) for _ in range(20))
    else:
        kept.append(y)
        if len(kept) > 4 and what == "until killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if len(kept) > 4:
            raise RuntimeError("cannot allocate vector of size 1 Gb")
    return [1.0]

def often_fails(y, prior, rng):
    note(os.getpid())
    if rng.random() < 0.5:
        raise ArithmeticError("no luck")
    return [1.0]

def fills_the_disk(y, prior, rng):
    pathlib.Path("/dev/full").write_text("scratch")

def never_yields(y, prior, rng):
    orphan = subprocess.check_output("sleep 600 >/dev/null 2>&1 & echo $!", shell=True, text=True)
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    note(os.getpid(), child.pid, int(orphan))
    sum(range(10**15))  # in C, holding the GIL
"""


@pytest.fixture
def spec_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "troubled.py").write_text(PLUGINS)

    def spec(function, replicates=5, **keywords):
        methods = {function: {"callable": f"troubled:{function}", **keywords}}
        table = small_spec(replicates=replicates, methods=methods)
        return write_toml(tmp_path / "study.toml", table)

    return spec


def test_a_plugin_may_print_after_the_terminal_has_closed(spec_of, tmp_path):
    (gate := tmp_path / "gate").touch()
    window, terminal = pty.openpty()
    code = f"import mixstudy; mixstudy.run({str(spec_of('prints'))!r}, 'out', workers=1)"
    driver = subprocess.Popen(
        [sys.executable, "-c", code],
        env=with_test_plugins() | {"PYTHONIOENCODING": "cp1252"},
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    wait_until(lambda: lines_in(tmp_path / "log") or driver.poll() is not None)
    os.close(window)
    gate.unlink()
    driver.wait(timeout=120)
    assert (mixstudy.load("out")["status"] == 1).all()
    assert len(set(lines_in(tmp_path / "log"))) == 1


def test_time_spent_waiting_for_a_pager_is_not_the_fits(spec_of, tmp_path):
    spec = spec_of("floods", replicates=1, time_limit=1)
    driver = start("run", spec, "--out", "out", "--workers", 1)
    wait_until(lambda: lines_in(tmp_path / "log") or driver.poll() is not None)
    time.sleep(2)
    driver.communicate(timeout=120)
    assert (mixstudy.load("out")["status"] == 1).all()


@pytest.mark.parametrize("what", ["memory", "files", "under another name"])
def test_a_leak_costs_a_new_process_and_no_fit(spec_of, tmp_path, what):
    cube = run(spec_of("leaks", replicates=3, what=what), "out")
    assert (cube["status"] == 1).all()
    assert len(set(lines_in(tmp_path / "log"))) == 2


def test_a_leak_that_gets_its_process_killed_still_lets_the_study_advance(spec_of, tmp_path):
    cube = run(spec_of("leaks", replicates=6, what="until killed"), "out")
    assert (cube["status"] == 1).all()
    assert len(set(lines_in(tmp_path / "log"))) <= 4


def test_a_methods_own_failure_is_doubted_only_once(spec_of, tmp_path):
    cube = run(spec_of("often_fails", replicates=50), "out")
    assert 30 < (cube["status"] == 3).sum() < 70
    assert "no luck" in json.loads(cube.attrs["failures"])[0]["message"]
    assert len(set(lines_in(tmp_path / "log"))) <= 2
    assert len(lines_in(tmp_path / "log")) <= 101


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_scratch_disk_stops_the_run_and_fails_no_fit(spec_of):
    with pytest.raises(RunStopped, match="No space left on device"):
        run(spec_of("fills_the_disk"), "out")
    assert (mixstudy.load("out")["status"] == 0).all()


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_nothing_outlives_a_driver_that_is_killed_outright(spec_of, tmp_path):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    driver = start("run", spec_of("never_yields"), "--workers", 1, **quiet)
    family = [psutil.Process(driver.pid)]
    try:
        (line,) = wait_until(lambda: lines_in(tmp_path / "log"))
        family += [*family[0].children(recursive=True), psutil.Process(int(line.split()[-1]))]
        assert {int(pid) for pid in line.split()} <= {each.pid for each in family}
        driver.send_signal(signal.SIGKILL)
        driver.wait()
        wait_until(lambda: not any(map(is_running, family)), seconds=20)
    finally:
        for process in filter(is_running, family):
            process.kill()
