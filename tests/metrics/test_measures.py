"""Each stored number, worked out again from the draws by its definition."""

from fractions import Fraction
from itertools import permutations
from operator import getitem

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats
from sklearn import metrics

import mixstudy
from mixstudy.fitting.engine import fit_observations
from mixstudy.methods.posterior import Draws, Posterior
from mixstudy.methods.settings import RjmcmcSettings
from mixstudy.metrics.assignment import Assignment, maximize
from mixstudy.metrics.partitions import agreement
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.model.truth import Truth
from mixstudy.numerics.jit import kernel
from oracles import HOMOGENEOUS, Given, log_densities, log_terms, parameters, simulate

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
    ratios = np.exp(log_f - special.logsumexp(log_f, axis=0) + np.log(len(log_f))).sum(axis=1)
    squares = ((log_f - log_f.mean(axis=0)) ** 2).sum(axis=1)
    batch = np.arange(len(log_f)) * 32 // len(log_f)
    for name, shares in (("dic_se", deviance + ratios), ("waic_se", squares - ratios)):
        means = np.bincount(batch, 2 * shares) / np.bincount(batch)
        assert fit.values[name] == pytest.approx(stats.sem(means), rel=0.02)


def as_plugin(draws):
    return Given(posterior=Posterior(draws))


