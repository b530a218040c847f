import json
import re
import shutil

import numpy as np
import pytest
import xarray as xr

import mixstudy
from mixstudy import InputError
from study_kit import GUESS, LOGGED, assert_same_cube, lines_in, run, small_spec


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run(small_spec(), folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_growing_runs_exactly_the_new_fits_and_equals_a_fresh_run(tmp_path, fit_log):
    first = small_spec(replicates=10, n=[20], methods={"old": LOGGED})
    methods = {"old": LOGGED, "new": LOGGED | {"tag": "b"}}
    grown = small_spec(replicates=15, n=[20, 9], methods=methods)
    before = run(first, tmp_path / "grown").compute()
    assert len(lines_in(fit_log)) == 2 * 10
    cube = run(grown, tmp_path / "grown")
    assert len(lines_in(fit_log)) == 2 * 2 * 2 * 15
    xr.testing.assert_equal(cube["seconds"].reindex_like(before["seconds"]), before["seconds"])

    reordered = small_spec(replicates=15, n=[9, 20], methods=dict(reversed(methods.items())))
    for spec in (first | {"replicates": 3}, grown, reordered):
        assert_same_cube(run(spec, tmp_path / "grown"), cube)
    assert len(lines_in(fit_log)) == 2 * 2 * 2 * 15
    runs = json.loads(cube.attrs["study"])["runs"]
    assert [each["fits_to_do"] for each in runs] == [20, 100]
    assert runs[0]["versions"]["mixstudy"] == mixstudy.__version__

    assert_same_cube(cube, run(reordered, tmp_path / "fresh", workers=2))


def test_longer_k_and_component_axes_equal_a_fresh_run_in_plain_xarray_too(folder, tmp_path):
    grown = small_spec(priors={"default": {"k_max": 5}, "wide": {"k_max": 12}})
    grown["design"]["means"]["wide"] = {"k": 6, "spacing": 2}
    cube = run(grown, folder)
    assert_same_cube(cube, run(grown, tmp_path / "fresh"))
    assert_same_cube(*(xr.open_zarr(each / "cube.zarr") for each in (folder, tmp_path / "fresh")))
    assert (cube["p_k"].sel(prior="default", k=slice(6, None)) == 0).all()


def test_only_what_some_spec_asked_for_is_planned(folder):
    other = small_spec(means={"four": [0, 2, 4, 6]}, weights={"w": [0.1, 0.2, 0.3, 0.4]})
    cube = run(other | {"methods": {"guess": GUESS | {"replicates": 2}}}, folder)
    assert int(cube["planned"].sum()) == 12 + 2
    np.testing.assert_array_equal(cube["planned"], cube["status"] == 1)
    np.testing.assert_array_equal(cube["planned"], cube["k_true"].notnull())
    densities = json.loads(cube.attrs["true_densities"])
    assert [(each["means"], each["weights"]) for each in densities] == [
        ("four", "w"),
        ("three", "equal"),
        ("two", "equal"),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 8}, "seed was 7 and is now 8"),
        ({"means": {"two": [0, 5]}}, "design.means.two was [0.0, 4.0] and is now [0.0, 5.0]"),
        ({"variances": {"unit": 2}}, "design.variances.unit was 1.0 and is now 2.0"),
        ({"recording": {"exact": {"resolution": 1}}}, 'design.recording.exact was "exact"'),
        ({"priors": {"default": {"k_max": 6}}}, "priors.default.k_max was 5 and is now 6"),
        ({"priors": {"default": {"k_max": 5, "mean_sd": 3}}}, "mean_sd was not set and is now 3.0"),
        ({"methods": {"guess": GUESS | {"pause": 1}}}, "methods.guess.pause was not set"),
        ({"methods": {"guess": {"sampler": "gibbs"}}}, "methods.guess.sampler was not set"),
    ],
)
def test_a_changed_meaning_is_refused_and_nothing_is_touched(folder, changes, message):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=re.escape(message) + ".*--recompute"):
        run(small_spec(**changes), folder)
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_recompute_redoes_the_changed_level_alone(folder, tmp_path):
    before = mixstudy.load(folder)["seconds"].sel(means="three").compute()
    changed = small_spec(means={"two": [0, 5], "three": [0, 3, 6]}, replicates=6)
    cube = run(changed, folder, recompute=True)
    xr.testing.assert_identical(cube["seconds"].sel(means="three"), before)
    assert_same_cube(cube, run(changed, tmp_path / "fresh"))


def test_changed_plugin_source_is_refused_but_a_broken_first_try_is_not_held_against_it(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    spec, source = small_spec(methods={"mine": {"callable": "mine:fit"}}), tmp_path / "mine.py"
    source.write_text("import absent\ndef fit(y, prior, rng): return absent.p")
    with pytest.raises(InputError, match=r"methods\.mine: cannot load mine:fit: ModuleNotFound"):
        run(spec, None)
    source.write_text("def fit(y, prior, rng): return [1.0]")
    assert (run(spec, None)["p_k"].sel(k=1) == 1).all()
    source.write_text("def fit(y, prior, rng): return [0.0, 1.0]")
    with pytest.raises(InputError, match=r"the source code of methods\.mine has changed"):
        run(spec, None)
    with pytest.raises(InputError, match=r"the source code of methods\.mine has changed"):
        mixstudy.replay("results/small", means="two")


def test_a_damaged_chunk_is_noticed_and_its_fits_are_recomputed(folder, finished):
    (chunk,) = (folder / "cube.zarr/p_k").glob("c.*")
    chunk.unlink()
    with pytest.warns(UserWarning, match="12 stored fits are damaged"):
        assert (mixstudy.load(folder)["status"] == 0).all()
    assert_same_cube(run(small_spec(), folder), mixstudy.load(finished))


def test_a_cube_without_its_manifest_is_not_overwritten(folder):
    (folder / "manifest.json").unlink()
    with pytest.raises(InputError, match=r"no manifest\.json"):
        run(small_spec(), folder)


def test_growing_past_the_limit_on_fits_is_refused(folder):
    with pytest.raises(InputError, match="at most 10,000,000"):
        run(small_spec(replicates=5_000_000, n=[13]), folder)
