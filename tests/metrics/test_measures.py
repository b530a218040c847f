"""Each stored number, worked out again from the draws by its definition."""

from fractions import Fraction
from itertools import permutations
from operator import getitem

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

import mixstudy
from mixstudy.fitting.engine import fit_observations
from mixstudy.methods.posterior import Draws, Posterior
from mixstudy.methods.settings import RjmcmcSettings
from mixstudy.metrics.assignment import Assignment, maximize
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.model.truth import Truth
from mixstudy.numerics.jit import kernel
from oracles import HOMOGENEOUS, log_densities, log_terms, parameters, simulate

PRIOR = Prior.model_validate("richardson-green")
SHORT = RjmcmcSettings(sweeps=5000, thin=10)


@kernel
def solve(work, rows, columns):
    maximize(work, rows, columns)


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(0, 3), st.booleans())
def test_the_assignment_is_optimal(seed, rows, spare, with_ties):
    score = np.random.default_rng(seed).exponential(size=(rows, rows + spare)) + np.arange(
        rows + spare
    )
    score = np.round(score) if with_ties else score
    work = Assignment.zeros()
    work.score[:rows, : rows + spare] = score
    solve(work, *score.shape)
    columns = work.column_of[:rows]
    assert len(set(columns)) == rows
    best = score[optimize.linear_sum_assignment(score, maximize=True)].sum()
    assert score[np.arange(rows), columns].sum() == pytest.approx(best)


@pytest.fixture(scope="module", params=["exact", "rounded and censored"])
def fit(request):
    y, truth = simulate(60, 0, HOMOGENEOUS)
    assert len(set(truth.allocation)) == 4  # so that one component is absent
    observations = (
        observe(y) if request.param == "exact" else observe(np.round(y * 2) / 2, 0.5, None, 6)
    )
    return fit_observations(observations, SHORT, PRIOR, np.random.default_rng(1), truth)


def test_deviance_dic_and_waic(fit):
    log_f = log_densities(fit.observations, *parameters(fit.draws))
    deviance = -2 * log_f.sum(axis=1)
    log_predictive = (special.logsumexp(log_f, axis=0) - np.log(len(log_f))).sum()
    np.testing.assert_allclose(fit.draws.deviance.values.ravel(), deviance, atol=2e-3)
    right = {
        "mean_deviance": deviance.mean(),
        "dic": 2 * deviance.mean() + 2 * log_predictive,
        "waic": -2 * log_predictive + 2 * log_f.var(axis=0, ddof=1).sum(),
    }
    assert {name: fit.values[name] for name in right} == pytest.approx(right, abs=1e-3)


def as_plugin(draws):
    return lambda observations, prior, rng: Posterior(draws)


def best_match(scores):
    """In exact arithmetic, since a group may have only tiny probabilities left to choose from."""
    exact = [[Fraction(score) for score in row] for row in scores]
    matches = permutations(range(scores.shape[1]), len(scores))
    return max(matches, key=lambda match: sum(map(getitem, exact, match)))


def test_label_switching_and_component_estimates(fit):
    truth, sample = fit.truth, fit.observations
    at_truth = [part[fit.draws.k.values.ravel() == 5, :5] for part in parameters(fit.draws)]
    classified = special.softmax(log_terms(sample.lower, sample.upper, *at_truth), axis=-1)
    present = np.unique(truth.allocation)
    scores = np.einsum("gi,dij->dgj", truth.allocation == present[:, None], classified)
    matches = np.array([best_match(score) for score in scores])
    assert fit.values["label_switch_draws"] == len(matches)

    # Probabilities below the range of float32 count as ties, which may be broken either way.
    is_clear = np.take_along_axis(scores, matches[..., None], 2).min(axis=(1, 2)) > 1e-36
    assert is_clear.mean() > 0.98
    clear = Draws(np.full((1, is_clear.sum()), 5), *(part[None, is_clear] for part in at_truth))
    fit = fit_observations(sample, as_plugin(clear), PRIOR, np.random.default_rng(), truth)
    matched = [np.take_along_axis(part, matches, axis=1)[is_clear] for part in at_truth]
    switched = (np.diff(matched[1], axis=1) < 0).any(axis=1).mean()
    assert 0 < switched < 1
    assert fit.values["label_switch_rate"] == switched
    for name, draws in zip(("weight", "mean", "variance"), matched, strict=True):
        for suffix, level in (("", 0.5), ("_lower", 0.025), ("_upper", 0.975)):
            right = np.full(5, np.nan)
            right[present] = np.quantile(draws, level, axis=0)
            np.testing.assert_allclose(fit.values[f"component_{name}{suffix}"], right)


