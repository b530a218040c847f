"""Gradient steps on a binned sample. `mixstudy validate` checks that they keep the posterior."""

import numpy as np
import pytest

import mixstudy
from mixstudy.methods.glide import SMALLEST_N, glider_for
from mixstudy.methods.glide.bins import binned, edges_for
from mixstudy.methods.job import Job
from mixstudy.methods.modes.search import search_modes
from mixstudy.model.data import COUNT
from mixstudy.model.densities import log_likelihoods
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from oracles import HOMOGENEOUS, simulate

Y = simulate(30_000, 1, HOMOGENEOUS)[0]
SPIKED = simulate(30_000, 1, [0, 0.5], [0.98, 0.02], [1, 1e-6])[0]


def job_of(y, **recording):
    return Job(observe(y, **recording), Prior.model_validate({}), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("y", "k", "recording"),
    [
        (Y, 5, {"resolution": 0}),
        (Y.round(3), 5, {"resolution": 0.001}),
        (Y.round(), 4, {"resolution": 1}),
        (Y, 4, {"resolution": 0, "censor_below": -0.5, "censor_above": 5}),
        (SPIKED, 2, {"resolution": 0}),
    ],
    ids=["exact", "finely rounded", "coarsely rounded", "censored", "spiked"],
)
def test_a_few_hundred_bins_follow_the_likelihood_over_the_posterior(y, k, recording):
    job = job_of(y, **recording)
    bins = binned(job, edges_for(job, search_modes(job, k).ranked()))
    assert bins.fields[COUNT].sum() == len(y)
    assert np.count_nonzero(bins.fields[COUNT]) < 500
    table = mixstudy.fit(y, k=k, burn=40, sweeps=60, **recording).sampled.table
    whole = log_likelihoods(job.data, table)
    assert whole.std() > 1
    assert (whole - log_likelihoods(bins, table)).std() < 0.3


def test_overlapping_components_of_a_large_sample_are_fitted_in_few_sweeps():
    for method in ({"k": 5}, {}):
        fit = mixstudy.fit(Y, resolution=0, **method)
        assert fit.problems == ()
        assert fit.values["ess_deviance"] > 0.04 * fit.values["total_sweeps"]


def test_smaller_samples_do_not_glide():
    for n, glides in ((SMALLEST_N - 1, False), (SMALLEST_N, True)):
        job = job_of(Y[:n], resolution=0)
        assert bool(glider_for(job, search_modes(job, 2), job.standard_prior(2))) == glides
