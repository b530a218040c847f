"""The zip files hold results folders as the first release wrote them. They are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import mixstudy
from mixstudy import InputError
from mixstudy.study.status import describe_status
from study_kit import GUESS, assert_same_cube, contents, each_kill, run_here

pytestmark = pytest.mark.filterwarnings("error:.*damaged")

FIRST = {
    "name": "first",
    "seed": 1,
    "replicates": 3,
    "design": {
        "n": 40,
        "means": {"two": [0, 5]},
        "recording": {"exact": "exact", "blind": {"censor_above": -50}},
    },
    "priors": {"default": {"k_max": 4}},
    "methods": {"known_k": {"sampler": "gibbs"}, "rjmcmc": {"sampler": "rjmcmc"}},
}
EXTENDED = FIRST | {"methods": FIRST["methods"] | {"guess": GUESS}}


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path / "old")
    return tmp_path / "old"


def old_fits(folder):
    cube = mixstudy.load(folder).sel(estimator=["known_k", "rjmcmc"]).compute(scheduler="sync")
    return cube.drop_attrs(deep=False).assign_attrs(failures=cube.attrs["failures"].count("rjmcmc"))


def test_a_folder_of_format_1_opens_whole_and_is_not_changed(folder):
    before = contents(folder)
    cube = mixstudy.load(folder)
    assert "12 of 12 fits done" in describe_status(folder)
    assert "the sample is constant" in cube.attrs["failures"]
    fits = cube.sel(estimator="rjmcmc", recording="exact").squeeze()
    np.testing.assert_allclose(fits["dic"], [173.876, 164.436, 164.295], atol=0.001)
    np.testing.assert_allclose(fits["p_k"].sum("k"), 1)
    assert len(mixstudy.summarize(cube))
    methods = json.loads(cube.attrs["study"])["methods"]
    assert [methods[each]["told_true_k"] for each in ("known_k", "rjmcmc")] == [True, False]
    for name, values in xr.open_zarr(folder / "cube.zarr").items():
        np.testing.assert_array_equal(cube[name], values)
    assert contents(folder) == before


def test_extending_it_keeps_every_number_and_message(folder):
    before, lazy = old_fits(folder), mixstudy.load(folder)
    assert run_here(EXTENDED, folder) == 6
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 2
    xr.testing.assert_identical(old_fits(folder), before)
    assert describe_status(folder, every_failure=True).count("the sample is constant") == 9
    np.testing.assert_array_equal(lazy["dic"], before["dic"])
    plain = xr.open_zarr(folder / "cube.zarr").sel(estimator=["known_k", "rjmcmc"])
    np.testing.assert_array_equal(plain["p_k"], before["p_k"])


def test_the_fits_of_another_release_are_named_beside_new_ones(folder, capsys):
    run_here(EXTENDED, folder)
    assert "12 fits that another release made (methods.known_k; " in capsys.readouterr().err
    named = [line for line in describe_status(folder).splitlines() if "another release" in line]
    assert len(named) == 1
    assert "fits of known_k; rjmcmc hold" in named[0]
    assert "label_switch_rate" in named[0]


def test_a_refusal_names_all_that_recompute_would_replace(folder):
    run_here(EXTENDED, folder)
    older = r"the 12 fits that another release made \(methods.known_k; methods.rjmcmc\)"
    edited = FIRST["methods"] | {"guess": GUESS | {"pause": 0}}
    with pytest.raises(InputError, match=f"discard those 6 fits.*also replace {older}"):
        run_here(FIRST | {"methods": edited}, folder)
    with pytest.raises(InputError, match=f"discard {older}"):
        run_here(FIRST | {"replicates": 4}, folder)


@pytest.mark.parametrize("method", ["point", "draws"])
def test_its_plugins_replay_though_their_draws_are_now_measured_otherwise(
    tmp_path, monkeypatch, method
):
    shutil.unpack_archive(Path(__file__).with_name("format_1_plugins.zip"), tmp_path)
    fit = mixstudy.replay(tmp_path / "results", method=method)
    stored = mixstudy.load(tmp_path / "results")["kl"].sel(estimator=method)
    np.testing.assert_allclose(fit.values["kl"], stored.squeeze())
    monkeypatch.setenv("SHIFT", "0.01")
    with pytest.raises(InputError, match="but the cube has"):
        mixstudy.replay(tmp_path / "results", method=method)


def test_a_migration_killed_at_any_write_loses_nothing(folder, tmp_path):
    before = old_fits(folder)
    run_here(EXTENDED, whole := shutil.copytree(folder, tmp_path / "whole"))
    for killed in each_kill(folder, lambda copy: run_here(EXTENDED, copy)):
        xr.testing.assert_identical(old_fits(killed), before)
        run_here(EXTENDED, killed)
        assert_same_cube(mixstudy.load(killed), mixstudy.load(whole))


def test_it_can_be_merged_and_dropped_from(folder, tmp_path):
    before = old_fits(folder)
    run_here(FIRST | {"methods": {"guess": GUESS}}, tmp_path / "new")
    assert mixstudy.merge(tmp_path / "both", folder, tmp_path / "new") == []
    xr.testing.assert_identical(old_fits(tmp_path / "both"), before)
    assert mixstudy.drop(folder, method="known_k") == 6
    np.testing.assert_array_equal(mixstudy.load(folder)["dic"], before["dic"].isel(estimator=[1]))


def test_its_lost_status_is_noticed(folder):
    next((folder / "cube.zarr/status").glob("c.*")).unlink()
    with pytest.warns(UserWarning, match="12 stored fits are damaged"):
        mixstudy.load(folder)


@pytest.mark.parametrize("key", ["plans", "design", "replicate", "recording", "sampler", "python"])
def test_a_changed_letter_in_its_manifest_is_named(folder, key):
    path = folder / "manifest.json"
    path.write_text(path.read_text().replace(f'"{key}"', f'"x{key[1:]}"', 1))
    with pytest.raises(InputError, match=r"manifest\.json is damaged"):
        mixstudy.load(folder)
