"""Samples of vectors, and the priors on them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import mixstudy
from mixstudy import InputError
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior

Y = np.random.default_rng(1).normal(size=(40, 3)) @ [[1, 2, 0], [0, 30, 0], [1, 0, 1e-3]]
R, C = np.ptp(Y, axis=0), np.cov(Y.T, ddof=0)
MIDRANGE = Y.min(axis=0) + R / 2


def test_each_column_has_its_own_step():
    table = pd.DataFrame({"a": Y[:, 0].round(1).astype("float32"), "b": Y[:, 1]})
    found = observe(table)
    assert (found.d, found.resolution, found.names) == (2, (0.1, 0), ("a", "b"))
    np.testing.assert_allclose(found.upper - found.lower, [[0.1, 0]] * 40)
    assert found.notes == ("In a: Values repeat, so they are taken as rounded to 0.1.",)
    assert observe(table, [None, 2]).steps == pytest.approx([0.1, 2])
    assert observe(load_iris().data).resolution == (0.1,) * 4


def test_logarithms_are_taken_of_each_cell():
    y = np.exp(Y[:, :2] / 30).round(2)
    found = observe(y, 0.01, log=True)
    np.testing.assert_allclose(np.exp([found.lower, found.upper]), [y - 0.005, y + 0.005])


def test_one_column_is_a_sample_of_scalars():
    for given in (Y[:, :1], pd.DataFrame(Y[:, :1]), Y[:, :1].T):
        assert (observe(given).values.shape, observe(given).d) == ((40,), 1)


def test_coordinates_may_differ_in_scale_and_lie_far_from_zero():
    assert observe(Y[:, :2] * [1e-90, 1e90] + [0, 1e99], 0).d == 2


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (Y[:3], {}, "4 to 1,000,000 rows for its 3 columns, not 3"),
        (Y.T, {}, "40 columns, and the limit is 20; each row must be one observation"),
        (np.c_[Y, np.ones(40)], {}, "column 4: the sample is constant"),
        (np.c_[Y[:, :2], Y[:, 2] ** 2, Y[:, 0] - Y[:, 1]], {}, "1, column 2 and column 4 are coll"),
        (np.vstack([Y, [1, np.nan, 1]]), {}, "column 2: value 41 of the sample is nan"),
        (pd.DataFrame({"x": Y[:, 0], "site": "a"}), {}, "site: value 1 .* is not a number"),
        (Y, {"censor_below": 0}, "cannot be censored"),
        (Y, {"censored": np.eye(40, 3)}, "cannot be censored"),
        (Y, {"resolution": [1, 2]}, "resolution has 2 entries"),
        (Y, {"resolution": [1, -2, 1]}, "column 2: resolution must not be negative"),
        (Y, {"log": True}, "column 1: .* no logarithm"),
        (np.abs(Y), {"log": True, "resolution": 1}, "within half a step of zero"),
    ],
)
def test_bad_vectors_are_refused_with_their_cause(values, options, message):
    with pytest.raises(InputError, match=message):
        observe(values, **options)


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ({}, (MIDRANGE, np.diag(R**2), 3, 1.2, np.diag(40 / R**2))),
        ({"covariance": "diagonal"}, (MIDRANGE, np.diag(R**2), 2, 0.2, np.diag(10 / R**2))),
        (
            {"covariance": "spherical"},
            (MIDRANGE, np.diag(R**2), 2, 0.2, np.eye(3) * 10 / np.mean(R**2)),
        ),
        ({"precision_shape": 2}, (MIDRANGE, np.diag(R**2), 2, 1.2, np.diag(40 / R**2))),
        (
            {"preset": "fruehwirth-schnatter"},
            (np.median(Y, axis=0), np.diag(R**2), 3.5, 1.5, np.diag(150 / 3.5 / R**2)),
        ),
        ({"preset": "miller-harrison"}, (Y.mean(axis=0), C, 1.5, 0, 1.5 * C)),
        (
            {"preset": "miller-harrison", "covariance": "diagonal"},
            (Y.mean(axis=0), C * np.eye(3), 0.5, 0, C * np.eye(3) / 2),
        ),
        (
            {"preset": "miller-harrison", "covariance": "spherical", "mean_sd": [1, 2, 3]},
            (Y.mean(axis=0), np.diag([1, 4, 9]), 0.5, 0, np.eye(3) * C.trace() / 6),
        ),
        (
            {"mean_center": 1, "mean_covariance": C, "precision_rate": {"shape": 2, "rate": C}},
            ([1, 1, 1], C, 3, 2, C),
        ),
    ],
)
def test_a_prior_takes_its_values_for_the_sample(prior, expected):
    prior, observations = Prior.model_validate(prior), observe(Y)
    resolved = prior.resolve(observations)
    again = [Prior.model_validate(each) for each in (prior.written(), resolved.model_dump())]
    for each in (prior, resolved, *again):
        for found, right in zip(each.vector(observations), expected, strict=True):
            np.testing.assert_allclose(found, right, 1e-12)


def test_the_new_presets_serve_scalars():
    y = Y[:, 0]
    prior = Prior.model_validate("miller-harrison").resolve(observe(y))
    found = prior.mean_center, prior.mean_sd, prior.precision_shape, prior.precision_rate
    assert found == pytest.approx((y.mean(), y.std(), 0.5, y.var() / 2))
    prior = Prior.model_validate("fruehwirth-schnatter").resolve(observe(y))
    found = prior.mean_center, prior.precision_rate.shape, prior.precision_rate.rate
    assert found == pytest.approx((np.median(y), 0.5, 20 / R[0] ** 2))
    assert (prior.weight_prior, prior.k_prior.bnb) == ("dynamic", (1, 4, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "xue"}, "preset xue is for scalars"),
        ({"prior": "mixak"}, "preset mixak is for scalars"),
        ({"prior": {"mean_sd": [1, 2]}}, "mean_sd: has 2 entries, but the sample has 3"),
        ({"prior": {"mean_sd": 1, "mean_covariance": 1}}, "not both"),
        ({"prior": {"mean_center": "medain"}}, "did you mean 'median'"),
        ({"prior": {"precision_shape": 1}}, r"above \(d - 1\) / 2 = 1, not 1"),
        ({"prior": {"precision_rate": {"shape": 1, "rate": 1}}}, "precision_rate.shape: full"),
        ({"prior": {"precision_rate": np.ones((3, 3))}}, "precision_rate: .* not positive def"),
        ({"prior": {"mean_covariance": np.tri(3)}}, "mean_covariance: .* not symmetric"),
        ({"prior": {"precision_rate": [[1, 0], [0]]}}, "each needs as many numbers"),
        ({"prior": {"precision_rate": C, "covariance": "diagonal"}}, "should be diagonal"),
        ({"prior": {"precision_rate": [1, 2, 3], "covariance": "spherical"}}, "one number"),
        ({"sampler": "exact"}, "exact is for scalars"),
        ({"moves": "richardson-green"}, "are for scalars"),
        ({"sampler": "fu-wang", "discretization": "uniform"}, "uniform fu-wang is for scalars"),
        ({"sampler": "fu-wang", "resolution": 0.1}, "cannot fit rounded vectors"),
    ],
)
def test_what_cannot_serve_vectors_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        mixstudy.fit(Y, **options)
