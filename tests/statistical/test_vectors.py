"""The samplers of vectors, against exact answers, another program's, and their own symmetries.

MIXSTUDY_VECTORS=20 also counts the default fits that pass their diagnostics, in more dimensions.
"""

import os

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mixstudy
from mixstudy.methods.job import Job
from mixstudy.methods.modes.climb import Climber, survey
from mixstudy.methods.modes.search import search_modes
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.moves.chain import new_chain
from mixstudy.numerics.jit import kernel
from mixstudy.validation.checks import sample
from oracles import DATA, partition_references, total_variation

SAMPLES = int(os.environ.get("MIXSTUDY_VECTORS", 0))
slow = pytest.mark.skipif(not SAMPLES, reason="set MIXSTUDY_VECTORS to a number of samples")


def read(name):
    return np.loadtxt(DATA / "samples" / f"{name}.csv", delimiter=",", skiprows=1)[:, :2]


def clusters(n, d, seed):
    """Miller and Harrison's three for pairs; else unit normals, each pair 4 apart."""
    rng = np.random.default_rng([n, d, seed])
    if d > 2:
        return rng.normal(size=(n, d)) + 8**0.5 * np.eye(d)[rng.integers(min(d, 4), size=n)]
    turned = np.array([[1, -1], [1, 1]]) * np.sqrt([1.25, 0.1])
    roots = np.array([np.eye(2), turned, np.diag(np.sqrt([3, 0.1]))])
    label = rng.choice(3, n, p=[0.45, 0.3, 0.25])
    noise = np.einsum("iab,ib->ia", roots[label], rng.normal(size=(n, 2)))
    return np.array([[4, 4], [7, 4], [6, 2]])[label] + noise


def posterior(y, prior, sampler="rjmcmc", **size):
    prior, rng = Prior.model_validate(prior), np.random.default_rng(1)
    return sample({"sampler": sampler}, observe(y, 0), prior, rng, **size).values


@pytest.mark.parametrize(
    ("sampler", "row", "within"),
    [("rjmcmc", 0, 0.01), ("rjmcmc", 1, 0.01), ("telescoping", 0, 0.01), ("fu-wang", 0, 0.02)],
)
def test_nine_pairs(sampler, row, within):
    right = partition_references("nine_pairs")[row]
    size = {"sweeps": 120_000, "thin": 4, "points": 32_000}
    found = posterior(read("nine_pairs"), right["prior"], sampler, **size)
    names = found.keys() & right.keys() & {"p_k", "p_filled"}
    assert names
    for name in names:
        assert total_variation(found[name], right[name]) < within


@pytest.mark.parametrize("right", partition_references("bivariate250"), ids=["static", "process"])
def test_a_default_fit_agrees_with_millers_program(right):
    fit = mixstudy.fit(read("bivariate250"), prior=right["prior"], resolution=0)
    assert not fit.problems
    assert total_variation(fit.values["p_filled"][:14], right["p_filled"]) < 0.025


SHIFTED = np.array([[0, 1.0], [1, 0]]), [1e5, -40]
RESCALED = np.array([[0, 1e-5], [3e4, 0]]), [7, 0]
MIXED = np.array([[1, 0.9], [200, 181]]), [0, 3]


@pytest.mark.parametrize(
    ("prior", "change"),
    [
        ({}, RESCALED),
        ({"preset": "fruehwirth-schnatter", "covariance": "diagonal"}, RESCALED),
        ({"covariance": "spherical", "variance": "common"}, SHIFTED),
        ({"preset": "miller-harrison", "covariance": "spherical"}, SHIFTED),
        ({"preset": "miller-harrison"}, MIXED),
    ],
    ids=str,
)
def test_p_k_is_the_same_in_other_coordinates(prior, change):
    y, (matrix, shift) = clusters(40, 2, 1), change
    one, other = (posterior(each, prior, sweeps=25_000, thin=5) for each in (y, y @ matrix + shift))
    errors = np.hypot(one["p_k_se"], other["p_k_se"])
    assert one["p_k"].max() < 0.9
    assert errors.max() < 0.02
    assert (np.abs(one["p_k"] - other["p_k"]) < 4.5 * errors + 1e-3).all()


@kernel
def height(chain, point, work):
    return survey(chain, point, 2, work)


@pytest.mark.parametrize("covariance", ["full", "diagonal", "spherical"])
@pytest.mark.parametrize("keys", [{}, {"preset": "miller-harrison", "variance": "common"}], ids=str)
def test_the_search_climbs_the_true_gradient(covariance, keys):
    rng, prior = np.random.default_rng(1), Prior.model_validate(keys | {"covariance": covariance})
    job = Job(observe(clusters(60, 3, 1)), prior, rng)
    center = search_modes(job, 2).ranked()[0].center
    chain, work = new_chain(job.data, job.standard_prior(2), rng), Climber.of_size(len(center))
    point = center + rng.normal(0, 0.05, len(center))
    height(chain, point, work)
    gradient, steps = work.gradient.copy(), 2e-3 * np.eye(len(point))
    rises = [
        height(chain, point + step, work) - height(chain, point - step, work) for step in steps
    ]
    np.testing.assert_allclose(gradient, np.array(rises) / 4e-3, rtol=0.01, atol=0.05)


def test_a_tight_clump_inside_a_wide_cloud_is_found():
    rng = np.random.default_rng(2)
    y = np.vstack([rng.normal(size=(970, 2)), rng.normal([0.5, -0.3], 0.0005, (30, 2))])
    known, unknown = mixstudy.fit(y, k=2), mixstudy.fit(y, sweeps=1000)
    assert not known.problems
    assert unknown.values["p_k"][0] == 0
    assert known.components().component_weight.mean("draw").min() == pytest.approx(0.03, abs=0.005)
    published = mixstudy.fit(y, k=2, regroup=False, burn=10, sweeps=100)
    assert published.problems[-1].startswith("The draws miss a mode")


@slow
@pytest.mark.parametrize(("d", "covariance"), [(2, "full"), (5, "full"), (10, "spherical")])
@pytest.mark.parametrize("is_known", [True, False])
def test_default_fits_pass_their_diagnostics(d, covariance, is_known):
    keys = {"k": min(d + 1, 4) if is_known else None, "prior": {"covariance": covariance}}
    sizes = np.resize([200, 1000, 500, 2000], SAMPLES)
    fits = {(n, seed): mixstudy.fit(clusters(n, d, seed), **keys) for seed, n in enumerate(sizes)}
    unreliable = {case: fit.problems for case, fit in fits.items() if fit.problems}
    print(f"d = {d}, known k {is_known}: {len(unreliable)} of {SAMPLES} unreliable", unreliable)
    assert len(unreliable) <= 0.05 * SAMPLES


@slow
def test_ten_seeds_agree_on_iris_within_their_stated_errors():
    fits = [mixstudy.fit(load_iris().data, seed=seed) for seed in range(10)]
    assert not [fit.problems for fit in fits if fit.problems]
    for name in ("p_k", "p_filled", "dic", "waic"):
        values, errors = (
            np.array([fit.values[key] for fit in fits]) for key in (name, f"{name}_se")
        )
        stated = np.sqrt((errors**2).mean(axis=0))
        print(name, values.mean(axis=0).round(3), values.std(axis=0, ddof=1).max(), stated.max())
        assert (values.std(axis=0, ddof=1) < 2 * stated + 1e-3).all()
