"""Studies on a real SLURM whose one node is this machine. Set MIXSTUDY_SLURM=1 to run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import mixstudy
from study_kit import (
    GUESS,
    assert_same_cube,
    command,
    run,
    small_spec,
    start,
    stored_fits,
    wait_until,
    with_test_plugins,
    write_toml,
)

pytestmark = pytest.mark.skipif(
    not os.environ.get("MIXSTUDY_SLURM"), reason="set MIXSTUDY_SLURM=1 beside a running SLURM"
)
# Holds every fit back while a file exists, so that jobs end in the middle of the study.
GATED = """\
import pathlib, time
def fit(y, prior, rng):
    time.sleep(0.1)
    while pathlib.Path({gate!r}).exists():
        time.sleep(0.1)
    return rng.dirichlet([1 + abs(y[0])] * 3)
"""


def slurm(*words):
    return subprocess.check_output(words, text=True)


def running_jobs(name):
    return set(slurm("squeue", "-h", "-t", "running", "-n", name, "-o", "%i").split())


def workers_of(folder):
    commands = (" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    return [line for line in commands if "dask_worker" in line and str(folder) in line]


def cluster_file(folder, name, **changes):
    table = {"system": "slurm", "jobs": 1, "cores": 2, "memory": "1GB", "walltime": "00:10:00"}
    table |= {"job_name": name, "interface": "lo", "shared_temp_directory": str(folder / "my keys")}
    return write_toml(folder / "cluster.toml", table | changes)


def test_a_study_outlives_a_cancelled_job_and_an_expired_one(tmp_path):
    gate, folder = tmp_path / "gate", tmp_path / "out"
    (tmp_path / "gated.py").write_text(GATED.format(gate=str(gate)))
    short = {"sampler": "rjmcmc", "chains": 2, "burn": 50, "sweeps": 200}
    methods = {"gated": {"callable": "gated:fit"}, "rj": short}
    spec = write_toml(tmp_path / "study.toml", small_spec(replicates=60, n=[40], methods=methods))
    local = run(spec, tmp_path / "local", workers=2)

    cluster = cluster_file(tmp_path, "outlives")
    driver = start("run", spec, "--out", folder, "--cluster", cluster, cwd=tmp_path)
    try:
        wait_until(lambda: stored_fits(folder))
        gate.touch()
        (cancelled,) = running_jobs("outlives")
        assert "tls://" in slurm("scontrol", "write", "batch_script", cancelled, "-")
        assert {path.stat().st_mode & 0o77 for path in (tmp_path / "my keys").rglob("*")} == {0}
        listening = [each for each in psutil.net_connections() if each.status == "LISTEN"]
        assert {each.laddr.ip for each in listening if each.pid == driver.pid} == {"127.0.0.1"}
        slurm("scancel", cancelled)

        (expired,) = wait_until(lambda: running_jobs("outlives") - {cancelled}, step=0.5)
        slurm("scontrol", "update", f"JobId={expired}", "TimeLimit=00:01:00")
        wait_until(lambda: running_jobs("outlives") - {cancelled, expired}, seconds=240, step=1)
        assert stored_fits(folder) < local["status"].size
        gate.unlink()
        _, errors = driver.communicate(timeout=180)
    finally:
        driver.kill()

    assert driver.returncode == 0, errors
    assert "JobState=CANCELLED" in slurm("scontrol", "show", "job", cancelled)
    assert "JobState=TIMEOUT" in slurm("scontrol", "show", "job", expired)
    assert_same_cube(mixstudy.load(folder), local)
    wait_until(lambda: not running_jobs("outlives") and not workers_of(tmp_path), seconds=60)


def test_the_driver_runs_as_a_batch_job(tmp_path):
    (home := tmp_path / "a folder; with $text").mkdir()
    spec = write_toml(home / "study.toml", small_spec(methods={"guess": GUESS}))
    driver = {"walltime": "00:10:00", "memory": "1GB"}
    cluster = cluster_file(home, "submitted", cores=1, driver=driver)
    submitted = command("run", "study.toml", "--cluster", cluster, "--submit", cwd=home)
    job = re.search(r"as job (\d+)", submitted.stdout)[1]
    wait_until(lambda: job not in slurm("squeue", "-h", "-o", "%i").split(), step=0.5)
    assert "JobState=COMPLETED" in slurm("scontrol", "show", "job", job)
    assert "k accuracy" in (home / f"logs/mixstudy-driver-{job}.out").read_text()
    assert_same_cube(mixstudy.load(home / "results/small"), run(spec, tmp_path / "local"))
    wait_until(lambda: not workers_of(tmp_path), seconds=60)


def test_the_documented_array_merges_to_one_whole_run(tmp_path):
    section = (Path(__file__).parents[2] / "docs/clusters.md").read_text().split("## A job array")
    script, commands = re.findall(r"```sh\n(.*?)```", section[1], re.DOTALL)
    (tmp_path / "shard.sh").write_text(script)
    short = {"sampler": "rjmcmc", "chains": 2, "burn": 50, "sweeps": 200}
    study = small_spec(replicates=20, n=[20, 60], methods={"guess": GUESS, "rj": short})
    whole = run(write_toml(tmp_path / "study.toml", study), tmp_path / "whole", workers=2)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def follow(recipe):
        """Returns what the merge printed."""
        options = {"cwd": tmp_path, "env": with_test_plugins() | {"PATH": path}, "text": True}
        merge = subprocess.check_output(["bash", "-ec", recipe], **options).split()[-1]
        wait_until(lambda: merge not in slurm("squeue", "-h", "-o", "%i").split(), 600, step=0.5)
        log = (tmp_path / f"slurm-{merge}.out").read_text()
        assert "JobState=COMPLETED" in slurm("scontrol", "show", "job", merge), log
        return log

    assert "3/8, 7/8" in follow(commands.replace("shard.sh", "--array=1,2,4-6,8 shard.sh"))
    assert 0 < stored_fits(tmp_path / "results/study") < whole["status"].size
    follow(commands.replace("shard.sh", "--array=3,7 shard.sh"))
    assert_same_cube(mixstudy.load(tmp_path / "results/study"), whole)
