"""Estimates with error bars against a factor, which is most figures."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from mixstudy_analysis.design import with_separation
from mixstudy_analysis.layout import FACTORS, require
from mixstudy_analysis.plot.arrangement import FACTOR_WORDS, NothingToDrawError, arrange, ordered
from mixstudy_analysis.plot.panels import Panels
from mixstudy_analysis.tally import COUNTS
from mixstudy_analysis.theme import FAINT, INK, Chart, Look, characters, plain, theme

MOST_LINES = 6
NUMERIC = ("n", "k", "separation")


def require_rows(table: pd.DataFrame, words: str) -> pd.DataFrame:
    if table.empty:
        raise NothingToDrawError(f"nothing to draw: no finished fit in this cube gives {words}")
    return table


def cautions(table: pd.DataFrame, marks: str = "Bars") -> str:
    """The end of a caption: what the intervals are, and which methods had fits go wrong."""
    totals = table.groupby("method", observed=True)[list(COUNTS)].sum()
    shares = (100 * totals["n_unreliable"] / totals["n_used"]).loc[lambda share: share > 0]
    lost = totals.index[totals["n_failed"] + totals["n_timed_out"] > 0]
    text = f"{marks} are 95% Monte Carlo intervals."
    if len(shares):
        named = (f"{float(f'{share:.2g}'):g}% for {method}" for method, share in shares.items())
        text += f" Unreliable fits are included: {', '.join(named)}."
    if len(lost):
        text += f" Fits that failed or timed out are left out, for {', '.join(lost)}."
    return text


def default_x(table: pd.DataFrame) -> str:
    """Sample size if it varies, and otherwise the factor with most levels."""
    if table["n"].nunique() > 1:
        return "n"
    return max(("method", *FACTORS), key=lambda factor: table[factor].nunique())


def error_bars(axes: Axes, x: Any, rows: pd.DataFrame, look: Look, **style: Any) -> None:
    axes.vlines(x, rows["lower"], rows["upper"], color=look.color, linewidth=0.8)
    axes.plot(x, rows["estimate"], **(look._asdict() | style))


def reference_line(axes: Axes, level: float) -> None:
    axes.axhline(level, color=INK, linewidth=0.6, zorder=1)


def unit_axis(axes: Axes) -> None:
    axes.set_ylim(-0.04, 1.04)


def _label_levels(axes: Axes, places: dict[Any, float], x: str, inches: float) -> None:
    """Tick every level. Crowded numbers are thinned out, and crowded words are slanted."""
    low, high = axes.get_xlim()
    per_unit = characters(inches) * 1.05 / (high - low)
    if x in NUMERIC:
        ticks: list[tuple[float, str]] = []
        for level, place in places.items():
            text = f"{level:.3g}" if x == "separation" else str(level)
            if not ticks or (place - ticks[-1][0]) * per_unit > len(text + ticks[-1][1]) / 2 + 0.7:
                ticks.append((place, text))
        axes.set_xticks(*zip(*ticks, strict=True))
    elif max(len(str(level)) for level in places) < per_unit:
        axes.set_xticks(list(places.values()), [plain(level) for level in places])
    else:
        labels = [plain(level, 28) for level in places]
        angle = 40 if per_unit > 4 else 90
        axes.set_xticks(
            list(places.values()),
            labels,
            rotation=angle,
            ha="right",
            va="center",
            rotation_mode="anchor",
        )


def point_panels(
    cube: xr.Dataset,
    table: pd.DataFrame,
    words: str,
    caption: str,
    x: str | None,
    hue: str | None,
    col: str | None,
    row: str | None,
    extra_factors: Sequence[str] = (),
    uncoloured: Collection[str] = (),
) -> Panels:
    """Draw `estimate`, `lower` and `upper`, and hand back the panels for finishing touches."""
    require_rows(table, words)
    x = x or default_x(table)
    factors = [*FACTORS, *extra_factors]
    require("factor", x, [*factors, "separation"])
    if x == "separation":
        table, factors = with_separation(cube, table, factors)
    arrangement = arrange(table, factors, x, hue, col, row, uncoloured)
    shown = ordered(table, x)
    abreast = 1 if arrangement.hue in (None, x) else table[arrangement.hue].nunique()
    # Too many lines are a tangle; then each level of x is a group of points instead.
    grouped = x not in NUMERIC or (abreast > MOST_LINES and x != "k")
    # Sample sizes usually grow by factors, so their axis is logarithmic.
    numbers = range(len(shown)) if grouped else np.log(shown) if x == "n" else shown
    places = dict(zip(shown, map(float, numbers), strict=True))
    logarithmic = x == "n" and not grouped and len(shown) > 2
    xlabel = FACTOR_WORDS[x] + (" (log scale)" if logarithmic else "")
    ends = list(places.values())
    span = ends[-1] - ends[0] or 2.0
    gap = min((right - left for left, right in pairwise(ends)), default=1.0)
    # Series stand a little apart, so that their bars do not hide each other.
    step = min(0.8 / abreast, 0.12) if grouped else min(0.3 * gap / abreast, 0.02 * span)
    joined = {"linestyle": "none"} if grouped or len(shown) == 1 else {}
    with theme():
        slots = len(shown) * abreast // (2 if x == "k" else 1)
        panels = Panels(
            cube, table, arrangement, f"{caption} {cautions(table)}", slots=max(slots, 1)
        )
        for axes, part in panels:
            for position, look, rows in panels.series(part):
                rows = rows.sort_values(x)
                shift = (position - (abreast - 1) / 2) * step if abreast > 1 else 0
                at = np.array([places[level] for level in rows[x]]) + shift
                error_bars(axes, at, rows, look, **joined)
            if grouped and abreast > 1:
                for end in ends[1:]:
                    axes.axvline(end - 0.5, color=FAINT, linewidth=0.5, zorder=0)
            margin = 0.5 if grouped or x == "k" else 0.08 * span + step * abreast / 2
            axes.set_xlim(ends[0] - margin, ends[-1] + margin)
            _label_levels(axes, places, x, panels.panel_width)
        if axes.get_xticklabels(which="major") and x not in NUMERIC:
            _make_room_for_labels(panels.chart, axes)
        panels.finish(xlabel, words, legend=arrangement.hue != x, **joined)
    return panels


def _make_room_for_labels(chart: Chart, axes: Axes) -> None:
    tallest = max(label.get_window_extent().height for label in axes.get_xticklabels())
    chart.set_figheight(chart.get_figheight() + tallest / chart.dpi - 0.1)
