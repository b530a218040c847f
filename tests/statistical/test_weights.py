"""The samplers under each prior on the weights, against exact answers and another program's.

MIXSTUDY_WEIGHTS=50 adds slow cases, and counts the default fits that pass their diagnostics.
"""

import os
from itertools import product

import numpy as np
import pytest
from scipy import stats

import mixstudy
from mixstudy.methods.exact.shapes import Shapes, sum_partitions
from mixstudy.methods.exact.weights import concentration_nodes, log_partition_probabilities
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.validation.checks import sample
from oracles import (
    DATA,
    HETEROGENEOUS,
    HOMOGENEOUS,
    log_terms,
    partition_references,
    read_sample,
    simulate,
    total_variation,
)

SAMPLES = int(os.environ.get("MIXSTUDY_WEIGHTS", 0))
PROCESS, SPARSE = {"weight_prior": "dirichlet-process"}, {"weight_prior": "sparse"}
DYNAMIC = {"weight_prior": "dynamic", "k_prior": {"bnb": [1, 4, 3]}}


def c(value, rate=None):
    return {"weight_concentration": value if rate is None else {"shape": value, "rate": rate}}


def assert_agree(observations, prior, right, effort=1):
    """For every chain that takes the prior. Measures are left out, which would take the longer."""
    prior = Prior.model_validate(prior)
    for sampler in ["rjmcmc", "telescoping"] if prior.has_k else ["rjmcmc"]:
        size = {
            "sweeps": effort * (100_000 if sampler == "rjmcmc" else 200_000),
            "thin": 4 * effort,
        }
        rng = np.random.default_rng(1)
        found = sample({"sampler": sampler}, observations, prior, rng, **size).values
        assert ("p_k" in found) == prior.has_k
        for name in found.keys() & right.keys() & {"p_k", "p_filled"}:
            assert total_variation(found[name], right[name]) < 0.01, (sampler, name)


@pytest.mark.parametrize("right", partition_references("ten"), ids=lambda row: str(row["prior"]))
def test_ten(right):
    assert_agree(observe(read_sample(DATA / "samples", "ten")), right["prior"], right)


FRESH = {
    "a process with a common variance": PROCESS | c(2, 2) | {"variance": "common"},
    "a process whose k_max binds": PROCESS | c(2, 0.5) | {"k_max": 3},
    "a process with a large c": PROCESS | c(20),
    "a process with a tiny c": PROCESS | c(1e-5) | {"precision_rate": 0.3},
    "a process with a vague c": PROCESS | c(0.2, 0.1),
    "sparse with a common variance": SPARSE | {"variance": "common", "k_max": 10},
    "sparse and full": SPARSE | c(50) | {"k_max": 4},
    "sparse with a tiny c": SPARSE | c(1e-6) | {"precision_rate": 0.3},
    "sparse with c about 1 / k_max": SPARSE | c(1, 200) | {"k_max": 100},
    "dynamic with a common variance": DYNAMIC | c(1, 1) | {"variance": "common", "k_max": 8},
    "dynamic with a tiny c": DYNAMIC | c(0.01) | {"k_max": 6},
    "dynamic with a large c": DYNAMIC | c(300) | {"k_max": 6},
    "static with a random c": {"k_prior": {"geometric": 0.3}, "k_max": 6} | c(1, 2),
    "a process with a huge c": PROCESS | c(200),
    "a process with a vaguer c": PROCESS | c(0.05, 0.05),
}
SLOW = [
    name
    for name in FRESH
    if any(word in name for word in ("process with a large", "huge", "vague"))
]


@pytest.mark.parametrize("name", FRESH)
def test_fresh_small_samples(name):
    if (effort := 16 if name in SLOW else 1) > 1 and not SAMPLES:
        pytest.skip("needs long chains; set MIXSTUDY_WEIGHTS")
    rng = np.random.default_rng(list(FRESH).index(name))
    y = rng.normal(rng.choice([0, 4, 9], rng.integers(7, 12)), 1)
    right = mixstudy.fit(y, "exact", prior=FRESH[name]).values
    assert_agree(observe(y), FRESH[name], right, effort)


@pytest.mark.parametrize(
    ("kind", "sampler"),
    [("dynamic", "telescoping"), ("sparse", "rjmcmc"), ("dirichlet-process", "rjmcmc")],
)
def test_a_hyperprior_with_half_its_mass_below_any_float(kind, sampler):
    """To leave that half out would take about 0.18 from the probability of one component."""
    y, rng = [-1.1, -1.0, 1.0, 1.1], np.random.default_rng(1)
    prior = Prior.model_validate({"weight_prior": kind, "k_max": 3} | c(0.001, 0.001))
    right = mixstudy.fit(y, "exact", prior=prior).values["p_filled"]
    found = sample({"sampler": sampler}, observe(y), prior, rng, sweeps=600_000, thin=100).values
    assert total_variation(found["p_filled"], right) < 0.02


