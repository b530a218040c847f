"""Arms, sweeps, a method's own prior, and display names."""

import json
import pickle
import re

import numpy as np
import pytest
import xarray as xr

import mixstudy
from mixstudy import InputError, Study
from mixstudy.study.status import describe_status
from study_kit import GUESS, assert_same_cube, first_cell, run_here, small_spec

GIBBS = {"sampler": "gibbs"}
LADDER = {"ladder": {"k": 2, "spacing": {"sweep": [0.5, 10, 0.25]}}}
ARMS = {
    "two": {"means": LADDER, "weights": [0.7, 0.3], "replicates": 3},
    "Ann's: k=3?": {"means": [0, 2, 4], "n": 9, "methods": ["other"], "priors": "wide"},
}
TREE = small_spec(
    replicates=2,
    arms=ARMS,
    priors={"default": {"k_max": 5}, "wide": {"k_max": 7, "mean_sd": {"sweep": [3, 4]}}},
    methods={"guess": GUESS, "other": GUESS | {"pause": {"sweep": [0, 1e-9]}}},
    labels={"other": "Another"},
)


def labels(factor, arm="main", **changes):
    return list(Study(**small_spec(**changes)).arms[arm].factors[factor].values)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    assert run_here(TREE, folder) == 2 * 9 * 2 + 3 * 9 * 3 + 4 * 2
    return folder


def test_each_arm_is_a_cube_of_its_own_in_plain_xarray_too(folder):
    tree = mixstudy.load(folder)
    assert list(tree.children) == ["Ann's: k=3?", "main", "two"]
    two = mixstudy.load(folder, arm="two")
    assert two.identical(tree["two"].to_dataset())
    assert two["means"].values.tolist() == [f"ladder spacing={each}" for each in (0.25, 0.5, 10)]
    assert two["means_spacing"].values.tolist() == [0.25, 0.5, 10]
    np.testing.assert_array_equal(
        two["true_mean"].isel(component=1).max(two["status"].dims[1:]), two["means_spacing"]
    )
    np.testing.assert_array_equal(two["prior_mean_sd"], [np.nan, 3, 4])
    np.testing.assert_array_equal(two["method_pause"], [np.nan, 0, 1e-9])
    study = json.loads(two.attrs["study"])
    assert (study["arm"], study["order"]["arm"]) == ("two", ["main", *ARMS])
    assert study["order"]["means"][1] == "ladder spacing=10"
    assert study["labels"] == {"other": "Another"}
    assert "Arm two" in describe_status(folder)

    plain = xr.open_datatree(folder / "cube.zarr", engine="zarr")
    assert len(plain.children) == 3
    for cube in (
        plain["two"].to_dataset(),
        xr.open_zarr(folder / "cube.zarr", group="two", consolidated=False),
    ):
        assert cube["p_k"].equals(two["p_k"].drop_vars("planned"))
    with pytest.raises(InputError, match="unknown arm 'tow'; did you mean 'two'"):
        mixstudy.load(folder, arm="tow")


def test_a_small_arm_is_read_on_use_and_shares_no_values(folder):
    two = mixstudy.load(folder, arm="two")
    whole = two.compute()
    chosen = {"means": [2, 0], "k": slice(None, None, -1), "replicate": 1}
    points = {name: xr.DataArray([2, 0], dims="point") for name in ("means", "replicate")}
    for where in (chosen, points):
        assert two.isel(where).identical(whole.isel(where))
    assert pickle.loads(pickle.dumps(two)).identical(whole)
    two["dic"][0] = 1
    two["p_k"][0] = 1
    assert (two["dic"][0] == 1).all()
    assert two["waic"].isnull().all()
    assert mixstudy.load(folder, arm="two").identical(whole)


