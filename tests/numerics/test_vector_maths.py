import numpy as np
import pytest
from scipy import special, stats

from mixstudy.numerics import functions, intervals
from mixstudy.numerics.arrays import LANES
from mixstudy.numerics.jit import kernel
from mixstudy.numerics.lanes import load, singles, store, where, words


def blocks(values):
    return np.ascontiguousarray(values, np.float32).reshape(-1, LANES)


@kernel
def exp2_and_log2(x, exponentials, logarithms):
    for block in range(len(x)):
        store(exponentials, block, functions.exp2(load(x, block)))
        store(logarithms, block, functions.log2(load(exponentials, block)))


def test_exp2_and_log2_are_accurate_to_single_precision():
    x = blocks(np.linspace(-124, 126, 160_000))
    exponentials, logarithms = np.empty_like(x), np.empty_like(x)
    exp2_and_log2(x, exponentials, logarithms)
    relative = exponentials / np.exp2(x.astype(float)) - 1
    assert np.abs(relative).max() < 3e-7
    assert abs(relative.mean()) < 1e-7
    np.testing.assert_allclose(logarithms, np.log2(exponentials.astype(float)), 6e-8, 2e-7)


@kernel
def log2_product(x):
    mantissa, exponent = singles(1.0), words(0)
    for block in range(len(x)):
        mantissa, exponent = functions.times(mantissa, exponent, load(x, block))
    return functions.log2_of_product(mantissa, exponent)


def test_a_long_product_neither_underflows_nor_drifts():
    x = blocks(np.exp2(np.random.default_rng(1).uniform(-100, 20, 160_000)))
    assert log2_product(x) == pytest.approx(np.log2(x.astype(float)).sum(), abs=1e-3)


@kernel
def on_intervals(centers, widths, uniforms, log2_probabilities, points):
    for block in range(len(centers)):
        center, width = load(centers, block), load(widths, block)
        near = center - width * 0.5
        at_center = center * center * (-0.5 * functions.LOG2E) + intervals.LOG2_NORMAL_CONSTANT
        narrow = at_center + functions.log2(width) + intervals.log2_flatness(center, width)
        is_wide = intervals.wideness(center, width) > 1.0
        wide = intervals.log2_probability(near, width)
        store(log2_probabilities, block, where(is_wide, wide, narrow))
        uniform = load(uniforms, block)
        is_flat = intervals.wideness(center, width) < intervals.NEARLY_UNIFORM
        flat = intervals.nearly_uniform(center, width, uniform)
        store(points, block, where(is_flat, flat, intervals.truncated_normal(near, width, uniform)))


def test_interval_probabilities_and_quantiles_match_scipy_from_the_centre_to_far_tails():
    rng = np.random.default_rng(2)
    size = 16_000
    centers = blocks(np.exp(rng.uniform(-5, 5, size)))
    widths, uniforms = blocks(np.exp(rng.uniform(-9, 4, size))), blocks(rng.random(size))
    log2_probabilities, points = np.empty_like(centers), np.empty_like(centers)
    on_intervals(centers, widths, uniforms, log2_probabilities, points)

    near, far = (centers + side * widths.astype(float) / 2 for side in (-1, 1))
    log_near, log_far = special.log_ndtr(-near), special.log_ndtr(-far)
    expected = log_near + np.log(-np.expm1(log_far - log_near))
    np.testing.assert_allclose(log2_probabilities * np.log(2), expected, rtol=5e-6, atol=1e-5)
    np.testing.assert_allclose(points, stats.truncnorm.isf(uniforms, near, far), atol=1e-4)
