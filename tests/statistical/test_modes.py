"""Posteriors with narrow or separate modes. MIXSTUDY_HARD=210 tries that many fresh samples."""

import os

import numpy as np
import pytest

import mixstudy
from hard_samples import hard_case, missed_share, true_modes
from mode_mass import mode_mass
from oracles import HOMOGENEOUS, read_case, simulate

SEEDS = range(1, 11)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_defaults_find_and_weigh_the_modes(seed):
    def values(name, **options):
        fit = mixstudy.fit(read_case(name), seed=seed, **options)
        assert fit.problems == ()
        return fit

    assert values("spike").values["p_k"][0] == 0
    spike = values("spike", k=2)
    assert spike.values["mean_deviance"] == pytest.approx(2678.3, abs=0.5)
    narrow = spike.components().median("draw").sel(component=2)
    assert narrow.component_weight == pytest.approx(0.05, abs=0.005)
    assert np.sqrt(narrow.component_variance) == pytest.approx(0.003, abs=0.0005)
    two_modes = values("two_modes", k=2)
    assert two_modes.values["mean_deviance"] == pytest.approx(3838.9, abs=0.5)
    assert two_modes.components().component_weight[:, 0].mean() == pytest.approx(0.43, abs=0.005)
    two_answers = values("two_answers", k=3)
    assert two_answers.values["dic"] == pytest.approx(
        1843, abs=0.5 + 4 * two_answers.values["dic_se"]
    )
    share = (two_answers.draws.component_mean.min("component") < -1).mean()
    assert share == pytest.approx(
        0.52, abs=0.03 + 2 / np.sqrt(two_answers.values["ess_components"])
    )


@pytest.mark.parametrize(
    ("groups", "size", "method"), [(20, 10, {}), (20, 10, {"k": 21}), (40, 10, {})]
)
def test_many_small_groups_are_found_though_none_pays_alone(groups, size, method):
    y = np.random.default_rng(0).normal(10 * np.repeat(np.arange(groups), size))
    at_truth = len(y) * (np.log(2 * np.pi * groups**2) + 1)
    fit = mixstudy.fit(y, prior={"k_max": groups + 10}, sweeps=2000, **method)
    assert fit.draws.k.min() >= groups
    assert fit.values["mean_deviance"] == pytest.approx(at_truth, abs=3 * groups)


def test_a_vague_prior_empties_a_known_component_as_often_as_the_exact_sum_says():
    y = np.random.default_rng(1).normal([0] * 6 + [7] * 6)
    prior = {"mean_sd": 1e6, "k_prior": [0, 1]}
    right = mixstudy.fit(y, "exact", prior=prior).values["p_filled"][0]
    values = mixstudy.fit(y, k=2, prior=prior).values
    assert 0.1 < right < 0.9
    assert values["p_filled"][0] == pytest.approx(right, abs=4 * values["p_filled_se"][0])


def test_every_default_sampler_weighs_a_spike_at_each_k():
    y, prior = read_case("spike"), {"k_max": 4}
    chains, telescoping, cloud = (
        mixstudy.fit(y, sampler, prior=prior) for sampler in ("rjmcmc", "telescoping", "fu-wang")
    )
    assert chains.problems == telescoping.problems == cloud.problems == ()
    for other in (telescoping, cloud):
        assert other.values["p_k"][2] == pytest.approx(chains.values["p_k"][2], rel=0.25)
    right, error, _ = mode_mass(y, [0.95, 0.05], [0, 0.5], [1, 0.003])
    assert cloud.values["log_marginal_likelihood"][1] == pytest.approx(right, abs=0.05 + 4 * error)


@pytest.mark.parametrize(
    ("others", "spiked", "width", "k_max"),
    [(6, 6, 1e-4, 3), (6, 6, 1e-5, 3), (5, 8, 1e-4, 3), (6, 5, 1e-5, 9)],
    ids=["in doubt", "sharper", "a lone value", "every value lone"],
)
def test_a_spike_in_a_small_sample_gets_its_exact_weight(others, spiked, width, k_max):
    wide = np.random.default_rng(1).normal(np.linspace(-2, 2, others), 0.2)
    y = np.append(wide, np.linspace(0.3, 0.3 + width, spiked))
    given = {"prior": {"k_max": k_max}, "resolution": 0}
    right = mixstudy.fit(y, "exact", **given).values["p_k"]
    sizes = {"rjmcmc": {"sweeps": 20_000}, "telescoping": {"sweeps": 30_000}}
    for sampler, size in (sizes | {"fu-wang": {"points": 30_000}}).items():
        values = mixstudy.fit(y, sampler, **size, **given).values
        assert (np.abs(values["p_k"] - right) < 5 * values["p_k_se"] + 1e-3).all(), sampler
        assert values["p_k_se"].max() < 0.04, sampler


