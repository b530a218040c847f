"""Rounding as it really comes is found; heaps and codes are refused; ordinary samples are not."""

import numpy as np
import pandas as pd
import pytest

import mixstudy
from mixstudy import InputError
from mixstudy.model.observations import observe
from oracles import read_case

SIZES = pytest.mark.parametrize("n", [200, 5000])


def assert_cells(observations, lower, upper, tolerance):
    np.testing.assert_allclose(observations.lower, lower, atol=tolerance)
    np.testing.assert_allclose(observations.upper, upper, atol=tolerance)


@SIZES
@pytest.mark.parametrize(
    ("factor", "offset", "digits"),
    [(2.54, 0, 1), (2.54, 0, 0), (5 / 9, -160 / 9, 1), (1.8, 32, 0), (0.45359237, 0, 1),
     (1.3, 0, 0), (1 / 60, 0, 3), (np.pi, 1, 15)],
)  # fmt: skip
def test_converted_values_keep_their_first_grid(n, factor, offset, digits):
    true = np.rint(np.random.default_rng(n).normal(70, 7, n)) * factor + offset
    assert_cells(observe(true.round(digits)), true - factor / 2, true + factor / 2, factor / 8)


@SIZES
@pytest.mark.parametrize("digits", [3, 6, 15])
@pytest.mark.parametrize(
    "change", [np.log, np.log10, np.log2, np.log1p, np.sqrt, lambda y: np.log10(y / 10)]
)
def test_transformed_counts_keep_their_cells(n, digits, change):
    counts = 1 + np.random.default_rng(n).negative_binomial(2, 0.3, n)
    found = observe(change(counts).round(digits))
    assert_cells(found, change(counts - 0.5), change(counts + 0.5), 0.003)


def test_doubling_titres_are_even_on_the_log_scale():
    titres = 10 * 2.0 ** np.random.default_rng(0).binomial(9, 0.45, 300)
    half = np.log(2) / 2
    assert_cells(observe(titres, log=True), np.log(titres) - half, np.log(titres) + half, 1e-6)


@SIZES
@pytest.mark.parametrize(("share", "digits"), [(0.01, 1), (0.1, 1), (0.5, 1), (0.3, 4), (0.05, 15)])
def test_finer_values_among_coarse_ones_join_their_cells(n, share, digits):
    rng = np.random.default_rng(n)
    true = rng.normal(66, 3, n)
    found = observe(np.where(rng.random(n) < share, true.round(digits), true.round()))
    assert found.resolution == 1
    assert ((found.lower - 0.02 <= true) & (true <= found.upper + 0.02)).all()


def test_significant_digits_give_larger_values_wider_cells():
    true = np.random.default_rng(0).lognormal(2, 1.5, 3000)
    found = observe([float(f"{value:.2g}") for value in true])
    assert ((found.lower <= true) & (true <= found.upper)).all()
    np.testing.assert_allclose((found.upper - found.lower)[(true > 11) & (true < 99)], 1)


def test_narrow_groups_at_even_steps_are_not_taken_for_a_grid():
    rng = np.random.default_rng(0)
    assert observe(np.rint(rng.normal(10 * rng.integers(6, size=900), 0.7))).resolution == 1


def test_several_sources_of_rounding_get_a_step_that_covers_them():
    rng = np.random.default_rng(0)
    steps = rng.choice([0.83, 0.37, 0.61], 3000)
    found = observe((np.rint(rng.normal(100, 20, 3000) / steps) * steps).round(2))
    assert 0.5 <= found.resolution <= 2


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("zeros", r"40 values equal 0, .*--censor-below.*--resolution"),
        ("half_limit", r"22 values equal 0\.25, .*between 0\.1 and 0\.5.*--censor-below"),
        ("substituted_top", r"11 values equal 130, .*gap.*89\.4.*--censor-above"),
        ("sentinel_few", r"3 values are -999.*--missing -999"),
        ("sentinel_many", r"7 values are -999.*--missing -999"),
    ],
)
def test_heaps_and_codes_are_refused_unless_a_resolution_is_given(name, words):
    with pytest.raises(InputError, match=words):
        mixstudy.fit(read_case(name))
    assert len(observe(read_case(name), 0.1)) == len(read_case(name))


