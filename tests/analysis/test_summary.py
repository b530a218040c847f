from math import sqrt

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.synthetic import METHODS, RJMCMC, blank_cube, fixed_k, put, random_cube, row
from mixstudy import variables
from mixstudy_analysis import AnalysisError, blocks, contrast, layout, summarize

FACTORS = ["means", "weights", "variances", "family", "recording", "n", "prior", "method"]
COUNTS = ["n_used", "n_unreliable", "n_failed", "n_timed_out"]

# Five replicates with a true k of 3 and a k_max of 4. The second has a tie, and in the last the
# two most probable counts hold exactly 0.95.
POSTERIORS = [
    [0.0, 0.1, 0.7, 0.2],
    [0.0, 0.5, 0.5, 0.0],
    [0.0, 0.0, 1.0, 0.0],
    [0.6, 0.38, 0.02, 0.0],
    [0.0, 0.15, 0.05, 0.8],
]


def mean_and_error(*scores):
    n, mean = len(scores), sum(scores) / len(scores)
    return mean, sqrt(sum((score - mean) ** 2 for score in scores) / (n * (n - 1)))


def estimate_of(table, measure, **labels):
    return pytest.approx(tuple(row(table, measure, **labels)[["estimate", "mcse"]]))


def test_the_analysis_and_the_harness_agree_on_the_layout():
    for flag in variables.Status:
        assert getattr(layout, flag.name) == flag


@pytest.mark.parametrize("count", ["k", "filled"])
@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("accuracy", (0.4, sqrt(0.4 * 0.6 / 5))),
        ("probability", mean_and_error(0.7, 0.5, 1, 0.02, 0.05)),
        ("bias", (-0.4, sqrt(5.2 / 20))),
        # Squared errors 0, 1, 0, 4, 1.
        ("rmse", (sqrt(1.2), sqrt(10.8 / 20) / (2 * sqrt(1.2)))),
        ("mean", mean_and_error(3.1, 2.5, 3, 1.42, 3.65)),
        ("rps", mean_and_error(0.01 + 0.04, 0.25, 0, 0.36 + 0.98**2, 0.15**2 + 0.64)),
        ("coverage", (0.6, sqrt(0.6 * 0.4 / 5))),
        ("set_size", mean_and_error(3, 2, 1, 2, 2)),
        ("mass_at_max", mean_and_error(0.2, 0, 0, 0, 0.8)),
    ],
)
def test_measures_of_a_count_match_their_formulas(count, measure, expected):
    cube = blank_cube(methods=RJMCMC, k_axis=4)
    cube[f"p_{count}"][:] = POSTERIORS
    cube["filled_true" if count == "k" else "k_true"][:] = 1
    assert expected == estimate_of(summarize(cube), f"{count}_{measure}")


@pytest.mark.parametrize(
    "variable",
    [
        *("label_switch_rate", "swap_rate", "mean_deviance", "dic", "waic", "kl", "hellinger"),
        *("seconds", "ess_k", "ess_deviance", "effective_points"),
    ],
)
def test_means_of_variables_match_their_formula(variable):
    cube = blank_cube(methods=RJMCMC)
    cube[variable][:] = [0.1, 0.2, 0.3, 0.4, 1.0]
    assert estimate_of(summarize(cube), variable) == (0.4, sqrt(0.5 / 20))


def test_ess_a_second_is_the_mean_of_each_fits_ratio():
    cube = blank_cube(methods=RJMCMC)
    cube["ess_k"][:] = cube["ess_deviance"][:] = [100, 200, 300, 400, 500]
    cube["seconds"][:] = [1, 1, 2, 4, 0]
    for measure in ("ess_k_per_second", "ess_deviance_per_second"):
        assert mean_and_error(100, 200, 150, 100) == estimate_of(summarize(cube), measure)


@pytest.mark.parametrize("name", ["weight", "mean", "variance"])
def test_measures_of_parameters_match_their_formulas(name):
    cube = blank_cube(methods=RJMCMC, components=2)
    errors = np.array([[1, 0], [-1, 2], [3, np.nan], [0, 0], [2, -4]])
    cube[f"true_{name}"][:] = [10, 20]
    for suffix, shift in (("", 0), ("_lower", -1), ("_upper", 2)):
        cube[f"component_{name}{suffix}"][:] = errors + np.array([10, 20]) + shift
    table = summarize(cube)
    squared, its_error = mean_and_error(0.5, 2.5, 9, 0, 10)
    expected = {
        f"component_{name}_bias[1]": (1, sqrt(10 / 20)),
        f"component_{name}_bias[2]": mean_and_error(0, 2, 0, -4),
        f"component_{name}_rmse[1]": (sqrt(3), sqrt(54 / 20) / (2 * sqrt(3))),
        f"component_{name}_coverage[1]": (0.6, sqrt(0.24 / 5)),
        f"component_{name}_coverage[2]": (0.5, sqrt(0.25 / 4)),
        f"{name}s_coverage": mean_and_error(1, 0.5, 0, 1, 0),
        f"{name}s_rmse": (sqrt(squared), its_error / (2 * sqrt(squared))),
    }
    for measure, numbers in expected.items():
        assert numbers == estimate_of(table, measure), measure
    assert row(table, f"component_{name}_bias[2]").n_used == 4


