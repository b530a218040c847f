"""Priors and samples on which a sampler could be confidently wrong."""

import numpy as np
import pytest
from scipy import special, stats

import mixstudy
from oracles import total_variation

Y = np.array([-2.1, -1.7, -1.45, 0.13, 0.4, 2.9, 3.3, 3.55])


def one_component(y, center, sd):
    """Log marginal likelihood and mean deviance under the xue prior, by quadrature."""
    log_variance = np.linspace(-10, 30, 40_001)
    variance, n = np.exp(log_variance), len(y)
    squares = ((y - y.mean()) ** 2).sum()
    logs = stats.invgamma.logpdf(variance, 2) + log_variance + np.log(1e-3)
    logs += stats.norm.logpdf(y.mean(), center, np.sqrt(sd**2 + variance / n)) - np.log(n) / 2
    logs -= (n - 1) / 2 * np.log(2 * np.pi * variance) + squares / (2 * variance)
    spread = 1 / (n / variance + 1 / sd**2)
    miss = spread * (center - y.mean()) / sd**2
    deviance = n * np.log(2 * np.pi * variance) + (squares + n * (miss**2 + spread)) / variance
    return special.logsumexp(logs), special.softmax(logs) @ deviance


@pytest.mark.parametrize("splits", [2, 3])
def test_births_and_deaths_both_go_on_when_no_split_is_accepted(splits):
    prior = {"k_max": 2, "mean_center": 1e4}
    right = mixstudy.fit(Y, "exact", prior=prior).values["p_k"]
    assert total_variation(mixstudy.fit(Y, prior=prior, splits=splits).values["p_k"], right) < 0.03


def test_chains_find_the_mode_that_a_distant_prior_makes():
    y = np.random.default_rng(0).normal(100, 1, 100)
    fit = mixstudy.fit(y, k=1, prior={"preset": "xue", "mean_center": 0, "mean_sd": 3})
    assert fit.values["mean_deviance"] == pytest.approx(one_component(y, 0, 3)[1], abs=0.5)


def test_exact_reaches_a_distant_prior():
    fit = mixstudy.fit(Y, "exact", prior={"preset": "xue", "mean_center": 1e4})
    right = one_component(Y, 1e4, np.ptp(Y))[0]
    assert fit.values["log_marginal_likelihood"][0] == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"discretization": "uniform", "prior": {"weight_concentration": 0.01}}, "miss the tails"),
        ({"draws": 1}, "only 1 draws"),
    ],
)
def test_fu_wang_owns_up(settings, message):
    assert message in " ".join(mixstudy.fit(Y, "fu-wang", 2, points=20_000, **settings).problems)


def test_a_dic_with_no_finite_limit_is_flagged():
    assert "no finite limit" in mixstudy.fit(Y[:3]).problems[-1]
    assert mixstudy.fit(Y[:3], prior={"k_max": 2}).problems == ()
