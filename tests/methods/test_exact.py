"""`exact` under each prior on the weights."""

import numpy as np
import pytest
from scipy import integrate, stats

import mixstudy
from mixstudy.methods.exact.shapes import Shapes, sum_partitions
from mixstudy.methods.exact.weights import concentration_nodes, log_partition_probabilities
from mixstudy.model.prior import Prior
from oracles import DATA, partition_references, read_sample

TEN = read_sample(DATA / "samples", "ten")
KINDS = ["static", "dynamic", "sparse", "dirichlet-process"]


@pytest.mark.parametrize("right", partition_references("ten"), ids=lambda row: str(row["prior"]))
def test_the_references_on_ten(right):
    fit = mixstudy.fit(TEN, "exact", prior=right["prior"])
    np.testing.assert_allclose(fit.summary.p_filled, right["p_filled"], atol=1e-4)
    np.testing.assert_allclose(fit.summary.p_k, right.get("p_k", np.nan), atol=1e-4)
    assert fit.modal_k == np.argmax(right.get("p_k", right["p_filled"])) + 1
    assert fit.has_k == fit.summary.log_marginal_likelihood.notnull().all() == ("p_k" in right)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("c", [1e-6, 0.7, 1e9])
def test_the_partitions_of_each_prior_have_probability_one(kind, c):
    shapes = Shapes.of(7, 7)
    counts = sum_partitions(np.ones((2**7, 1)), shapes)[:, 0]
    assert counts.sum() == 877  # the Bell number
    prior = Prior.model_validate({"weight_prior": kind, "k_max": 9})
    logs = log_partition_probabilities(prior, shapes.sizes, np.array([c]))
    np.testing.assert_allclose(counts @ np.exp(logs[..., 0]), 1)


@pytest.mark.parametrize(
    ("shape", "rate"), [(1e-6, 1), (1e-3, 1e-3), (0.5, 1e4), (3, 1e-6), (15.5, 2), (1e9, 1e9)]
)
def test_the_quadrature_holds_under_any_hyperprior(shape, rate):
    prior = Prior.model_validate({"weight_concentration": {"shape": shape, "rate": rate}})
    c, log_masses = concentration_nodes(prior, 14)
    masses = np.exp(log_masses)
    assert masses @ c == pytest.approx(shape / rate, rel=1e-6)
    for at in (0.1, 10):  # the Laplace transform
        right = np.exp(-shape * np.log1p(at / rate))
        assert masses @ np.exp(-at * c) == pytest.approx(right, rel=1e-5, abs=1e-12)


def test_a_random_concentration_mixes_the_fixed_ones_with_one_cut_at_k_max():
    y, process = TEN[:5], {"weight_prior": "dirichlet-process", "precision_rate": 1}
    at_one = mixstudy.fit(y, "exact", prior=process | {"k_max": 5}).values["p_filled"][:3]
    law, filled = stats.gamma(2, scale=2), np.arange(1, 4)

    def moments(power):
        def joint(c):
            return at_one * c ** (filled + power) / np.prod(c + np.arange(5)) * law.pdf(c)

        return integrate.quad_vec(joint, 0, np.inf)[0]

    random = process | {"k_max": 3, "weight_concentration": {"shape": 2, "rate": 0.5}}
    fit, total = mixstudy.fit(y, "exact", prior=random), moments(0).sum()
    np.testing.assert_allclose(fit.values["p_filled"], moments(0) / total, atol=1e-6)
    assert fit.values["mean_concentration"] == pytest.approx(moments(1).sum() / total, rel=1e-5)
    assert "largest number of filled components allowed, 3," in fit.notes[-1]
