"""The sample, and the predictive density and its groups over it."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mixstudy_analysis.bins import cell_edges
from mixstudy_analysis.fit.figures.axes import (
    in_view,
    mark_censored,
    padded_ends,
    value_axis,
    with_legend,
)
from mixstudy_analysis.fit.findings import Findings
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.theme import DASHES, FAINT, INK, PALETTE, Chart, characters, plain

_SIZE = (5.0, 2.9)
_CURVE_POINTS = 300


def _bins(sample: pd.DataFrame, scaled: Callable[[Floats], Floats] = np.asarray) -> pd.DataFrame:
    """Of the measured values: a censored one has no place on the axis."""
    measured = sample[sample["censored"] == "no"]
    if measured.empty:
        return pd.DataFrame({"left": [], "right": [], "count": []})
    x, lower, upper = (scaled(measured[name].to_numpy()) for name in ("x", "lower", "upper"))
    edges = cell_edges(x, np.maximum(lower, 2 * x.min() - upper.max()), upper)
    return pd.DataFrame(
        {"left": edges[:-1], "right": edges[1:], "count": np.histogram(x, edges)[0]}
    )


def _draw_bars(axes: Axes, left: Floats, right: Floats, heights: Floats) -> None:
    axes.bar(
        left, heights, right - left, align="edge", color=FAINT, ec="white", lw=0.3, label="Sample"
    )


def histogram(findings: Findings) -> Chart:
    """On an even axis, even if logarithms were fitted."""
    bins = _bins(findings.sample, findings.original)
    chart = Chart(_SIZE, bins)
    axes, (left, right, counts) = chart.subplots(), bins.to_numpy(float).T
    even = bins.empty or np.ptp(right - left) < 0.01 * (right - left).max()
    _draw_bars(axes, left, right, counts if even else counts / (right - left))
    axes.set_xlim(
        padded_ends(
            np.concatenate([findings.original(findings.sample["x"].to_numpy()), left, right])
        )
    )
    axes.set(
        xlabel=plain(findings.label, characters(_SIZE[0])),
        ylabel="Count" if even else "Count per unit",
    )
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    mark_censored(axes, findings)
    return chart


def curve_points(findings: Findings) -> Floats:
    """Even steps, and the sample's quantiles, so that a narrow peak is not stepped over.

    None lies past a censoring limit, where the sample says nothing of the density's shape.
    """
    sample = in_view(findings.sample)
    x, ends = sample["x"].to_numpy(), padded_ends(sample["x"].to_numpy())
    low = x.min() if (sample["censored"][x == x.min()] == "below").any() else ends[0]
    high = x.max() if (sample["censored"][x == x.max()] == "above").any() else ends[1]
    quantiles = np.quantile(x, np.linspace(0, 1, _CURVE_POINTS // 2))
    return np.union1d(np.linspace(low, high, _CURVE_POINTS), quantiles)


def _mark_groups(axes: Axes, findings: Findings) -> None:
    """Each cut-off with its interval; above the panel, each group's share."""
    groups = findings.group_table
    if len(groups) < 2:
        return
    for at, row in enumerate(groups.iloc[:-1].to_dict("records")):
        if not findings.is_point:
            ends, words = (row["cut_lower"], row["cut_upper"]), "Cut-off's 95% interval"
            axes.axvspan(*ends, color=PALETTE[4], alpha=0.14, lw=0, label=None if at else words)
        axes.axvline(row["cut"], color=INK, lw=0.8, ls=DASHES[3], label=None if at else "Cut-off")
    places = np.array([axes.get_xlim()[0], *groups["cut"].iloc[:-1], axes.get_xlim()[1]])
    middles = np.sqrt(places[1:] * places[:-1]) if findings.log else (places[1:] + places[:-1]) / 2
    names = [
        f"{'Group ' * (len(groups) < 5)}{group}\n{100 * share:.2g}%".replace("1e+02", ">99")
        for group, share in zip(groups["group"], groups["share"], strict=True)
    ]
    for middle, name in zip(middles, names, strict=True):
        axes.text(
            middle, 1.01, name, transform=axes.get_xaxis_transform(), ha="center", va="bottom"
        )


def predictive(findings: Findings, curves: pd.DataFrame) -> Chart:
    sample = in_view(findings.sample)
    value = findings.original(curves["x"].to_numpy())
    chart = Chart(_SIZE, curves.assign(value=value) if findings.log else curves)
    axes, (left, right, counts) = chart.subplots(), _bins(sample).to_numpy(float).T
    heights = counts / (right - left) / len(findings.sample)
    _draw_bars(axes, findings.original(left), findings.original(right), heights)
    if not findings.is_point:
        band = curves["lower"], curves["upper"]
        axes.fill_between(value, *band, color=PALETTE[0], alpha=0.25, lw=0, label="95% band")
    for at, words in enumerate(curves.columns[1:-2]):
        axes.plot(value, curves[words], color=PALETTE[at], linestyle=DASHES[at], label=words)
    far, peak = len(findings.sample) - len(sample), curves.iloc[:, 1].max()
    remarks = [f"Far values not shown: {far:,}"] if far else []
    # A spike on a heap of equal values would flatten all the rest.
    if peak > (ceiling := 1.6 * heights.max(initial=0) or np.inf):
        remarks.append(f"Curve cut off: it peaks at {peak:.3g}")
    axes.set_ylim(0, min(ceiling, axes.get_ylim()[1]))
    axes.set_ylabel("Density of the logarithm" if findings.log else "Density")
    value_axis(axes, findings, padded_ends(sample["x"].to_numpy()), _SIZE[0])
    if remarks:
        chart.supxlabel(". ".join(remarks), fontsize="small")
    mark_censored(axes, findings)
    _mark_groups(axes, findings)
    return with_legend(chart, axes)
