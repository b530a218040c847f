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
from mixstudy.methods.settings import SAMPLERS
from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.validation.checks import METHODS, Method, Verdict, sample
from mixstudy.validation.priors import draw_with_labels
from mixstudy.validation.quantities import COUNTS, Mixtures

_BINS = 10
_DRAWS = 49  # so that the 50 ranks fill the bins evenly
_K_MAX = 4
_PRIOR = {
    "mean_center": 0.0,
    "mean_sd": 3.0,
    "precision_shape": 3.0,
    "precision_rate": {"shape": 4.0, "rate": 2.0},
}
RECORDINGS: dict[str, dict[str, Any]] = {
    "exact": {"resolution": 0.0},
    "rounded": {"resolution": 2.0},
    "censored": {"resolution": 0.0, "censor_below": -2.0, "censor_above": 1.5},
}
# Sample size, largest k, and the recordings tried. A variant that only leaves out moves has one.
_USUAL_PLAN, _SHORT_PLAN = (24, _K_MAX, list(RECORDINGS)), (24, _K_MAX, ["exact"])
_PLANS = {
    "rjmcmc, published moves": _USUAL_PLAN,
    "fu-wang": (12, 3, list(RECORDINGS)),
    "fu-wang, uniform": (6, 2, ["exact"]),
    "exact": (6, _K_MAX, ["exact"]),
}
_SIZE = {"chains": 1, "burn": 200, "sweeps": 40 * _DRAWS, "thin": 40, "draws": _DRAWS}


def _draw_case(
    method: Method, n: int, prior: Prior, recording: dict[str, Any], rng: np.random.Generator
) -> tuple[Mixtures, Observations]:
    """A constant sample cannot be fitted. Leaving it out depends on the data alone, so is fair."""
    while True:
        truth, labels = draw_with_labels(prior, 1, n, rng, method.get("k", 0))
        if not labels.size:
            continue
        mean, variance = (part[labels[:, 0], 0] for part in truth.table[2:])
        y = rng.normal(mean, np.sqrt(variance))
        if step := recording["resolution"]:
            y = np.round(y / step) * step
        with suppress(InputError):
            return truth, observe(y, **recording)


def _ranks(
    name: str, prior: Prior, case: tuple[Mixtures, Observations], rng: np.random.Generator
) -> dict[str, float]:
    """Each in (0, 1), with ties broken at random."""
    (truth, observations), points = case, 20_000 if "uniform" in name else 1024
    posterior = sample(METHODS[name], observations, prior, rng, **_SIZE, points=points)
    true = {name: each[0] for name, each in truth.quantities(prior, observations).items()}
    if posterior.draws is None:
        return {
            count: masses[:at].sum() + rng.random() * masses[at]
            for count in COUNTS
            if count in true
            for masses, at in [(np.asarray(posterior.values[f"p_{count}"]), int(true[count]) - 1)]
        }
    return {
        quantity: (
            (values < true[quantity]).sum() + rng.random() * (1 + (values == true[quantity]).sum())
        )
        / (_DRAWS + 1)
        for quantity, values in Mixtures.of(posterior).quantities(prior, observations).items()
        if quantity != "k" or "k" not in METHODS[name]
    }


def _plan(name: str) -> tuple[int, int, list[str]]:
    return _PLANS.get(name, _USUAL_PLAN if name in SAMPLERS else _SHORT_PLAN)


def calibrate(
    name: str, prior: Prior, recording: str, rng: np.random.Generator, effort: int
) -> Verdict:
    n, simulations = _plan(name)[0], (50 if "fu-wang" in name else 200) * effort
    ranks = [
        _ranks(name, prior, _draw_case(METHODS[name], n, prior, RECORDINGS[recording], rng), rng)
        for _ in range(simulations)
    ]
    counts = {
        quantity: np.histogram([rank[quantity] for rank in ranks], _BINS, (0, 1))[0]
        for quantity in ranks[0]
    }
    table = np.array(list(counts.values()))
    difference = np.abs(table / simulations - 1 / _BINS).max()
    p_value = min(stats.chisquare(table, axis=1).pvalue.min() * len(table), 1)
    return Verdict("calibration", name, f"{recording} values", difference, p_value, ranks=counts)


def calibration(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    _, k_max, recordings = _plan(name)
    prior = Prior.model_validate(_PRIOR | {"k_max": k_max})
    return (calibrate(name, prior, recording, rng, effort) for recording in recordings)
