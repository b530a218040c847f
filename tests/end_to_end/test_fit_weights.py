"""`mixstudy fit` under the other priors on k and the weights."""

import numpy as np
import pytest

from end_to_end.test_fit_command import fitted, run
from mixstudy.errors import InputError
from oracles import DATA, partition_references

TEN = DATA / "samples" / "ten.csv"
EXACT = (TEN, "--sampler", "exact", "--k-max", 10)
RANDOM = "--weight-concentration"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (0, ["--k-prior", "geometric=0.1"]),
        (1, ["--k-prior", "{ bnb = [1, 4, 3] }", "--weight-prior", "Dynamic"]),
        (2, ["--k-prior", "bnb=1,4,3", "--weight-prior", "dynamic", RANDOM, "shape=2,rate=1"]),
        (3, ["--weight-prior", "sparse"]),
        (4, ["--weight-prior", "sparse", RANDOM, "{ shape = 1, rate = 2e1 }"]),
        (5, ["--weight-prior", "dirichlet-process", RANDOM, "1"]),
    ],
)
def test_the_options_state_each_reference_prior(line, words):
    printed, right = fitted(*EXACT, *words), partition_references("ten")[line]
    np.testing.assert_allclose(printed["p_filled"], right["p_filled"], atol=1e-4)
    assert printed["has_k"] == ("p_k" in right) == (None not in printed["p_k"])


def test_the_text_of_a_process_speaks_of_filled_components():
    text = run(*EXACT, "--weight-prior", "dirichlet-process", RANDOM, "shape=1,rate=1").stdout
    assert "The likeliest number of filled components is 2, with probability 0.36." in text
    assert "c ~ Gamma(1, rate 1)" in text
    assert "The posterior mean of the concentration" in text
    assert "nan" not in text.lower()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([RANDOM, "1,5"], "weight_concentration"),
        ([RANDOM, "shape=1,shape=2"], "twice"),
        ([RANDOM, "gamma(1, 2)"], "--weight-concentration takes numbers"),
        ([RANDOM, ""], "--weight-concentration takes numbers"),
        (["--k-prior", "geometrik=0.1"], "did you mean 'geometric'"),
        (["--weight-prior", "sparse", "--k", "3"], "use rjmcmc"),
    ],
)
def test_a_bad_option_is_refused(words, cause):
    with pytest.raises(InputError, match=cause):
        run(TEN, *words)
