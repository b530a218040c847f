import json
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import numpy as np
import pytest
from filelock import FileLock

import mixstudy
from mixstudy import InputError
from mixstudy.methods.settings import RjmcmcSettings
from mixstudy.numerics.cache import cache_folder
from study_kit import assert_same_cube, run, small_spec

SHORT = {"chains": 2, "burn": 50, "sweeps": 200}
SPEC = small_spec(
    replicates=3,
    n=[30, 60],
    recording={"exact": "exact", "coarse": {"resolution": 0.5, "censor_above": 5}},
    methods={
        "known": {"sampler": "gibbs", **SHORT},
        "seven": {"sampler": "gibbs", "k": 7, "replicates": 1, **SHORT},
        "rj": {"sampler": "rjmcmc", **SHORT},
    },
)
CELL = {"means": "three", "recording": "coarse", "n": 60}


def backwards(value):
    if isinstance(value, dict):
        return {
            key: value[key][::-1] if key == "n" else backwards(value[key]) for key in [*value][::-1]
        }
    return value


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samplers")
    run(SPEC, folder)
    return folder


def test_two_workers_and_a_reordered_spec_give_the_same_cube(folder, tmp_path):
    assert_same_cube(run(backwards(SPEC), tmp_path, workers=2), mixstudy.load(folder))


def test_the_cube_holds_what_applies_and_nan_elsewhere(folder):
    cube = mixstudy.load(folder).compute()
    assert (cube.sizes["k"], cube.sizes["component"]) == (7, 3)
    np.testing.assert_array_equal(cube["status"].isin([1, 2]), cube["planned"])
    np.testing.assert_array_equal(cube["dic"].notnull(), cube["planned"])
    known, rj = (cube.sel({"estimator": method}) for method in ("known", "rj"))
    assert known["p_k"].isnull().all()
    assert (known["k_known"] == known["k_true"]).all()
    np.testing.assert_allclose(rj["p_k"].sum("k", skipna=False), 1)
    assert (rj["p_k"].sel(k=[6, 7]) == 0).all()
    assert known["component_mean"].sel(means="two", component=3).isnull().all()
    np.testing.assert_array_equal(known["filled_true"], rj["filled_true"])


def test_replay_gives_the_stored_fit_with_its_draws(folder):
    fit = mixstudy.replay(folder, method="rj", replicate=2, **CELL)
    stored = mixstudy.load(folder).sel({"estimator": "rj", "replicate": 2, **CELL}).squeeze()
    assert fit.values["dic"] == float(stored["dic"])
    assert float(fit.draws["deviance"].mean()) == pytest.approx(float(stored["mean_deviance"]))
    assert fit.observations.values.max() == 5


def test_an_example_holds_each_method_on_one_sample(folder):
    (shown,) = mixstudy.examples(folder, mixstudy.load(folder).sel(means=["three"]))
    assert (shown.cell["means"], shown.true_k) == ("three", 3)
    assert (list(shown.predictive), list(shown.p_k)) == (["known", "rj"], ["rj"])
    for density in (shown.true_density, *shown.predictive.values()):
        assert np.trapezoid(density, shown.x) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({}, "say which method to replay: known, rj, seven"),
        ({"method": "gibbs"}, "no method 'gibbs' in this study"),
        ({"methd": "rj"}, "unknown factor 'methd'; did you mean 'method'"),
        ({"method": "rj", "replicate": 3}, "replicates run from 0 to 2"),
        ({"method": "seven", "replicate": 1}, "has not been run"),
    ],
)
def test_replay_explains_a_wrong_choice(folder, choice, message):
    with pytest.raises(InputError, match=message):
        mixstudy.replay(folder, **CELL, **choice)


def test_a_folder_of_an_older_algorithm_loads_but_is_not_extended_or_replayed(folder, monkeypatch):
    old = RjmcmcSettings.version
    monkeypatch.setattr(RjmcmcSettings, "version", old + 1)
    assert json.loads(mixstudy.load(folder).attrs["study"])["methods"]["rj"]["replicates"] == 3
    refusal = f"methods.rj was run with algorithm version {old}.*--recompute"
    with pytest.raises(InputError, match=refusal):
        run(SPEC | {"replicates": 4}, folder)
    with pytest.raises(InputError, match=refusal):
        mixstudy.replay(folder, method="rj", **CELL)
    assert mixstudy.replay(folder, method="known", **CELL).modal_k == 3


def test_replay_catches_a_fit_that_does_not_repeat(tmp_path):
    run(small_spec(replicates=1, methods={"m": {"callable": "study_plugins:unseeded"}}), tmp_path)
    with pytest.raises(InputError, match=r"(?s)gave p_k = .* but the cube has"):
        mixstudy.replay(tmp_path, means="two")


def test_waiting_for_another_process_to_compile_is_off_the_time_limit(folder, tmp_path):
    spec = small_spec(replicates=1, time_limit=2, methods={"known": SPEC["methods"]["known"]})
    with ThreadPoolExecutor() as background, ExitStack() as held:
        for lock in sorted(cache_folder().glob("*.lock")):
            held.enter_context(FileLock(lock))
        running = background.submit(run, spec, tmp_path)
        wait([running], timeout=8)
    assert running.result()["status"].isin([1, 2]).all()
