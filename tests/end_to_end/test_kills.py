"""The driver, stopped in every way. MIXSTUDY_KILLS=50 is the long form of the first two tests."""

import json
import os
import resource
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr

import mixstudy
from mixstudy.study.status import describe_status
from study_kit import (
    GUESS,
    LOGGED,
    assert_same_cube,
    command,
    lines_in,
    run,
    run_here,
    small_spec,
    start,
    stored_fits,
    wait_until,
    write_toml,
)

KILLS = int(os.environ.get("MIXSTUDY_KILLS", "4"))


def stage(number):
    """A spec that grows along the replicate, n, prior and k axes in turn."""
    return small_spec(
        replicates=300 + 60 * number,
        n=[12, *range(11, 11 - (number + 2) // 6, -1)],
        priors={f"k{k_max}": {"k_max": k_max} for k_max in range(5, 6 + (number + 8) // 9)},
        methods={"guess": GUESS | {"pause": 0.003}},
    )


def wait_for_write(folder, pattern, driver):
    def versions():
        with suppress(FileNotFoundError):  # a rewrite has just removed it
            return {(path, path.stat().st_ino) for path in folder.glob(pattern)}

    before = versions()
    wait_until(lambda: versions() != before or driver.poll() is not None, step=0.001)


def check_what_is_shown(folder, unbroken):
    """Every fit that is shown is whole and right, and every count agrees. Returns their number."""
    if not json.loads((folder / "manifest.json").read_text())["arms"]:
        return 0, None
    cube = mixstudy.load(folder)
    seen = cube[["status", "p_k", "k_true", "true_mean"]].compute()
    done = seen["status"] == 1
    assert (done | (seen["status"] == 0)).all()
    for name in ("p_k", "k_true", "true_mean"):
        expected = unbroken[name].reindex_like(seen[name]).where(done.drop_vars("planned"))
        np.testing.assert_array_equal(seen[name], expected)
    return int(done.sum()), cube


@pytest.mark.filterwarnings("error:.*damaged")
def test_a_study_killed_at_random_moments_equals_an_unbroken_one(tmp_path):
    folder, rng = tmp_path / "killed", np.random.default_rng(2027)
    final = stage(KILLS // 2)
    unbroken = run(final, tmp_path / "unbroken", workers=2)
    answers = unbroken[["p_k", "k_true", "true_mean"]].drop_vars("planned").compute()
    counts = [0]
    for kill in range(KILLS):
        spec = write_toml(tmp_path / "study.toml", stage((kill + 1) // 2))
        driver = start("run", spec, "--out", folder, "--workers", 2)
        if kill % 2:  # the store is growing, in place or into new chunks
            wait_for_write(
                folder, ("cube.zarr/*/[0-9c].*.*", "manifest.json")[kill % 4 == 3], driver
            )
            time.sleep(rng.uniform(0, 0.03))
        elif kill % 4:  # at any moment, after a look at the running study
            wait_for_write(folder, "manifest.json", driver)
            wait_for_write(folder, "cube.zarr/status/*[0-9]", driver)
            counts.append(check_what_is_shown(folder, answers)[0])
            time.sleep(rng.uniform(0, 0.5))
        else:  # results are being written
            wait_for_write(folder, "manifest.json", driver)
            variable = rng.choice(["k_true", "p_k", "seconds"])
            wait_for_write(folder, f"cube.zarr/{variable}/*[0-9]", driver)
            time.sleep(rng.uniform(0, 0.03))
        driver.kill()
        driver.communicate(timeout=60)  # which also waits for its fitting processes to go

        done, cube = check_what_is_shown(folder, answers)
        counts.append(done)
        if not done:
            continue
        assert f": {done:,} of {int(cube['planned'].sum()):,} fits done" in describe_status(folder)
        assert mixstudy.summarize(cube, ["k_accuracy"])["n_used"].sum() == done
        print(f"kill {kill}: exit {driver.returncode}, {done} of {int(cube['planned'].sum())} fits")

    assert counts == sorted(counts)
    assert 0 < counts[-1] < unbroken["status"].size
    assert_same_cube(run(final, folder, workers=2), unbroken)
    plain = (xr.open_zarr(each / "cube.zarr") for each in (folder, tmp_path / "unbroken"))
    assert_same_cube(*(each.sortby(["n", "prior"]) for each in plain))


@pytest.mark.filterwarnings("error:.*damaged")
@pytest.mark.parametrize("task", ["migration", "merge", "new chunks"])
def test_a_rewrite_killed_at_random_moments_resumes_to_the_same_cube(tmp_path, task):
    base, rng = tmp_path / "base", np.random.default_rng(2027)
    spec = small_spec(n=[5, 12], replicates=40)
    if task == "migration":
        shutil.unpack_archive(Path(__file__).parents[1] / "store/format_1.zip", base)
        spec = small_spec(seed=1, n=40, means={"two": [0, 5]}, priors={"default": {"k_max": 4}})
    else:
        run_here(small_spec(replicates=40), base)
    run_here(spec, other := tmp_path / "other")
    file, before = write_toml(tmp_path / "study.toml", spec), stored_fits(base)

    def finish(folder):
        mixstudy.merge(folder, other) if task == "merge" else run_here(spec, folder)
        return mixstudy.load(folder)

    whole = finish(shutil.copytree(base, tmp_path / "whole"))
    for kill in range(max(KILLS // 5, 1)):
        folder = shutil.copytree(base, tmp_path / str(kill))
        words = ["merge", folder, other] if task == "merge" else ["run", file, "--out", folder]
        driver = start(*words)
        wait_for_write(folder, ".*.partial", driver)
        time.sleep(rng.exponential(0.015))
        driver.kill()
        driver.communicate(timeout=60)
        turned = (folder / "manifest.json").read_bytes() != (base / "manifest.json").read_bytes()
        print(
            f"{task} {kill}: exit {driver.returncode}, {'after' if turned else 'before'} the turn"
        )
        assert stored_fits(folder) >= before
        assert_same_cube(finish(folder), whole)


@pytest.fixture
def slow_study(tmp_path, monkeypatch):
    """Its first fits are quick, and the one of its last method never ends."""
    monkeypatch.setenv("FIT_LOG", str(tmp_path / "fits.log"))
    methods = {"a": LOGGED, "endless": LOGGED | {"pause": 600}}
    spec = small_spec(replicates=1, means={"two": [0, 4]}, methods=methods)
    return write_toml(tmp_path / "study.toml", spec)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stores_what_is_done_and_says_how_to_resume(slow_study, tmp_path, stop, code):
    folder = tmp_path / "my results"
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(stop, signal.SIG_DFL)}
    driver = start("run", slow_study, "--out", folder, "--workers", 2, **options)
    try:
        wait_until(lambda: len(lines_in(tmp_path / "fits.log")) == 2 and stored_fits(folder))
        family = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
        sockets = [socket for process in family for socket in process.net_connections()]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        with pytest.raises(mixstudy.InputError, match="another run is writing"):
            run(slow_study, folder)

        os.killpg(driver.pid, stop)  # as a terminal or a batch system sends it
        _, errors = driver.communicate(timeout=60)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(driver.pid, signal.SIGKILL)
    assert driver.returncode == code
    assert f"resume with: mixstudy run {slow_study} '--out={folder}' --workers=2" in errors
    assert "Traceback" not in errors
    assert mixstudy.load(folder)["status"].values.ravel().tolist() == [1, 0]


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path):
    folder, priors = tmp_path / "out", {"wide": {"k_max": 100}}
    run(small_spec(replicates=5, priors=priors), folder)
    larger = small_spec(replicates=400, priors=priors)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    spec = write_toml(tmp_path / "study.toml", larger)
    stopped = command("run", spec, "--out", folder, "--workers", 1, preexec_fn=limit_file_size)
    assert stopped.returncode == 1
    assert "File too large. Stored fits are kept; resume with" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert 10 <= stored_fits(folder) < 800
    assert_same_cube(run(larger, folder), run(larger, tmp_path / "fresh"))
