"""A jump's log ratio and that of the jump back must cancel."""

import math

import numpy as np
import pytest

from mixstudy.methods.job import Job
from mixstudy.model.likelihood import evaluate
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.model.table import read_mixture
from mixstudy.moves.birth_death import propose_birth, propose_death
from mixstudy.moves.chain import new_chain
from mixstudy.moves.jump import add, begin, commit, log_likelihood_ratio, log_prior_ratio, remove
from mixstudy.moves.split_merge import propose_merge, propose_split
from mixstudy.numerics.jit import kernel
from oracles import simulate, single


@kernel
def there_and_back(chain, start, by_split):
    """Each way's whole log ratio; NaN if the way back was never proposed."""
    mixture, there, back = chain.mixture, 0.0, math.nan
    read_mixture(mixture, start, 0, chain.data.units)
    evaluate(chain.data, mixture, chain.rows)
    k = mixture.k
    for attempt in range(5000):
        begin(mixture)
        if attempt == 0 and by_split:
            log_ratio = propose_split(chain, remove(mixture, k - 1), k, 1.0, attempt > 0)
        elif attempt == 0:
            log_ratio = propose_birth(chain, k)
        elif by_split:
            parent, log_ratio, _ = propose_merge(chain)
            add(mixture, parent)
        else:
            log_ratio = propose_death(chain)
        log_prior, _, total_weight = log_prior_ratio(chain.prior, mixture)
        log_likelihood, log2_total = log_likelihood_ratio(chain, total_weight)
        if attempt == 0:
            there = log_ratio + log_prior + log_likelihood
            if not math.isfinite(there):
                break
            commit(mixture, chain.rows, total_weight)
            mixture.log2_total = log2_total
        elif not (mixture.kept[k] or (by_split and mixture.kept[k - 1])):
            back = log_ratio + log_prior + log_likelihood
            break
    return there, back


@pytest.mark.parametrize("by_split", [True, False])
@pytest.mark.parametrize(
    ("prior", "sites"),
    [({}, 0), ({}, 1), ({"preset": "xue", "k_max": 5, "weight_concentration": 0.4}, 0)],
)
def test_a_jump_and_its_reverse_cancel(by_split, prior, sites):
    y = simulate(40, 1, [0, 3, 7], [0.3, 0.3, 0.4], [1, 1, 1])[0]
    job = Job(observe(y), Prior.model_validate(prior), np.random.default_rng(1))
    chain = new_chain(job.data, job.standard_prior(None), job.rng)
    chain.sites.count, chain.sites.n = sites, len(y)
    chain.sites.center[0], chain.sites.spread[0] = (-3, 0, -7), 0.3
    start = single([0.3, 0.3, 0.4], [0, 3, 7], [1.2, 1.2, 1.2])
    ratios = np.array([there_and_back(chain, start, by_split) for _ in range(100)])
    ratios = ratios[np.isfinite(ratios).all(axis=1)]
    assert len(ratios) > 25
    assert ratios[:, 0].std() > 1
    np.testing.assert_allclose(ratios.sum(axis=1), 0, atol=1e-3)
