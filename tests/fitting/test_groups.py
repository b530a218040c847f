"""Groups, against densities whose troughs are known. MIXSTUDY_GROUPS sets the samples of each."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scipy.optimize import minimize_scalar

import mixstudy
from mixstudy.fitting.groups import find_groups
from mixstudy.model.observations import observe

SAMPLES = int(os.environ.get("MIXSTUDY_GROUPS", "8"))
SETTINGS = {} if "MIXSTUDY_GROUPS" in os.environ else {"chains": 2, "sweeps": 3000}
SKEWED_PAIRS = [
    (0.45, stats.lognorm(0.45, scale=0.2), stats.gamma(6, scale=0.3)),
    (0.6, stats.gamma(4), stats.gamma(5, loc=10, scale=1.4)),
    (0.6, stats.skewnorm(5), stats.skewnorm(5, loc=4, scale=1.5)),
]
SKEWED = [stats.lognorm(1), stats.gamma(2), stats.expon(), stats.skewnorm(6)]


def trough(weights, parts, low, high):
    def density(x):
        return np.log(sum(w * part.pdf(x) for w, part in zip(weights, parts, strict=True)))

    cut = minimize_scalar(density, bounds=(low, high), options={"xatol": 1e-9}).x
    return cut, sum(w * part.cdf(cut) for w, part in zip(weights, parts, strict=True))


def point_fit(weights, means, **recording):
    """A fit of one draw, of unit variances, to a sample that follows it."""
    rng = np.random.default_rng(0)
    y = rng.normal(rng.choice(means, 2000, p=weights))
    parts = {"weight": weights, "mean": means, "variance": np.ones(len(means))}
    draws = xr.Dataset(
        {
            f"component_{name}": (("chain", "draw", "component"), [[part]])
            for name, part in parts.items()
        }
    ).assign(k=(("chain", "draw"), [[len(means)]]))
    return SimpleNamespace(draws=draws, observations=observe(y, 0, **recording))


def test_cuts_and_shares_are_the_densitys_own():
    weights, means = [0.5, 0.3, 0.2], [0.0, 4.0, 12.0]
    fit, parts = point_fit(weights, means), [stats.norm(mean) for mean in means]
    cuts, below = zip(trough(weights, parts, 0, 4), trough(weights, parts, 4, 12), strict=True)
    groups = find_groups(fit)
    np.testing.assert_allclose(groups["cut"], cuts, atol=1e-3)
    np.testing.assert_allclose(groups["share"], np.diff([0, *below, 1]), atol=1e-4)
    assert groups["cut_lower"].isnull().all()
    expected = np.searchsorted(groups["cut"], fit.observations.values)
    np.testing.assert_array_equal(groups["probability"].argmax("group"), expected)
    np.testing.assert_allclose(find_groups(fit, 2)["cut"], cuts[1:], atol=1e-3)
    assert find_groups(fit, 1)["share"].to_numpy().tolist() == [1]


def test_a_trough_past_a_limit_does_not_count():
    weights, means = [0.5, 0.3, 0.2], [0.0, 5.0, 12.0]
    assert find_groups(point_fit(weights, means, censor_above=6)).sizes["group"] == 2
    assert find_groups(point_fit(weights, means, censor_below=4)).sizes["group"] == 2


def test_a_censored_value_may_belong_to_either_side_of_a_cut():
    fit = point_fit([0.25, 0.75], [0.0, 8.0])
    y = np.append(fit.observations.values, 8.0)
    fit.observations = observe(y, 0, censored=[0] * 2000 + [-1])
    assert find_groups(fit)["probability"][-1, 0] == pytest.approx(0.25 / 0.625, abs=1e-3)


@pytest.mark.parametrize(("count", "words"), [(0, "from 1"), (1.5, "from 1"), (3, "only 2 peaks")])
def test_impossible_counts(count, words):
    with pytest.raises(mixstudy.InputError, match=words):
        find_groups(point_fit([0.5, 0.5], [0.0, 5.0]), count)


def test_an_outlier_is_no_group():
    y = [*np.random.default_rng(0).normal(size=100), 50]
    assert find_groups(mixstudy.fit(y, **SETTINGS)).sizes["group"] == 1


def test_intervals_cover_the_trough_between_skewed_groups():
    covered, widths = [], []
    for weight, *parts in SKEWED_PAIRS:
        cut, share = trough([weight, 1 - weight], parts, *(part.median() for part in parts))
        for seed in range(SAMPLES):
            rng, n = np.random.default_rng([1, seed]), (300, 1000)[seed % 2]
            y = np.where(rng.random(n) < weight, *(p.rvs(size=n, random_state=rng) for p in parts))
            found = find_groups(mixstudy.fit(y, **SETTINGS), 2).isel(group=0, boundary=0)
            truths = {"cut": cut, "share": share}
            covered.append(
                [found[f"{x}_lower"] <= truths[x] <= found[f"{x}_upper"] for x in truths]
            )
            apart = np.ptp([part.median() for part in parts])
            widths.append((found["cut_upper"] - found["cut_lower"]) / apart)
    assert np.median(widths) < 0.4
    print("Coverage of cut and share:", np.mean(covered, axis=0))
    assert (np.sum(covered, axis=0) >= stats.binom.ppf(0.05, len(covered), 0.9)).all()


def test_one_skewed_group_is_seldom_split():
    split = []
    for shape in SKEWED:
        for seed in range(SAMPLES):
            y = shape.rvs(size=(300, 1000)[seed % 2], random_state=np.random.default_rng([2, seed]))
            split.append(find_groups(mixstudy.fit(y, **SETTINGS)).sizes["group"] > 1)
    print("Split:", np.mean(split))
    assert sum(split) <= stats.binom.ppf(0.9, len(split), 0.05)
