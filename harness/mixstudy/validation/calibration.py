"""Simulation-based calibration (Talts et al. 2018).

Draw a mixture from a fixed prior and a sample from the mixture. If the sampler is right, the
true mixture ranks uniformly among the posterior draws, by any quantity.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import stats

from mixstudy.errors import InputError
from mixstudy.methods.job import as_table
from mixstudy.methods.settings import SAMPLERS
from mixstudy.model.data import Units, pack
from mixstudy.model.densities import log_likelihoods
from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats
from mixstudy.validation.checks import METHODS, Method, Verdict, sample
from mixstudy.validation.priors import draw_from_prior

BINS = 10
_DRAWS = 49  # so that the 50 ranks fill the bins evenly
_K_MAX = 4
_PRIOR = {
    "mean_center": 0.0,
    "mean_sd": 3.0,
    "precision_shape": 3.0,
    "precision_rate": {"shape": 4.0, "rate": 2.0},
}
_RECORDINGS: dict[str, dict[str, Any]] = {
    "exact": {"resolution": 0.0},
    "rounded": {"resolution": 2.0},
    "censored": {"resolution": 0.0, "censor_below": -2.0, "censor_above": 1.5},
}
# Sample size, largest k, and the recordings tried. A variant that only leaves out moves has one.
_USUAL_PLAN, _SHORT_PLAN = (24, _K_MAX, list(_RECORDINGS)), (24, _K_MAX, ["exact"])
_PLANS = {
    "rjmcmc, published moves": _USUAL_PLAN,
    "fu-wang": (12, 3, list(_RECORDINGS)),
    "fu-wang, uniform": (6, 2, ["exact"]),
    "exact": (6, _K_MAX, ["exact"]),
}
_SIZE = {"chains": 1, "burn": 200, "sweeps": 40 * _DRAWS, "thin": 40, "draws": _DRAWS}


def _draw_case(
    method: Method, n: int, prior: Prior, recording: dict[str, Any], rng: np.random.Generator
) -> tuple[MixtureTable, Observations]:
    """A constant sample cannot be fitted. Leaving it out depends on the data alone, so is fair."""
    while True:
        truth = draw_from_prior(prior, 1, rng, method.get("k", 0)).take(np.zeros(1, np.int64))
        component = rng.choice(truth.k[0], n, p=truth.weight[:, 0])
        y = rng.normal(truth.mean[component, 0], np.sqrt(truth.variance[component, 0]))
        if step := recording["resolution"]:
            y = np.round(y / step) * step
        with suppress(InputError):
            return truth, observe(y, **recording)


def _quantities(table: MixtureTable, observations: Observations) -> dict[str, Floats]:
    data, _ = pack(observations, Units.of(observations))
    return {
        "k": table.k.astype(float),
        "log-likelihood": log_likelihoods(data, table),
        "least mean": np.nanmin(table.mean, axis=0),
        "largest variance": np.nanmax(table.variance, axis=0),
        "sum of squared weights": np.nansum(table.weight**2, axis=0),
    }


def _ranks(
    name: str, prior: Prior, case: tuple[MixtureTable, Observations], rng: np.random.Generator
) -> dict[str, float]:
    """Each in (0, 1), with ties broken at random."""
    (truth, observations), points = case, 20_000 if "uniform" in name else 1024
    posterior = sample(METHODS[name], observations, prior, rng, **_SIZE, points=points)
    if posterior.draws is None:
        p_k, k = np.asarray(posterior.values["p_k"]), truth.k[0]
        return {"k": p_k[: k - 1].sum() + rng.random() * p_k[k - 1]}
    true, drawn = (_quantities(table, observations) for table in (truth, as_table(posterior.draws)))
    return {
        quantity: (
            (values < true[quantity]).sum() + rng.random() * (1 + (values == true[quantity]).sum())
        )
        / (_DRAWS + 1)
        for quantity, values in drawn.items()
        if quantity != "k" or "k" not in METHODS[name]
    }


def calibration(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    n, k_max, recordings = _PLANS.get(name, _USUAL_PLAN if name in SAMPLERS else _SHORT_PLAN)
    prior = Prior.model_validate(_PRIOR | {"k_max": k_max})
    simulations = (50 if "fu-wang" in name else 200) * effort
    for recording in recordings:
        cases = (
            _draw_case(METHODS[name], n, prior, _RECORDINGS[recording], rng)
            for _ in range(simulations)
        )
        ranks = [_ranks(name, prior, case, rng) for case in cases]
        counts = {
            quantity: np.histogram([rank[quantity] for rank in ranks], BINS, (0, 1))[0]
            for quantity in ranks[0]
        }
        table = np.array(list(counts.values()))
        difference = np.abs(table / simulations - 1 / BINS).max()
        p_value = min(stats.chisquare(table, axis=1).pvalue.min() * len(table), 1)
        yield Verdict("calibration", name, f"{recording} values", difference, p_value, ranks=counts)