def test_arms_pair_by_their_values_however_those_are_written(tmp_path):
    a, b = {"methods": ["a"]}, {"methods": ["b"]}
    ragged = {"generator": "study_plugins:ragged", "k": 2}
    arms = {
        "short": a | {"means": {"k": 2, "spacing": 3}},
        "long": b | {"means": [-0.0, 3], "weights": [0.5, 0.5], "variances": [1, 1]},
        "other": b | {"means": [0, 3], "weights": [0.5000001, 0.5]},
        "whole": a | ragged | {"shift": {"one": 1}},
        "real": b | ragged | {"shift": {"unit": 1.0}},
    }
    methods = {"a": GUESS, "b": GUESS | {"pause": 0}}
    spec = small_spec(arms=arms, methods=methods) | {"design": {"n": 12}}
    run_here(spec, tmp_path)
    table = mixstudy.contrast(mixstudy.load(tmp_path), "a", "b", "k_mean")
    assert table["arm"].tolist() == ["short - long", "whole - real"]
    starts = {arm: mixstudy.replay(tmp_path, arm=arm).sample.y[0] for arm in arms}
    assert starts["short"] == starts["long"] != starts["other"]
    assert starts["whole"] == starts["real"]


def test_adding_arms_and_swept_values_equals_a_fresh_run(folder, tmp_path):
    fewer = {"two": ARMS["two"] | {"means": {"ladder": {"k": 2, "spacing": {"sweep": [10.0]}}}}}
    made = [run_here(TREE | {"arms": arms}, tmp_path) for arms in ({}, fewer, ARMS)]
    assert made == [36, 27, 54 + 8]
    assert_same_cube(mixstudy.load(tmp_path), mixstudy.load(folder))


def test_an_arms_name_and_a_sweep_play_no_part_in_a_stream(folder, tmp_path):
    run_here(small_spec(replicates=3, means=[0, 0.5], weights=[0.7, 0.3]), tmp_path)
    swept = mixstudy.load(folder, arm="two").sel(
        means="ladder spacing=0.5", prior="default", estimator="guess", k=slice(5)
    )
    np.testing.assert_array_equal(mixstudy.load(tmp_path)["p_k"].squeeze(), swept["p_k"].squeeze())


def test_replay_takes_an_arm_and_swept_numbers(folder):
    with pytest.raises(InputError, match="say which arm to replay"):
        mixstudy.replay(folder)
    fit = mixstudy.replay(
        folder, 2, arm="two", means_spacing="10.0", prior_mean_sd=4, method="guess"
    )
    assert (fit.sample.mean.tolist(), fit.prior.mean_sd) == ([0, 10], 4)
    assert fit.sample.factors["means_spacing"] == 10


def test_a_display_name_refits_nothing(tmp_path):
    for names in ({"guess": "A"}, {"guess": "B"}, {}):
        assert run_here(small_spec(labels=names), tmp_path) == 12 * (names == {"guess": "A"})
        assert json.loads(mixstudy.load(tmp_path).attrs["study"])["labels"] == names


def test_sweeps_are_crossed_wherever_a_number_stands():
    both = {"spacing": {"sweep": [2, 2.5]}, "k": {"sweep": [2, 3]}}
    assert labels("means", means=both) == [f"k={k} spacing={s}" for k in (2, 3) for s in (2, 2.5)]
    assert labels("means", means={"k": 3, "spacing": 2}) == ["default"]
    assert labels("means", means={"m": [0, {"sweep": [1]}]}) == ["m entry2=1"]
    assert labels("variances", variances={"sweep": [1, 2]}) == ["value=1", "value=2"]
    assert labels("family", family={"student_t": {"sweep": [5]}}) == ["student_t=5"]
    assert labels("recording", recording={"r": {"resolution": {"sweep": [1]}}}) == [
        "r resolution=1"
    ]
    assert labels("n", n={"sweep": [5, 9]}) == [5, 9]
    rate = {"precision_rate": {"shape": {"sweep": [2]}, "rate": 1}}
    assert labels("prior", priors={"p": rate}) == ["p precision_rate_shape=2"]
    method = GIBBS | {"k": [2], "prior": {"mean_sd": {"sweep": [3]}}}
    chosen = {"methods": {"g": method, "h": GIBBS}, "arms": {"a": {"methods": ["g"]}}}
    assert labels("method", "a", **chosen) == ["g_k2 prior_mean_sd=3"]


