import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import special, stats

import mixstudy
from mixstudy.variables import VARIABLES
from oracles import log_densities, log_terms, parameters, read_case, simulate

Y = simulate(80, 1, [0, 5], [0.3, 0.7], [1, 1])[0]
QUICK = {
    "gibbs": {"k": 2, "sweeps": 2000},
    "rjmcmc": {"sweeps": 2000},
    "telescoping": {"sweeps": 2000},
    "fu-wang": {"points": 2000},
}


@pytest.mark.parametrize("sampler", QUICK)
@pytest.mark.parametrize("preset", ["richardson-green", "xue", "mixak"])
def test_every_sampler_keeps_the_contract(sampler, preset):
    def run(seed):
        return mixstudy.fit(
            Y, sampler, prior={"preset": preset, "k_max": 4}, seed=seed, **QUICK[sampler]
        )

    fit = run(1)
    summary, draws = fit.summary, fit.draws
    assert set(summary) == {name for name in VARIABLES if not VARIABLES[name].needs_truth}
    assert summary.p_filled.sum() == pytest.approx(1)
    assert (
        summary.p_k.isnull().all() if sampler == "gibbs" else summary.p_k.sum() == pytest.approx(1)
    )
    assert summary.swap_rate.notnull() == (sampler == "gibbs")
    assert draws.component_mean.dims == ("chain", "draw", "component")
    assert (draws.component_mean.count("component") == draws.k).all()
    np.testing.assert_allclose(draws.component_weight.sum("component"), 1)
    variances = draws.component_variance
    assert (variances.min("component") == variances.max("component")).all() == (preset == "xue")
    xr.testing.assert_identical(run(1).draws, draws)
    assert not run(2).draws.equals(draws)


def test_settings_set_the_shape_of_the_draws_and_k_may_pass_k_max():
    fit = mixstudy.fit(Y, k=6, prior="xue", chains=3, burn=7, sweeps=100, thin=5)
    assert dict(fit.draws.sizes) == {"chain": 3, "draw": 20, "component": 6}
    assert fit.summary.total_sweeps == 3 * 107


@pytest.mark.parametrize("wrap", [list, tuple, pd.Series, pd.DataFrame, xr.DataArray])
def test_any_container_gives_the_same_fit(wrap):
    plain, wrapped = (mixstudy.fit(y, sweeps=100) for y in (Y, wrap(Y)))
    xr.testing.assert_identical(wrapped.draws, plain.draws)


def test_classification_is_the_mean_over_relabelled_draws_or_at_their_means():
    fit, x = mixstudy.fit(Y, prior="xue"), np.array([-40, 2.5, 2.5, 3])
    draws = parameters(fit.components())
    means = [part.mean(axis=0) for part in draws]
    np.testing.assert_allclose(means[1], [Y[Y < 2.5].mean(), Y[Y > 2.5].mean()], atol=0.1)
    for values, given in ((Y, None), (x, x)):
        right = special.softmax(log_terms(values, values, *draws), axis=-1).mean(axis=0)
        np.testing.assert_allclose(fit.classify(x=given), right, atol=1e-5)
        right = special.softmax(log_terms(values, values, *means), axis=-1)
        np.testing.assert_allclose(fit.classify(x=given, plug_in=True), right, atol=1e-5)
    assert fit.classify(3).shape == (80, 3)
    with pytest.raises(mixstudy.InputError, match="finite values"):
        fit.classify(x=[1, np.nan])


def test_a_wandering_component_makes_no_class():
    y = read_case("phantom_class")
    fit = mixstudy.fit(y, censor_above=60)
    assert fit.classify(3)[y == 23.6].sel(component=2) == pytest.approx(0.02, abs=0.02)
    assert fit.classify(3, plug_in=True)[y == 23.6].sel(component=2) > 0.5


