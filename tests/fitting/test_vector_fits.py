"""What a fit of vectors gives, against plain NumPy on its draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mixstudy
from mixstudy import InputError
from mixstudy.fitting.engine import fit_observations
from mixstudy.methods.posterior import Draws, Posterior
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from oracles import Given
from study_kit import first_cell, small_spec

SCALES = np.array([1, 1e-4, 1e5])
MEANS = np.array([[0, 0, 0], [7, 3, -4]]) * SCALES
SIGMA = np.array([[1, 0.6, 0], [0.6, 1, -0.3], [0, -0.3, 1]]) * np.outer(SCALES, SCALES)


@pytest.fixture(scope="module")
def fit():
    noise = np.random.default_rng(1).normal(size=(150, 3)) @ np.linalg.cholesky(SIGMA).T
    table = pd.DataFrame(MEANS[np.arange(150) // 100] + noise, columns=["a", "b", "c"])
    return mixstudy.fit(table, k=2, sweeps=400, thin=8)


def terms(draws, x, chosen):
    """(draw, component, point): each weight times its density, in units that SciPy can take."""
    scales, parts = SCALES[chosen], (draws[f"component_{x}"].data for x in ("mean", "variance"))
    densities = [
        [
            stats.multivariate_normal(
                mean[chosen] / scales, variance[np.ix_(chosen, chosen)] / np.outer(scales, scales)
            ).pdf(x / scales)
            for mean, variance in zip(*draw, strict=True)
        ]
        for draw in zip(*parts, strict=True)
    ]
    return draws["component_weight"].data[..., None] * densities / scales.prod()


def test_draws_and_components_have_axes_for_the_coordinates(fit):
    assert fit.draws["component_variance"].dims[2:] == ("component", "dimension", "dimension_2")
    for found in (fit.components().median("draw"), fit.mode(), fit.mle()):
        np.testing.assert_allclose(found["component_mean"] / SCALES, MEANS / SCALES, atol=0.6)
        assert found["dimension"].values.tolist() == [1, 2, 3]
    assert fit.partition().tolist() == [0] * 100 + [1] * 50
    with pytest.raises(InputError, match="for scalars"):
        fit.groups()


@pytest.mark.parametrize(("given", "chosen"), [(None, [0, 1, 2]), (["c", 1], [2, 0]), ("b", [1])])
def test_the_predictive_density_and_its_marginals(fit, given, chosen):
    x = fit.observations.values[::20, chosen]
    expected = terms(fit.components(), x, chosen).sum(axis=1).mean(axis=0)
    np.testing.assert_allclose(fit.predictive(x, coordinates=given).ravel(), expected, 1e-4)


def test_new_rows_are_classified_and_far_ones_have_no_density(fit):
    x = MEANS[0] + np.linspace(0.3, 0.7, 5)[:, None] * MEANS[1]
    each = terms(fit.components(), x, [0, 1, 2])
    expected = (each / each.sum(axis=1, keepdims=True)).mean(axis=0).T
    shuffled = pd.DataFrame(x, columns=["a", "b", "c"])[["c", "a", "b"]]
    np.testing.assert_allclose(fit.classify(x=shuffled), expected, atol=1e-4)
    far = [[np.nan, 0, 0], [np.inf, 0, 0], [1e25, 1e25, 0], [1e9, 0, 0]]
    np.testing.assert_array_equal(fit.predictive(far), [np.nan, 0, 0, 0])
    with pytest.raises(InputError, match="rows of 3 coordinates"):
        fit.predictive([1, 2])
    with pytest.raises(InputError, match="coordinates must be distinct numbers from 1 to 3"):
        fit.predictive([1, 2], coordinates=[0, 1])


def test_a_studys_measures_follow_the_true_components():
    means, variances = [[6, 0], [0, 3]], [[[1, 0.5], [0.5, 2]], [[3, 0], [0, 0.5]]]
    methods = {"gibbs": {"sampler": "gibbs", "sweeps": 1000}}
    cell = first_cell(small_spec(means=means, variances=variances, n=400, methods=methods))
    fit = cell.fit(0)
    summary = fit.summary
    assert summary["true_variance"].values.tolist() == [[1, 2], [3, 0.5]]
    np.testing.assert_allclose(summary["component_mean"], means, atol=0.4)
    np.testing.assert_allclose(summary["component_variance"], summary["true_variance"], 0.3)
    assert (summary["label_switch_rate"], summary["status"]) == (0, 1)
    x, y = np.linspace(-10, 13, 116), np.linspace(-9, 9, 91)
    grid = np.stack(np.meshgrid(x, y), axis=-1)
    f, g = fit.truth.density(grid), fit.predictive(grid, draws=1000)
    assert summary["kl"] == pytest.approx((f * np.log(f / g)).sum() * 0.04, rel=0.06)
    assert summary["hellinger"] ** 2 == pytest.approx(1 - np.sqrt(f * g).sum() * 0.04, rel=0.06)


def judged(mean, variance):
    """The problems of four chains of two components with these draws."""
    weight = np.random.default_rng(1).dirichlet([50, 50], mean.shape[:2])
    variance = np.broadcast_to(variance, (*mean.shape, 2)).copy()
    draws = Draws(np.full(mean.shape[:2], 2), weight, mean, variance)
    y = observe(np.random.default_rng(1).normal(size=(30, 2)) * 3)
    prior, rng = Prior.model_validate({}), np.random.default_rng(1)
    return " ".join(fit_observations(y, Given(posterior=Posterior(draws)), prior, rng).problems)


def test_a_slow_coordinate_is_seen_though_the_first_gives_no_order():
    mean = np.random.default_rng(1).normal(size=(4, 500, 2, 2)) / 10
    mean[..., 1, 1] += 50 + np.sin(np.arange(2000) / 300).reshape(4, 500)
    assert "mean in coordinate 2 of rank 2" in judged(mean, np.eye(2))


def test_a_component_that_is_flat_has_collapsed():
    mean = np.random.default_rng(1).normal(size=(4, 50, 2, 2))
    flat = [np.eye(2), [[1, 1 - 1e-14], [1 - 1e-14, 1]]]
    assert "shrank to a line or a plane" in judged(mean, np.array(flat))
    assert "shrank" not in judged(mean, np.array([[1, 0.999], [0.999, 1]]))


def test_em_says_when_an_outlier_leaves_it_no_choice():
    y = np.random.default_rng(1).normal(size=(30, 2))
    assert mixstudy.fit(y, "em").notes == ()
    (note,) = mixstudy.fit(np.vstack([y, [1e3, -1e3]]), "em").notes
    assert "only collapsed optima at k = 2, as a few outliers or a cluster of under 6" in note
