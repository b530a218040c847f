"""Studies of vectors: their samples, specs, folders and summaries."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mixstudy
from mixstudy import InputError
from mixstudy.design.builtin_generators import RandomMixture
from mixstudy.design.families import parse_family
from mixstudy.design.generated import check_generated
from mixstudy.design.scenario import Scenario
from mixstudy.design.spec import read_study
from mixstudy.methods.plugin import check_returned
from mixstudy_analysis import long_tables
from mixstudy_analysis.design import separation
from study_kit import assert_same_cube, first_cell, run_here, small_spec

pytestmark = pytest.mark.filterwarnings("error:.*damaged")

SIDES = {"sides": {"callable": "vector_plugins:sides"}}
PAIRS = [[0, 0], [6, 1]]
SIGMA = np.array([[2, 0.8, -0.5], [0.8, 1, 0.1], [-0.5, 0.1, 3]])
FAMILIES = ["normal", {"student_t": 9}, {"skew_normal": 5}]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_has_the_stated_moments_and_its_own_density(family):
    scenario = Scenario([[1, -2, 3]], "equal", [SIGMA], parse_family(family))
    y, truth = scenario.simulate(200_000, np.random.default_rng(1))
    np.testing.assert_allclose(y.mean(axis=0), [1, -2, 3], atol=0.02)
    np.testing.assert_allclose(np.cov(y.T), SIGMA, atol=0.05)
    # Under the true density f, the mean of g / f is 1 for any narrower density g.
    for center in ([1, -2, 3], [2.5, -1, 2]):
        for d, density in ((3, truth.density), (2, truth.pair_density)):
            narrow = stats.multivariate_normal(center[:d], SIGMA[:d, :d] / 20).pdf(y[:, :d])
            ratios = narrow / density(y[:, :d])
            assert ratios.mean() == pytest.approx(1, abs=4 * stats.sem(ratios))


def test_students_t_is_the_multivariate_one():
    x = np.random.default_rng(1).normal(size=(5, 3)) * 4
    scenario = Scenario([[0, 0, 0]], "equal", [SIGMA], parse_family({"student_t": 5}))
    np.testing.assert_allclose(
        scenario.density(x), stats.multivariate_t(None, SIGMA * 0.6, 5).pdf(x)
    )


@settings(max_examples=20)
@given(k=st.integers(2, 9), d=st.integers(2, 20), seed=st.integers(0, 99))
def test_a_random_mixture_has_its_separation(k, d, seed):
    y, truth = RandomMixture(k=k, separation=3, d=d).simulate(30, np.random.default_rng(seed))
    assert y.shape == (30, d)
    assert separation(truth.means, truth.variances) == pytest.approx(3)
    assert (np.diff(truth.means[:, 0]) > 0).all()
    assert (np.abs(np.sqrt(np.linalg.eigvalsh(truth.variances)) - 1) < 0.501).all()


@pytest.mark.parametrize(
    "ways",
    [
        [{"means": [0, 3]}, {"means": [[0], [3]], "variances": [[[1]], [[1]]]}],
        [
            {"means": {"k": 2, "spacing": 3, "d": 2}, "variances": 2},
            {"means": [[0, 0], [3, 0]], "variances": [2, 2]},
            {"means": {"d": [[0, 0], [3, 0]]}, "variances": [[[2, 0], [0, 2]]] * 2},
        ],
    ],
)
def test_ways_of_writing_one_mixture_give_the_same_samples(ways):
    first, *others = (first_cell(small_spec(**way)).simulate(0)[0] for way in ways)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_each_coordinate_is_recorded_with_its_own_step():
    cell = first_cell(small_spec(means=PAIRS, recording={"resolution": [0.5, 0]}))
    exact = cell.simulate(0)[0]
    recorded = cell.recorded(exact)
    np.testing.assert_array_equal(recorded.values.T, [np.rint(2 * exact[:, 0]) / 2, exact[:, 1]])
    assert recorded.steps.tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"means": [[0, 0], [1]]}, "one mean has 1 coordinates, and another 2"),
        ({"means": {"k": 2, "spacing": 1, "d": 21}}, "means.d: .* 20"),
        ({"variances": [[1, 0], [0, 1]]}, "a matrix for each"),
        ({"variances": [[[1, 2], [2, 1]]] * 2}, "component 1: the matrix is not positive definite"),
        ({"variances": [SIGMA.tolist()] * 2}, "have 3 rows, but d is 2"),
        ({"n": 2}, "design.n: 2 coordinates need at least 3 rows"),
        ({"recording": {"censor_above": 3}}, "cannot be censored"),
        ({"recording": {"resolution": [1, 2, 3]}}, "resolution: has 3 entries"),
        ({"priors": "xue"}, "priors.xue: the preset xue is for scalars"),
        ({"priors": {"p": {"mean_sd": [1, 2, 3]}}}, "priors.p.mean_sd: has 3 entries"),
        ({"methods": {"e": {"sampler": "exact"}}}, "methods.e: exact is for scalars"),
        (
            {"methods": {"f": {"sampler": "fu-wang"}}, "recording": {"resolution": 1}},
            "methods.f: fu-wang cannot fit rounded vectors",
        ),
    ],
)
def test_a_bad_spec_of_vectors_is_refused_with_its_place(changes, message):
    with pytest.raises(InputError, match=message):
        read_study(small_spec(**{"means": PAIRS} | changes))


def test_what_a_users_function_returns_must_suit_the_coordinates():
    good = {"weight": [0.5, 0.5], "mean": PAIRS, "variance": [np.eye(2)] * 2}
    y = {"y": np.ones((5, 2))}
    assert check_returned(good, 3, d=2).draws.variance.shape == (1, 1, 2, 2, 2)
    assert check_generated(good | y | {"variance": [1, 4]}, 5)[1].variances[1, 1].tolist() == [0, 4]
    for change, message in (
        ({"mean": [0, 6]}, r"mean of shape \(2,\), where \(2, 2\) belongs"),
        ({"variance": [[1, 1], [1, 2]]}, r"variance of shape \(2, 2\)"),
        ({"variance": np.ones((2, 2, 2))}, "not positive definite"),
        ({"variance": [1, -1]}, "not positive definite"),
    ):
        with pytest.raises(ValueError, match=message):
            check_returned(good | change, 3, d=2)
        with pytest.raises(ValueError, match=message):
            check_generated(good | y | change, 5)


def ladder(ds, **changes):
    means = {f"d{d}": {"k": 2, "spacing": 6, "d": d} for d in ds}
    return small_spec(**{"replicates": 2, "means": means, "methods": SIDES} | changes)


@settings(max_examples=4)
@given(order=st.permutations([1, 2, 3]), merged=st.booleans())
def test_a_folder_grows_and_merges_across_dimensions(order, merged, tmp_path_factory):
    root = tmp_path_factory.mktemp("growth")
    for d in order:
        assert run_here(ladder([d]), root / (str(d) if merged else "grown")) == 2
    if merged:
        assert mixstudy.merge(root / "grown", *(root / str(d) for d in order)) == []
    run_here(ladder([1, 2, 3]), root / "whole")
    cube = mixstudy.load(root / "grown")
    assert_same_cube(cube, mixstudy.load(root / "whole"))
    second = cube["true_mean"].sel(component=2).isel(replicate=0).squeeze()
    np.testing.assert_array_equal(second, [[6, np.nan, np.nan], [6, 0, np.nan], [6, 0, 0]])
    plain = xr.open_zarr(root / "grown" / "cube.zarr")
    np.testing.assert_array_equal(plain["true_variance"], cube["true_variance"])


def test_a_generators_coordinates_join_the_cube_as_they_come(tmp_path):
    design = {"generator": "vector_plugins:blob", "d": [1, 2, 4], "n": 12}
    metrics = {"last": "vector_plugins:last_mean"}
    spec = small_spec(design=design, methods=SIDES, replicates=2, metrics=metrics)
    run_here(spec, tmp_path / "slowly", batches=6)
    for part in (1, 2):
        run_here(spec, tmp_path / str(part), shard=(part, 2))
    mixstudy.merge(tmp_path / "merged", tmp_path / "1", tmp_path / "2")
    cube = mixstudy.load(tmp_path / "slowly")
    assert_same_cube(cube, mixstudy.load(tmp_path / "merged"))
    assert cube["true_mean"].sel(d=4, replicate=1).squeeze().values.tolist() == [0, 1, 2, 3]
    assert cube["last"].sel(replicate=0).squeeze().values.tolist() == [1, 3, 5]
    assert mixstudy.replay(tmp_path / "slowly", d=2).sample.variance.shape == (1, 2, 2)


def test_a_stated_shape_differs_from_the_presets_only_for_vectors(tmp_path):
    stated = {"default": {"k_max": 5, "precision_shape": 2}}
    run_here(ladder([1]), tmp_path)
    assert run_here(ladder([1, 2], priors=stated), tmp_path) == 2
    assert mixstudy.replay(tmp_path, means="d2").prior.precision_shape == 2
    with pytest.raises(InputError, match=r"priors\.default\.from_preset was"):
        run_here(ladder([1, 2]), tmp_path)
    run_here(ladder([1, 2]), tmp_path, recompute=True)
    assert mixstudy.replay(tmp_path, means="d2").prior.precision_shape == 2.5


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    arms = {"line": {"means": [0, 6]}, "plane": {"means": PAIRS, "variances": [1, 2]}}
    methods = {"halves": {"callable": "vector_plugins:halves"}}
    spec = small_spec(design={"n": 60}, arms=arms, methods=methods, replicates=3)
    run_here(spec, folder := tmp_path_factory.mktemp("tree"))
    return folder


def test_measures_of_vectors_have_a_row_for_each_coordinate(tree):
    cube = mixstudy.load(tree)
    plane = cube["plane"].to_dataset().squeeze().compute()
    assert plane["status"].isin([1, 2]).all()
    errors = plane["component_mean"] - plane["true_mean"]
    assert abs(errors).max() < 1
    table = mixstudy.summarize(cube).set_index(["arm", "measure"])["estimate"]
    bias = errors.sel(component=1, dimension=2).mean().item()
    assert table["plane", "component_mean_bias[1,2]"] == pytest.approx(bias)
    assert table["plane", "means_rmse"] == pytest.approx((errors**2).mean() ** 0.5)
    assert {("line", "component_mean_bias[2]"), ("plane", "component_weight_bias[2]")} < {
        *table.index
    }
    assert ("plane", "component_mean_bias[2]") not in table.index
    one = mixstudy.summarize(cube, "component_mean_bias[1, 2]")
    assert one["estimate"].tolist() == pytest.approx([bias])
    narrowed = mixstudy.summarize(plane.sel(dimension=2), "component_mean_bias[1]")
    assert narrowed["estimate"].tolist() == pytest.approx([bias])
    with pytest.raises(mixstudy.AnalysisError, match="choose from 1,1, 1,2"):
        mixstudy.summarize(plane, "component_mean_bias[1]")
    rows = pd.concat(long_tables(cube)).query("estimand == 'variance[2,2]'")
    assert (rows["arm"].tolist(), rows["truth"].tolist()) == (["plane"] * 3, [2] * 3)
    assert len(mixstudy.tabulate(cube, "component_variance_rmse").rows) == 2 + 4


def test_vectors_are_drawn_as_contours(tree):
    cube = mixstudy.load(tree)
    line, plane = mixstudy.plot.true_densities(cube).axes
    assert (len(line.lines), len(line.collections), len(plane.collections)) == (1, 0, 1)
    chart = mixstudy.plot.predictive(mixstudy.examples(tree), cube)
    rows = chart.table.query("arm == 'plane'")
    assert set(rows.query("series == 'sample'")["class"]) == {1, 2}
    for series in ("truth", "predictive"):
        surface = rows[rows["series"] == series]
        area = np.ptp(surface["x"]) * np.ptp(surface["y"]) / (len(set(surface["x"])) - 1) ** 2
        assert surface["density"].sum() * area == pytest.approx(1, abs=0.02)
    assert len(mixstudy.plot.measure(cube, "component_mean_bias").table) == 2 + 4