def test_standard_errors_match_the_spread_over_repeated_studies():
    """Each level of n stands for one repeat of the same toy study."""
    repeats = 600
    cube = random_cube(replicates=60, n=list(range(repeats)), methods=METHODS | fixed_k(2, 3, 4))
    flags = np.random.default_rng(1).choice([1, 2, 3, 4], cube["status"].shape, p=[0.7] + [0.1] * 3)
    cube["status"][:] = flags
    tables = [summarize(cube), contrast(cube, "rjmcmc", "known_k", "dic")]
    tables += [contrast(cube, "rjmcmc", "known_k", x) for x in ("filled_accuracy", "means_rmse")]
    table = pd.concat(tables)
    ratios = table.groupby(["method", "measure"], observed=True).apply(
        lambda rows: np.sqrt((rows["mcse"] ** 2).mean()) / rows["estimate"].std()
    )
    assert ratios.notna().sum() > 250
    # A standard deviation from 600 repeats is itself uncertain by 3%; the delta method adds 2%.
    assert ratios.dropna().between(0.86, 1.14).all(), ratios.sort_values()
    assert ratios.mean() == pytest.approx(1, abs=0.02)


def test_each_measure_has_its_own_denominator_and_all_counts():
    cube = random_cube(replicates=8)
    put(cube, "status", [1, 2, 2, 3, 4, 4, 0, 1], method="rjmcmc")
    put(cube, "label_switch_rate", np.nan, method="rjmcmc", replicate=1)
    table = summarize(cube)
    assert list(table) == [*FACTORS, "measure", "estimate", "mcse", *COUNTS]
    assert list(row(table, "dic", method="rjmcmc")[COUNTS]) == [4, 2, 1, 2]
    assert list(row(table, "label_switch_rate", method="rjmcmc")[COUNTS]) == [3, 1, 1, 2]
    assert list(row(table, "dic", method="known_k")[COUNTS]) == [8, 0, 0, 0]
    finished = cube["dic"].sel({"estimator": "rjmcmc", "replicate": [0, 1, 2, 7]}).values.ravel()
    assert mean_and_error(*finished) == estimate_of(table, "dic", method="rjmcmc")
    for measure, count in (("unreliable_rate", 2), ("failure_rate", 1), ("timeout_rate", 2)):
        expected = count / 7, sqrt(count * (7 - count) / 7**3)
        assert expected == estimate_of(table, measure, method="rjmcmc")
    assert "k_accuracy" not in set(table.loc[table["method"] == "known_k", "measure"])


def test_a_cell_where_every_fit_failed_still_has_its_rows():
    cube = random_cube()
    put(cube, "status", 3, method="rjmcmc")
    found = row(summarize(cube), "k_accuracy")
    assert np.isnan(found.estimate)
    assert list(found[COUNTS]) == [0, 0, 5, 0]


def test_one_replicate_has_no_standard_error():
    table = summarize(random_cube(replicates=1))
    assert table["estimate"].notna().all()
    assert table["mcse"].isna().all()


def test_an_infinite_value_is_not_dropped():
    cube = random_cube(methods=RJMCMC)
    put(cube, "kl", np.inf, replicate=0)
    assert tuple(row(summarize(cube), "kl")[["estimate", "n_used"]]) == (np.inf, 5)


