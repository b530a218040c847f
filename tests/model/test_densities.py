import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from mixstudy.model.data import pack
from mixstudy.model.densities import log_likelihoods, log_priors
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.model.standard_prior import standardize_prior
from mixstudy.model.units import Units
from oracles import log_densities, single


def both_log_likelihoods(observations, *mixture):
    data, _ = pack(observations, Units.of(observations))
    return log_likelihoods(data, single(*mixture))[0], log_densities(observations, *mixture).sum()


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(40, 300),
    k=st.integers(1, 20),
    resolution=st.sampled_from([0, 1e-6, 0.01, 0.3, 2]),
    limits=st.sampled_from([(None, None), (-2, None), (-3, 2.5)]),
    scale=st.sampled_from([1, 1e-6, 1e6]),
)
def test_the_likelihood_matches_scipy_however_the_values_are_recorded(
    seed, n, k, resolution, limits, scale
):
    rng = np.random.default_rng(seed)
    y = rng.normal(0, 3, n)
    y = np.round(y / resolution) * resolution if resolution else y
    observations = observe(y * scale, resolution * scale, *(x and x * scale for x in limits))
    variances = np.exp(rng.uniform(-7, 4, k)) * scale**2
    mixture = rng.dirichlet(np.ones(k)), rng.normal(0, 4, k) * scale, variances
    ours, right = both_log_likelihoods(observations, *mixture)
    assert ours == pytest.approx(right, rel=2e-6, abs=2e-3)


@pytest.mark.parametrize("means", [[0, 1e6], [0, 1]], ids=["covered", "uncovered"])
def test_a_far_outlier_keeps_its_own_density_and_spoils_no_other(means):
    observations = observe(np.append(np.random.default_rng(1).normal(size=99), 1e6 + 0.3))
    ours, right = both_log_likelihoods(observations, [0.9, 0.1], means, [1, 0.5])
    assert ours == pytest.approx(right, rel=1e-6)


def test_a_million_values_lose_little_to_single_precision():
    observations = observe(np.random.default_rng(2).normal(size=1_000_000), 0)
    ours, right = both_log_likelihoods(observations, [0.7, 0.3], [0.1, -0.2], [1.1, 0.8])
    assert ours == pytest.approx(right, abs=0.5)


@pytest.mark.parametrize("variance", ["separate", "common"])
@pytest.mark.parametrize("rate", [1.7, {"shape": 0.8, "rate": 2.0}])
def test_the_prior_density_matches_scipy_in_the_datas_units(variance, rate):
    table = {"mean_center": 2, "mean_sd": 5, "precision_shape": 2.5, "weight_concentration": 0.7}
    prior = Prior.model_validate(table | {"variance": variance, "precision_rate": rate})
    weights, means = [0.2, 0.5, 0.3], [-1, 3, 8]
    variances = [0.6, 2.0, 1.1] if variance == "separate" else [0.6]

    def given_rate(value):
        return stats.invgamma.pdf(variances, 2.5, scale=value).prod()

    def joint(value):
        return given_rate(value) * stats.gamma.pdf(value, 0.8, scale=0.5)

    of_variances = given_rate(rate) if rate == 1.7 else integrate.quad(joint, 0, np.inf)[0]
    right = stats.dirichlet.logpdf(weights, [0.7] * 3) + stats.norm.logpdf(means, 2, 5).sum()
    observations = observe([-20, 3, 17])
    units = Units.of(observations)
    mixture = single(weights, means, np.broadcast_to(variances, 3))
    ours = log_priors(
        pack(observations, units)[0], mixture, standardize_prior(prior, observations, units, 3)
    )
    assert ours[0] == pytest.approx(right + np.log(of_variances))


@pytest.mark.parametrize(
    ("preset", "shape", "rate"),
    [
        ("richardson-green", 2, {"shape": 0.2, "rate": 10 / 64}),
        ("xue", 2, 1),
        ("mixak", 1, {"shape": 0.2, "rate": 20 / 64}),
    ],
)
def test_presets_take_their_scales_from_the_recorded_range(preset, shape, rate):
    observations = observe([1, 2, 50], censor_above=9)
    resolved = Prior.model_validate(preset).resolve(observations).model_dump()
    assert (resolved["mean_center"], resolved["mean_sd"]) == (5, 8)
    assert (resolved["precision_shape"], resolved["precision_rate"]) == (shape, rate)
