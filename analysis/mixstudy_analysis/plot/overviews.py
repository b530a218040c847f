"""Figures that set the methods side by side over a whole study."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mixstudy_analysis.layout import FACTORS, whole
from mixstudy_analysis.measures import Measure
from mixstudy_analysis.plot.arrangement import (
    FACTOR_WORDS,
    NothingToDrawError,
    arrange,
    context,
    method_looks,
    ordered,
)
from mixstudy_analysis.plot.estimates import Factor, estimates
from mixstudy_analysis.plot.panels import Panels
from mixstudy_analysis.plot.points import cautions, error_bars, unit_axis
from mixstudy_analysis.theme import INK, PAGE_WIDTH, Chart, characters, plain, theme


def _one_number_a_cell(cube: xr.Dataset, name: str) -> tuple[Measure, pd.DataFrame]:
    declared, table = estimates(cube, name)
    if declared.axis:
        raise ValueError(f"{name} has a value for each {declared.axis}; this figure needs just one")
    return declared, table


def _draw_loops(axes: Axes, scenarios: pd.DataFrame) -> None:
    """Under the results, one staircase for each factor shows its level in each scenario."""
    edges, top = np.arange(len(scenarios) + 1), 0.0
    for factor in scenarios.columns:
        shown = ordered(scenarios, factor)
        heights = np.array([shown.index(level) for level in scenarios[factor]]) / (len(shown) - 1)
        text = f"{FACTOR_WORDS[factor]}, upwards: {', '.join(map(str, shown))}"
        text = plain(text, characters(PAGE_WIDTH - 0.7))
        axes.text(0, top, text, va="top", fontsize=7)
        top -= text.count("\n") + 2.6
        axes.stairs(top + 1.3 * heights, edges, baseline=None, color=INK, linewidth=0.7)
        top -= 0.6
    axes.set_ylim(top, 0)
    axes.set_axis_off()


def nested_loop(cube: xr.Dataset, measure: str = "k_accuracy") -> Chart:
    """Every scenario along one axis, in nested order (Ruecker and Schwarzer 2014)."""
    cube = whole(cube)
    declared, table = _one_number_a_cell(cube, measure)
    # Sample size is the innermost loop, where its trend is easiest to follow.
    others = [factor for factor in FACTORS if factor not in ("n", "method")]
    loops = [factor for factor in (*others, "n") if table[factor].nunique() > 1]
    if not loops:
        raise NothingToDrawError("nothing to draw: a nested-loop plot needs two or more scenarios")
    scenarios = table[loops].drop_duplicates().sort_values(loops, ignore_index=True)
    table = table.merge(scenarios.reset_index(names="scenario"), on=loops)
    edges = np.arange(len(scenarios) + 1)
    caption = (
        f"{declared.words} in every scenario. The staircases below give each factor's level. "
        + cautions(table, "Bands")
    )
    with theme():
        chart = Chart((PAGE_WIDTH, 2.7 + 0.42 * len(loops)), table, caption)
        results, key = chart.subplots(2, sharex=True, height_ratios=[2.4, 0.42 * len(loops)])
        looks = method_looks(cube, ordered(table, "method"))
        for position, (method, look) in enumerate(looks.items(), 1):
            rows = table[table["method"] == method].set_index("scenario").reindex(edges[:-1])
            steps = pd.concat([rows, rows.iloc[-1:]])
            band = {"step": "post", "color": look.color, "alpha": 0.3 / len(looks) ** 0.7}
            results.fill_between(edges, steps["lower"], steps["upper"], linewidth=0, **band)
            results.step(edges, steps["estimate"], where="post", c=look.color, ls=look.linestyle)
            if len(scenarios) <= 60:
                at = edges[:-1] + position / (len(looks) + 1)
                results.plot(at, rows["estimate"], look.marker, c=look.color, ms=3)
        results.set(xlim=(0, len(scenarios)), xticks=[], ylabel=plain(declared.words, 32))
        if declared.kind == "share":
            unit_axis(results)
        _draw_loops(key, scenarios)
        fixed = {factor: table[factor].iloc[0] for factor in (*others, "n") if factor not in loops}
        handles = [Line2D([], [], **look._asdict()) for look in looks.values()]
        chart.top_legend(handles, list(looks), context(cube, fixed))
    return chart


def _round_numbers(low: float, high: float, most: int) -> list[float]:
    """Ticks for a logarithmic axis, which may span less than a factor of ten or many."""
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    for digits in ((1, 2, 5), (1, 3), (1,)):
        ticks = [
            each
            for power in decades
            for digit in digits
            if low <= (each := digit * 10.0**power) <= high
        ]
        if len(ticks) <= most:
            break
    return ticks[:: len(ticks) // (most + 1) + 1]


def accuracy_vs_cost(
    cube: xr.Dataset,
    measure: str = "k_accuracy",
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
) -> Chart:
    """A measure against the CPU time of a fit."""
    cube = whole(cube)
    declared, table = _one_number_a_cell(cube, measure)
    cost = estimates(cube, "seconds")[1].rename(
        columns={"estimate": "seconds", "lower": "seconds_lower", "upper": "seconds_upper"}
    )
    columns = [*FACTORS, "seconds", "seconds_lower", "seconds_upper"]
    table = table.merge(cost.loc[cost["seconds"] > 0, columns], on=list(FACTORS))
    if table.empty:
        raise NothingToDrawError(f"nothing to draw: no method has both {measure} and a CPU time")
    arrangement = arrange(table, FACTORS, None, hue, col, row)
    limits = table["seconds"].min() / 2.5, table["seconds"].max() * 2.5
    with theme():
        caption = f"{declared.words} against the mean CPU time of a fit. {cautions(table)}"
        panels = Panels(cube, table, arrangement, caption)
        ticks = _round_numbers(*limits, most=int(panels.panel_width / 0.4))
        for axes, part in panels:
            axes.set(xscale="log", xlim=limits)
            axes.set_xticks(ticks, [f"{seconds:g}" for seconds in ticks])
            axes.minorticks_off()
            for _, look, rows in panels.series(part):
                left = rows["seconds_lower"].clip(lower=limits[0])
                axes.hlines(rows["estimate"], left, rows["seconds_upper"], color=look.color, lw=0.8)
                error_bars(axes, rows["seconds"], rows, look, linestyle="none")
            if declared.kind == "share":
                unit_axis(axes)
        return panels.finish("CPU seconds a fit (log scale)", declared.words, linestyle="none")
