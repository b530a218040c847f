"""The keys for k and the weights, and which sampler takes which."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mixstudy
from mixstudy.design.description import manifest_of
from mixstudy.design.spec import Study
from mixstudy.errors import InputError
from mixstudy.model.prior import Prior

GAMMA = {"shape": 2, "rate": 4}
SAMPLE = [0.1, 0.9, 1.7, 4.2, 5.0]
DESIGN = {"n": 10, "means": [0, 4], "weights": [0.5, 0.5]}


def study(priors, **methods):
    return Study(name="s", seed=1, replicates=1, design=DESIGN, priors=priors, methods=methods)


@pytest.mark.parametrize(
    ("k_prior", "law"),
    [
        ({"geometric": 0.1}, stats.geom(0.1)),
        ({"bnb": [1, 4, 3]}, stats.betanbinom(1, 4, 3, loc=1)),
        ({"bnb": [3, 0.5, 7]}, stats.betanbinom(3, 0.5, 7, loc=1)),
    ],
)
def test_a_prior_on_k_is_its_law_cut_at_k_max(k_prior, law):
    logs = Prior.model_validate({"k_prior": k_prior, "k_max": 12}).log_k_probabilities()
    np.testing.assert_allclose(np.exp(logs), law.pmf(np.arange(1, 13)) / law.cdf(12))


@pytest.mark.parametrize("as_given", [dict, Prior.model_validate])
@pytest.mark.parametrize(
    ("cell", "own", "expected"),
    [
        ({}, "sparse", 0.01),
        ({"weight_prior": "sparse"}, "Dirichlet process", 1),
        ({"weight_concentration": 1}, "sparse", 1),
        ({"weight_prior": "sparse", "weight_concentration": 0.01}, "dynamic", 0.01),
    ],
)
def test_the_default_concentration_follows_the_prior_in_force(as_given, cell, own, expected):
    method = {"callable": "mine:fit", "prior": {"weight_prior": own}}
    laid_over = study({"p": as_given(cell)}, m=method).prior_for("p", "m")
    assert laid_over.weight_concentration == expected


def test_a_prior_without_k_ignores_k_prior():
    plain = {"weight_prior": "sparse", "k_max": 8}
    for k_prior in ([0.5, 0.5], {"poisson": 2}):
        assert Prior.model_validate(plain | {"k_prior": k_prior}) == Prior.model_validate(plain)


def test_the_new_numbers_can_be_swept():
    two = {"sweep": [0.2, 0.5]}
    prior = {"k_prior": {"geometric": two}, "weight_concentration": {"shape": 1, "rate": two}}
    priors = {"g": prior, "b": {"k_prior": {"bnb": [1, two, 3]}}}
    swept = study(priors, m={"callable": "mine:fit"})
    assert set(swept.arms["main"].factors["prior"].swept) == {
        "k_prior_geometric",
        "k_prior_bnb_entry2",
        "weight_concentration_rate",
    }
    assert swept.prior_for("b k_prior_bnb_entry2=0.5").k_prior.bnb == (1, 0.5, 3)


def test_a_folder_from_before_weight_prior_still_matches():
    manifest = manifest_of(study({"p": {}}, m={"sampler": "rjmcmc"}), {})
    assert "weight_prior" in manifest.priors["p"].implied


positive = st.floats(0.01, 100)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "k_max": st.integers(1, 100),
            "weight_prior": st.sampled_from(["static", "dynamic", "sparse", "dirichlet-process"]),
            "weight_concentration": positive
            | st.fixed_dictionaries({"shape": positive, "rate": positive}),
            "k_prior": st.fixed_dictionaries({"geometric": st.floats(0.01, 0.99)})
            | st.fixed_dictionaries({"bnb": st.lists(positive, min_size=3, max_size=3)}),
        },
    )
)
def test_a_stored_prior_is_read_back_as_it_was(table):
    prior = Prior.model_validate(table)
    assert Prior.model_validate(prior.model_dump(mode="json")).model_dump() == prior.model_dump()
    assert np.exp(prior.log_k_probabilities()).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        ({"weight_prior": "dp"}, "prior.weight_prior: .*'dirichlet-process'"),
        ({"k_prior": {"geometrik": 0.1}}, "did you mean 'geometric'"),
        ({"k_prior": {"geometric": 1.5}}, "prior.k_prior.geometric: .*less than 1"),
        ({"k_prior": {"geometric": 0.1, "poisson": 1}}, "should name one of"),
        ({"k_prior": {}}, "should name one of"),
        ({"k_prior": {"bnb": [1, 4]}}, r"three numbers \[r, a, b\]"),
        ({"k_prior": {"bnb": [1, 0, 3]}}, "greater than 0"),
        ({"weight_concentration": {"shape": 1}}, "prior.weight_concentration.rate"),
        ({"weight_concentration": {"shape": 1, "rate": 1e30}}, "shape / rate"),
        ({"weight_concentration": True}, "not true or false"),
    ],
)
def test_a_bad_key_is_named(prior, cause):
    with pytest.raises(InputError, match=cause):
        mixstudy.fit(SAMPLE, prior=prior)


@pytest.mark.parametrize(
    ("method", "prior", "remedy"),
    [
        ({"sampler": "gibbs", "k": 2}, {"weight_prior": "sparse"}, "rjmcmc"),
        ({"sampler": "telescoping"}, {"weight_prior": "dirichlet-process"}, "rjmcmc"),
        ({"sampler": "fu-wang"}, {"weight_prior": "sparse"}, "rjmcmc"),
        ({"sampler": "fu-wang"}, {"weight_concentration": GAMMA}, "rjmcmc"),
        ({"sampler": "fu-wang", "k": 2}, {"weight_concentration": GAMMA}, "gibbs"),
        ({"sampler": "rjmcmc", "moves": "richardson-green"}, {"weight_prior": "dynamic"}, "rjmcmc"),
    ],
)
def test_a_pair_that_cannot_work_is_refused_with_the_sampler_to_use(method, prior, remedy):
    with pytest.raises(InputError, match=f"methods.m: .*use {remedy}"):
        study({"p": prior}, m=method)
    with pytest.raises(InputError, match=f"use {remedy}"):
        mixstudy.fit(SAMPLE, prior=prior, **method)
