"""Figures that set the methods side by side over a whole study."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mixstudy_analysis.arms import Cube
from mixstudy_analysis.columns import distinct, keys, ordered
from mixstudy_analysis.errors import AnalysisError, NoEstimateError
from mixstudy_analysis.measures import Measure
from mixstudy_analysis.plot.arrangement import Factor, Places, arrange
from mixstudy_analysis.plot.captions import cautions, drawable
from mixstudy_analysis.plot.estimates import estimates, left_out
from mixstudy_analysis.plot.panels import MOST_SERIES, Panels, most_across, refuse_crowds
from mixstudy_analysis.plot.points import error_bars, scale_for
from mixstudy_analysis.plot.scales import round_numbers
from mixstudy_analysis.plot.scene import Options, Scene
from mixstudy_analysis.tally import factor_columns
from mixstudy_analysis.theme import INK, PAGE_WIDTH, Chart, characters, plain, theme

MOST_LISTED, MOST_MARKED = 15, 60


def _one_number_a_cell(scene: Scene, name: str, marks: str) -> tuple[Measure, pd.DataFrame, str]:
    """A measure, its estimates, and the end of a caption."""
    declared, table = estimates(scene, name)
    if declared.axis:
        raise AnalysisError(
            f"{name} has a value for each {declared.axis}; this figure needs one, such as {name}[1]"
        )
    ending = f"{left_out(scene, name, table)} {cautions(scene, table, marks)}"
    return declared, drawable(table, name), ending


def _loop_key(scene: Scene, scenarios: pd.DataFrame, factor: str, inches: float) -> str:
    shown = [scene.names.level(x) for x in ordered(scenarios, factor) if x is not None]
    shown = shown if len(shown) <= MOST_LISTED else [*shown[:3], "...", shown[-1]]
    return plain(f"{scene.names.title(factor)}, upwards: {', '.join(shown)}", characters(inches))


def _draw_loops(axes: Axes, scenarios: pd.DataFrame, texts: list[str], size: float) -> None:
    """Under the results, one staircase for each factor shows its level in each scenario."""
    edges, top = np.arange(len(scenarios) + 1), 0.0
    for factor, text in zip(scenarios.columns, texts, strict=True):
        ranks = pd.factorize(scenarios[factor], sort=True)[0]
        heights = np.where(ranks < 0, np.nan, ranks / max(ranks.max(), 1))
        axes.text(0, top, text, va="top", fontsize=size)
        top -= text.count("\n") + 2.6
        axes.stairs(top + 1.3 * heights, edges, baseline=None, color=INK, linewidth=0.7)
        top -= 0.6
    axes.set_ylim(top, 0)
    axes.set_axis_off()


def nested_loop(cube: Cube, measure: str = "k_accuracy", **options: Unpack[Options]) -> Chart:
    """Every scenario along one axis, in nested order (Ruecker and Schwarzer 2014)."""
    scene = Scene.of(cube, options)
    declared, table, ending = _one_number_a_cell(scene, measure, "Bands")
    factors = factor_columns(table)
    # With no colour to give, every other factor that needs a place is among the panels.
    arrangement = arrange(scene.arms, table, factors, Places(hue="method"))
    # Sample size is the innermost loop, where its trend is easiest to follow.
    needed = (*arrangement.rows, *arrangement.columns)
    loops = sorted((x for x in factors if x in needed), key=lambda factor: factor == "n")
    if not loops:
        raise NoEstimateError("nothing to draw: a nested-loop plot needs two or more scenarios")
    place = {key: position for position, key in enumerate(distinct(arrangement.table, loops))}
    table = table.assign(scenario=[place[key] for key in keys(arrangement.table, loops)])
    scenarios = arrangement.table[loops].drop_duplicates().sort_values(loops)
    edges = np.arange(len(scenarios) + 1)
    refuse_crowds(table["method"].nunique(), MOST_SERIES, "series", ["method"])
    context, style = scene.context(arrangement.fixed), scene.style
    caption = (
        f"{declared.words} in {len(scenarios):,} scenarios. The staircases below give each "
        f"factor's level.{ending} " + arrangement.ties(scene.names)
    )
    with theme(style):
        width = style.inches(PAGE_WIDTH)
        texts = [_loop_key(scene, scenarios, factor, width - 0.7) for factor in loops]
        below = 0.13 * style.scale * sum(3.2 + text.count("\n") for text in texts)
        above = min(2.4, 0.55 * width)
        chart = Chart((width, 0.3 + above + below), table, caption.strip(), style)
        results, key = chart.subplots(2, sharex=True, height_ratios=[above, below])
        looks = scene.series_looks(table, "method")
        for position, (method, look) in enumerate(looks.items(), 1):
            rows = table[table["method"] == method].set_index("scenario").reindex(edges[:-1])
            # Two points for each scenario, so that one beside a gap keeps its whole step.
            along, steps = edges.repeat(2)[1:-1], rows.iloc[np.arange(len(rows)).repeat(2)]
            band = {"color": look.color, "alpha": 0.2 / len(looks) ** 0.5, "linewidth": 0}
            results.fill_between(along, steps["lower"], steps["upper"], **band)
            results.plot(along, steps["estimate"], color=look.color, linestyle=look.linestyle)
            at, every = edges[:-1] + position / (len(looks) + 1), len(rows) // MOST_MARKED + 1
            results.plot(
                at,
                rows["estimate"],
                c=look.color,
                marker=look.marker,
                ls="none",
                ms=3,
                markevery=every,
            )
        ylabel = plain(declared.words, characters(above - 0.2))
        results.set(xlim=(0, len(scenarios)), xticks=[], ylabel=ylabel)
        scale_for(results, declared)
        _draw_loops(key, scenarios, texts, 7 * style.scale)
        handles = [Line2D([], [], **look._asdict()) for look in looks.values()]
        chart.top_legend(handles, [scene.names.level(method) for method in looks], context)
    return chart


def accuracy_vs_cost(
    cube: Cube,
    measure: str = "k_accuracy",
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """A measure against the CPU time of a fit."""
    scene = Scene.of(cube, options)
    declared, table, ending = _one_number_a_cell(scene, measure, "Bars")
    factors = factor_columns(table)
    cost = estimates(scene, "seconds")[1].query("estimate > 0").reset_index(drop=True)
    place = {key: position for position, key in enumerate(keys(cost, factors))}
    cost = cost.reindex([place.get(key, -1) for key in keys(table, factors)]).set_index(table.index)
    table = table.assign(
        seconds=cost["estimate"], seconds_lower=cost["lower"], seconds_upper=cost["upper"]
    ).dropna(subset="seconds")
    if table.empty:
        raise NoEstimateError(f"nothing to draw: no method has both {measure} and a CPU time")
    places, most_columns = Places(None, hue, col, row), most_across(scene.style)
    arrangement = arrange(scene.arms, table, factors, places, most_columns=most_columns)
    limits = table["seconds"].min() / 2.5, table["seconds"].max() * 2.5
    caption = f"{declared.words} against the mean CPU time of a fit.{ending}"
    with theme(scene.style):
        panels = Panels(scene, arrangement, caption)
        ticks = round_numbers(*limits, most=max(characters(panels.panel_width) // 6, 1))
        for axes, part in panels:
            axes.set(xscale="log", xlim=limits)
            axes.set_xticks(ticks, [f"{seconds:g}" for seconds in ticks])
            axes.minorticks_off()
            for _, look, rows in panels.series(part):
                left = rows["seconds_lower"].clip(lower=limits[0])
                axes.hlines(rows["estimate"], left, rows["seconds_upper"], color=look.color, lw=0.8)
                error_bars(axes, rows["seconds"], rows, look, linestyle="none")
        for axes, _ in panels:
            scale_for(axes, replace(declared, target=None))
        chart = panels.finish("CPU seconds a fit (log scale)", declared.words, linestyle="none")
    chart.table = table
    return chart
