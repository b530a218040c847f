"""`mixstudy fit` under the other priors on k and the weights."""

import json
import re

import numpy as np
import pytest
import xarray as xr

import mixstudy
from end_to_end.test_fit_command import RIVER, fitted, run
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
        (["--weight-prior", "sparse", "--k", "1-3"], "use rjmcmc"),
    ],
)
def test_a_bad_option_is_refused(words, cause):
    with pytest.raises(InputError, match=cause):
        run(TEN, *words)


def test_a_process_saves_its_filled_components_and_concentration(tmp_path):
    words = ("--weight-prior", "dirichlet-process", RANDOM, "shape=1,rate=4", "--sweeps", 4000)
    text = run(RIVER, "--log", *words, "--out", tmp_path).stdout
    assert "given 2 filled components" in text
    assert not re.search(r"\bnan\b|k = ", text)
    printed = json.loads((tmp_path / "summary.json").read_text())
    draws = xr.load_dataset(tmp_path / "draws.nc", group="posterior")
    assert printed["p_filled"][1] == pytest.approx((draws["filled"] == 2).mean())
    assert printed["mean_concentration"] == pytest.approx(draws["concentration"].mean())
    two = xr.load_dataset(tmp_path / "draws_k2.nc", group="posterior")
    assert two.sizes["draw"] == (draws["filled"] == 2).sum()
    traces = (tmp_path / "figures" / "traces.csv").read_text()
    assert traces.startswith("chain,draw,deviance,filled,concentration")


def test_a_study_sets_models_without_k_beside_one_with_it(tmp_path):
    def method(kind):
        return {"sampler": "rjmcmc", "sweeps": 2000, "prior": {"weight_prior": kind}}

    spec = {"name": "rivals", "seed": 1, "replicates": 2, "priors": {"p": {"k_max": 8}}}
    spec["design"] = {"n": 40, "means": [0, 9], "weights": [0.5, 0.5]}
    spec["methods"] = {kind: method(kind) for kind in ("dirichlet-process", "sparse", "dynamic")}
    mixstudy.run(spec, out=tmp_path, workers=1)
    cube = mixstudy.load(tmp_path).squeeze().compute()
    has_k = cube["p_k"].notnull().all(["k", "replicate"])
    assert has_k["estimator"][has_k].values.tolist() == ["dynamic"]
    np.testing.assert_allclose(cube["p_filled"].sum("k"), 1, atol=1e-6)
    assert (abs(cube["component_mean"] - cube["true_mean"]) < 1).all()
    (example,) = mixstudy.examples(tmp_path, mixstudy.load(tmp_path).sel(estimator=["sparse"]))
    stored = cube["p_filled"].sel(estimator="sparse", replicate=0)
    assert example.counts_filled
    np.testing.assert_allclose(example.p_k["sparse"], stored, atol=1e-6)
