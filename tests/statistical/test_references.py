"""Against answers that other programs gave."""

import numpy as np
import pandas as pd
import pytest

import mixstudy
from oracles import DATA, read_sample, total_variation

TEN = [("richardson-green", "separate"), ("richardson-green", "common"), ("xue", "common")]


@pytest.fixture
def sample(request):
    """Reads one of the project's samples, or else one of others' real ones."""

    def read(name):
        is_own = (DATA / "samples" / f"{name}.csv").exists()
        folder = DATA / "samples" if is_own else request.getfixturevalue("shared") / "data"
        return read_sample(folder, name)

    return read


def reference(sample, dataset, preset="richardson-green", variance="separate"):
    """The sample, its prior, and the table of its posterior of k."""
    table = pd.read_csv(DATA / "reference" / "posterior_k.csv")
    table = table[
        (table.dataset == dataset) & (table.prior == preset) & (table.variance == variance)
    ]
    prior = {"preset": preset, "variance": variance, "k_max": int(table.k_max.iloc[0])}
    return sample(dataset), prior, table


@pytest.mark.parametrize("model", TEN)
def test_exact_on_ten(sample, model):
    y, prior, right = reference(sample, "ten", *model)
    summary = mixstudy.fit(y, "exact", prior=prior).summary
    np.testing.assert_allclose(summary.p_k, right.p_k, atol=1e-4)
    np.testing.assert_allclose(summary.p_filled, right.p_filled, atol=1e-4)


@pytest.mark.parametrize("model", TEN)
@pytest.mark.parametrize(
    ("sampler", "settings", "tolerance"),
    [("rjmcmc", {"sweeps": 200_000}, 0.01), ("telescoping", {}, 0.01), ("fu-wang", {}, 0.02)],
)
def test_samplers_on_ten(sample, model, sampler, settings, tolerance):
    y, prior, right = reference(sample, "ten", *model)
    summary = mixstudy.fit(y, sampler, prior=prior, **settings).summary
    assert total_variation(summary.p_k, right.p_k) < tolerance
    assert total_variation(summary.p_filled, right.p_filled) < 2 * tolerance


@pytest.mark.parametrize(
    "case",
    [("galaxy",), ("enzyme",), ("acidity",), ("het100",), ("hom100",), ("het100", "xue", "common")],
)
def test_rjmcmc_on_larger_samples(sample, case):
    y, prior, right = reference(sample, *case)
    fit = mixstudy.fit(y, prior=prior, resolution=0, sweeps=400_000)
    assert total_variation(fit.summary.p_k, right.p_k) < 0.02


@pytest.mark.parametrize("dataset", ["enzyme", "acidity"])
def test_a_few_ties_taken_as_rounded_move_little(sample, dataset):
    y, _, right = reference(sample, dataset)
    fit = mixstudy.fit(y)
    assert fit.observations.resolution > 0
    assert total_variation(fit.summary.p_k, right.p_k) < 0.03


def test_gibbs_deviances(sample):
    for row in pd.read_csv(DATA / "reference" / "known_k.csv").itertuples():
        fit = mixstudy.fit(sample(row.dataset), k=row.k, resolution=0, sweeps=100_000)
        for name in ("mean_deviance", "dic", "waic"):
            assert fit.values[name] == pytest.approx(getattr(row, name), abs=0.5), (row, name)


@pytest.mark.parametrize("sampler", ["rjmcmc", "telescoping", "fu-wang"])
def test_the_river_sample_on_ten_seeds(sample, sampler):
    y = sample("river191")
    fits = [mixstudy.fit(y, sampler, prior="xue", resolution=0, seed=seed) for seed in range(10)]
    estimates = np.array([fit.values["p_k"][2] for fit in fits])
    assert np.abs(estimates - 0.229).max() < 0.03
    assert abs(estimates.mean() - 0.229) < 0.01


def test_uniform_points_converge_on_the_river_sample_unless_contours_are_coarse(sample):
    def fit(**settings):
        y = sample("river191")
        return mixstudy.fit(
            y, "fu-wang", prior="xue", resolution=0, discretization="uniform", **settings
        )

    rough, fine = fit(points=50_000, contours=30_000), fit(points=2_000_000, contours=1_200_000)
    assert fine.values["p_k_se"][2] < min(rough.values["p_k_se"][2] / 3, 0.004)
    assert fine.values["p_k"][2] == pytest.approx(0.2295, abs=0.012)
    chain = mixstudy.fit(sample("river191"), prior="xue", resolution=0)
    assert fine.values["mean_deviance"] == pytest.approx(chain.values["mean_deviance"], abs=0.25)
    assert fine.problems == ()
    assert "Contouring moves" in fit(points=200_000, contours=10).problems[0]


@pytest.mark.parametrize(
    ("k", "variance", "right"),
    [(2, "common", -239.76), (3, "common", -226.80), (3, "separate", -226.79)],
)
def test_galaxy_marginal_likelihoods(sample, k, variance, right):
    prior = {"mean_center": 20, "mean_sd": 10, "precision_shape": 3, "precision_rate": 20}
    y = sample("galaxy")
    fit = mixstudy.fit(y, "fu-wang", k, prior | {"variance": variance}, resolution=0)
    assert fit.summary.log_marginal_likelihood.sel(k=k) == pytest.approx(right, abs=0.15)


@pytest.mark.parametrize("dataset", ["het100", "hom100"])
def test_fu_wang_on_five_components(sample, dataset):
    y, prior = sample(dataset), {"k_max": 8}
    adaptive = mixstudy.fit(y, "fu-wang", prior=prior)
    chain = mixstudy.fit(y, prior=prior, sweeps=300_000)
    assert total_variation(adaptive.summary.p_k, chain.summary.p_k) < 0.05
    assert adaptive.summary.status == 1
    assert mixstudy.fit(y, "fu-wang", prior=prior, discretization="uniform").summary.status == 2
    assert mixstudy.fit(y, "fu-wang", k=5, discretization="uniform").summary.status == 2