@pytest.mark.parametrize("method", [{}, {"k": 2}, {"sampler": "fu-wang", "points": 2000}])
def test_the_partition_leaves_out_empty_components(method):
    y, truth = simulate(200, 1, [9, 0], [0.4, 0.6], [1, 1])
    fit = mixstudy.fit(y, prior={"k_max": 4}, **method)
    np.testing.assert_array_equal(fit.partition(), 1 - truth.allocation)
    surplus = mixstudy.fit(y, k=6, prior={"weight_concentration": 0.01})
    np.testing.assert_array_equal(surplus.partition(), 1 - truth.allocation)


def test_mass_at_the_largest_k_is_named():
    y, _ = simulate(300, 1)
    bound, free = mixstudy.fit(y, prior={"k_max": 3}), mixstudy.fit(y)
    assert "The largest k allowed, 3, has probability 1.00" in repr(bound)
    assert bound.summary.attrs["notes"] == bound.notes[0]
    assert free.notes == ()


def test_the_mode_and_the_mle_are_the_best_draws():
    fit = mixstudy.fit(Y, k=2, prior="xue", sweeps=500)
    weight, mean, variance = parameters(fit.draws)
    log_likelihood = log_densities(fit.observations, weight, mean, variance).sum(axis=1)
    log_prior = stats.norm.logpdf(mean, fit.prior.mean_center, fit.prior.mean_sd).sum(axis=1)
    log_prior += stats.invgamma.logpdf(variance[:, 0], 2)
    for point, score in ((fit.mle(), log_likelihood), (fit.mode(), log_likelihood + log_prior)):
        np.testing.assert_array_equal(point.component_mean, np.sort(mean[score.argmax()]))


def test_the_predictive_density_takes_any_shape_and_lies_in_its_band():
    fit = mixstudy.fit(Y, k=2, sweeps=500)
    assert fit.predictive(0.0).shape == ()
    np.testing.assert_array_equal(fit.predictive([[np.inf, np.nan]]), [[0, np.nan]])
    lower, upper = fit.predictive_band([0, 5])
    assert (lower < fit.predictive([0, 5])).all()
    assert (fit.predictive([0, 5]) < upper).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": "rjmc"}, "did you mean 'rjmcmc'"),
        ({"sampler": "gibbs"}, "gibbs needs k"),
        ({"sampler": "rjmcmc", "k": 3}, "estimates k"),
        ({"sampler": "exact"}, "at most 14 values"),
        ({"k": 0}, "k: Input should be greater than or equal to 1"),
        ({"k": 101}, "less than or equal to 100"),
        ({"sweps": 10}, "did you mean 'sweeps'"),
        ({"sweeps": 10, "thin": 20}, "no draw is kept"),
        ({"sweeps": 10**8, "thin": 1}, "raise thin"),
        ({"splits": 0, "births": 0}, "could never move"),
        ({"seed": -1}, "seed must be"),
        ({"prior": "zue"}, "prior: unknown preset 'zue'; did you mean 'xue'"),
        ({"prior": {"mean_sd": 0}}, "prior.mean_sd: Input should be greater than 0"),
        ({"prior": {"mean_sd": 1e20}}, "off the scale of the sample"),
        ({"prior": {"k_prior": [0.5, 0, 0.5]}}, "no jump can cross"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(options, message):
    with pytest.raises(mixstudy.InputError, match=message):
        mixstudy.fit(Y, **options)


def test_exact_refuses_ties_whether_rounded_or_improper_and_has_no_draws():
    tied = [1, 1, 1, 1, 2, 5]
    with pytest.raises(mixstudy.InputError, match="rounded or censored"):
        mixstudy.fit(tied, "exact")
    with pytest.raises(mixstudy.InputError, match="improper"):
        mixstudy.fit(tied, "exact", resolution=0)
    with pytest.raises(mixstudy.InputError, match="no draws"):
        mixstudy.fit(tied, "exact", prior="xue", resolution=0).classify()
