"""95% Monte Carlo intervals around estimates, for error bars."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from mixstudy_analysis.measures import Kind


def with_intervals(summary: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """The rows that have an estimate, with `lower` and `upper` added."""
    table: pd.DataFrame = summary[np.isfinite(summary["estimate"])]
    estimate, used = table["estimate"], table["n_used"]
    if kind == "share":
        # Wilson's interval: a share of 0 or 1 has a standard error of 0, but is not certain.
        pull = ndtri(0.975) ** 2 / used
        centre = (estimate + pull / 2) / (1 + pull)
        half = np.sqrt(pull * (estimate * (1 - estimate) + pull / 4)) / (1 + pull)
    else:
        centre, half = estimate, stdtrit(used - 1, 0.975) * table["mcse"]
    least = None if kind == "mean" else 0
    most = 1 if kind in ("share", "fraction") else None
    return table.assign(
        lower=(centre - half).clip(least, most), upper=(centre + half).clip(least, most)
    )
