"""Numbers may change only with a version, or old and new fits would be mixed in one cube.

pinned.json is no evidence that anything is right. If a sampler's entry changes, raise that
sampler's version; if a variable's does, raise the variable's. Then run this file as a script,
which adds what is new and refuses to replace the numbers of an unchanged version.
"""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import mixstudy
from mixstudy.fitting.engine import fit_observations
from mixstudy.methods.posterior import Draws, Posterior
from mixstudy.methods.settings import SAMPLERS
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.variables import VARIABLES
from oracles import HOMOGENEOUS, Given, simulate

FILE = Path(__file__).with_name("pinned.json")
SHORT = {"burn": 100, "sweeps": 300}
VARIANTS = {
    "gibbs": [{"k": 3}, {"k": 3, "regroup": False, **SHORT}],
    "rjmcmc": [{}, {"moves": "richardson-green", **SHORT}],
    "telescoping": [SHORT],
    "fu-wang": [
        {"points": 500},
        {"points": 500, "k": 2},
        {"points": 3000, "discretization": "uniform", "k": 2},
    ],
    "exact": [{}],
    "em": [{}, {"k": 2, "starts": 5}],
}
PRIORS = {
    "random rate": {"k_max": 4},
    "common variance": {"preset": "xue"},
    "sparse": {"k_max": 4, "k_prior": {"poisson": 2}, "weight_concentration": 0.3},
}
Y = simulate(60, 1)[0]
DATA = {
    "exact": (Y, {"resolution": 0}),
    "rounded": (np.round(Y * 2) / 2, {"resolution": 0.5}),
    "censored": (Y, {"resolution": 0, "censor_above": 4}),
    # Large enough to start on parts, and with a mode that only the search finds.
    "large": (simulate(9000, 1, [0, 1], [0.97, 0.03], [1, 1e-5])[0], {"resolution": 0}),
}
PAIRS = np.column_stack([Y, simulate(60, 2)[0] / 4 + Y / 2])
DATA_OF_OTHER_MODELS = {
    "exact": DATA["exact"],
    "censored": DATA["censored"],
    "ten": (Y[:10], {}),
    "pairs": (PAIRS, {"resolution": 0}),
    "rounded pairs": (np.round(PAIRS * 2) / 2, {"resolution": 0.5}),
}
RANDOM = {"weight_concentration": {"shape": 2, "rate": 4}}
WEIGHTS = {
    "static": {},
    "static, random c": {"k_prior": {"geometric": 0.2}} | RANDOM,
    "dynamic": {"weight_prior": "dynamic", "k_prior": {"bnb": [1, 4, 3]}},
    "dynamic, random c": {"weight_prior": "dynamic", "variance": "common"} | RANDOM,
    "sparse": {"weight_prior": "sparse"},
    "process": {"weight_prior": "dirichlet-process"},
    "process, random c": {"weight_prior": "dirichlet-process", "variance": "common"} | RANDOM,
}
ON_PAIRS = [("static", "pairs")]
# Each sampler's settings, and its priors on the weights with their data.
OTHER_MODELS = {
    "gibbs": ({"k": 3, **SHORT}, [("dynamic, random c", "exact"), *ON_PAIRS]),
    "rjmcmc": (
        SHORT,
        [
            *product(list(WEIGHTS)[1:], ["exact", "censored"]),
            *ON_PAIRS,
            ("process", "pairs"),
            ("static", "rounded pairs"),
        ],
    ),
    "telescoping": (SHORT, [("dynamic", "exact"), ("static, random c", "exact"), *ON_PAIRS]),
    "fu-wang": ({"points": 500}, [("dynamic", "exact"), *ON_PAIRS]),
    "exact": ({}, list(product(list(WEIGHTS)[1:], ["ten"]))),
}


def digest(numbers):
    """Moves with any entry, and with their order."""
    flat = np.nan_to_num(np.ravel(numbers).astype(float), nan=-7.0)
    return float(flat @ np.cos(np.arange(len(flat))) / np.sqrt(max(len(flat), 1)))