def test_the_predictive_density_and_its_distances(fit):
    x = np.linspace(-12, 20, 801)
    predictive = np.exp(log_densities(observe(x), *parameters(fit.draws))).mean(axis=0)
    np.testing.assert_allclose(fit.predictive(x), predictive, rtol=1e-4)
    true = fit.truth.density(x)
    kl = integrate.trapezoid(true * np.log(true / predictive), x)
    hellinger = np.sqrt(1 - integrate.trapezoid(np.sqrt(true * predictive), x))
    assert (fit.values["kl"], fit.values["hellinger"]) == pytest.approx((kl, hellinger), rel=1e-3)


def test_kl_reaches_into_heavy_tails():
    law = stats.t(5, scale=np.sqrt(3 / 5))
    truth = Truth(np.ones(1), np.zeros(1), np.ones(1), np.zeros(3, int), law.pdf)
    normal = Draws(np.array([[1]]), *(np.full((1, 1, 1), value) for value in (1.0, 0.0, 1.0)))
    fit = fit_observations(
        observe([-1, 0, 2]), as_plugin(normal), PRIOR, np.random.default_rng(), truth
    )
    assert fit.values["kl"] == pytest.approx(stats.norm.entropy() - law.entropy(), rel=1e-4)


@pytest.mark.parametrize("with_truth", [True, False])
def test_relabelling_every_draw_changes_nothing(fit, with_truth):
    draws = fit.posterior.draws
    keys = np.random.default_rng(2).random(draws.weight.shape) + np.isnan(draws.weight)
    shuffled = Draws(draws.k, *(np.take_along_axis(p, keys.argsort(axis=2), 2) for p in draws[1:]))
    assert not np.array_equal(shuffled.mean, draws.mean, equal_nan=True)
    truth = fit.truth if with_truth else None
    before, after = (
        fit_observations(fit.observations, as_plugin(given), PRIOR, np.random.default_rng(3), truth)
        for given in (draws, shuffled)
    )
    for name in before.values.keys() - {"seconds"}:
        np.testing.assert_array_equal(after.values[name], before.values[name], err_msg=name)
    np.testing.assert_array_equal(after.classify(), before.classify())


def test_tied_true_means_have_no_switching_rate():
    y, truth = simulate(50, 1, [0, 0], [0.5, 0.5], [1, 9])
    fit = fit_observations(observe(y), SHORT, PRIOR, np.random.default_rng(1), truth)
    assert np.isnan(fit.values["label_switch_rate"])


def test_the_swap_rate_counts_changes_in_the_order_of_unthinned_means():
    y, _ = simulate(100, 1)
    fit = mixstudy.fit(y, k=5, chains=1, sweeps=5000)
    order = fit.draws.component_mean.values[0].argsort(axis=1)
    changes = (order[1:] != order[:-1]).any(axis=1).sum()
    assert round(fit.values["swap_rate"] * 5000) in (changes, changes + 1)
    thinned = mixstudy.fit(y, k=5, chains=1, sweeps=5000, thin=10)
    assert thinned.values["swap_rate"] == fit.values["swap_rate"]
