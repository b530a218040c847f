"""Figures of one measure against the study's factors."""

import pandas as pd
import xarray as xr

from mixstudy_analysis.intervals import with_intervals
from mixstudy_analysis.layout import FACTORS, whole
from mixstudy_analysis.measures import PARAMETERS, Measure, find_measures
from mixstudy_analysis.methods import true_k_methods, unknown_k_methods
from mixstudy_analysis.plot.arrangement import NothingToDrawError
from mixstudy_analysis.plot.points import point_panels, reference_line, require_rows, unit_axis
from mixstudy_analysis.selection import SELECTION
from mixstudy_analysis.summary import contrast, summarize
from mixstudy_analysis.tables.contents import split_index
from mixstudy_analysis.tally import stack
from mixstudy_analysis.theme import Chart

Factor = str | None

_CAPTIONS = {
    "k_accuracy": "The share of replicates whose posterior mode is the true number of components.",
    "filled_accuracy": (
        "The share of replicates whose posterior mode of the number of filled components is the "
        "number of true components present in the sample. A method that is given k is told "
        "most of the answer."
    ),
    "label_switch_rate": (
        "The posterior probability, given the true k, that the components' means are out of "
        "their true order."
    ),
    "swap_rate": "The share of Gibbs sweeps in which the order of the means changes.",
    "hellinger": "The Hellinger distance from the true to the posterior predictive density.",
}


def estimates(cube: xr.Dataset, name: str) -> tuple[Measure, pd.DataFrame]:
    """A measure and its estimates, with their intervals."""
    declared = SELECTION.get(name) or find_measures(cube, [name])[0]
    return declared, require_rows(with_intervals(summarize(cube, name), declared.kind), name)


def measure(
    cube: xr.Dataset,
    name: str,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
) -> Chart:
    """Any measure of `summarize`. `x` may also be "separation"."""
    cube = whole(cube)
    declared, table = estimates(cube, name)
    words, extra = declared.words, [declared.axis] if declared.axis else []
    if declared.axis:
        table = split_index(table, declared.axis)
    if declared.axis == "component":
        words = f"{words} of each component's {name.split('_')[1]}"
    caption = _CAPTIONS.get(name, f"{words}.")
    panels = point_panels(cube, table, words, caption, x, hue, col, row, extra)
    for axes, _ in panels:
        if declared.kind == "share" or name.endswith("_rate"):
            unit_axis(axes)
        if name.endswith(("_bias", "_coverage")):
            reference_line(axes, 0 if name.endswith("_bias") else 0.95)
    return panels.chart


def k_accuracy(
    cube: xr.Dataset, x: Factor = None, hue: Factor = None, col: Factor = None, row: Factor = None
) -> Chart:
    """How often the posterior mode is the true k."""
    return measure(cube, "k_accuracy", x, hue, col, row)


def label_switching(
    cube: xr.Dataset, x: Factor = None, hue: Factor = None, col: Factor = None, row: Factor = None
) -> Chart:
    """The label-switch rate."""
    return measure(cube, "label_switch_rate", x, hue, col, row)


def coverage(
    cube: xr.Dataset, x: Factor = None, hue: Factor = None, col: Factor = None, row: Factor = None
) -> Chart:
    """Coverage of the 95% intervals. `parameter` is a further factor here."""
    cube = whole(cube)
    names = {f"{parameter}s_coverage": f"coverage of {parameter}s" for parameter in PARAMETERS}
    summary = summarize(cube, list(names))
    table = with_intervals(summary, "fraction")
    # A few replicates may all cover equally often by chance, which is no ground for certainty.
    alike = table["mcse"] < 1e-12
    table.loc[alike, ["lower", "upper"]] = with_intervals(table[alike], "share")[["lower", "upper"]]
    table["parameter"] = table["measure"].cat.rename_categories(names)
    caption = (
        "The share of true components whose parameter lies in its 95% posterior interval, given "
        "the true k. The line marks 0.95."
    )
    words = "Coverage of 95% intervals"
    panels = point_panels(cube, table, words, caption, x, hue, col, row, ["parameter"])
    for axes, _ in panels:
        reference_line(axes, 0.95)
    return panels.chart


def dic_pairs(cube: xr.Dataset, a: str | None, b: str | None) -> tuple[pd.DataFrame, str]:
    """DIC of `a`, by default each method with unknown k, less that of `b`; and b's name."""
    compared = [a] if a else unknown_k_methods(cube)
    baseline = b or next(iter(true_k_methods(cube)), None)
    if baseline is None or not compared:
        raise NothingToDrawError(
            "this cube lacks a method with unknown k, or one with the true k; name `a` and `b`"
        )
    tables = [contrast(cube, method, baseline, "dic", "method") for method in compared]
    for table, method in zip(tables, compared, strict=True):
        table["method"] = table["method"].cat.rename_categories([method])
    return stack(tables).sort_values(list(FACTORS), ignore_index=True), baseline


def dic_difference(
    cube: xr.Dataset,
    a: str | None = None,
    b: str | None = None,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
) -> Chart:
    """The paired DIC of method `a` less that of `b`: by default, unknown less known k."""
    cube = whole(cube)
    table, baseline = dic_pairs(cube, a, b)
    table = with_intervals(table, "mean").assign(baseline=baseline)
    caption = (
        f"The mean difference in DIC between fits of the same sample; above the line, {baseline} "
        "has the smaller DIC. A pair is unreliable if either fit is."
    )
    panels = point_panels(cube, table, f"DIC minus DIC of {baseline}", caption, x, hue, col, row)
    for axes, _ in panels:
        reference_line(axes, 0)
    return panels.chart
