"""Figures of what the posterior, DIC and WAIC say about k."""

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from mixstudy_analysis.design import true_k
from mixstudy_analysis.intervals import with_intervals
from mixstudy_analysis.layout import require, whole
from mixstudy_analysis.methods import k_families
from mixstudy_analysis.plot.arrangement import NothingToDrawError
from mixstudy_analysis.plot.estimates import Factor, estimates
from mixstudy_analysis.plot.panels import Panels
from mixstudy_analysis.plot.points import point_panels, unit_axis
from mixstudy_analysis.selection import CRITERIA, criterion_curves
from mixstudy_analysis.summary import summarize
from mixstudy_analysis.tables.contents import split_index
from mixstudy_analysis.tally import stack
from mixstudy_analysis.theme import FAINT, Chart, theme

NEGLIGIBLE = 0.01


def shade_truth(axes: Axes, k: int) -> None:
    axes.axvspan(k - 0.45, k + 0.45, color=FAINT, alpha=0.6, linewidth=0, zorder=0)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, k - 0.5), max(high, k + 0.5))


def _mark_truth(cube: xr.Dataset, panels: Panels) -> None:
    truths = true_k(cube)
    with theme():
        for axes, part in panels:
            for k in {truths[means] for means in part["means"]}:
                shade_truth(axes, k)


def _uncoloured(cube: xr.Dataset) -> list[str]:
    """A panel should have one true k."""
    return ["means"] if len(set(true_k(cube).values())) > 1 else []


def _require_families(cube: xr.Dataset) -> None:
    if not k_families(cube):
        raise NothingToDrawError("nothing to draw: no two methods differ only in a fixed k")


def k_posterior(
    cube: xr.Dataset, hue: Factor = None, col: Factor = None, row: Factor = None
) -> Chart:
    """The posterior of k averaged over replicates, with the truth shaded."""
    cube = whole(cube)
    everything = split_index(estimates(cube, "p_k")[1], "k")
    truth = max(true_k(cube)[means] for means in everything["means"].unique())
    last = max(truth, everything.loc[everything["estimate"] >= NEGLIGIBLE, "k"].max()) + 1
    caption = "The posterior of k, averaged over replicates. The true k is shaded."
    if last < everything["k"].max():
        caption += f" Every k above {last} has a mean probability under {NEGLIGIBLE}."
    table, words = everything[everything["k"] <= last], "Mean posterior probability"
    panels = point_panels(cube, table, words, caption, "k", hue, col, row, ["k"], _uncoloured(cube))
    _mark_truth(cube, panels)
    panels.chart.table = everything
    return panels.chart


def dic_by_k(
    cube: xr.Dataset,
    criterion: str = "dic",
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
) -> Chart:
    """DIC, or WAIC, against a fixed k, measured from each sample's best value."""
    cube = whole(cube)
    require("criterion", criterion, CRITERIA)
    _require_families(cube)
    table = split_index(with_intervals(stack(list(criterion_curves(cube, criterion))), "mean"), "k")
    table["lower"] = table["lower"].clip(lower=0)
    name = CRITERIA[criterion]
    caption = (
        f"{name} of each fixed k, less the smallest {name} on the same sample. The true k is "
        "shaded. The scale is linear up to 1 and logarithmic above."
    )
    words = f"{name} above the sample's best"
    panels = point_panels(cube, table, words, caption, "k", hue, col, row, ["k"], _uncoloured(cube))
    _mark_truth(cube, panels)
    top = max(table[["estimate", "upper"]].max().max() * 1.3, 1.1)
    with theme():
        for axes, _ in panels:
            axes.set_yscale("symlog", linthresh=1, linscale=0.5)
            axes.set_ylim(-0.15, top)
            axes.yaxis.set_major_formatter(ScalarFormatter())
    return panels.chart


def k_selection(
    cube: xr.Dataset, x: Factor = None, hue: Factor = None, col: Factor = None, row: Factor = None
) -> Chart:
    """How often DIC, WAIC and the posterior mode pick the true k."""
    cube = whole(cube)
    _require_families(cube)
    summary = summarize(cube, ["k_accuracy", "dic_accuracy", "waic_accuracy"])
    table = with_intervals(summary, "share")
    table["method"] = [
        method if name == "k_accuracy" else f"{name.removesuffix('_accuracy').upper()} of {method}"
        for method, name in zip(table["method"], table["measure"], strict=True)
    ]
    caption = (
        "The share of replicates in which the true k has the smallest DIC or WAIC among the fixed "
        "k, or is the posterior mode of a method with unknown k."
    )
    panels = point_panels(cube, table, "Share picking the true k", caption, x, hue, col, row)
    for axes, _ in panels:
        unit_axis(axes)
    return panels.chart
