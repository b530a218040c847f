"""EM: its optima, its choice of k, and what it refuses to call an optimum."""

import json

import numpy as np
import pytest
from scipy import special, stats
from typer.testing import CliRunner

import mixstudy
from mixstudy import InputError
from mixstudy.cli import app
from mixstudy.methods import em
from mixstudy.validation import suite
from mixstudy_analysis import summarize
from oracles import HOMOGENEOUS, log_densities, log_terms, parameters, simulate
from study_kit import run, small_spec

TWO = simulate(300, 1, [0, 5], [0.6, 0.4], [1, 1])[0]


def estimate(fit):
    return [part[0] for part in parameters(fit.draws)]


def test_one_component_is_the_samples_mean_and_variance():
    fit = mixstudy.fit(TWO, "em", 1)
    np.testing.assert_allclose(np.ravel(estimate(fit)), [1, TWO.mean(), TWO.var()], rtol=1e-5)
    deviance = -2 * stats.norm.logpdf(TWO, TWO.mean(), TWO.std()).sum()
    assert fit.values["bic"] == pytest.approx([deviance + 2 * np.log(300)], abs=1e-3)


@pytest.mark.parametrize(("variance", "free"), [("separate", 5), ("common", 4)])
@pytest.mark.parametrize(
    ("y", "recording"), [(TWO, {}), (TWO.round(), {}), (TWO, {"censor_above": 5.5})]
)
def test_the_criteria_are_those_of_the_mixture_given(y, recording, variance, free):
    fit = mixstudy.fit(y, "em", prior={"variance": variance}, **recording)
    summary, recorded = fit.summary, fit.observations
    terms = log_terms(recorded.lower, recorded.upper, *estimate(fit))
    bic = -2 * special.logsumexp(terms, axis=1).sum() + free * np.log(300)
    icl = bic - 2 * special.log_softmax(terms, axis=1).max(axis=1).sum()
    assert (summary.status, summary.point_estimate, fit.modal_k) == (1, 1, 2)
    assert [summary.bic.sel(k=2), summary.icl.sel(k=2)] == pytest.approx([bic, icl], abs=2e-3)
    assert summary.p_k.values.tolist() == summary.p_filled.values.tolist() == [0, 1] + [0] * 28
    assert summary.bic.sel(k=slice(10, None)).isnull().all()
    assert np.isnan([summary.dic, summary.waic, summary.label_switch_rate]).all()


def test_validate_finds_the_optima_right_and_would_catch_a_wrong_count(monkeypatch):
    assert all(verdict.passed for verdict in suite.validate(2, 1, ["em"]))
    monkeypatch.setattr(em, "free_parameters", lambda job, k: 3 * k)
    assert not next(suite.validate(2, 1, ["em"])).passed


def plain_em(y, weight, mean, variance):
    for _ in range(300):
        shares = special.softmax(log_terms(y, y, weight, mean, variance), axis=1)
        counts = shares.sum(axis=0)
        weight, mean = counts / len(y), y @ shares / counts
        variance = (shares * (y[:, None] - mean) ** 2).sum(axis=0) / counts
    return weight, mean, variance


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"means": HOMOGENEOUS},
        {"means": [0, 1], "weights": [0.96, 0.04], "variances": [1, 1e-6]},
        {"means": [0, 0], "weights": [0.5, 0.5], "variances": [1, 0.01]},
        {"means": [0, 3, 1e6], "weights": [0.5, 0.48, 0.02], "variances": [1, 1, 1]},
    ],
    ids=["heterogeneous", "homogeneous", "spike", "kurtotic", "far"],
)
def test_it_does_as_well_as_plain_em_that_starts_at_the_truth(design):
    for seed in range(3):
        y, truth = simulate(1000, seed, **design)
        fit = mixstudy.fit(y, "em", truth.k, seed=seed)
        told = plain_em(y, truth.weights, truth.means, truth.variances)
        assert not fit.problems
        assert (
            fit.values["mean_deviance"] < -2 * log_densities(fit.observations, *told).sum() + 0.01
        )


def test_icl_prefers_fewer_components_where_they_overlap():
    y = simulate(3000, 1, [0, 2.2], [0.5, 0.5], [1, 1])[0]
    assert [mixstudy.fit(y, "em", criterion=name).modal_k for name in ("bic", "ICL")] == [2, 1]


def test_k_stops_at_the_smaller_limit_and_a_given_k_has_no_posterior():
    y = simulate(1000, 1)[0]
    assert mixstudy.fit(y, "em", max_components=3).modal_k == 3
    assert mixstudy.fit(y, "em", prior={"k_max": 2}).modal_k == 2
    given = mixstudy.fit(y, "em", 4).summary
    assert given.p_k.isnull().all()
    assert given.bic.notnull().values.tolist() == [False, False, False, True]


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e7)])
def test_units_change_the_criteria_by_their_logarithm_alone(scale, shift):
    plain, other = (mixstudy.fit(y, "em", 2).values["bic"] for y in (TWO, TWO * scale + shift))
    assert other[1] - plain[1] == pytest.approx(600 * np.log(scale), abs=2e-3)


