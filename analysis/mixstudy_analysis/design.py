"""Numbers that describe a level of the design: its true k, and how far apart its means stand."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mixstudy_analysis.layout import levels, study


def _design(cube: xr.Dataset) -> dict[str, Any]:
    if "design" not in study(cube):
        raise ValueError("this cube has lost its attributes; open it with mixstudy.load")
    return dict(study(cube)["design"])


def separation(means: Sequence[float], variances: Sequence[float] | float) -> float:
    """The smallest gap between neighbouring means, over the root of their average variance."""
    order = np.argsort(means)
    spread = np.broadcast_to(variances, len(means))[order]
    gaps = np.diff(np.asarray(means)[order]) / np.sqrt((spread[1:] + spread[:-1]) / 2)
    return round(float(gaps.min()), 9) if gaps.size else 0.0


def true_k(cube: xr.Dataset) -> dict[str, int]:
    """The number of components of each level of `means`."""
    return {label: len(means) for label, means in _design(cube)["means"].items()}


def with_separation(
    cube: xr.Dataset, table: pd.DataFrame, factors: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The table with `separation` and `components`, and the factors that still need a place."""
    design = _design(cube)
    pairs = table[["means", "variances"]].drop_duplicates()
    pairs["separation"] = [
        separation(design["means"][means], design["variances"][variances])
        for means, variances in pairs.itertuples(index=False)
    ]
    pairs["components"] = pairs["means"].astype(str).map(true_k(cube))
    # Two levels of means with one separation and one k would hide each other.
    alike = pairs.duplicated(["variances", "separation", "components"]).any()
    left = [*factors] if alike else [each for each in factors if each != "means"] + ["components"]
    return table.merge(pairs, on=["means", "variances"]), left


def separation_varies(cube: xr.Dataset) -> bool:
    """Whether three or more levels of `means` share a k, and so make a curve."""
    truths = true_k(cube)
    return max(Counter(truths[means] for means in levels(cube, "means")).values()) >= 3