def test_a_small_spread_survives_a_large_mean(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_FITS", 2)
    cube = blank_cube(methods=RJMCMC)
    cube["dic"][:] = 1e9 + np.arange(5)
    assert row(summarize(cube), "dic").mcse == pytest.approx(sqrt(10 / 20))


def test_the_length_of_the_k_axis_changes_nothing():
    cube = random_cube(methods=RJMCMC)
    pd.testing.assert_frame_equal(summarize(cube), summarize(cube.reindex(k=range(1, 31))))


@settings(max_examples=8)
@given(st.integers(10, 60), st.integers(3, 7), st.integers(1, 3))
def test_blocks_and_chunks_change_nothing(block, replicates, sizes):
    cube = random_cube(replicates=7, n=[50, 100, 200], methods=RJMCMC | fixed_k(2, 3))
    put(cube, "status", 3, replicate=[0, 1, 2], n=50)
    measures = ["dic", "k_rmse", "k_accuracy", "component_mean_bias", "dic_accuracy"]
    expected = summarize(cube, measures)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_FITS", block)
        lazy = cube.chunk(replicate=replicates, n=sizes)
        pd.testing.assert_frame_equal(summarize(lazy, measures), expected)


def test_a_selection_gives_the_same_rows_as_the_whole():
    cube = random_cube(n=[50, 100], means=["a", "b"])
    labels = {"n": 100, "means": "b", "estimator": "rjmcmc"}
    whole = summarize(cube).query("n == 100 and means == 'b' and method == 'rjmcmc'")
    for part in (cube.sel(labels), cube.sel(labels).squeeze().transpose()):
        assert summarize(part).to_numpy().tolist() == whole.to_numpy().tolist()
    assert set(summarize(cube[["status", "dic"]])["measure"]) > {"dic"}


def test_a_cut_k_axis_is_never_scored():
    cube = random_cube()
    with pytest.raises(ValueError, match="whole k axis"):
        summarize(cube.sel(k=[1, 2, 3]))
    with pytest.raises(ValueError, match="whole k axis"):
        summarize(cube.sel(k=[2, 3, 4, 5, 6]), "k_accuracy")


def test_criteria_choose_among_methods_that_differ_only_in_k():
    methods = METHODS | fixed_k(4, 2, 3) | fixed_k(5, name="longer", sweeps=9)
    cube = blank_cube(methods=methods, replicates=6)
    cube["dic"][:] = cube["waic"][:] = 0
    put(cube, "dic", [9, 1, 5, 9, 9, 9], method="fixed_k2")
    put(cube, "dic", [1, 9, 5, 1, 1, 1], method="fixed_k3")
    put(cube, "dic", [9, 9, 9, 9, 0.5, 9], method="fixed_k4")
    put(cube, "status", [2, 1, 1, 1, 1, 3], method="fixed_k4")
    table = summarize(cube)
    assert estimate_of(table, "dic_accuracy", method="fixed") == (0.4, sqrt(0.24 / 5))
    assert mean_and_error(0, -1, -1, 0, 1) == estimate_of(table, "dic_k_bias")
    assert list(row(table, "dic_accuracy")[COUNTS]) == [5, 1, 1, 0]
    assert row(table, "waic_k_bias").estimate == -1
    pd.testing.assert_frame_equal(summarize(cube.drop_attrs()), table)


@pytest.mark.parametrize("factor", ["method", "prior", "recording"])
def test_a_contrast_uses_complete_pairs(factor):
    pair = {"methods": dict.fromkeys("ab", METHODS["rjmcmc"])}
    cube = blank_cube(8, **(pair if factor == "method" else {"methods": RJMCMC, factor: [*"ab"]}))
    put(cube, "dic", [101, 202, 303, 404, 510, 0, 0, np.nan], **{factor: "a"})
    put(cube, "dic", [100, 200, 300, 400, 500, 9, 9, 9], **{factor: "b"})
    put(cube, "status", [1, 1, 1, 1, 2, 3, 0, 1], **{factor: "b"})
    table = contrast(cube, "a", "b", "dic")
    assert estimate_of(table, "dic", **{factor: "a - b"}) == (4, sqrt(50 / 20))
    assert list(row(table, "dic")[COUNTS]) == [5, 1, 1, 0]


def test_a_contrast_without_pairs_says_so():
    cube = random_cube()
    with pytest.raises(AnalysisError, match="no pairs: no finished fit of known_k gives k_acc"):
        contrast(cube, "rjmcmc", "known_k", "k_accuracy")
    put(cube, "status", [1, 1, 0, 0, 0], method="rjmcmc")
    put(cube, "status", [3, 0, 1, 1, 1], method="known_k")
    with pytest.raises(AnalysisError, match="no pairs: there is no sample on which both"):
        contrast(cube, "rjmcmc", "known_k", "dic")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: contrast(c, "rjmcmc", "gibbs", "dic"), "unknown method 'gibbs'.*known_k"),
        (lambda c: contrast(c, "rjmcmc", "known_k", "DIC"), "give `factor`"),
        (lambda c: contrast(c, "rjmcmc", "known_k", "DIC", "prior"), "unknown measure.*dic"),
        (lambda c: summarize(c, "p_k[7]"), "unknown k 7"),
        (lambda c: summarize(c, select={"size": 1}), "unknown factor 'size'"),
        (lambda c: summarize(c, select={"n": 7}), "no n 7; choose from 100"),
        (lambda c: contrast(c, "rjmcmc", "known_k", "dic", "n"), "unknown paired factor"),
        (lambda c: summarize(c, "dic_accuracy"), "differ only in k"),
        (lambda c: summarize(c.drop_vars("p_k"), "k_bias"), "needs the variable 'p_k'"),
        (lambda c: summarize(c.sel(n=100, drop=True)), "no labels for 'n'"),
        (lambda c: summarize(c.isel(n=[])), "no level of 'n'"),
        (lambda c: summarize(xr.Dataset()), "expected a cube"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(AnalysisError, match=message):
        call(blank_cube(prior=["rjmcmc", "known_k"]))
