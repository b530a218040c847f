"""Runs on a Dask cluster that the user brings."""

import importlib.metadata
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask
import pytest
from distributed import Client, LocalCluster

import mixstudy
from mixstudy import InputError, RunStopped
from study_kit import LOGGED, assert_same_cube, lines_in, run, small_spec, wait_until

LOOPBACK = "127.0.0.1:0"
SLOW = small_spec(replicates=20, methods={"slow": LOGGED | {"pause": 0.03}})


def wait_during(running, condition):
    wait_until(lambda: running.done() or condition())
    assert not running.done(), running.result()


@pytest.fixture
def client():
    """A scheduler with no workers, which gives up on a task when one worker dies under it."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def start_worker(client, tmp_path, fit_log):
    """Workers start in an empty folder, and cannot import the tests' plug-ins for themselves."""
    started = []

    def start(name, **environment):
        (home := tmp_path / name).mkdir()
        words = [client.scheduler.address, "--name", name, "--nthreads", "1", "--no-nanny"]
        words += ["--host", "127.0.0.1", "--dashboard-address", LOOPBACK]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", *words]
        options = {"cwd": home, "env": os.environ | environment, "stderr": subprocess.DEVNULL}
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield start
    for worker in started:
        worker.kill()
        worker.wait()


def test_a_killed_worker_fails_no_fit_and_changes_no_number(
    client, start_worker, tmp_path, fit_log
):
    first = start_worker("first")
    with ThreadPoolExecutor() as background:
        running = background.submit(run, SLOW, tmp_path / "out", client=client, wait=60)
        wait_during(running, lambda: len(lines_in(fit_log)) > 5)
        first.kill()
        start_worker("second")
        cube = running.result(timeout=180)
    assert client.status == "running"
    assert (cube["status"] == 1).all()
    assert_same_cube(cube, run(SLOW, tmp_path / "local", workers=2))


def test_a_fit_is_failed_once_its_worker_dies_again_with_it_alone(
    client, start_worker, tmp_path, fit_log
):
    methods = {"endless": LOGGED | {"pause": 600}}
    spec = small_spec(replicates=1, means={"two": [0, 4]}, methods=methods)
    with ThreadPoolExecutor() as background:
        running = background.submit(
            run, spec, tmp_path / "out", client=client.scheduler.address, wait=60
        )
        for death in (1, 2):
            worker = start_worker(f"worker{death}")
            wait_during(running, lambda death=death: len(lines_in(fit_log)) == death)
            worker.kill()
        (failure,) = json.loads(running.result(timeout=180).attrs["failures"])
    assert failure["cause"] == "its worker died each time that it ran, also when it ran alone"


def test_a_worker_with_another_version_is_refused_by_name(client, start_worker, tmp_path):
    (record := tmp_path / "site/mixstudy-0.0.1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: mixstudy\nVersion: 0.0.1\n")
    path = os.pathsep.join([str(record.parent), *sys.path])
    ours = importlib.metadata.version("mixstudy")
    with ThreadPoolExecutor() as background:
        early = background.submit(run, small_spec(), tmp_path / "out", client=client, wait=60)
        wait_during(early, (tmp_path / "out/cube.zarr/zarr.json").exists)
        start_worker("outdated", PYTHONPATH=path)
        refusal = f"worker outdated at .* has mixstudy 0.0.1, but this run uses {ours}"
        with pytest.raises(InputError, match=refusal):
            early.result(timeout=180)
    with pytest.raises(InputError, match=refusal):
        run(small_spec(), tmp_path / "out", client=client, wait=60)
    assert (mixstudy.load(tmp_path / "out")["status"] == 0).all()


def test_with_no_workers_the_run_stops(client, tmp_path):
    with pytest.raises(RunStopped, match=r"no workers for 0\.5 s"):
        run(small_spec(), tmp_path, client=client, wait=0.5)


def test_with_no_scheduler_left_the_run_stops(client, tmp_path):
    with ThreadPoolExecutor() as background:
        running = background.submit(
            run, small_spec(), tmp_path, client=client.scheduler.address, wait=60
        )
        wait_during(running, lambda: len(client.cluster.scheduler.clients) > 2)
        client.cluster.close()
        with pytest.raises(RunStopped, match="lost the connection"):
            running.result(timeout=180)
