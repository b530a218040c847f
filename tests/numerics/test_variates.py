import numpy as np
import pytest
from scipy import stats

from mixstudy.numerics.arrays import LANES
from mixstudy.numerics.jit import kernel
from mixstudy.numerics.lanes import store
from mixstudy.numerics.variates import gamma, new_random, normal, uniform, uniform_lanes


@kernel
def fill_uniform(random, out):
    for block in range(len(out)):
        store(out, block, uniform_lanes(random))


def test_each_lane_follows_xoshiro128_plus_plus():
    def rotate(word, places):
        return (word << places | word >> 32 - places) & 0xFFFFFFFF

    random = new_random(np.random.default_rng(3))
    state = [int(word) for word in random.stream[:, 5]]
    drawn = np.empty((100, LANES), np.float32)
    fill_uniform(random, drawn)
    for value in drawn[:, 5]:
        word = (rotate((state[0] + state[3]) & 0xFFFFFFFF, 7) + state[0]) & 0xFFFFFFFF
        assert value == ((word >> 9) + 0.5) / 2**23
        shifted = state[1] << 9 & 0xFFFFFFFF
        for target, source in ((2, 0), (3, 1), (1, 2), (0, 3)):
            state[target] ^= state[source]
        state[2:] = state[2] ^ shifted, rotate(state[3], 11)


def test_uniforms_are_uniform_and_independent_across_lanes_and_steps():
    drawn = np.empty((100_000, LANES), np.float32)
    fill_uniform(new_random(np.random.default_rng(4)), drawn)
    assert 0 < drawn.min() < drawn.max() < 1
    assert stats.kstest(drawn.ravel(), "uniform").pvalue > 1e-4
    correlation = np.corrcoef(np.hstack([drawn[1:], drawn[:-1]]).T) - np.eye(2 * LANES)
    assert np.abs(correlation).max() < 5 / np.sqrt(len(drawn))


@kernel
def fill_single_variates(random, shape, out):
    for i in range(out.shape[1]):
        out[0, i], out[1, i], out[2, i] = uniform(random), normal(random), gamma(random, shape)


@pytest.mark.parametrize("shape", [0.05, 0.6, 1.0, 2.5, 40.0, 5e5])
def test_single_variates_have_their_distributions_out_to_the_tails(shape):
    drawn = np.empty((3, 1_000_000))
    fill_single_variates(new_random(np.random.default_rng(int(20 * shape))), shape, drawn)
    tail = np.array([1e-5, 1e-4, 1e-3])
    levels = np.concatenate([[0], tail, np.linspace(0.01, 0.99, 50), 1 - tail[::-1], [1]])
    for values, law in zip(drawn, (stats.uniform, stats.norm, stats.gamma(shape)), strict=True):
        counts = np.histogram(values, law.ppf(levels))[0]
        assert stats.chisquare(counts, np.diff(levels) * len(values)).pvalue > 1e-5
    correlation = np.corrcoef(np.vstack([drawn[:, 1:], drawn[:, :-1]])) - np.eye(6)
    assert np.abs(correlation).max() < 5 / np.sqrt(drawn.shape[1])
