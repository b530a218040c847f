"""Generators, metrics and plug-ins' extras, from the spec to the cube."""

import json
import re

import numpy as np
import pytest
import xarray as xr
from scipy import integrate, stats

import mixstudy
from hard_samples import MARRON_WAND
from mixstudy import InputError
from mixstudy.design.builtin_generators import MarronWand, RandomMixture
from mixstudy.design.generated import check_generated
from mixstudy.design.spec import read_study
from mixstudy.study.planning import describe_plan
from mixstudy.study.preparation import Request
from mixstudy.study.status import describe_status
from mixstudy_analysis.design import separation
from study_kit import GUESS, assert_same_cube, each_kill, run, run_here, small_spec

pytestmark = pytest.mark.filterwarnings("error:.*stored fits")

RAGGED = {"n": 12, "generator": "study_plugins:ragged", "k": [2, 8], "shift": {"far": 9, "no": 0}}
FIRST = {"first": {"callable": "study_plugins:first_share", "kind": "share"}}
COUNTED = {"callable": "study_plugins:counted"}


def with_design(design, **changes):
    return small_spec(**changes) | {"design": design}


@pytest.mark.parametrize("number", range(1, 16))
def test_each_marron_wand_density_is_whole_and_reaches_to_three(number):
    """In each, the furthest mean plus three deviations is 3, which a slip in the table upsets."""
    mixture = MarronWand(density=number).population()
    x = np.linspace(-3.3, 3.4, 20_001)
    assert integrate.trapezoid(mixture.density(x), x) == pytest.approx(1, abs=0.002)
    reach = np.abs(mixture.means) + 3 * np.sqrt(mixture.variances)
    assert reach.max() == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("number", range(1, 16))
def test_each_marron_wand_density_matches_a_table_written_apart(number):
    mixture = MarronWand(density=number).population()
    ours = np.c_[mixture.weights, mixture.means, np.sqrt(mixture.variances)]
    theirs = sorted(MARRON_WAND[number - 1], key=lambda component: component[1])
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-14)


def test_the_claw_has_five_modes_and_the_combs_six():
    x = np.linspace(-3, 3.2, 5000)
    slopes = (np.diff(MarronWand(density=at).population().density(x)) > 0 for at in (10, 14, 15))
    assert [int((up[:-1] & ~up[1:]).sum()) for up in slopes] == [5, 6, 6]


@pytest.mark.parametrize("k", [2, 5])
def test_random_mixtures_differ_and_have_the_stated_separation(k):
    rng = np.random.default_rng(0)
    truths = [RandomMixture(k=k, separation=2.5).simulate(9, rng)[1] for _ in range(20)]
    assert {separation(each.means, each.variances) for each in truths} == {2.5}
    assert len({each.weights[0] for each in truths}) == 20


def test_built_in_generators_are_stored_and_replayed(tmp_path):
    arms = {"mw": {"generator": "Marron-Wand", "density": [10, 6]}}
    run_here(
        with_design({"n": 30, "generator": "random", "k": 3, "separation": [2, 0.5]}, arms=arms),
        tmp_path,
    )
    tree = mixstudy.load(tmp_path)
    assert tree["mw"]["k_true"].sel(density=[6, 10], replicate=0).values.ravel().tolist() == [2, 6]
    assert [each["density"] for each in json.loads(tree["mw"].attrs["true_densities"])] == [6, 10]
    fit = mixstudy.replay(tmp_path, 4, arm="main", k=3, separation=0.5)
    stored = tree["main"]["true_mean"].sel(separation=0.5, replicate=4)
    assert stored.values.ravel().tolist() == fit.sample.mean.tolist()


