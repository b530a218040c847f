import numpy as np

import mixstudy
from mixstudy.methods import convergence
from mixstudy.methods.lengths import MAX_DOUBLINGS
from oracles import simulate


def test_a_fit_whose_chains_disagree_is_marked_unreliable():
    y, _ = simulate(5000, 1)
    fit = mixstudy.fit(y, "telescoping", burn=0, sweeps=200, leaps=False)
    assert fit.summary.status == 2
    assert "disagree" in fit.problems[0]


def test_default_chains_double_while_they_fail_and_stated_ones_do_not(monkeypatch):
    y, _ = simulate(2000, 1, [0, 9], [0.5, 0.5], [1, 1])
    usual = mixstudy.fit(y, k=2, burn=0, thin=5)
    monkeypatch.setattr(convergence, "MIN_EFFECTIVE_DRAWS", 10**6)
    longest = mixstudy.fit(y, k=2, burn=0, thin=5)
    assert (usual.summary.status, longest.summary.status) == (1, 2)
    assert longest.summary.total_sweeps == 2**MAX_DOUBLINGS * usual.summary.total_sweeps
    step = 2**MAX_DOUBLINGS * usual.draws.sizes["draw"] // longest.draws.sizes["draw"]
    assert step > 1
    early = usual.draws.component_mean.values[:, step - 1 :: step]
    np.testing.assert_array_equal(longest.draws.component_mean[:, : early.shape[1]], early)
    assert mixstudy.fit(y, k=2, burn=10, sweeps=50).summary.total_sweeps == 4 * 60


def test_ties_taken_as_exact_collapse_a_component_and_are_flagged():
    y = np.append(np.random.default_rng(1).normal(size=100), [4.0] * 30)
    assert "shrank to a point" in mixstudy.fit(y, k=2, resolution=0, sweeps=2000).problems[-1]
    assert mixstudy.fit(np.round(y, 2), k=2, resolution=0.01).problems == ()


def test_a_chain_of_one_draw_is_no_point_estimate():
    fit = mixstudy.fit(simulate(50, 1)[0], k=2, chains=1, sweeps=1)
    assert "too short" in fit.problems[0]
