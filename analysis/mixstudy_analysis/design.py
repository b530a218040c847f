"""Numbers that describe a cell's truth: its k, and how far apart its means stand."""

from typing import Any

import numpy as np
import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import Key, keys
from mixstudy_analysis.errors import AnalysisError, NoEstimateError
from mixstudy_analysis.layout import COMMON_FACTORS, LOST_ATTRIBUTES
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.summary import summarize

SEPARATION_WORDS = "Smallest gap between means, in standard deviations"


def separation(means: Any, variances: Any) -> float:
    """The smallest gap between neighbouring means, over the root of their average variance.

    For vectors, the smallest Mahalanobis distance of any two, under their average covariance.
    """
    centres = np.reshape(means, (len(means), -1))
    k, d = centres.shape
    spreads = np.asarray(variances, float)
    if spreads.ndim < 3:
        spreads = np.full(k, spreads)[:, None, None] * np.eye(d)
    order = np.argsort(centres[:, 0])
    one, other = (order[:-1], order[1:]) if d == 1 else np.triu_indices(k, 1)
    gaps = (centres[one] - centres[other])[..., None]
    squares = (gaps * np.linalg.solve((spreads[one] + spreads[other]) / 2, gaps)).sum(axis=(1, 2))
    return round(float(np.sqrt(squares.min())), 9) if k > 1 else 0.0


def true_k(arms: Arms, table: pd.DataFrame) -> Floats:
    """For each row of a summary; NaN where it is unknown, or differs between replicates."""
    if "k_true" not in arms.axis_of:
        return np.full(len(table), np.nan)
    scenario = [factor for factor in arms.factors if factor not in ("prior", "method")]
    stored = summarize(arms, "k_true").query("n_used > 0")
    truths: dict[Key, float] = {}
    for key, k in zip(
        keys(stored, scenario), stored["estimate"].mask(stored["mcse"] > 0), strict=True
    ):
        truths[key] = k if truths.get(key, k) == k else np.nan
    present = table.reindex(columns=scenario)
    return np.array([truths.get(key, np.nan) for key in keys(present, scenario)])


def with_separation(arms: Arms, table: pd.DataFrame) -> pd.DataFrame:
    """The table with `separation` and `components`. A generator's own `separation` stays."""
    if not arms.study:
        raise AnalysisError(LOST_ATTRIBUTES)
    designs = {arm.name if arms.is_tree else None: arm.study["design"] for arm in arms}
    found = np.full((2, len(table)), np.nan)
    places = keys(
        table.reindex(columns=["arm", "means", "variances"]), ["arm", "means", "variances"]
    )
    for row, (arm, means, variances) in enumerate(places):
        if arm in designs and "generator" not in designs[arm] and None not in (means, variances):
            centres = designs[arm]["means"][means]
            found[:, row] = separation(centres, designs[arm]["variances"][variances]), len(centres)
    own = table["separation"].to_numpy(float) if "separation" in table else np.nan
    table = table.assign(
        separation=np.where(np.isnan(found[0]), own, found[0]), components=found[1]
    )
    if table["separation"].isna().all():
        raise NoEstimateError("nothing to draw: no cell has means of its own, and so a separation")
    return table


def truth_factors(arms: Arms) -> list[str]:
    """The factors and swept numbers that decide the true distribution."""
    return [x for x in map(str, arms.cells) if arms.swept.get(x, x) not in COMMON_FACTORS]
