"""Against independent answers that are worked out here, and between the samplers."""

import numpy as np
import pytest
from scipy import special

import mixstudy
from mixstudy.fitting.engine import fit_observations
from mixstudy.methods.settings import parse_settings
from mixstudy.model.likelihood import evaluate, log_likelihood
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.model.table import read_mixture
from mixstudy.moves.chain import new_chain
from mixstudy.moves.gibbs import gibbs_sweep
from mixstudy.numerics.jit import kernel
from oracles import HOMOGENEOUS, log_densities, simulate, single, total_variation

FIXED = {"k_max": 3, "mean_center": 0, "mean_sd": 2.5, "precision_shape": 2, "precision_rate": 0.7}
UNKNOWN_K = [
    {"sampler": "rjmcmc", "sweeps": 100_000},
    {"sampler": "rjmcmc", "sweeps": 100_000, "moves": "richardson-green"},
    {"sampler": "telescoping", "sweeps": 100_000},
    {"sampler": "fu-wang", "draws": 30_000},
]


def weighed_prior_draws(observations, variance):
    """p(k), and each k's mean deviance, by plain Monte Carlo from the prior FIXED."""
    rng, size, log_evidence, deviance = np.random.default_rng(1), 300_000, [], []
    for k in (1, 2, 3):
        variances = 0.7 / rng.gamma(2, size=(size, k if variance == "separate" else 1))
        mixtures = rng.dirichlet(np.ones(k), size), rng.normal(0, 2.5, (size, k)), variances
        logs = log_densities(observations, *mixtures).sum(axis=1)
        log_evidence.append(special.logsumexp(logs))
        deviance.append(-2 * (special.softmax(logs) * logs).sum())
    return special.softmax(log_evidence), np.array(deviance)


@pytest.mark.parametrize("variance", ["separate", "common"])
def test_rounded_and_censored_posteriors_match_plain_monte_carlo(variance):
    y, recording = (
        [-3, -2, 0, 0, 0, 2, 3, 3],
        {"resolution": 2, "censor_below": -3, "censor_above": 3},
    )
    p_k, deviance = weighed_prior_draws(observe(y, **recording), variance)
    prior = FIXED | {"variance": variance}
    for method in UNKNOWN_K:
        values = mixstudy.fit(y, prior=prior, **recording, **method).values
        assert total_variation(values["p_k"], p_k) < 0.02, method
        assert values["mean_deviance"] == pytest.approx(p_k @ deviance, abs=0.15), method
    known = mixstudy.fit(y, k=2, prior=prior, **recording, sweeps=100_000)
    assert known.values["mean_deviance"] == pytest.approx(deviance[1], abs=0.15)


def test_a_component_wholly_past_the_limit_is_as_plain_monte_carlo_finds_it():
    y, recording = [-1, -0.3, 0.4] + [1.5] * 16, {"resolution": 0, "censor_above": 1.5}
    rng, size = np.random.default_rng(1), 400_000
    means = rng.normal(0, 2.5, (size, 2))
    mixtures = rng.dirichlet([1, 1], size), means, 0.7 / rng.gamma(2, size=(size, 2))
    logs = log_densities(observe(y[:4], **recording), *mixtures)
    right = special.softmax(logs @ [1, 1, 1, 16]) @ means.max(axis=1)
    fit = mixstudy.fit(y, k=2, prior=FIXED, **recording, sweeps=100_000)
    assert fit.draws.component_mean.max("component").mean() == pytest.approx(right, abs=0.08)


@pytest.mark.parametrize(
    "method", UNKNOWN_K, ids=lambda method: method.get("moves", method["sampler"])
)
def test_rows_that_say_nothing_leave_the_posterior_of_k_alone(method):
    y = [-2.3, -1.9, -0.2, 0.4, 2.6, 3.1]
    right = mixstudy.fit(y, "exact", prior=FIXED).values["p_k"]
    padded = mixstudy.fit(
        y + [-1e4] * 5 + [1e4] * 5, prior=FIXED, censored=[0] * 6 + [1] * 5 + [-1] * 5, **method
    )
    assert total_variation(padded.values["p_k"], right) < 0.012


