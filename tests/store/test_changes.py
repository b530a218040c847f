"""What may change under a stored label, and what that costs."""

import json
import sys

import numpy as np
import pytest
import xarray as xr

import mixstudy
from mixstudy import InputError
from mixstudy.execution.workload import FitRow
from mixstudy.methods.settings import ExactSettings
from mixstudy.study.status import describe_status
from mixstudy.variables import VARIABLES
from study_kit import GUESS, assert_same_cube, contents, run, run_here, small_spec

CHANGED = {"guess": GUESS | {"pause": 1e-9}}


@pytest.mark.parametrize(
    "narrower",
    [
        {"n": [20], "methods": CHANGED},
        {"n": [20, 30], "replicates": 5, "methods": CHANGED},
        {"n": [20], "means": {"two": [0, 5]}},
        {"n": [20], "seed": 8},
    ],
)
def test_recompute_discards_no_fit_that_it_would_not_make_again(tmp_path, narrower):
    run_here(small_spec(n=[20, 30]), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(
        InputError, match=r"would lose \d+ fits that this spec does not.*mixstudy drop"
    ):
        run_here(small_spec(**narrower), tmp_path, recompute=True)
    assert contents(tmp_path) == before


def test_a_method_means_one_thing_in_every_arm(tmp_path):
    run_here(small_spec(arms={"other": {"n": 9}}), tmp_path)
    with pytest.raises(InputError, match=r"would lose 12 fits.*arm=other"):
        run_here(small_spec(methods=CHANGED), tmp_path, recompute=True)


def test_planned_fits_stay_planned_through_a_recompute(tmp_path):
    run_here(small_spec(n=[20, 30]), tmp_path, shard=(100, 100))
    run_here(small_spec(n=[20]), tmp_path)
    run_here(small_spec(n=[20], methods=CHANGED), tmp_path, recompute=True)
    assert "12 of 24 fits done (12 to do" in describe_status(tmp_path)


OWN = """
def fit(y, prior, rng, option=None): return rng.dirichlet([1, 1])
def fails(y, prior, rng): raise ValueError("no luck")
def generate(n, rng, **factors): return rng.normal(size=n)
def measure(fit, sample, value): return value
"""


def with_option(option):
    return small_spec(methods={"m": {"callable": "mine:fit", "option": option}})


def with_factors(method="fit", **factors):
    design = {"n": 8, "generator": "mine:generate", **factors}
    return small_spec(methods={"m": {"callable": f"mine:{method}"}}, design=design)


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (with_option(1), with_option(1.0)),
        (with_option(1), with_option(True)),
        (with_option({"a": [0]}), with_option({"a": [0.0]})),
        (with_factors(shift={"a": 1}), with_factors(shift={"a": True})),
    ],
)
def test_values_that_only_python_takes_for_equal_are_a_change(project, tmp_path, was, now):
    (project / "mine.py").write_text(OWN)
    run_here(was, folder := tmp_path / "study")
    run_here(now, tmp_path / "fresh")
    assert not mixstudy.load(folder)["p_k"].equals(mixstudy.load(tmp_path / "fresh")["p_k"])
    with pytest.raises(InputError, match="would mix"):
        run_here(now | {"replicates": 7}, folder)
    run_here(now, folder, recompute=True)
    assert_same_cube(mixstudy.load(folder), mixstudy.load(tmp_path / "fresh"))


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (with_option({"a": 1, "b": 2}), with_option({"b": 2, "a": 1})),
        (with_factors(shift=[0, 1]), with_factors(shift=[0.0, 1.0])),
        [small_spec(methods={"m": GUESS | {"prior": {"mean_sd": sd}}}) for sd in (2, 2.0)],
    ],
)
def test_another_spelling_with_the_same_numbers_is_no_change(project, tmp_path, was, now):
    (project / "mine.py").write_text(OWN)
    run_here(was, tmp_path / "study")
    assert run_here(now, tmp_path / "study") == 0


def test_one_dimension_under_two_keywords_is_a_change(project, tmp_path):
    (project / "mine.py").write_text(OWN)
    run_here(with_factors(k=[2]), tmp_path / "study")
    with pytest.raises(InputError, match=r"had the factors k .* now has generator_k"):
        run_here(with_factors(generator_k=[2]), tmp_path / "study")