def test_arms_inherit_what_suits_their_way_of_making_samples():
    def factors(design, **arms):
        study = Study(**small_spec() | {"design": design, "arms": arms})
        return {name: list(arm.factors)[:-4] for name, arm in study.arms.items()}

    mixture = ["means", "weights", "variances", "family"]
    own = {"generator": "a:b"}
    assert factors({"n": 9, "share": [1], "weights": "equal"}, g=own, m={"means": [0]}) == {
        "g": ["share"],
        "m": mixture,
    }
    assert factors(
        {"n": 9, "x": 1} | own, more={"k": 2}, other={"generator": "a:c"}, m={"means": [0]}
    ) == {
        "main": ["x"],
        "more": ["generator_k", "x"],
        "other": [],
        "m": mixture,
    }


def test_a_methods_prior_is_laid_over_the_cells_as_written(tmp_path):
    priors = {"plain": {"mean_sd": 2}, "stated": {"mean_sd": 2, "k_max": 30}}
    spec = small_spec(priors=priors, methods={"m": GUESS | {"prior": "xue"}})
    run_here(spec, tmp_path)
    fits = [mixstudy.replay(tmp_path, means="two", prior=label) for label in priors]
    assert [(fit.prior.k_max, fit.prior.mean_sd, fit.prior.variance) for fit in fits] == [
        (3, 2, "common"),
        (30, 2, "common"),
    ]
    alone = first_cell(small_spec(priors={"p": {"preset": "xue", "mean_sd": 2}})).fit(0)
    assert fits[0].values["p_k"].tolist() == alone.values["p_k"].tolist()
    with pytest.raises(
        InputError, match=r"for methods\.m, priors\.plain\.k_max was 3 and is now 30"
    ):
        run_here(spec | {"priors": dict.fromkeys(priors, priors["stated"])}, tmp_path)


def test_the_limit_counts_the_fits_of_each_arm_and_not_the_cross_of_all():
    arms = {f"a{at}": {"means": {f"m{at}": [0, at]}, "n": 10 + at} for at in range(1, 200)}
    assert len(Study(**small_spec(replicates=40_000, arms=arms)).arms) == 200
    with pytest.raises(InputError, match="at most 10,000,000"):
        Study(**small_spec(replicates=60_000, arms=arms))