@pytest.mark.parametrize("seed", range(3))
def test_fresh_small_samples_under_other_priors(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(rng.choice([0, 4, 9], 8 + 2 * seed), 1)
    prior = [
        {"preset": "mixak", "k_max": 5, "weight_concentration": 0.05},
        {"variance": "common", "k_max": 7, "k_prior": {"poisson": 3}, "weight_concentration": 4},
        {"k_prior": [0, 0.3, 0.3, 0.4, 0], "precision_rate": 2, "precision_shape": 0.5},
    ][seed]
    right = mixstudy.fit(y, "exact", prior=prior).values["p_k"]
    for sampler, settings, tolerance in (
        ("rjmcmc", {"sweeps": 300_000}, 0.01),
        ("telescoping", {"sweeps": 300_000}, 0.01),
        ("fu-wang", {}, 0.02),
    ):
        fit = mixstudy.fit(y, sampler, prior=prior, **settings)
        assert total_variation(fit.values["p_k"], right) < tolerance, sampler


def repeated(y, truth, prior, method, seeds):
    observations, prior, settings = observe(y), Prior.model_validate(prior), parse_settings(method)
    rngs = map(np.random.default_rng, seeds)
    return [fit_observations(observations, settings, prior, rng, truth).values for rng in rngs]


def test_samplers_of_one_model_agree_on_switching_dic_and_waic():
    y, truth = simulate(60, 3, [0, 2.5, 5], [0.3, 0.4, 0.3], [1, 1, 1])
    unknown = [
        {"sampler": "rjmcmc", "sweeps": 20_000, "thin": 10},
        {"sampler": "telescoping", "sweeps": 40_000, "thin": 20},
        {"sampler": "fu-wang", "points": 8000},
    ]
    known = [
        {"sampler": "gibbs", "k": 3, "sweeps": 10_000, "thin": 5},
        {"sampler": "fu-wang", "k": 3, "points": 8000},
    ]
    runs = [repeated(y, truth, {"k_max": 5}, method, range(10)) for method in unknown + known]
    pairs = {"label_switch_rate": [(0, 1), (0, 2), (0, 3), (0, 4)]}
    pairs |= dict.fromkeys(("dic", "waic"), ((0, 1), (0, 2), (3, 4)))
    for name, compared in pairs.items():
        for pair in compared:
            first, second = np.array([[values[name] for values in runs[method]] for method in pair])
            error = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 10)
            assert abs(first.mean() - second.mean()) < 5 * error < 0.25, (name, pair)


@pytest.mark.parametrize(
    "method",
    [{"sampler": "fu-wang", "points": 6000}, {"sampler": "rjmcmc", "sweeps": 10_000, "thin": 10}],
)
def test_stated_errors_match_the_spread_over_seeds(method):
    runs = repeated(simulate(100, 5, HOMOGENEOUS)[0], None, {"k_max": 5}, method, range(30))
    spread = np.var([values["p_k"] for values in runs], axis=0, ddof=1).sum()
    stated = np.mean([values["p_k_se"] ** 2 for values in runs], axis=0).sum()
    assert 0.65 < np.sqrt(spread / stated) < 1.4


@kernel
def mean_deviance_from(chain, start, sweeps):
    read_mixture(chain.mixture, start, 0, chain.data.units)
    evaluate(chain.data, chain.mixture, chain.rows)
    total = 0.0
    for _ in range(sweeps):
        gibbs_sweep(chain)
        total -= 2 * log_likelihood(chain.data, chain.mixture)
    return total / sweeps


def test_default_chains_find_the_main_mode_of_large_samples():
    found = 0
    for seed in range(20):
        y, truth = simulate(5000, seed)
        fit = mixstudy.fit(y, k=5, seed=seed)
        chain = new_chain(fit.job.data, fit.job.standard_prior(5), np.random.default_rng(seed))
        from_truth = mean_deviance_from(
            chain, single(truth.weights, truth.means, truth.variances), 2000
        )
        found += fit.values["mean_deviance"] < from_truth + 5
    assert found >= 19


def test_an_outlier_a_million_deviations_away_gets_its_own_component():
    y = np.append(np.random.default_rng(1).normal(size=99), 1e6)
    fit = mixstudy.fit(y)
    assert (fit.modal_k, fit.problems) == (2, ())
    medians = fit.components().median("draw")
    np.testing.assert_allclose(medians.component_mean, [y[:99].mean(), 1e6], atol=0.05)
    assert medians.component_variance[0] == pytest.approx(y[:99].var(), rel=0.05)


def test_two_values():
    prior = {"k_max": 5}
    right = mixstudy.fit([1, 2], "exact", prior=prior).values["p_k"]
    assert total_variation(mixstudy.fit([1, 2], prior=prior).values["p_k"], right) < 0.02