def test_a_changed_metric_loses_no_value_that_it_would_not_make_again(project, tmp_path):
    def spec(value, n):
        return small_spec(n=n, metrics={"own": {"callable": "mine:measure", "value": value}})

    (project / "mine.py").write_text(OWN)
    run_here(spec(1, [20, 30]), folder := tmp_path / "study")
    before = contents(folder)
    with pytest.raises(InputError, match=r"lose its values of own for 12 fits.*--metric own"):
        run_here(spec(2, [20]), folder, recompute=True)
    assert contents(folder) == before
    assert run_here(spec(2, [20, 30]), folder) == 24


@pytest.mark.parametrize("name", ["metric", "cause", "message"])
def test_a_factors_name_does_not_hide_a_failure(project, tmp_path, name):
    (project / "mine.py").write_text(OWN)
    run_here(with_factors("fails", **{name: {"a": 1}}), tmp_path / "study")
    failures = json.loads(mixstudy.load(tmp_path / "study").attrs["failures"])
    assert [each[f"generator_{name}"] for each in failures] == ["a"] * 6


def raise_version(monkeypatch, name):
    monkeypatch.setitem(
        VARIABLES, name, VARIABLES[name]._replace(version=VARIABLES[name].version + 1)
    )


@pytest.mark.parametrize("what", ["sampler", "variable"])
def test_outdated_fits_stand_until_more_of_their_method_is_asked_for(tmp_path, monkeypatch, what):
    spec = small_spec(n=5, replicates=2, methods={"exact": {"sampler": "exact"}})
    run_here(spec, tmp_path)
    before = mixstudy.load(tmp_path).sel(estimator="exact").drop_attrs().compute()
    if what == "sampler":
        monkeypatch.setattr(ExactSettings, "version", ExactSettings.version + 1)
    else:
        raise_version(monkeypatch, "p_k")

    spec["methods"]["guess"] = GUESS
    assert [run_here(spec, tmp_path) for _ in range(2)] == [4, 0]
    assert mixstudy.load(tmp_path).sel(estimator="exact").drop_attrs().identical(before)
    more = spec | {"replicates": 3}
    with pytest.raises(InputError, match=r"asks for more of them: methods\.exact[^;]*--recompute"):
        run_here(more, tmp_path)
    assert run_here(more, tmp_path, recompute=True) == 6 + 2
    assert run_here(spec | {"replicates": 4}, tmp_path) == 4


def test_a_variable_that_a_method_does_not_hold_outdates_nothing(tmp_path, monkeypatch):
    run_here(small_spec(), tmp_path)
    raise_version(monkeypatch, "dic")
    assert run_here(small_spec(replicates=7), tmp_path) == 2


def test_fits_from_before_a_variable_have_nan_there_and_still_replay_and_merge(
    tmp_path, monkeypatch
):
    with monkeypatch.context() as earlier:
        earlier.delitem(VARIABLES, "filled_true")
        earlier.setattr("mixstudy.execution.workload.Work.compute", without_filled_true())
        run_here(small_spec(), tmp_path / "old")
    run_here(small_spec(replicates=7), tmp_path / "old")
    filled = mixstudy.load(tmp_path / "old")["filled_true"].sel(means="two").values.ravel()
    assert np.isnan(filled).tolist() == [True] * 6 + [False]
    assert mixstudy.replay(tmp_path / "old", means="two").values["filled_true"] == 2
    run_here(small_spec(), tmp_path / "new")
    assert mixstudy.merge(tmp_path / "old", tmp_path / "new") == []


def without_filled_true():
    def compute(work, fit):
        _, cell, replicate = work._at(fit)
        values = cell.fit(replicate).values
        return FitRow({name: values[name] for name in values if name != "filled_true"}, {}, {})

    return compute


def test_folders_of_other_versions_do_not_merge(tmp_path, monkeypatch):
    run_here(small_spec(), tmp_path / "old")
    raise_version(monkeypatch, "p_k")
    run_here(small_spec(n=9), tmp_path / "new")
    with pytest.raises(InputError, match=r"methods\.guess holds p_k of another version"):
        mixstudy.merge(tmp_path / "old", tmp_path / "new")


