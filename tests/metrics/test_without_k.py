"""Under a prior without k, the filled components stand in for it. The draws are made by hand."""

import numpy as np
import pytest

from mixstudy.errors import InputError
from mixstudy.fitting.engine import fit_observations
from mixstudy.methods.posterior import Draws, Posterior
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from oracles import Given, log_densities, simulate

MEANS, WEIGHTS = np.array([-10.0, 0, 10]), np.array([0.2, 0.5, 0.3])
Y, TRUTH = simulate(60, 1, MEANS, WEIGHTS, [1, 1, 1])
SHAPE, UNFILLED = (4, 500), 0.1


def process_draws():
    """Three components in any order, then two far pieces that hold a tenth of the weight."""
    rng = np.random.default_rng(0)
    order = rng.permuted(np.tile(np.arange(3), (*SHAPE, 1)), axis=2)
    weight = np.take_along_axis(rng.dirichlet(200 * WEIGHTS, SHAPE), order, 2) * (1 - UNFILLED)
    weight = np.dstack([weight, rng.dirichlet([1, 1], SHAPE) * UNFILLED])
    mean = np.dstack([rng.normal(MEANS[order], 0.1), rng.normal(500, 1, (*SHAPE, 2))])
    return Draws(np.full(SHAPE, 5), weight, mean, rng.lognormal(0, 0.1, weight.shape))


def fitted(posterior, truth=TRUTH, **keys):
    prior = Prior.model_validate({"weight_prior": "dirichlet-process", "k_max": 6} | keys)
    return fit_observations(
        observe(Y), Given(posterior=posterior), prior, np.random.default_rng(1), truth
    )


def reversed_pieces(draws):
    return Draws(draws.k, *(part[..., ::-1] for part in draws[1:]))


@pytest.mark.parametrize(
    "posterior",
    [
        Posterior(process_draws(), filled=np.full(SHAPE, 3)),
        Posterior(reversed_pieces(process_draws())),
    ],
    ids=["chain", "plug-in"],
)
def test_components_are_the_filled_ones_and_densities_are_of_whole_draws(posterior):
    fit = fitted(posterior)
    summary = fit.summary
    assert (fit.has_k, fit.modal_k, fit.problems) == (False, 3, ())
    assert summary[["p_k", "p_k_se", "ess_k"]].to_array().isnull().all()
    np.testing.assert_array_equal(summary.p_filled, np.eye(6)[2])
    np.testing.assert_allclose(summary.component_weight, WEIGHTS, atol=0.01)
    np.testing.assert_allclose(summary.component_mean, MEANS, atol=0.02)
    assert (summary.label_switch_draws, summary.label_switch_rate, summary.ari) == (2000, 0, 1)
    for part in (fit.components(), fit.mode(), fit.mle()):
        assert part.sizes["component"] == 3
        np.testing.assert_allclose(part.component_weight.sum("component"), 1)
    np.testing.assert_array_equal(fit.classify().argmax("component"), TRUTH.allocation)

    densities = log_densities(fit.observations, *posterior.draws[1:])
    assert summary.mean_deviance == pytest.approx(-2 * densities.sum(axis=2).mean(), abs=1e-3)
    for k in (None, 3):
        right = np.exp(densities).mean(axis=(0, 1))
        np.testing.assert_allclose(fit.predictive(Y, k), right, rtol=1e-4)
    with pytest.raises(InputError, match="no draw has 5 filled components"):
        fit.components(5)


def test_a_true_component_that_is_absent_is_not_waited_for():
    absent = simulate(60, 1, [*MEANS, 30], [*WEIGHTS, 0], [1] * 4)[1]
    summary = fitted(Posterior(process_draws(), filled=np.full(SHAPE, 3)), absent).summary
    np.testing.assert_allclose(summary.component_mean, [*MEANS, np.nan], atol=0.02)


def test_a_count_that_is_never_drawn_leaves_the_components_unknown():
    fit = fitted(Posterior(process_draws(), filled=np.full(SHAPE, 4)), k_max=4)
    assert fit.summary.label_switch_draws == 0
    assert fit.summary[["component_mean", "label_switch_rate"]].to_array().isnull().all()
    assert "number of filled components allowed, 4, has probability 1.00" in fit.notes[0]


@pytest.mark.parametrize("kind", ["dynamic", "sparse"])
def test_chains_that_disagree_on_the_filled_components_are_unreliable(kind):
    filled = np.repeat([[3], [3], [4], [4]], SHAPE[1], axis=1)
    fit = fitted(Posterior(process_draws(), filled=filled), weight_prior=kind)
    assert "The chains disagree" in fit.problems[0]


@pytest.mark.parametrize(("memory", "goes_on"), [(1, False), (5, True)])
def test_chains_go_on_until_the_filled_components_reach_their_goal(memory, goes_on):
    slow = np.random.default_rng(3).random((SHAPE[0], SHAPE[1] // memory)) < 0.5
    filled, settled = 3 + slow.repeat(memory, axis=1), np.full(SHAPE, 3)
    longer = Posterior(process_draws(), filled=settled)
    assert not fitted(Posterior(process_draws(), filled=filled)).problems
    fit = fitted(Posterior(process_draws(), filled=filled, longer=lambda: longer))
    assert (fit.values["p_filled"][2] == 1) == goes_on
    assert goes_on or fit.values["ess_filled"] == pytest.approx(2000, rel=0.2)


def test_a_method_that_gives_p_k_keeps_it():
    fit = fitted(Posterior(values={"p_k": np.array([0.25, 0.75])}))
    assert (fit.has_k, fit.modal_k) == (True, 2)
