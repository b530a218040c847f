"""What the figures of a fit share: the axis of values, and how much of a sample is drawn."""

import math
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from mixstudy_analysis.fit.findings import Findings
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.theme import FAINT, Chart, characters, plain

Along = Literal["x", "y"]

_MOST_LIMITS = 4  # that are named on each side


def in_view(sample: pd.DataFrame) -> pd.DataFrame:
    """All but outliers so far away that the rest would share one bar."""
    low, high = np.quantile(sample["x"], (0.05, 0.95))
    reach = 20 * (high - low) or np.inf
    return sample[sample["x"].between(low - reach, high + reach)]


def log_scale(axes: Axes, along: Along = "x", most: int = 8) -> None:
    """With at most so many ticks, as plain numbers. Call it once the limits are settled."""
    axis, ends = getattr(axes, f"{along}axis"), getattr(axes, f"get_{along}lim")()
    getattr(axes, f"set_{along}scale")("log")
    decades = math.log10(ends[1] / ends[0])
    steps = (1, 2, 5) if 3 * decades <= most else (1, 3) if 2 * decades <= most else (1,)
    axis.set_major_locator(
        LogLocator(subs=steps, numticks=most + 2 if decades < most else most - 3)
        if decades > 0.9
        else MaxNLocator(most - 2)
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def value_axis(
    axes: Axes,
    findings: Findings,
    ends: tuple[float, float],
    inches: float,
    along: Along = "x",
    label: str | None = None,
) -> None:
    """Label an axis of values, and set its `ends`, which are on the fitted scale."""
    label, limits = (
        plain(label or findings.label, characters(inches)),
        findings.original(np.array(ends)),
    )
    axes.set(**{f"{along}label": label, f"{along}lim": limits})
    if findings.log:
        log_scale(axes, along, max(round(2 * inches) + 1, 5))


def mark_censored(axes: Axes, findings: Findings) -> None:
    """Hatch the axis past the outermost limits, and say how much lies past each limit."""
    ends = axes.get_xlim()
    for side, end, inwards in (("below", ends[0], 1), ("above", ends[1], -1)):
        limits = findings.sample.loc[findings.sample["censored"] == side, "x"]
        if limits.empty:
            continue
        counts = limits.value_counts().head(_MOST_LIMITS).sort_index()
        places = findings.original(counts.index.to_numpy(float))
        parts = [
            f"{100 * count / len(findings.sample):.2g}% {side} {place:.6g}"
            for place, count in zip(places, counts, strict=True)
        ]
        if limits.nunique() > _MOST_LIMITS:
            parts = [f"{100 * len(limits) / len(findings.sample):.2g}% {side} their limits"]
        axes.axvspan(
            end, places[::inwards][0], facecolor="none", hatch="/////", ec=FAINT, lw=0, zorder=0
        )
        axes.vlines(places, 0, 1, "grey", lw=0.6, transform=axes.get_xaxis_transform())
        axes.text(
            0.5 - 0.49 * inwards,
            0.5,
            f"Censored: {', '.join(parts)}",
            transform=axes.transAxes,
            rotation=90,
            fontsize="small",
            ha="left" if inwards > 0 else "right",
            va="center",
            bbox={"color": "white", "pad": 1},
        )
    axes.set_xlim(ends)


def padded_ends(x: Floats) -> tuple[float, float]:
    return x.min() - np.ptp(x) / 12, x.max() + np.ptp(x) / 12


def with_legend(chart: Chart, axes: Axes) -> Chart:
    handles, labels = axes.get_legend_handles_labels()
    if len(handles) > 1:
        chart.top_legend(handles, labels)
    return chart