@pytest.mark.parametrize(
    ("y", "resolution"),
    [
        (np.append(TWO, [2.5] * 12), 0),  # an infinite likelihood
        (np.append(TWO, [40, 40.001, 40.002]), 0),  # a finite one, on three values
        (np.append(TWO.round(), [2.0] * 60), 1),  # a finite one, at a variance of zero
        (np.append(TWO.round(), [12.0, 13.0] * 20), 1),  # the same, on the edge of two cells
    ],
)
def test_a_collapsed_component_never_wins(y, resolution):
    for seed in range(3):
        weight, _, variance = estimate(mixstudy.fit(y, "em", seed=seed, resolution=resolution))
        assert weight.min() * len(y) > 4.999
        assert variance.min() > 0.1


def test_a_variance_below_the_step_is_found_if_three_cells_show_it():
    y = np.repeat([-1.0, 0.0, 1.0], [20, 960, 20])
    sd = 0.5 / stats.norm.isf(0.02)
    assert estimate(mixstudy.fit(y, "em", resolution=1))[2] == pytest.approx([sd**2], rel=1e-3)


def test_no_optimum_gives_no_numbers():
    y = np.repeat([0.0, 1.0, 7.0, 8.0], 10)
    fit = mixstudy.fit(y, "em", 4, resolution=0)
    assert "no optimum at k = 4" in fit.problems[0]
    assert fit.summary.status == 2
    assert fit.summary.bic.isnull().all()
    with pytest.raises(InputError, match="no optimum at any k"):
        mixstudy.fit(y[:20], "em", resolution=1)
    with pytest.raises(InputError, match="45 at k = 9, not 40"):
        mixstudy.fit(y, "em", 9)


def test_a_fit_that_has_not_converged_is_unreliable():
    fit = mixstudy.fit(simulate(1000, 1, HOMOGENEOUS)[0], "em", 4, iterations=3)
    assert fit.problems == ("EM has not converged at k = 4. Try more iterations.",)


def test_a_component_past_the_censoring_limit_is_named():
    y = simulate(300, 1, [0, 30], [0.7, 0.3], [1, 1])[0]
    fit = mixstudy.fit(y, "em", censor_above=10)
    assert "Component 2 holds only censored values" in fit.problems[0]
    assert estimate(fit)[0][1] == pytest.approx((y > 10).mean(), abs=1e-3)


def test_a_study_stores_and_summarizes_it(tmp_path):
    methods = {"em": {"sampler": "em"}, "fixed": {"sampler": "em", "k": 3}}
    cube = run(small_spec(replicates=3, n=[200], methods=methods), tmp_path).compute()
    chosen = cube.sel(estimator="em")
    assert (cube.status == 1).all()
    assert (chosen.bic.idxmin("k") == chosen.p_k.idxmax("k")).all()
    assert cube.bic.sel(estimator="fixed").count() == chosen.status.size
    measures = set(summarize(cube).dropna(subset="estimate")["measure"])
    assert {"k_accuracy", "ari", "kl", "means_rmse"} <= measures
    assert not {"k_coverage", "means_coverage", "dic"} & measures


def command(folder, *words):
    np.savetxt(file := folder / "y.csv", np.exp(TWO), header="y", comments="")
    given = ["fit", str(file), "--sampler", "em", "--log", *map(str, words)]
    return CliRunner().invoke(app, given, catch_exceptions=False)


def test_the_command_shows_criteria_and_no_interval(tmp_path):
    text = command(tmp_path, "--k", "1-4", "--out", out := tmp_path / "out").stdout
    assert "BIC chooses k = 2." in text
    assert not any(word in text for word in ("2.5%", "Posterior", "DIC", "nan"))
    figures = {file.stem for file in out.glob("figures/*.png")}
    assert figures == {"histogram", "bic_by_k", "predictive", "classification"}
    record = json.loads((out / "summary.json").read_text())
    assert record["bic"][:4] == pytest.approx(mixstudy.fit(TWO, "em").values["bic"][:4], abs=1e-3)
    assert record["bic"][4] is None
    assert {row["lower"] for row in record["components"]} == {None}


def test_the_command_warns_of_a_k_that_is_too_small_or_has_no_optimum(tmp_path):
    assert "its BIC is lower" in " ".join(command(tmp_path, "--k", 1).stdout.split())
    assert "UNRELIABLE" in command(tmp_path, "--k", 60, "--starts", 1).stdout
