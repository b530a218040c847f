"""The Monte Carlo errors and 95% intervals that are shown to people."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from mixstudy_analysis.measures import Measure


def is_binomial(share: ArrayLike, error: ArrayLike, used: ArrayLike) -> NDArray[np.bool_]:
    """Whether scores were all 0 or 1: no others between those spread as widely."""
    spread = np.multiply(share, np.subtract(1, share))
    return np.isclose(np.square(error) * used, spread, rtol=1e-6, atol=0)


def _without_spread(table: pd.DataFrame) -> "pd.Series[bool]":
    """Equal scores leave no error but the rounding in their mean."""
    return table["mcse"] <= 1e-14 * table["estimate"].abs()


def stated_errors(table: pd.DataFrame, measure: Measure) -> "pd.Series[float]":
    """The standard errors, but never 0: replicates that all agree are no ground for certainty.

    For a probability or count, m such replicates get 1 / (m + 1), the error had one more differed
    by 1; for a share that is also the reach of Wilson's interval at one standard error. Other
    measures have no scale to judge by, and get NaN.
    """
    instead = 1 / (table["n_used"] + 1) if measure.unit_scale else np.nan
    return table["mcse"].mask(_without_spread(table), instead)


def with_intervals(table: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """A summary with `lower` and `upper` added."""
    estimate, used = table["estimate"], table["n_used"]
    centre, half = estimate, stated_errors(table, measure) * stdtrit(used - 1, 0.975)
    bounded = measure.kind in ("share", "fraction")
    if measure.axis == "k":
        # Most of a posterior's k have no mass in any replicate, and many can have none.
        half = half.mask(_without_spread(table))
    elif bounded and measure.unit_scale:
        counted = is_binomial(estimate, table["mcse"], used) | (used == 1)
        wilson = _without_spread(table) | (counted & (measure.kind == "share"))
        pull = ndtri(0.975) ** 2 / used.where(used > 0)
        spread = (estimate * (1 - estimate)).clip(lower=0)
        centre = centre.mask(wilson, (estimate + pull / 2) / (1 + pull))
        half = half.mask(wilson, np.sqrt(pull * (spread + pull / 4)) / (1 + pull))
    least, most = None if measure.kind == "mean" else 0, 1 if bounded else None
    return table.assign(
        lower=(centre - half).clip(least, most), upper=(centre + half).clip(least, most)
    )