LOADS = {
    "sys.path": "import sys\nsys.path.insert(0, LIB)\nimport far\ndef share(): return far.SHARE",
    "import_module": "import importlib\ndef share(): return importlib.import_module('near').SHARE",
    "by path": (
        "from importlib import util\ndef share():\n"
        "    spec = util.spec_from_file_location('any', LIB + '/far.py')\n"
        "    spec.loader.exec_module(module := util.module_from_spec(spec))\n"
        "    return module.SHARE"
    ),
    "PYTHONPATH": "import far\ndef share(): return far.SHARE",
}
METHODS = """
def fit(y, prior, rng): return [share(), 1 - share()]
def again(y, prior, rng): return [1 - share(), share()]
"""


@pytest.fixture
def helpers(project, tmp_path):
    (tmp_path / "lib").mkdir()

    def write(share):
        for name in ("near", "far"):
            sys.modules.pop(name, None)
        for path in (project / "near.py", tmp_path / "lib/far.py"):
            path.write_text(f"SHARE = {share}\n")

    write(0.25)
    yield write
    write(0)


@pytest.mark.parametrize("how", LOADS)
def test_an_edit_to_any_module_that_a_fit_loads_is_a_change(
    project, tmp_path, helpers, monkeypatch, how
):
    if how == "PYTHONPATH":
        monkeypatch.syspath_prepend(tmp_path / "lib")
    (project / "mine.py").write_text(f"LIB = {str(tmp_path / 'lib')!r}\n{LOADS[how]}{METHODS}")
    methods = {"a": {"callable": "mine:fit"}, "b": {"callable": "mine:again"}, "guess": GUESS}
    spec, folder = small_spec(methods=methods), tmp_path / "study"
    run_here(spec, folder)
    assert run_here(spec | {"replicates": 7}, folder) == 6

    helpers(0.125)
    with pytest.raises(InputError, match=r"r\.py, which methods\.a loads, has changed.*methods\.b"):
        run_here(spec | {"replicates": 8}, folder)
    with pytest.raises(InputError, match=r"r\.py, which methods\.b loads, has changed"):
        mixstudy.replay(folder, method="b", means="two")
    assert run_here(spec | {"replicates": 7}, folder, recompute=True) == 2 * 14
    assert (mixstudy.load(folder)["p_k"].sel(estimator="a", k=1) == 0.125).all()


def test_another_copy_of_a_module_is_caught_by_the_workers(project, tmp_path, helpers, monkeypatch):
    (project / "mine.py").write_text(LOADS["PYTHONPATH"] + METHODS)
    spec = small_spec(methods={"a": {"callable": "mine:fit"}})
    monkeypatch.syspath_prepend(tmp_path / "lib")
    run_here(spec, tmp_path / "study")
    (tmp_path / "far.py").write_text("SHARE = 0.5\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"methods\.a has loaded .*far\.py, which differs"):
        run(spec | {"replicates": 9}, tmp_path / "study")
    assert int(mixstudy.load(tmp_path / "study")["status"].sum()) == 12
    helpers(0.25)
    assert run_here(spec, tmp_path / "study", recompute=True) == 12
    assert mixstudy.load(tmp_path / "study")["p_k"].sel(k=1).mean() == 0.5


def test_the_dimension_of_methods_is_one_that_xarray_selects(tmp_path):
    run_here(small_spec(methods={"a": GUESS, "b": GUESS | {"pause": 0}}), tmp_path)
    for cube in (mixstudy.load(tmp_path), xr.open_zarr(tmp_path / "cube.zarr")):
        assert "method" not in cube.dims
        assert cube["status"].sel(estimator="a").size == 12


NOISY = """import os
def fit(y, prior, rng):
    share = rng.uniform(0.2, 0.8) * (1 + float(os.environ["ROUNDING"]))
    return [share, 1 - share]
"""


def test_replay_accepts_rounding_but_no_real_difference(project, tmp_path, monkeypatch):
    (project / "mine.py").write_text(NOISY)
    monkeypatch.setenv("ROUNDING", "0")
    run_here(small_spec(methods={"a": {"callable": "mine:fit"}}), tmp_path / "study")
    monkeypatch.setenv("ROUNDING", "1e-7")
    assert mixstudy.replay(tmp_path / "study", means="two").values["status"] == 1
    monkeypatch.setenv("ROUNDING", "1e-4")
    with pytest.raises(InputError, match="gave p_k"):
        mixstudy.replay(tmp_path / "study", means="two")
