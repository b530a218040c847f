"""Distances between densities of vectors, against closed forms."""

import math

import numpy as np
import pytest
from scipy import stats

from mixstudy import InputError
from mixstudy.design.families import parse_family
from mixstudy.design.scenario import Scenario
from mixstudy.metrics.quasi_random import vector_distances
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth


def distances(y, truth):
    """From the truth to the normal of the sample's moments."""
    mean, variance = y.mean(axis=0), np.cov(y.T)
    table = MixtureTable(np.ones(1, int), np.ones((1, 1)), mean[None, None], variance[None, None])
    return vector_distances(table, stats.multivariate_normal(mean, variance).logpdf, truth, y)


@pytest.mark.parametrize(("d", "n"), [(2, 20), (2, 20_000), (10, 300), (20, 1000)])
@pytest.mark.parametrize("has_components", [True, False])
def test_the_error_is_a_small_share_of_the_distance(d, n, has_components):
    scenario = Scenario(np.zeros((1, d)), "equal", 1, parse_family("normal"))
    y, truth = scenario.simulate(n, np.random.default_rng(d))
    m, v = y.mean(axis=0), np.cov(y.T)
    inverse, log_size, middle = np.linalg.inv(v), np.linalg.slogdet(v)[1], (v + np.eye(d)) / 2
    kl = (inverse.trace() + m @ inverse @ m - d + log_size) / 2
    overlap = log_size / 4 - np.linalg.slogdet(middle)[1] / 2 - m @ np.linalg.solve(middle, m) / 8
    found = distances(y, truth if has_components else Truth(density=truth.density))
    assert found["kl"] == pytest.approx(kl, rel=0.06)
    assert found["hellinger"] == pytest.approx(math.sqrt(-math.expm1(overlap)), rel=0.03)


def test_heavy_tails_are_reached():
    scenario = Scenario(np.zeros((1, 3)), "equal", 1, parse_family({"student_t": 5}))
    y, truth = scenario.simulate(2000, np.random.default_rng(1))
    m, v = y.mean(axis=0), np.cov(y.T)
    inverse = np.linalg.inv(v)
    crossed = (inverse.trace() + m @ inverse @ m + np.linalg.slogdet(2 * math.pi * v)[1]) / 2
    kl = crossed - stats.multivariate_t(np.zeros(3), 0.6 * np.eye(3), 5).entropy()
    assert distances(y, truth)["kl"] == pytest.approx(kl, rel=0.06)


def test_a_density_that_does_not_integrate_to_one_is_refused():
    y = np.random.default_rng(1).normal(size=(50, 2))
    with pytest.raises(InputError, match=r"integrates to (2|1\.99|2\.01), not 1"):
        distances(y, Truth(density=lambda x: 2 * stats.multivariate_normal([0, 0]).pdf(x)))
