"""Summaries and contrasts of trees, sweeps, generators and a study's own metrics."""

import json
from math import sqrt

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from analysis.synthetic import (
    METHODS,
    RJMCMC,
    add_metric,
    blank_cube,
    fixed_k,
    ladder,
    make_point_estimate,
    paper_tree,
    put,
    random_cube,
    row,
    tree_of,
)
from mixstudy_analysis import AnalysisError, blocks, contrast, long_tables, summarize
from mixstudy_analysis.examples import choose_examples
from mixstudy_analysis.progress import progress

OTHER = {"other": {"sampler": "telescoping"}}


@pytest.fixture(scope="module")
def tree():
    return paper_tree()


def as_rows(table):
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize("block", [50_000, 100, 40])
def test_a_tree_gives_each_arms_own_rows_in_the_specs_order(tree, block, monkeypatch):
    alone = {name: summarize(arm.to_dataset()) for name, arm in tree.children.items()}
    monkeypatch.setattr(blocks, "BLOCK_FITS", block)
    table = summarize(tree)
    assert list(table["arm"].unique()) == ["two", "three", "five", "outliers", "random", "priors"]
    for name, expected in alone.items():
        own = table[table["arm"] == name]
        assert as_rows(own[list(expected)].round(10)) == as_rows(expected.round(10))
        assert own.drop(columns=["arm", *expected]).isna().all(axis=None)
    assert progress(tree).ok == sum(arm["status"].size for arm in tree.children.values())


@pytest.mark.parametrize("chunks", [{}, {"replicate": 2}])
def test_lazy_arms_give_the_same_rows(chunks):
    tree = tree_of(a=random_cube(n=[50, 100]), b=random_cube(generator="m:f", share=[0, 1]))
    expected = summarize(tree, ["dic", "k_rps", "means_rmse"])
    lazy = tree.chunk(chunks)
    pd.testing.assert_frame_equal(summarize(lazy, ["dic", "k_rps", "means_rmse"]), expected)


def test_rows_follow_the_spec_although_the_cube_is_sorted():
    cube = random_cube(means=["near", "far"], n=[400, 50], methods=RJMCMC | OTHER)
    table = summarize(cube.sortby(["means", "n", "estimator"]), "dic")
    assert as_rows(table[["means", "n", "method"]])[:3] == [
        ["near", 50, "rjmcmc"],
        ["near", 50, "other"],
        ["near", 400, "rjmcmc"],
    ]
    stored = cube["dic"].sel(means="far", n=400, estimator="other").mean()
    assert row(table, "dic", means="far", n=400, method="other").estimate == pytest.approx(stored)


def test_a_swept_number_is_a_column_even_of_a_single_level():
    cube = ladder()
    table = summarize(cube, "dic")
    assert list(table)[:3] == ["means", "means_spacing", "weights"]
    one = summarize(cube.sel(means="ladder spacing=3"), "dic")
    assert as_rows(one) == as_rows(table[table["means_spacing"] == 3])


@pytest.mark.parametrize(
    ("select", "query"),
    [
        ({"arm": ["five", "two"], "n": "400"}, "arm in ['two', 'five'] and n == 400"),
        ({"means_spacing": 3}, "means_spacing == 3 or means_spacing != means_spacing"),
        ({"share": ["0", 0.1], "method": "rjmcmc"}, "share != 0.05 and method == 'rjmcmc'"),
        ({"prior": "p"}, "arm == 'priors'"),
        ({"estimator": "em"}, "method == 'em'"),
    ],
)
def test_a_selection_keeps_what_lacks_the_factor(tree, select, query):
    part = summarize(tree, "kl", select)
    assert as_rows(part) == as_rows(summarize(tree, "kl").query(query)[list(part)])


def test_a_generators_factor_never_poses_as_a_result():
    cube = random_cube(generator="m:f", estimate=[1, 2], n=[50])
    table = summarize(cube, "dic").query("method == 'rjmcmc'")
    assert list(table["generator_estimate"]) == [1, 2]
    assert (table["estimate"] > 400).all()
    assert [cell["estimate"] for cell, _, _ in choose_examples(cube)] == [1, 2]


def test_each_replicate_is_scored_against_its_own_truth_if_it_has_one():
    cube = blank_cube(methods=RJMCMC, k_axis=4, generator="m:f")
    cube["p_k"][:] = [0.1, 0.6, 0.3, 0]
    cube["k_true"][:] = [2, 3, 2, np.nan, np.nan]
    table = summarize(cube)
    scored = {"k_accuracy": 2 / 3, "k_probability": 0.5, "k_bias": -1 / 3, "k_coverage": 1}
    for measure, expected in scored.items():
        assert tuple(row(table, measure)[["estimate", "n_used"]]) == pytest.approx((expected, 3))
    assert row(table, "k_rps").n_used == 3
    assert tuple(row(table, "k_mean")[["estimate", "n_used"]]) == pytest.approx((2.2, 5))


def test_a_point_estimate_has_no_interval_coverage_or_dic():
    cube = random_cube(methods=RJMCMC | {"em": {"sampler": "em"}})
    make_point_estimate(cube, "em")
    measures = set(summarize(cube).query("method == 'em'")["measure"])
    assert {"k_accuracy", "means_rmse", "ari"} <= measures
    assert not [x for x in measures if "coverage" in x or "set_size" in x or x == "dic"]
    assert pd.concat(long_tables(cube)).query("method == 'em'")["conf_low"].isna().all()