def test_axes_and_extras_that_appear_as_fits_come_in_end_as_in_any_other_order(tmp_path):
    spec = with_design(
        RAGGED | {"recording": {"resolution": 0.25}},
        methods={"m": COUNTED},
        metrics=FIRST,
        arms={"b": {"k": 3}},
    )
    run_here(spec, tmp_path / "steps", batches=6)
    cube = run(spec, tmp_path / "workers", workers=2)
    assert_same_cube(mixstudy.load(tmp_path / "steps"), cube)
    for at in (1, 2):
        run_here(spec, tmp_path / str(at), shard=(at, 2))
    mixstudy.merge(tmp_path / "1", tmp_path / "2")
    assert_same_cube(mixstudy.load(tmp_path / "1"), cube)

    cube = cube["main"].to_dataset().compute()
    assert cube["status"].dims[:3] == ("generator_k", "shift", "recording")
    assert cube.sizes["k"] == cube.sizes["component"] == cube["k_true"].max() > 5
    assert (cube["true_mean"].count("component") == cube["k_true"]).all()
    assert cube["true_weight"].isnull().all()
    assert (cube["p_k"].sum("k", skipna=False).round(9) == 1).all()
    assert 0 < cube["starts"].count() < cube["starts"].size
    plain = xr.open_datatree(tmp_path / "steps/cube.zarr", engine="zarr")["main"]
    for name in ("starts", "true_mean", "first"):
        np.testing.assert_array_equal(plain[name], cube[name])

    fit = mixstudy.replay(tmp_path / "steps", 3, arm="main", generator_k=8, shift="far")
    stored = cube.sel(generator_k=8, shift="far", replicate=3).squeeze()
    assert (fit.sample.y[0], fit.values["p_k"][0]) == (stored["starts"], stored["first"])
    assert (fit.sample.y % 0.25 == 0).all()
    assert fit.sample.factors == {"n": 12, "recording": "default", "k": 8, "shift": 9}


def test_a_kill_while_an_axis_grows_loses_no_stored_fit(tmp_path):
    folder, grown = tmp_path / "study", with_design(RAGGED, methods={"m": COUNTED})
    run_here(with_design(RAGGED | {"k": 2}, methods={"m": COUNTED}), folder)
    run_here(grown, tmp_path / "whole")
    for killed in each_kill(folder, lambda copy: run_here(grown, copy)):
        assert run_here(grown, killed) <= 12
        assert_same_cube(mixstudy.load(killed), mixstudy.load(tmp_path / "whole"))


