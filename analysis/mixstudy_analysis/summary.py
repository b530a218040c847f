"""Performance measures of a study, and paired differences between its methods or priors."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import xarray as xr

from mixstudy_analysis.layout import levels, require, whole
from mixstudy_analysis.measures import default_measures, find_measures
from mixstudy_analysis.selection import SELECTION, selection_tables
from mixstudy_analysis.tally import stack, tally

# The levels of these factors all start from the same sample.
PAIRED_FACTORS = ("method", "prior", "recording")


def summarize(cube: xr.Dataset, measures: str | Sequence[str] | None = None) -> pd.DataFrame:
    """Each measure in each cell of the study, with its Monte Carlo standard error.

    Columns: the eight factors, measure, estimate, mcse, n_used (the measure's own denominator),
    n_unreliable (among those used), n_failed and n_timed_out. `measures` picks some by name; it
    also takes `p_k`, `p_filled`, and any variable of the cube with one number a fit.
    """
    cube = whole(cube)
    if measures is None:
        single, selecting = default_measures(cube), list(SELECTION)
    else:
        names = list(dict.fromkeys([measures] if isinstance(measures, str) else measures))
        single = find_measures(cube, [name for name in names if name not in SELECTION])
        selecting = [name for name in names if name in SELECTION]
    tables = [tally([cube], single)] if single else []
    tables += selection_tables(cube, selecting)
    if not tables:
        raise ValueError(
            "DIC and WAIC choose among methods that differ only in k, and this cube has none"
            if selecting
            else "name at least one measure"
        )
    return stack(tables)


def _paired_factor(cube: xr.Dataset, a: str, b: str) -> str:
    holding = [factor for factor in PAIRED_FACTORS if {a, b} <= set(levels(cube, factor))]
    if len(holding) > 1:
        raise ValueError(f"{a!r} and {b!r} are levels of {' and '.join(holding)}; give `factor`")
    # With no factor that holds both, the one that holds either makes the best message.
    either = [factor for factor in PAIRED_FACTORS if {a, b} & set(levels(cube, factor))]
    return (holding or either or ["method"])[0]


def contrast(
    cube: xr.Dataset, a: str, b: str, variable: str, factor: str | None = None
) -> pd.DataFrame:
    """The mean of `a` less `b`, over the replicates where both have a value.

    `a` and `b` are two methods, priors or recordings; `factor` says which, if names are shared.
    `variable` is a variable of the cube or a measure. The columns are those of `summarize`.
    """
    cube = whole(cube)
    factor = factor or _paired_factor(cube, a, b)
    require("paired factor", factor, PAIRED_FACTORS)
    for level in (a, b):
        require(factor, level, levels(cube, factor))
    [measure] = find_measures(cube, [variable])
    if measure.kind == "root":
        raise ValueError(
            f"{variable} is not a mean over replicates, so it has no paired difference"
        )
    difference = replace(
        measure, kind="mean", score=lambda left, right: measure.score(left) - measure.score(right)
    )
    pair = [cube.sel({factor: [level]}).assign_coords({factor: [f"{a} - {b}"]}) for level in (a, b)]
    return tally(pair, [difference], keep_unused=True)