def best_match(log_scores):
    """In exact arithmetic, since a group may have only tiny probabilities left to choose from."""
    powers = np.maximum(log_scores / np.log(2), -5000)
    exact = [[Fraction(2 ** (p % 1)) * Fraction(2) ** int(p // 1) for p in row] for row in powers]
    matches = permutations(range(log_scores.shape[1]), len(log_scores))
    return max(matches, key=lambda match: sum(map(getitem, exact, match)))


def exact_scores(fit, draws):
    """(draw, group, component), with an exponent that cannot underflow; and the groups."""
    sample, present = fit.observations, np.unique(fit.truth.allocation)
    logs = special.log_softmax(log_terms(sample.lower, sample.upper, *draws), axis=-1)
    groups = [special.logsumexp(logs[:, fit.truth.allocation == g], axis=1) for g in present]
    return np.stack(groups, axis=1), present


def test_label_measures_and_component_estimates(fit):
    at_truth = [part[fit.draws.k.values.ravel() == 5, :5] for part in parameters(fit.draws)]
    log_scores, present = exact_scores(fit, at_truth)
    matches = np.array([best_match(score) for score in log_scores])
    assert fit.values["label_switch_draws"] == len(matches)
    matched = [np.take_along_axis(part, matches, axis=1) for part in at_truth]
    held = np.exp(np.take_along_axis(log_scores, matches[..., None], 2)[..., 0])
    is_lost = held < 0.05 * np.bincount(fit.truth.allocation)[present]
    right = {
        "label_switch_rate": (np.diff(matched[1], axis=1) < 0).any(axis=1),
        "label_lost_rate": is_lost.any(axis=1),
        "label_cross_rate": np.array(
            [(np.diff(m[~lost]) < 0).any() for m, lost in zip(matched[1], is_lost, strict=True)]
        ),
    }
    for name, draws in right.items():
        assert 0 < draws.mean() < 1
        assert fit.values[name] == draws.mean(), name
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


def measured(y, posterior, truth=None):
    return fit_observations(
        observe(y, 0), Given(posterior=posterior), PRIOR, np.random.default_rng(1), truth
    )


@pytest.mark.parametrize(("near", "far"), [(40.0, -60.0), (-40.0, 60.0)])
def test_a_lost_component_is_matched_in_logarithms(near, far):
    """Both spare components give its values a probability far below 1e-38."""
    y = np.array([-1.0, -0.5, 0, 0.5, 1, 2, 2.1])
    truth = Truth(means=np.array([0, 2, 9.0]), allocation=np.array([0] * 5 + [1] * 2))
    parts = np.broadcast_arrays([0.9, 0.05, 0.05], [[[0.5, near, far]] * 8], 1.0)
    values = measured(y, Posterior(Draws(np.full((1, 8), 3), *parts)), truth).values
    assert values["component_mean"][1] == near
    rates = [values[f"label_{name}_rate"] for name in ("switch", "lost", "cross")]
    assert rates == [near < 0, 1, 0]


def test_a_point_estimate_has_no_criteria_intervals_or_label_measures():
    y, truth = simulate(100, 1)
    parts = (part[None, None] for part in (truth.weights, truth.means, truth.variances))
    summary = measured(y, Posterior(Draws(np.array([[5]]), *parts)), truth).summary
    assert (summary.status, summary.point_estimate) == (1, 1)
    np.testing.assert_array_equal(summary.component_mean[:3], truth.means[:3])
    assert summary.hellinger < 1e-3
    assert summary.ari > 0.7
    absent = ["dic", "waic", "dic_se", "p_filled", "p_k_se", "component_mean_lower", "rhat"]
    for name in (*absent, "label_switch_rate", "label_lost_rate", "label_cross_rate"):
        assert summary[name].isnull().all(), name


def chains_at(ks):
    """Independent draws near one standard normal, split evenly over each chain's k."""
    rng, k = np.random.default_rng(1), np.repeat(np.array(ks)[:, None], 1000, axis=1)
    unused = np.where(np.arange(k.max()) < k[..., None], 1, np.nan)
    means = rng.normal(0, 0.1, unused.shape)
    variances = rng.lognormal(0, 0.1, unused.shape)
    return Posterior(Draws(k, unused / k[..., None], means * unused, variances * unused))


def test_a_plugins_chains_get_the_diagnostics():
    y = np.random.default_rng(0).normal(size=100)
    steady = measured(y, chains_at([3, 3, 3, 3]))
    assert steady.problems == ()
    assert np.isnan(steady.values["ess_k"])
    stuck = " ".join(measured(y, chains_at([3, 3, 4, 4])).problems)
    assert "disagree" in stuck
    assert "different modes" in stuck
    assert "Try more" not in stuck


def test_a_slow_component_is_flagged_though_the_deviance_is_quick():
    y = np.random.default_rng(0).normal(size=100)
    posterior = chains_at([3, 3, 3, 3])
    posterior.draws.weight[:] = [0.5, 0.499, 0.001]
    posterior.draws.mean[..., 2] = 20 + np.cumsum(
        np.random.default_rng(1).normal(0, 0.05, (4, 1000)), 1
    )
    fit = measured(y, posterior)
    assert fit.values["ess_deviance"] > 1000
    assert "The mean of component 3, given k = 3, has only" in fit.problems[0]


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 6), st.integers(1, 40))
def test_partition_measures_match_scikit_learn_and_scipy(seed, classes, true_classes, n):
    rng = np.random.default_rng(seed)
    found, true = rng.integers(classes, size=n), rng.integers(-1, true_classes, n)
    values, known = agreement(found, true), true >= 0
    if not known.any():
        assert values == {}
        return
    found, true = found[known], true[known]
    table = metrics.cluster.contingency_matrix(true, found)
    entropies = stats.entropy(table.sum(axis=0)) + stats.entropy(table.sum(axis=1))
    square = np.pad(table, [(0, max(table.shape) - size) for size in table.shape])
    right = {
        "ari": metrics.adjusted_rand_score(true, found),
        "vi": entropies - 2 * metrics.mutual_info_score(true, found),
        "misclassification": 1
        - max(np.trace(square[list(order)]) for order in permutations(range(len(square))))
        / len(true),
    }
    assert values == pytest.approx(right, abs=1e-9)


def test_a_measure_whose_truth_is_missing_is_left_out():
    y, whole = simulate(100, 1)
    posterior = mixstudy.fit(y, sweeps=2000).posterior
    full = measured(y, posterior, whole).values
    by_density = measured(y, posterior, Truth(density=whole.density)).values
    assert by_density["kl"] == pytest.approx(full["kl"], rel=1e-3)
    assert not by_density.keys() & {"ari", "k_true", "label_lost_rate", "component_mean"}
    by_labels = measured(y, posterior, Truth(allocation=whole.allocation)).values
    assert by_labels["ari"] == full["ari"]
    assert not by_labels.keys() & {"kl", "k_true", "label_switch_rate"}
    with pytest.raises(mixstudy.InputError, match="integrates to 2,"):
        measured(y, posterior, Truth(density=lambda x: 2 * whole.density(x)))