Y = [0.0, 1.0, 2.0]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "returned NoneType"),
        ((Y, [0, 0, 1]), "returned tuple"),
        (Y[:2], "y of shape (2,), not 3 numbers"),
        ([Y, Y, Y], "rows for its 3 columns, not 3"),
        ([0, 1, np.nan], "NaN or infinite"),
        ({"labels": [0, 0, 0]}, "without y"),
        ({"y": Y, "means": [0]}, "did you mean 'mean'"),
        ({"y": Y, "k": 2, "mean": [0]}, "1 in mean, 2 in k"),
        ({"y": Y, "k": 2, "labels": [1, 2, 2]}, "labels from 1 to 2; they count from 0 to 1"),
        ({"y": Y, "labels": [0, 0.5, 1]}, "with a fraction"),
        ({"y": Y, "weight": [0.7, 0.7]}, "sum to more than 1"),
        ({"y": Y, "variance": [0]}, "not positive"),
        ({"y": Y, "density": Y}, "not a function"),
    ],
)
def test_a_generators_wrong_return_value_is_explained(returned, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        check_generated(returned, 3)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return (tmp_path / "mine.py").write_text


def causes(folder, attribute="failures"):
    return {each["cause"] for each in json.loads(mixstudy.load(folder).attrs[attribute])}


def test_a_generator_is_guarded_and_fingerprinted_as_a_plugin_is(write, tmp_path):
    spec, folder = with_design({"n": 9, "generator": "mine:make", "a": 1}), tmp_path / "out"
    write("def make(n, rng): pass")
    with pytest.raises(InputError, match=r"design\.generator: cannot call mine:make\(n, rng, a="):
        run_here(spec, folder)
    write("def make(n, rng, a):\n    return a / 0")
    run_here(spec, folder)
    assert causes(folder) == {
        "its generator failed: ZeroDivisionError: division by zero (mine.py, line 2)"
    }
    write("import numpy\ndef make(n, rng, a): return numpy.random.rand(n)")
    with pytest.raises(InputError, match=r"the source code of design\.generator has changed"):
        run_here(spec, folder)
    run_here(spec, folder, recompute=True)
    assert (mixstudy.load(folder)["status"] == 3).all()
    assert "take all randomness from rng" in causes(folder).pop()

    write("def make(n, rng, a): return rng.random(n)")
    spec["methods"]["told"] = {"sampler": "gibbs"}
    run_here(spec, folder, recompute=True)
    assert causes(folder) == {
        "ValueError: the method needs the true k, and the generator returned none"
    }
    assert mixstudy.load(folder)["k_true"].isnull().all()
    with pytest.raises(
        InputError, match=r"had the factors a \(numbers\), .* and now has.*mixstudy drop"
    ):
        run_here(with_design({"n": 9, "generator": "mine:make", "a": "x"}), folder, recompute=True)


def test_stray_randomness_is_caught_in_any_cell(write, tmp_path):
    write("import numpy\ndef make(n, rng, a): return rng.random(n) + a * numpy.random.rand(n)")
    run_here(with_design({"n": 9, "generator": "mine:make", "a": [0, 1]}), tmp_path / "out")
    status = mixstudy.load(tmp_path / "out")["status"].squeeze()
    assert status.values.tolist() == [[1] * 6, [3] * 6]


SPOILING = """import numpy as np
def point(y, prior, rng): return dict(weight=[0.5, 0.5], mean=y[:2], variance=[1, 1])
def total(fit, sample):
    parts = fit.draws["component_mean"].values, fit.observations.values, fit.truth.means
    found = sum(map(np.sum, parts))
    for part in parts:
        part += 100
    return found
"""


def test_a_metric_changes_nothing_for_the_next_metric_or_fit(write, tmp_path):
    write(SPOILING)
    spec = small_spec(means=[0, 4], methods={"m": {"callable": "mine:point"}})
    run_here(spec | {"metrics": {"a": "mine:total", "b": "mine:total"}}, tmp_path / "both")
    run_here(spec, tmp_path / "none")
    cube = mixstudy.load(tmp_path / "both").compute()
    assert cube["a"].notnull().all()
    assert cube["a"].equals(cube["b"])
    assert cube["kl"].equals(mixstudy.load(tmp_path / "none")["kl"])


def test_a_share_between_0_and_1_has_the_error_and_interval_of_a_mean(write, tmp_path):
    write("def part(fit, s): return (s.y > 2).mean()\ndef first(fit, s): return s.y[0] > 2")
    metrics = {name: {"callable": f"mine:{name}", "kind": "share"} for name in ("part", "first")}
    run_here(small_spec(means=[0, 4], n=[60], replicates=9, metrics=metrics), tmp_path / "out")
    cube = mixstudy.load(tmp_path / "out")
    part, first = (mixstudy.plot.measure(cube, name).table.iloc[0] for name in metrics)
    scores, hits = (cube[name].values.ravel() for name in metrics)
    assert part["mcse"] == pytest.approx(stats.sem(scores))
    interval = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (part["lower"], part["upper"]) == pytest.approx(interval)
    assert first["mcse"] == pytest.approx(hits.std() / 3)
    interval = stats.binomtest(int(hits.sum()), 9).proportion_ci(method="wilson")
    assert (first["lower"], first["upper"]) == pytest.approx(interval)


METRICS = """import numpy as np
def top(fit, sample, at=-1):
    sample.y.sort()
    fit.values["p_k"][:] = 0
    return sample.y[at]
def start(fit, sample):
    if sample.y[0] > 0.5:
        raise KeyError("too far")
    return sample.y[0]
def pair(fit, sample): return sample.mean
def data(fit, sample): return float(open("number.txt").read())
"""


def test_a_new_or_changed_metric_refits_what_it_must_and_changes_nothing_else(write, tmp_path):
    write(METRICS)
    folder, spec = tmp_path / "out", small_spec(metrics={"top": {"callable": "mine:top"}})
    run_here(small_spec(), folder)
    before = mixstudy.load(folder).compute()
    plan = describe_plan(Request(read_study(spec)), folder, 0.01)
    assert "the metric top is new or changed, so 12 stored fits are fitted again" in plan
    assert [run_here(spec, folder) for _ in range(2)] == [12, 0]
    assert mixstudy.load(folder).drop_vars("top").equals(before)

    spec["metrics"]["top"]["kind"] = "error"
    assert run_here(spec, folder) == 0
    assert mixstudy.load(folder)["top"].attrs["kind"] == "error"
    spec["metrics"]["top"]["at"] = 0
    assert run_here(spec, folder, shard=(1, 2)) == 6
    with pytest.warns(UserWarning, match="6 stored fits lack the metric top"):
        assert mixstudy.load(folder)["top"].isel(replicate=[1, 3, 5]).isnull().all()
    assert run_here(spec, folder) == 6
    run_here(spec, tmp_path / "fresh")
    assert_same_cube(cube := mixstudy.load(folder), mixstudy.load(tmp_path / "fresh"))
    assert (
        cube["top"].sel(means="two", replicate=5)
        == mixstudy.replay(folder, 5, means="two").sample.y.min()
    )

    next((folder / "cube.zarr/top").glob("*[0-9]")).unlink()
    with pytest.warns(UserWarning, match="12 stored fits lack the metric top"):
        assert (mixstudy.load(folder)["status"] == 1).all()
    mixstudy.drop(folder, metric="top")
    assert mixstudy.load(folder).equals(before)


def test_a_metric_that_gives_no_number_is_counted_and_its_fit_is_kept(write, tmp_path):
    write(METRICS)
    names, folder = ("top", "start", "pair", "data"), tmp_path / "out"
    spec = small_spec(means=[0, 4], metrics={name: f"mine:{name}" for name in names})
    run_here(spec, folder)
    cube = mixstudy.load(folder).compute()
    starts = np.array([mixstudy.replay(folder, at).sample.y[0] for at in range(6)])
    np.testing.assert_array_equal(cube["start"].squeeze(), np.where(starts > 0.5, np.nan, starts))
    assert (cube["status"] == 1).all()
    assert {
        "KeyError: 'too far' (mine.py, line 8)",
        "ValueError: returned 2 values, not one number",
    } < causes(folder, "metric_errors")
    assert f"metric start gave no number for {(starts > 0.5).sum()} fits" in describe_status(folder)

    (tmp_path / "number.txt").write_text("5")
    assert [run_here(spec, folder, retry=retry) for retry in (False, True)] == [0, 6]
    assert (mixstudy.load(folder)["data"] == 5).all()


def test_a_metric_is_never_taken_from_another_fit_than_the_stored_one(tmp_path):
    spec = small_spec(methods={"m": {"callable": "study_plugins:unseeded"}})
    run_here(spec, tmp_path)
    run_here(spec | {"metrics": FIRST}, tmp_path)
    assert mixstudy.load(tmp_path)["first"].isnull().all()
    assert "gave other values than the stored ones" in causes(tmp_path, "metric_errors").pop()


@pytest.mark.parametrize("name", ["../up", "n", "First", "method_pause", "aux", "DIC", "checks"])
def test_an_extra_with_an_unsafe_or_taken_name_fails_its_fit(tmp_path, name):
    methods = {"m": COUNTED | {"name": name}, "g": GUESS | {"pause": {"sweep": [0]}}}
    run_here(small_spec(methods=methods, metrics=FIRST), tmp_path)
    assert f"returned an extra named {name!r}" in causes(tmp_path).pop()


def test_a_later_metric_cannot_take_a_stored_extras_name(tmp_path):
    run_here(small_spec(methods={"m": COUNTED | {"name": "first"}}), tmp_path)
    with pytest.raises(InputError, match="a metric named 'first' and a plug-in's extra named"):
        run_here(small_spec(metrics=FIRST), tmp_path)
