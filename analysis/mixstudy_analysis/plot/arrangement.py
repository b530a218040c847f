"""Give every factor that varies a place: an axis, a colour or a panel. None is averaged over."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import pandas as pd
import xarray as xr

from mixstudy_analysis.layout import FACTORS, levels, require, study
from mixstudy_analysis.methods import k_families
from mixstudy_analysis.theme import INK, Look, level_looks, method_look

MOST_COLUMNS, MOST_COLOURS, MOST_PANELS = 5, 5, 60
_SAMPLER_ORDER = ("gibbs", "rjmcmc", "telescoping", "fu-wang")
FACTOR_WORDS = {
    "means": "Component means",
    "weights": "Weights",
    "variances": "Variances",
    "family": "Component family",
    "recording": "Recording",
    "n": "Sample size",
    "prior": "Prior",
    "method": "Method",
    "parameter": "Parameter",
    "components": "True number of components",
    "separation": "Smallest gap between means, in standard deviations",
    "component": "True component",
    "k": "Number of components, k",
}


class NothingToDrawError(ValueError):
    """The cube holds no fit that this figure applies to."""


class TooManyPanelsError(ValueError):
    """The factors that vary would need more panels than can be read."""


def ordered(table: pd.DataFrame, column: str) -> list[Any]:
    """The levels that the table holds: numbers by size, and labels in the study's order."""
    return list(table[column].drop_duplicates().sort_values().tolist())


def describe(factor: str, level: object) -> str:
    if factor in ("n", "components"):
        return f"n = {level}" if factor == "n" else f"true k = {level}"
    return str(level) if factor in ("method", "parameter") else f"{factor}: {level}"


@dataclass(frozen=True)
class Arrangement:
    hue: str | None
    columns: tuple[str, ...]
    rows: tuple[str, ...]
    fixed: dict[str, Any]  # factors with one level in this figure


def arrange(
    table: pd.DataFrame,
    factors: Sequence[str],
    x: str | None,
    hue: str | None,
    col: str | None,
    row: str | None,
    uncoloured: Collection[str] = (),
) -> Arrangement:
    """Keep the user's choices, and find a place for each other factor that varies."""
    chosen = [factor for factor in (hue, col, row) if factor is not None]
    for factor in chosen:
        require("factor", factor, factors)
        if [x, *chosen].count(factor) > 1 and not x == hue == factor:
            raise ValueError(f"{factor!r} has two places in the figure; give it one")
    sizes = {factor: table[factor].nunique() for factor in factors if factor not in (x, *chosen)}
    free = [factor for factor, size in sizes.items() if size > 1]
    fixed = {factor: table[factor].iloc[0] for factor in sizes if factor not in free}
    if hue is None:
        few = [each for each in free if sizes[each] <= MOST_COLOURS and each not in uncoloured]
        hue = "method" if "method" in (*free, x) else max(few, key=sizes.__getitem__, default=None)
    free = [factor for factor in free if factor != hue]
    if col is None and free:
        col = max(free, key=lambda factor: (sizes[factor] <= MOST_COLUMNS, sizes[factor]))
    rows = [factor for factor in (row, *free) if factor is not None and factor != col]
    return Arrangement(hue, (col,) if col else (), tuple(rows), fixed)


def context(cube: xr.Dataset | None, fixed: dict[str, Any]) -> str:
    """Words for the levels that a figure is confined to, where the study has others."""
    spec = {} if cube is None else study(cube)
    in_study = spec.get("design", {}) | {"prior": spec.get("priors", ())}
    return "; ".join(
        f"method: {level}" if factor == "method" else describe(factor, level)
        for factor, level in fixed.items()
        if factor in FACTORS and (factor in ("n", "method") or len(in_study.get(factor, ())) > 1)
    )


def method_looks(cube: xr.Dataset | None, shown: Sequence[str]) -> dict[str, Look]:
    """A method's look follows from the whole study, whichever other methods are shown.

    The first method of each built-in sampler has the same look in every study.
    """
    settings = {} if cube is None else study(cube).get("methods", {})
    places: dict[str, int] = {}
    for place, sampler in enumerate(_SAMPLER_ORDER):
        for method, given in settings.items():
            if given.get("sampler") == sampler and not given.get("k"):
                places[method] = place
                break
    present = [] if cube is None else [*levels(cube, "method"), *k_families(cube)]
    free = (place for place in count() if place not in places.values())
    for method in (*settings, *present, *shown):
        if method not in places:
            places[method] = next(free)
    return {method: method_look(places[method]) for method in shown}


def series_looks(cube: xr.Dataset, table: pd.DataFrame, hue: str | None) -> dict[Any, Look]:
    """The look of each level of `hue`. With no hue, the one series has the key None."""
    if hue not in (None, "method"):
        shown = ordered(table, str(hue))
        return dict(zip(shown, level_looks(len(shown)), strict=True))
    looks = method_looks(cube, ordered(table, "method") if "method" in table else [])
    if hue == "method":
        return dict(looks.items())
    return {None: next(iter(looks.values())) if len(looks) == 1 else Look(INK, "o", "-")}