def fit_digest(fit):
    parts = [*(fit.posterior.draws or ()), *(fit.values.get(n, 0) for n in ("p_k", "p_filled"))]
    return sum(map(digest, parts)) + fit.values["status"]


def sampler_numbers(sampler):
    numbers = {}
    for (at, variant), prior, data in product(enumerate(VARIANTS[sampler]), PRIORS, DATA):
        y, recording = DATA[data]
        if data == "large" and (at or prior != "random rate"):
            continue
        if sampler == "exact" and data != "exact":
            continue
        y = y[:10] if sampler == "exact" else y
        fit = mixstudy.fit(y, sampler, prior=PRIORS[prior], **recording, **variant)
        numbers[f"{at}, {prior}, {data}"] = fit_digest(fit)
    return numbers


def other_models(sampler):
    (settings, cases), numbers = OTHER_MODELS[sampler], {}
    for weights, data in cases:
        (y, recording), prior = DATA_OF_OTHER_MODELS[data], WEIGHTS[weights] | {"k_max": 5}
        fit = mixstudy.fit(y, sampler, prior=prior, **recording, **settings)
        numbers[f"{weights}, {data}"] = fit_digest(fit) + fit.values.get("mean_concentration", 0)
    return entry(SAMPLERS[sampler].version, numbers)


def measured_numbers():
    """Of draws that no sampler made, so that they change with the measures alone."""
    rng, (y, truth) = np.random.default_rng(1), simulate(80, 2, HOMOGENEOUS)
    shape = (2, 400, 5)
    parts = (
        rng.dirichlet(50 * truth.weights, shape[:2]),
        rng.normal(truth.means, [0.1, 0.1, 0.3, 3, 30], shape),
        truth.variances * rng.lognormal(0, 0.3, shape),
    )
    draws = Draws(np.full(shape[:2], 5), *parts)
    numbers = {}
    for case, observations in enumerate([observe(y), observe(np.round(y), 1.0, None, 6)]):
        for known in (truth, None):
            prior, rng = Prior.model_validate({}), np.random.default_rng(2)
            fit = fit_observations(
                observations, Given(posterior=Posterior(draws)), prior, rng, known
            )
            for name in fit.values.keys() - {"seconds", "status"}:
                numbers.setdefault(name, {})[f"{case}, {bool(known)}"] = digest(fit.values[name])
    return numbers


def entry(version, numbers):
    return {"version": version, "numbers": numbers}


def assert_pinned(name, now):
    pinned = json.loads(FILE.read_text())[name]
    assert now["version"] == pinned["version"], name
    assert now["numbers"] == pytest.approx(pinned["numbers"], rel=1e-7, abs=1e-7), name


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_samplers_version_always_gives_the_same_draws(sampler):
    assert_pinned(sampler, entry(SAMPLERS[sampler].version, sampler_numbers(sampler)))


@pytest.mark.parametrize("sampler", OTHER_MODELS)
def test_so_it_does_under_other_weights_and_on_pairs(sampler):
    assert_pinned(f"{sampler}, other models", other_models(sampler))


def test_a_variables_version_always_gives_the_same_values():
    for name, numbers in measured_numbers().items():
        assert_pinned(name, entry(VARIABLES[name].version, numbers))


if __name__ == "__main__":
    before = json.loads(FILE.read_text()) if FILE.exists() else {}
    entries = {name: entry(SAMPLERS[name].version, sampler_numbers(name)) for name in SAMPLERS}
    entries |= {f"{name}, other models": other_models(name) for name in OTHER_MODELS}
    entries |= {name: entry(VARIABLES[name].version, n) for name, n in measured_numbers().items()}
    for name, now in entries.items():
        if before.get(name, {}).get("version") == now["version"]:
            assert_pinned(name, now)
    FILE.write_text(json.dumps(entries, indent=1, sort_keys=True) + "\n")
