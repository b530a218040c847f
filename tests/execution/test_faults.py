import asyncio
import json

import numpy as np
import psutil
import pytest

import mixstudy
from mixstudy import InputError, RunStopped
from mixstudy.study.status import describe_status
from study_kit import GUESS, LOGGED, first_cell, lines_in, run, small_spec

TWO = {"two": [0, 4]}
CAUSES = {
    "raises": (3, "ZeroDivisionError: no luck (study_plugins.py, line"),
    "exits": (3, "SystemExit: 3"),
    "shape": (3, "returned p_k of shape (2, 2)"),
    "hangs": (4, "stopped at the time limit of 1 s"),
    "forks": (3, "crashed its process (exit code 7)"),
    "crashes": (3, "crashed its process (signal 9, Killed), and again when run alone"),
}


def faulty(fault, replicate=4):
    first_value = float(first_cell(small_spec(means=TWO)).simulate(replicate)[0][0])
    method = {"callable": "study_plugins:faulty", "fault": fault, "first_value": first_value}
    return method | ({"time_limit": 1} if fault in ("hangs", "forks") else {})


def fitting_processes():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if "mixstudy fitting" in " ".join(child.cmdline())]


def test_a_faulty_plugin_costs_that_fit_alone(tmp_path, fit_log):
    methods = {fault: faulty(fault) for fault in [*CAUSES, "killed once"]}
    spec = small_spec(means=TWO, replicates=30, methods=methods)
    cube = run(spec, tmp_path / "out", workers=2).squeeze().compute()

    failures = {each["method"]: each for each in json.loads(cube.attrs["failures"])}
    assert failures.keys() == CAUSES.keys()
    report = describe_status(tmp_path / "out")
    for method, (status, cause) in CAUSES.items():
        expected = np.where(np.arange(30) == 4, status, 1)
        np.testing.assert_array_equal(cube["status"].sel({"estimator": method}), expected)
        np.testing.assert_array_equal(
            cube["p_k"].sel({"estimator": method, "k": 1}).notnull(), expected == 1
        )
        message = failures[method]["message"]
        assert message.startswith(f"method {method} on means=two, ")
        assert "n=12, prior=default, replicate 4: " in message
        assert cause in message
        assert message in report
    assert "210 of 210 fits done (0 to do, 204 ok, 0 unreliable, 5 failed, 1 timed out)" in report
    assert (tmp_path / "killed once").exists()
    assert (cube["status"].sel({"estimator": "killed once"}) == 1).all()
    assert not fitting_processes()
    with pytest.raises(InputError, match=r"no result to replay: stopped at the time limit"):
        mixstudy.replay(tmp_path / "out", method="hangs", replicate=4)


def test_timed_out_fits_stay_so_until_they_are_retried(tmp_path, fit_log):
    spec = small_spec(means=TWO, replicates=1, methods={"slow": LOGGED | {"pause": 1}})
    assert run(spec | {"time_limit": 0.2}, tmp_path / "out")["status"].values.item() == 4
    assert run(spec, tmp_path / "out")["status"].values.item() == 4
    assert len(lines_in(fit_log)) == 1
    cube = run(spec, tmp_path / "out", retry=True)
    assert cube["status"].values.item() == 1
    assert cube.attrs["failures"] == "[]"


def test_a_plugin_may_print_and_overwrite_its_input_and_gets_one_blas_thread(tmp_path, capfd):
    cube = run(small_spec(methods={"chatty": {"callable": "study_plugins:chatty"}}), tmp_path)
    assert (cube["p_k"].sel(k=1) == 1).all()
    printed = capfd.readouterr()
    assert not printed.out
    assert printed.err.count("noise on standard output") == 12


def test_a_run_works_inside_an_event_loop_as_in_a_notebook(tmp_path):
    async def cell():
        return int(run(small_spec(), tmp_path)["p_k"].notnull().any("k").sum())

    assert asyncio.run(cell()) == 12


def test_a_plugin_that_dies_as_it_is_imported_stops_the_run_and_fails_no_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dies.py").write_text("import os\nos._exit(5)\n")
    with pytest.raises(RunStopped, match=r"imports the methods \(exit code 5\)"):
        run(small_spec(methods={"a": GUESS, "b": {"callable": "dies:fit"}}), "out")
    assert (mixstudy.load("out")["status"] == 0).all()


def test_a_sample_that_cannot_be_fitted_is_a_failure_with_its_cause(tmp_path):
    cube = run(small_spec(recording={"blind": {"censor_above": -50}, "exact": "exact"}), tmp_path)
    assert (cube["status"].sel(recording="blind") == 3).all()
    assert (cube["status"].sel(recording="exact") == 1).all()
    assert "the sample is constant" in json.loads(cube.attrs["failures"])[0]["message"]
