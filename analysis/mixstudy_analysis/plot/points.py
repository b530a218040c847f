"""Estimates with error bars against a factor, which is most figures."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mixstudy_analysis.columns import combinations, is_numeric, keys, ordered
from mixstudy_analysis.design import SEPARATION_WORDS, with_separation
from mixstudy_analysis.measures import Measure
from mixstudy_analysis.plot.arrangement import Places, arrange, default_x
from mixstudy_analysis.plot.captions import cautions, drawable
from mixstudy_analysis.plot.panels import Panels, most_across, refuse_crowds
from mixstudy_analysis.plot.scales import Scale
from mixstudy_analysis.plot.scene import Scene
from mixstudy_analysis.tally import factor_columns
from mixstudy_analysis.theme import FAINT, INK, Look, theme

MOST_LINES, MOST_LABELS, MOST_MARKERS = 6, 60, 40


def error_bars(axes: Axes, x: Any, rows: pd.DataFrame, look: Look, **style: Any) -> None:
    alpha = 0.15 if len(rows) > MOST_MARKERS else 1  # a long sweep's bars would hide its line
    axes.vlines(x, rows["lower"], rows["upper"], color=look.color, linewidth=0.8, alpha=alpha)
    axes.plot(x, rows["estimate"], **(look._asdict() | style))


def scale_for(axes: Axes, measure: Measure) -> None:
    """Shares and rates get the whole of 0 to 1, and a target gets a line."""
    if measure.kind == "share" or (measure.kind == "fraction" and measure.name.endswith("_rate")):
        axes.set_ylim(-0.04, 1.04)
    if measure.target is not None:
        axes.axhline(measure.target, color=INK, linewidth=0.6, zorder=1)


def _by_separation(
    scene: Scene, table: pd.DataFrame, factors: list[str], places: Places
) -> tuple[pd.DataFrame, list[str]]:
    """Separation and the true k stand for `means`, unless two of its levels would then meet."""
    table = with_separation(scene.arms, table)
    others = [x for x in factors if scene.arms.swept.get(x, x) != "means" or x in places]
    instead = list(dict.fromkeys([*others, "separation", "components"]))
    if combinations(table, instead) == combinations(table, factors):
        return table, instead
    return table, list(dict.fromkeys([*factors, "separation"]))


def _draw_series(
    axes: Axes, scale: Scale, x: str, rows: pd.DataFrame, shift: float, look: Look, joined: bool
) -> None:
    at = np.array([scale.places[level] for (level,) in keys(rows, [x])]) + shift
    order = np.argsort(at)
    at, rows = at[order], rows.iloc[order]
    on_line = rows[x].notna().to_numpy() & joined
    if on_line.any():
        error_bars(axes, at[on_line], rows[on_line], look, markevery=len(at) // MOST_MARKERS + 1)
    if not on_line.all():
        error_bars(axes, at[~on_line], rows[~on_line], look, linestyle="none")


def point_panels(
    scene: Scene,
    table: pd.DataFrame,
    measure: Measure,
    caption: str,
    places: Places,
    extra_factors: Sequence[str] = (),
    uncoloured: Collection[str] = (),
) -> Panels:
    """Draw `estimate`, `lower` and `upper`, and hand back the panels for finishing touches."""
    caption, table = f"{caption} {cautions(scene, table)}", drawable(table, measure.name)
    own = factor_columns(table)
    # The method may have both the axis and the colours; any other factor has one place.
    taken = (places.col, places.row, None if places.hue == "method" else places.hue)
    free = [factor for factor in own if factor not in taken]
    x = places.x or default_x(table, free or own)
    factors, xlabel = [*own, *extra_factors], scene.names.title(x)
    if x == "separation" and "means" in own and table["means"].notna().any():
        table, factors = _by_separation(scene, table, factors, places)
        xlabel = scene.names.labels.get(x, SEPARATION_WORDS)
    most_columns = most_across(scene.style)
    arrangement = arrange(
        scene.arms, table, factors, places._replace(x=x), uncoloured, most_columns
    )
    shown = ordered(arrangement.table, x)
    hue = arrangement.hue
    abreast = 1 if hue in (None, x) else combinations(arrangement.table, [str(hue)])
    # Too many lines are a tangle; then each level of x is a group of points instead.
    tangled = abreast > MOST_LINES and x != "k" and len(shown) <= MOST_LINES
    scale = Scale(x, shown, is_numeric(table, x) and shown != [None] and not tangled)
    if not scale.numeric:
        refuse_crowds(len(shown), MOST_LABELS, "labels along its axis", [x])
    joined = scale.numeric and len(shown) > 1
    slots = len(shown) * abreast // (2 if x == "k" else 1)
    slots = min(slots, 60) if scale.numeric else max(slots, 3 * len(shown))
    with theme(scene.style):
        panels = Panels(scene, arrangement, caption, slots=slots)
        step = scale.dodge(abreast, panels.panel_width)
        for axes, part in panels:
            for position, look, rows in panels.series(part):
                shift = (position - (abreast - 1) / 2) * step if abreast > 1 else 0
                _draw_series(axes, scale, x, rows, shift, look, joined)
            if not scale.numeric and abreast > 1:
                for end in scale.ends[1:]:
                    axes.axvline(end - 0.5, color=FAINT, linewidth=0.5, zorder=0)
            margin = 0.08 * scale.span + step * abreast / 2 if scale.numeric and x != "k" else 0.5
            axes.set_xlim(scale.ends[0] - margin, scale.ends[-1] + margin)
            scale.label(axes, scene.names, panels.panel_width)
        for axes, _ in panels:
            scale_for(axes, measure)
        if not scale.numeric:
            tallest = max(label.get_window_extent().height for label in axes.get_xticklabels())
            panels.chart.set_figheight(
                panels.chart.get_figheight() + tallest / panels.chart.dpi - 0.1
            )
        xlabel += " (log scale)" * scale.logarithmic
        panels.finish(xlabel, measure.words, hue != x, **({} if joined else {"linestyle": "none"}))
    panels.chart.table = table
    return panels