def test_births_on_rounded_values_keep_the_posterior():
    """Cells far finer than the spike leave the posterior that of exact values."""
    y = np.append([-2.1, -0.9, 0.1, 1.2, 1.9], np.linspace(0.3, 0.3007, 8)).round(5)
    right = mixstudy.fit(y, "exact", prior={"k_max": 3}, resolution=0).values["p_k"]
    values = mixstudy.fit(y, prior={"k_max": 3}, resolution=1e-5, sweeps=20_000).values
    assert (np.abs(values["p_k"] - right) < 5 * values["p_k_se"] + 1e-3).all()


@pytest.mark.parametrize(
    "recording", [{"resolution": 0.001}, {"resolution": 0, "censor_above": 1.0}, {"log": True}]
)
def test_a_spike_is_found_however_it_was_recorded(recording):
    y = read_case("spike")
    y = np.exp(y) if "log" in recording else y.round(3) if recording["resolution"] else y
    fit = mixstudy.fit(y, **recording)
    assert (fit.problems, fit.values["p_k"][0]) == ((), 0)


@pytest.mark.parametrize(
    "method",
    [
        {"k": 2, "regroup": False},
        {"moves": "richardson-green"},
        {"sampler": "telescoping", "leaps": False},
        {"sampler": "fu-wang", "discretization": "uniform", "k": 2},
    ],
)
def test_a_published_algorithm_that_misses_a_mode_is_unreliable(method):
    (*_, problem) = mixstudy.fit(read_case("spike"), **method).problems
    assert "The draws miss a mode" in problem
    y = simulate(200, 1, [0, 5], [0.3, 0.7], [1, 1])[0]
    assert mixstudy.fit(y, **method).problems == ()


def test_published_chains_in_one_or_both_of_two_modes_never_pass():
    for seed in SEEDS:
        fit = mixstudy.fit(read_case("two_answers"), k=3, regroup=False, sweeps=5000, seed=seed)
        said = " ".join(fit.problems)
        assert "miss a mode" in said or "different modes" in said
        assert "Try more" not in said


def test_no_ok_fit_misses_a_heavy_mode_of_fresh_samples():
    count, seed = int(os.environ.get("MIXSTUDY_HARD", 0)), int(os.environ.get("MIXSTUDY_SEED", 0))
    unreliable = 0
    for number in range(count or 12):
        case = hard_case(number, seed, 20_000 if count else 2000)
        fit = mixstudy.fit(case.y, k=case.k, seed=number, resolution=0)
        unreliable += bool(fit.problems)
        assert fit.problems or missed_share(fit, case, true_modes(case)) < 0.1, case.name
    assert unreliable <= 0.03 * count


@pytest.mark.parametrize(
    ("sample", "method"),
    [
        ("plain", {"k": 5, "sweeps": 3000, "thin": 3}),
        ("plain", {"sweeps": 3000, "thin": 3}),
        ("plain", {"sampler": "fu-wang", "k": 3, "points": 4000}),
        ("two_answers", {"k": 3}),
    ],
)
def test_errors_of_the_criteria_and_of_p_filled_match_the_spread_over_seeds(sample, method):
    y = simulate(100, 5, HOMOGENEOUS)[0] if sample == "plain" else read_case(sample)
    runs = [mixstudy.fit(y, seed=seed, **method).values for seed in range(40)]
    for name in ("dic", "waic", "p_filled") if sample == "plain" else ("dic", "waic"):
        spread = np.var([values[name] for values in runs], axis=0, ddof=1).sum()
        stated = np.mean([values[f"{name}_se"] ** 2 for values in runs], axis=0).sum()
        assert 0.65 < np.sqrt(spread / stated) < 1.45, name
