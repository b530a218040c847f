"""Figures of what the posterior, DIC and WAIC say about k."""

from dataclasses import replace
from typing import Unpack

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from mixstudy_analysis.arms import Cube
from mixstudy_analysis.design import true_k, truth_factors
from mixstudy_analysis.errors import NoEstimateError, require
from mixstudy_analysis.intervals import with_intervals
from mixstudy_analysis.measures import MEASURES, Measure
from mixstudy_analysis.methods import k_families
from mixstudy_analysis.plot.arrangement import Factor, Places
from mixstudy_analysis.plot.captions import LEFT_OUT, absences, drawable, without_k
from mixstudy_analysis.plot.estimates import estimates, left_out
from mixstudy_analysis.plot.panels import Panels
from mixstudy_analysis.plot.points import point_panels
from mixstudy_analysis.plot.scene import Options, Scene
from mixstudy_analysis.selection import CRITERIA, criterion_curves
from mixstudy_analysis.summary import summarize
from mixstudy_analysis.tally import split_index, stack
from mixstudy_analysis.theme import FAINT, Chart, theme

NEGLIGIBLE = 0.01


def shade_truth(axes: Axes, k: float) -> None:
    axes.axvspan(k - 0.45, k + 0.45, color=FAINT, alpha=0.6, linewidth=0, zorder=0)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, k - 0.5), max(high, k + 0.5))


def _against_k(
    scene: Scene, table: pd.DataFrame, measure: Measure, caption: str, places: Places
) -> Panels:
    """The table has `k` and `k_true`. A panel should have one true k, which is shaded."""
    known = drawable(table, measure.name)["k_true"].notna()
    if known.any():
        caption += " The true k is shaded"
        caption += "." if known.all() else ", where it is known and the same in every replicate."
    uncoloured = truth_factors(scene.arms) if table["k_true"].nunique(dropna=False) > 1 else []
    panels = point_panels(scene, table, measure, caption, places, ["k"], uncoloured)
    with theme(scene.style):
        for axes, part in panels:
            for k in part["k_true"].dropna().unique():
                shade_truth(axes, k)
    return panels


def _posterior(scene: Scene, name: str, count: str, places: Places) -> Chart:
    declared, table = estimates(scene, name)
    table = split_index(drawable(table, name), "k")
    table["k_true"] = true_k(scene.arms, table)
    likely = table.loc[table["estimate"] >= NEGLIGIBLE, "k"]
    last = int(pd.concat([likely, table["k_true"], table["k"].iloc[:1]]).max()) + 1
    caption = f"The posterior of {count}, averaged over replicates.{left_out(scene, name, table)}"
    if last < table["k"].max():
        caption += f" Every number above {last} has a mean probability under {NEGLIGIBLE}."
    declared = replace(declared, words=scene.names.labels.get(name, "Mean posterior probability"))
    chart = _against_k(scene, table[table["k"] <= last], declared, caption, places).chart
    chart.table = table
    return chart


def k_posterior(
    cube: Cube,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """The posterior of k averaged over replicates, with the truth shaded."""
    return _posterior(Scene.of(cube, options), "p_k", "k", Places("k", hue, col, row))


def filled_posterior(
    cube: Cube,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """The posterior of the number of filled components, averaged over replicates."""
    options["labels"] = {"k": "Number of filled components", **(options.get("labels") or {})}
    count = "the number of components that hold an observation"
    return _posterior(Scene.of(cube, options), "p_filled", count, Places("k", hue, col, row))


def _require_families(scene: Scene) -> None:
    if not any(map(k_families, scene.arms)):
        raise NoEstimateError("nothing to draw: no two methods differ only in a fixed k")


def dic_by_k(
    cube: Cube,
    criterion: str = "dic",
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """DIC, or WAIC, against a fixed k, measured from each sample's best value."""
    scene = Scene.of(cube, options)
    require("criterion", criterion, CRITERIA)
    _require_families(scene)
    name = CRITERIA[criterion]
    declared = replace(MEASURES[criterion], words=f"{name} above the sample's best")
    curves = stack(list(criterion_curves(scene.arms, criterion)))
    table = split_index(with_intervals(curves, declared), "k")
    table = table.assign(lower=table["lower"].clip(lower=0), k_true=true_k(scene.arms, table))
    caption = (
        f"{name} of each fixed k, less the smallest {name} on the same sample. The scale is "
        f"linear up to 1 and logarithmic above.{absences(scene, table, ('arm',))}"
    )
    panels = _against_k(scene, table, declared, caption, Places("k", hue, col, row))
    top = max(panels.chart.table[["estimate", "upper"]].max().max() * 1.3, 1.1)
    with theme(scene.style):
        for axes, _ in panels:
            axes.set_yscale("symlog", linthresh=1, linscale=0.5)
            axes.set_ylim(-0.15, top)
            axes.yaxis.set_major_formatter(ScalarFormatter())
    return panels.chart


def k_selection(
    cube: Cube,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """How often DIC, WAIC and the posterior mode pick the true k."""
    scene = Scene.of(cube, options)
    _require_families(scene)
    declared = replace(MEASURES["k_accuracy"], words="Share picking the true k")
    choosers = {f"{criterion}_accuracy": name for criterion, name in CRITERIA.items()}
    table = with_intervals(summarize(scene.arms, ["k_accuracy", *choosers]), declared)
    series = [
        f"{choosers[name]} of {scene.names.level(method)}" if name in choosers else method
        for method, name in zip(table["method"], table["measure"], strict=True)
    ]
    table["method"] = pd.Categorical(series, list(dict.fromkeys(series)))
    caption = (
        "The share of replicates in which the true k has the smallest DIC or WAIC among the fixed k"
    )
    if (table["n_used"][table["measure"] == "k_accuracy"] > 0).any():
        caption += ", or is the modal or chosen k of a method that is not given k"
    caption += f".{without_k(scene, LEFT_OUT)}"
    return point_panels(scene, table, declared, caption, Places(x, hue, col, row)).chart