def test_own_metrics_have_the_error_of_their_kind():
    cube = blank_cube(methods=RJMCMC)
    add_metric(cube, "plain", "mean", [1, 2, 3, 6, np.nan])
    add_metric(cube, "hit", "share", [1, 1, 0, 1, 0])
    add_metric(cube, "gap", "error", [0, -1, 0, 2, 1])
    add_metric(cube, "k_rps", "mean", 7)
    table = summarize(cube)
    for measure, expected in {
        "plain": (3, sqrt(14 / 12)),
        "hit": (0.6, sqrt(0.24 / 5)),
        "gap_bias": (0.4, sqrt(5.2 / 20)),
        "gap_rmse": (sqrt(1.2), sqrt(10.8 / 20) / (2 * sqrt(1.2))),
        "metric_k_rps": (7, 0),
    }.items():
        assert tuple(row(table, measure)[["estimate", "mcse"]]) == pytest.approx(expected)


def test_a_folder_from_before_the_new_variables_has_the_other_measures():
    cube = random_cube()
    new = ["label_lost_rate", "label_cross_rate", "ari", "vi", "misclassification"]
    expected = summarize(cube).query("measure not in @new")
    assert as_rows(summarize(cube.drop_vars([*new, "point_estimate"]))) == as_rows(expected)


def test_families_of_k_are_found_in_each_arm():
    arms = {"a": random_cube(methods=fixed_k(2, 3)), "b": random_cube(1, methods=fixed_k(2, 3, 4))}
    table = summarize(tree_of(**arms, c=random_cube(generator="m:f", share=[0])), "dic_k_bias")
    assert list(table["estimate"]) == [
        summarize(x, "dic_k_bias").estimate[0] for x in arms.values()
    ]


def test_being_told_the_true_k_comes_from_the_record():
    methods = {"g": {"sampler": "gibbs", "told_true_k": False, "k": 2}} | RJMCMC
    methods |= {"mine": {"callable": "m:f", "told_true_k": True}}
    [(_, _, chosen)] = choose_examples(blank_cube(methods=methods))
    assert chosen == ["mine", "rjmcmc"]


def test_an_example_takes_the_fixed_k_that_is_the_true_one():
    [(_, _, chosen)] = choose_examples(blank_cube(methods=fixed_k(1, 2, 3, 4)))
    assert chosen == ["fixed_k3"]


def test_examples_come_from_every_arm(tree):
    cells = {cell["arm"]: cell for cell, _, _ in choose_examples(tree)}
    assert set(cells) == set(tree.children)
    assert cells["outliers"] == {
        "arm": "outliers",
        "share": 0,
        "recording": "exact",
        "n": 200,
        "prior": "default",
    }


def difference(left, right):
    return pytest.approx(float(left["dic"].mean() - right["dic"].mean()))


def test_methods_pair_across_the_priors_that_they_were_run_under():
    cube = random_cube(methods=RJMCMC | OTHER, prior=["p", "q"])
    assert list(contrast(cube, "rjmcmc", "other", "dic")["prior"]) == ["p", "q"]
    put(cube, "status", 0, method="rjmcmc", prior="q")
    assert list(contrast(cube, "rjmcmc", "other", "dic")["prior"]) == ["p"]
    put(cube, "status", 0, method="other", prior="p")
    found = row(contrast(cube, "rjmcmc", "other", "dic"), "dic", prior="p - q")
    sides = cube.sel(estimator="rjmcmc", prior="p"), cube.sel(estimator="other", prior="q")
    assert found.estimate == difference(*sides)


def test_methods_pair_across_arms_where_the_values_agree_whatever_the_labels():
    left = random_cube(1, methods=RJMCMC, means=["a", "b"], n=[50, 100], replicates=7)
    right = random_cube(2, methods=OTHER, means=["b", "c", "a"], n=[100, 200])
    table = contrast(tree_of(x=left, y=right.sortby("means")), "rjmcmc", "other", "dic")
    assert as_rows(table[["arm", "means", "n", "n_used"]]) == [["x - y", x, 100, 5] for x in "ab"]
    for ours, theirs in ("ab", "bc"):
        sides = left.sel(means=ours, n=100, replicate=range(5)), right.sel(means=theirs, n=100)
        assert row(table, "dic", means=ours).estimate == difference(*sides)


@pytest.mark.parametrize("change", [{"n": [7]}, {"components": 2}, {"generator": "m:f"}, {}])
def test_methods_on_other_samples_have_no_pairs(change):
    other = random_cube(methods=OTHER, **change)
    if not change:
        other.attrs["study"] = json.dumps(json.loads(other.attrs["study"]) | {"seed": 2})
    with pytest.raises(AnalysisError, match="no pairs: they were not run on the same samples"):
        contrast(tree_of(a=random_cube(methods=METHODS), b=other), "rjmcmc", "other", "dic")


def test_a_tree_that_holds_no_cube_is_bad_input():
    with pytest.raises(AnalysisError, match="expected a cube"):
        summarize(xr.DataTree())


def test_the_long_export_has_all_of_p_k_the_swept_numbers_and_own_metrics(tree):
    long = pd.concat(long_tables(tree))
    own = long.query("arm == 'three' and means_spacing == 3 and n == 400 and method == 'rjmcmc'")
    cell = tree["three"].dataset.sel(means="ladder spacing=3", n=400, estimator="rjmcmc").squeeze()
    wide = own.pivot(index="replicate", columns="estimand", values="estimate")
    assert wide[[f"p_k[{k}]" for k in range(1, 9)]].to_numpy() == pytest.approx(cell["p_k"].values)
    for name in ("q95", "covered", "ari", "label_lost_rate"):
        assert list(wide[name]) == list(cell[name].values)
    assert set(long.query("estimand == 'q95'")["truth"]) == {0}
