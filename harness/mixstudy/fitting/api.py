"""`mixstudy.fit`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixstudy.errors import InputError, blaming
from mixstudy.fitting.engine import fit_observations
from mixstudy.fitting.result import Fit
from mixstudy.methods.job import Progress, silent
from mixstudy.methods.settings import parse_settings
from mixstudy.model.observations import Resolution, observe
from mixstudy.model.prior import Prior
from mixstudy.schema import plain_errors


def fit(
    y: ArrayLike,
    sampler: str | None = None,
    k: int | None = None,
    prior: str | Mapping[str, Any] | Prior = "richardson-green",
    seed: int = 1,
    *,
    resolution: Resolution = None,
    censor_below: float | None = None,
    censor_above: float | None = None,
    censored: ArrayLike | None = None,
    log: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Fit:
    """Fit a normal mixture to the sample `y`: n values, or n rows of d coordinates.

    Args:
        sampler: "rjmcmc" (the default), "gibbs" (the default if `k` is given), "telescoping",
            "fu-wang", "exact", or "em" for maximum likelihood.
        k: the number of components, if it is known.
        prior: a preset's name, or a table with "preset" and overrides in the data's units.
        resolution: the step that the values are rounded to, or 0 if they are exact. By default
            it is found from the sample if any value repeats. Vectors may have one for each column.
        censor_below, censor_above: values at or past these limits are censored there.
        censored: for each value, -1 if it stands for "below this", 1 for "above this", else 0.
        log: fit the values' logarithms. Resolution and limits stay in the original units.
        progress: called now and then with the steps done and the steps planned.
        settings: the sampler's own, such as `sweeps`.
    """
    observations = observe(y, resolution, censor_below, censor_above, censored, log)
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number from 0, not {seed!r}")
    with plain_errors("prior"):
        checked_prior = Prior.model_validate(prior)
    table = {"sampler": sampler or ("rjmcmc" if k is None else "gibbs"), **settings}
    with blaming(faults=ValueError):
        with plain_errors():
            method = parse_settings(table if k is None else table | {"k": k})
        method.check_sample(
            len(observations), observations.d, checked_prior, observations.coarsened
        )
    if method.needs_k and k is None:
        raise InputError(f"{table['sampler']} needs k, the number of components")
    rng = np.random.default_rng(seed)
    return fit_observations(observations, method, checked_prior, rng, progress=progress)