def joint_of_filled(observations, prior):
    """p(filled, y), with each block's mean and variance on a grid. The rate must be fixed."""
    n, means, variances = len(observations), np.linspace(-25, 25, 400), np.geomspace(0.02, 500, 50)
    of_means = stats.norm.pdf(means, prior.mean_center, prior.mean_sd)
    of_variances = stats.gamma.pdf(prior.precision_rate / variances, prior.precision_shape + 1)
    of_means, of_variances = of_means / of_means.sum(), of_variances / of_variances.sum()
    logs = log_terms(observations.lower, observations.upper, [1], means, variances[:, None])
    members = (np.arange(2**n)[:, None] >> np.arange(n)) & 1
    blocks = np.exp(np.einsum("si,vim->svm", members, logs)) @ of_means
    if prior.variance == "separate":
        blocks, of_variances = blocks @ of_variances[:, None], [1]
    shapes, (nodes, log_masses) = Shapes.of(n, min(n, prior.k_max)), concentration_nodes(prior, n)
    log_k = np.array(prior.log_k_probabilities() if prior.has_k else [0.0])[:, None]
    log_prior = log_partition_probabilities(prior, shapes.sizes, nodes) + log_k + log_masses
    masses = sum_partitions(blocks, shapes) @ of_variances * np.exp(log_prior).sum(axis=(1, 2))
    return np.bincount(np.count_nonzero(shapes.sizes, axis=1) - 1, masses)


@pytest.mark.parametrize(
    "keys",
    [PROCESS | c(1, 1), PROCESS | {"variance": "common"}, SPARSE | c(0.2), DYNAMIC | c(2, 1)],
    ids=str,
)
def test_rounded_and_censored_values(keys):
    observations = observe([-4, -2, -2, 0, 2, 4, 5], resolution=2, censor_below=-3, censor_above=4)
    prior = {"mean_center": 0, "mean_sd": 3, "precision_shape": 3, "precision_rate": 2, "k_max": 5}
    right = joint_of_filled(observations, Prior.model_validate(prior | keys))
    assert_agree(observations, prior | keys, {"p_filled": right / right.sum()})


def test_galaxy_under_a_process(shared):
    (right,) = partition_references("galaxy")
    fit = mixstudy.fit(read_sample(shared / "data", "galaxy"), prior=right["prior"], resolution=0)
    assert not fit.problems
    assert total_variation(fit.values["p_filled"][:14], right["p_filled"]) < 0.02


@pytest.mark.parametrize("keys", [PROCESS | c(1, 1), SPARSE | c(0.1) | {"k_max": 6}], ids=str)
def test_the_predictive_density_holds_the_unfilled_mass(keys):
    """The density of a new value is a ratio of marginal likelihoods, with and without it."""
    y = np.array([-1.2, -1.0, 0.3, 2.5, 2.9])
    table = {"mean_center": 0, "mean_sd": 5, "precision_shape": 3, "precision_rate": 1} | keys
    prior, fit = Prior.model_validate(table), mixstudy.fit(y, prior=table, sweeps=20_000)
    np.testing.assert_allclose(fit.draws.component_weight.sum("component"), 1)

    def marginal(values):
        return joint_of_filled(observe(values, 0), prior).sum()

    x = [-9.0, -1.1, 2.7, 6.0]
    right = [marginal(np.append(y, each)) / marginal(y) for each in x]
    np.testing.assert_allclose(fit.predictive(x), right, rtol=0.1)


RIVALS = {
    "dynamic": DYNAMIC,
    "dynamic, random c": DYNAMIC | c(2, 1),
    "static, random c": {"k_prior": {"geometric": 0.1}} | c(2, 1),
    "sparse": SPARSE,
    "sparse, random c": SPARSE | c(1, 20) | {"k_max": 10},
    "process": PROCESS,
    "process, random c": PROCESS | c(1, 1),
}


@pytest.mark.skipif(not SAMPLES, reason="takes minutes; set MIXSTUDY_WEIGHTS")
@pytest.mark.parametrize("n", [100, 1000, 10_000])
@pytest.mark.parametrize("name", RIVALS)
def test_default_fits_pass_their_diagnostics(name, n):
    fits = (
        mixstudy.fit(simulate(n, seed, means)[0], prior=RIVALS[name], seed=seed).summary
        for means, seed in product((HETEROGENEOUS, HOMOGENEOUS), range(SAMPLES))
    )
    is_ok, seconds = np.array([(fit.status == 1, fit.seconds) for fit in fits]).T
    print(f"{name}, n = {n}: {is_ok.sum():.0f} of {len(is_ok)} ok, {seconds.mean():.2f} s a fit")
    assert is_ok.mean() >= 0.98