MANY = {"sweep": list(range(1, 1001))}
RANDOM = {"generator": "random", "k": 2, "separation": 3}
BAD = [
    ({"means": {"k": [2, 3], "spacng": [2, 3]}}, "design.means: unknown key 'spacng'; did you"),
    ({"means": {"K": [2, 3], "Spacing": [2, 3]}}, "design.means: unknown key 'K'; did you mean"),
    ({"means": {"sweep": [2, 3]}}, "design.means: a sweep stands for one number; write { k = 2"),
    ({"means": [0, 1], "weights": {"sweep": [0.3, 0.7]}}, "design.weights: a sweep stands for"),
    ({"family": {"student_t": [3, 5]}}, "student_t: should be one number; to try several, write"),
    ({"recording": {"resolution": [1, 2]}}, "resolution: should be one number; to try several"),
    (
        {"methods": {"m": GUESS | {"a_b": {"sweep": [1]}, "a": {"b": {"sweep": [2]}}}}},
        "methods.m: among its swept numbers' names: 'a_b' is given twice",
    ),
    ({"arms": {"a": {"generator": "random", "k": 2}}}, "arms.a.generator: needs separation"),
    (
        {"design": RANDOM | {"n": 9}, "arms": {"a": {"weights": [0.5, 0.5]}}},
        "arms.a: unknown key 'weights'",
    ),
    ({"design": RANDOM | {"n": 9}, "arms": {"a": {"k": 0}}}, "arms.a.k: Input should be greater"),
    (
        {"means": {"k": [2, 3], "spacing": [2, 3, 4]}},
        "design.means.k: should be one number; to try several, write { sweep = [2, 3] }",
    ),
    ({"priors": {"p": {"mean_sd": [1, 2]}}}, "priors.p.mean_sd: should be one number; to try"),
    ({"methods": {"m": GIBBS | {"sweeps": [5, 9]}}}, "methods.m.sweeps: should be one number"),
    ({"means": [0, 1], "variances": [1, 2, 4]}, "write { sweep = [1.0, 2.0, 4.0] }"),
    ({"means": {"k": 2, "spacing": {"sweep": []}}}, "design.means.spacing: a sweep is a list"),
    ({"means": {"k": 2, "spacing": {"sweep": [1, "x"]}}}, "a sweep is a list of numbers"),
    (
        {"means": {"k": 2, "spacing": {"sweep": [1, 1.0]}}},
        "design.means.spacing: 1.0 is given twice",
    ),
    (
        {"means": {"a": {"k": 2, "spacing": {"sweep": [1, -1]}}}},
        "design.means.a.spacing: Input should be greater than 0, not -1",
    ),
    ({"means": {"a": [MANY, MANY]}}, "design.means.a: its sweeps pass the limit"),
    (
        {"methods": {"m": GIBBS | {"replicates": {"sweep": [1]}}}},
        "methods.m.replicates: changes no fit",
    ),
    ({"methods": {"m": GIBBS | {"prior": {"kmax": 3}}}}, "methods.m.prior: unknown key 'kmax'"),
    ({"arms": {"main": {}}}, "arms.main: [design] is complete"),
    ({"arms": {"a/b": {}}}, "arms: 'a/b' cannot name an arm"),
    ({"arms": {"a": {"weigths": [1]}}}, "arms.a: unknown key 'weigths'; did you mean 'weights'"),
    (
        {"arms": {"a": {"weights": [0.5, 0.5]}}},
        "arms.a: weights.default has 2 entries, but means.three",
    ),
    ({"arms": {"a": {"methods": ["gues"]}}}, "arms.a.methods: unknown method 'gues'; did you mean"),
    ({"arms": {"a": {"replicates": 0}}}, "arms.a.replicates: Input should be greater"),
    (
        {"arms": {"a": {"n": 50}}, "methods": {"m": {"sampler": "exact"}}},
        "methods.m, in arm a: exact takes",
    ),
    ({"design": {"n": 9}, "arms": {"a": {}}}, "arms.a: needs means, or a generator"),
    ({"design": {"n": 1}, "arms": {"a": {"means": [0]}}}, "design.n.0: Input should be greater"),
    ({"design": {"means": [0]}}, "design: needs n"),
    (
        {"arms": {"a": {"generator": "marron_wnd"}}},
        "arms.a.generator: unknown generator 'marron_wnd'; did you mean",
    ),
    (
        {"arms": {"a": {"generator": "marron-wand", "density": [1, 16]}}},
        "arms.a.density: Input should be less than or equal to 15",
    ),
    (
        {"arms": {"a": RANDOM | {"d": [1, 21]}}},
        "arms.a.d: Input should be less than or equal to 20",
    ),
    ({"arms": {"a": RANDOM | {"spacing": 2}}}, "arms.a: unknown key 'spacing'"),
    ({"arms": {"a": {"generator": "a:b", "x": [[1], [2]]}}}, "arms.a.x: a factor is a list"),
    ({"arms": {"a": {"generator": "a:b", "a b": 1}}}, "arms.a.a b: cannot be a keyword"),
    (
        {"metrics": {"dic": {"callable": "a:b"}}},
        "metrics.dic: cannot be a metric's name: the cube already",
    ),
    ({"metrics": {"../x": {"callable": "a:b"}}}, "metrics.../x: cannot be a metric's name"),
    (
        {"metrics": {"q": {"callable": "a:b", "kind": "bias"}}},
        "metrics.q.kind: Input should be 'mean', 'share' or 'error'",
    ),
    ({"metrics": {"q": {"calable": "a:b"}}}, "metrics.q: unknown key 'calable'; did you mean"),
    ({"labels": {"guess": 3}}, "labels.guess: Input should be a valid string"),
]


@pytest.mark.parametrize(("changes", "message"), BAD)
def test_a_fault_is_refused_with_its_place_and_cause(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Study(**small_spec(**changes))