@pytest.mark.parametrize("digits", [2, 15])
@pytest.mark.parametrize("place", [-20, 0, 1.5, 20])
def test_a_heap_is_refused_wherever_it_lies(place, digits):
    values = np.random.default_rng(0).normal(size=150).round(digits)
    with pytest.raises(InputError, match=f"values equal {place}"):
        observe([*values, *[place] * 30])


@pytest.mark.parametrize("count", [1, 2, 30])
@pytest.mark.parametrize("code", [-99, -999.9, -9999, 999, 8888, 99999, -32768, 1e30])
def test_a_code_is_refused_even_if_a_limit_would_censor_it(code, count):
    values = [*np.random.default_rng(0).normal(50, 10, 80).round(1), *[code] * count]
    for limits in ({}, {"censor_below": 30, "censor_above": 70}):
        with pytest.raises(InputError, match="probably a code"):
            observe(values, **limits)


def test_huge_units_are_no_codes():
    assert len(observe(np.random.default_rng(0).lognormal(50, 2, 300))) == 300


def test_a_narrow_group_that_spills_into_the_next_cells_is_no_heap():
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(5, 2, 2100), rng.normal(20, 0.04, 900)).round(1)
    assert observe(values).resolution == 0.1
    with pytest.raises(InputError, match="values equal 20"):
        observe(np.where(values > 19, 20, values))


def ordinary_samples(rng, n):
    shapes = rng.normal(size=n), rng.lognormal(size=n), rng.standard_t(3, n), rng.uniform(0, 4, n)
    for values in shapes:
        yield np.append(values, values[:3]), 0
        for digits in (0, 1, 3):
            yield values.round(digits), 10.0**-digits
    yield rng.poisson(rng.uniform(0.5, 40), n), 1
    yield rng.negative_binomial(1, 0.1, n) * (rng.random(n) < 0.7), 1


@pytest.mark.parametrize("n", [30, 300, 3000])
def test_ordinary_samples_keep_their_own_step(n):
    for seed in range(8):
        for values, step in ordinary_samples(np.random.default_rng(seed), n):
            assert observe(values).resolution == (step if len(set(values)) < len(values) else 0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("heights_cm", {}),
        ("heights_one_half", {}),
        ("half_limit", {"log": True, "censor_below": 0.5}),
        ("substituted_top", {"censor_above": 90}),
        ("transformed", {"censor_below": 0.1761}),
    ],
)
def test_one_group_is_fitted_as_one(name, options):
    fit = mixstudy.fit(read_case(name), **options)
    assert (fit.modal_k, fit.problems) == (1, ())


def test_logged_counts_are_fitted_as_the_counts_are_under_log():
    logged = read_case("log_counts")
    expected = observe(np.exp(logged).round(), log=True)
    assert_cells(observe(logged), expected.lower, expected.upper, 1e-9)


def test_a_limit_on_a_logged_grid_censors_its_whole_cell():
    assert "29 values equal the smallest value" in observe(read_case("transformed")).notes[1]
    for limit in (0.176091259, 0.1761, 0.18):
        found = observe(read_case("transformed"), censor_below=limit)
        assert found.upper.min() == pytest.approx(np.log10(1.55))


def test_real_samples_keep_their_steps(shared):
    for name, column, step in [
        ("stamps", "thickness_mm", 0.001),
        ("faithful", "waiting", 1),
        ("faithful", "eruptions", 0.01667),
        ("enzyme", "activity", 0.001),
        ("cmv_nhanes_2003_2004", "SSCMVOD", 0.001),
        ("as-saved/data_Yang_et_al_2020", "Mg", 0.5),
    ]:
        assert observe(pd.read_csv(shared / "data" / f"{name}.csv")[column]).resolution == step
