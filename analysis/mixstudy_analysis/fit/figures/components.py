"""Each component's posterior, and the values that it holds."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mixstudy_analysis.fit.figures.axes import (
    in_view,
    log_scale,
    mark_censored,
    padded_ends,
    value_axis,
)
from mixstudy_analysis.fit.findings import Findings
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.theme import INK, PAGE_WIDTH, Chart, characters, method_look, plain, spaced

_FEW = 4  # components, which can each have a row of panels, or be told apart by their marks
_QUANTILES = {"lower": 0.025, "first": 0.25, "median": 0.5, "third": 0.75, "upper": 0.975}


def _density(
    axes: Axes,
    values: Floats,
    colour: str,
    placed: Callable[[Floats], Floats],
    sample: Floats | None,
) -> pd.DataFrame:
    """Without the far tails, where a component is empty and follows its prior."""
    low, first, third, high = np.quantile(values, (0.001, 0.25, 0.75, 0.999))
    if sample is not None:  # of which the values are a mean
        usual = padded_ends(np.append(sample, np.quantile(values, (0.05, 0.95))))
        low, high = max(low, usual[0]), min(high, usual[1])
    ends = max(low, first - 8 * (third - first)), min(high, third + 8 * (third - first))
    if ends[1] - ends[0] <= 100 * np.spacing(abs(ends[1])):
        axes.axvline(placed(np.array(ends))[0], color=colour)
        return pd.DataFrame({"left": ends[:1], "right": ends[1:], "density": math.inf})
    counts, edges = np.histogram(values, 50, ends)
    density = counts / (len(values) * np.diff(edges))
    axes.stairs(density, placed(edges), fill=True, color=colour, alpha=0.8)
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], "density": density})


def _densities(findings: Findings, k: int) -> Chart:
    """A row for each component; a common variance stands once."""
    chart = Chart((PAGE_WIDTH, 0.4 + 1.05 * k), pd.DataFrame())
    grid, parts = chart.add_gridspec(k, 3), []
    for column, name in enumerate(("mean", "weight", "variance")):
        shared = findings.common_variance and name == "variance"
        for j in range(1 if shared else k):
            axes = chart.add_subplot(grid[j, column])
            values = findings.components[k][f"component_{name}"].to_numpy()[:, j]
            levels, colour = (
                findings.log and name == "mean",
                "grey" if shared else method_look(j).color,
            )
            placed = findings.original if levels else np.asarray
            sample = findings.sample["x"].to_numpy() if name == "mean" else None
            part = _density(axes, values, colour, placed, sample)
            parts.append(part.assign(parameter=name, component=j + 1))
            words = "Common variance" if shared else f"{name.capitalize()} {j + 1}"
            logged = ", of the logarithm" * (findings.log and name == "variance")
            axes.set_xlabel(f"Geometric {words.lower()}" if levels else words + logged)
            axes.xaxis.set_major_locator(MaxNLocator(4))
            if levels:
                axes.set_xlim(*findings.original(part.to_numpy()[[0, -1], [0, 1]]))
                log_scale(axes, most=5)
            axes.set_yticks([])
            axes.spines["left"].set_visible(False)
    title = f"Marginal posteriors for {findings.label}, {findings.condition(k)}"
    chart.suptitle(plain(title, characters(PAGE_WIDTH)))
    chart.table = pd.concat(parts)
    return chart


def _intervals(findings: Findings, k: int) -> Chart:
    """A line for each component, on axes that they share."""
    chart, parts = Chart((PAGE_WIDTH, 0.9 + 0.16 * k), pd.DataFrame()), []
    places, colours = np.arange(1, k + 1), [method_look(j).color for j in range(k)]
    means, weights, sds = panels = chart.subplots(1, 3, sharey=True, width_ratios=(1.6, 1, 1))
    for axes, name in zip(panels, ("mean", "weight", "variance"), strict=True):
        found = np.quantile(findings.components[k][f"component_{name}"], [*_QUANTILES.values()], 0)
        parts.append(
            pd.DataFrame(found.T, columns=[*_QUANTILES]).assign(parameter=name, component=places)
        )
        drawn = (
            findings.original(found) if axes is means else np.sqrt(found) if axes is sds else found
        )
        axes.hlines(places, drawn[0], drawn[4], colours, lw=0.8)
        axes.hlines(places, drawn[1], drawn[3], colours, lw=3)
        axes.plot(drawn[2], places, "|", color=INK, markersize=6)
    # An empty component's mean wanders over its whole prior.
    low, high = padded_ends(np.append(findings.sample["x"], parts[0]["median"]))
    value_axis(means, findings, (low, high), 2.8)
    passing = {"<": parts[0]["lower"] < low, ">": parts[0]["upper"] > high}
    for end, (arrow, passes) in zip(means.get_xlim(), passing.items(), strict=True):
        for j in np.flatnonzero(passes):
            means.plot(end, j + 1, arrow, color=colours[j], ms=5, mew=0, clip_on=False, zorder=3)
    means.set(yticks=places, ylabel="Component", ylim=(k + 0.6, 0.4))
    means.set_title("Geometric mean" if findings.log else "Mean")
    weights.set(title="Weight", xlim=(0, None))
    sds.set(title=f"SD{' of the logarithm' * findings.log}")
    sds.set_xlim(np.sqrt(parts[2]["lower"].min()) / 1.2, np.sqrt(parts[2]["upper"].max()) * 1.2)
    log_scale(sds, most=5)
    keys = [
        Line2D([], [], color=INK, marker="|", ls=""),
        *(Line2D([], [], color="grey", lw=width) for width in (3, 0.8)),
    ]
    words = ["Median", "50% interval", "95% interval"]
    if any(passes.any() for passes in passing.values()):
        keys.append(Line2D([], [], color="grey", marker=">", ls="", ms=5, mew=0))
        words.append("Goes on past the axis")
    chart.top_legend(keys, words, f"Given {findings.condition(k)}")
    chart.table = pd.concat(parts)
    return chart


def marginals(findings: Findings, k: int) -> Chart:
    return (_densities if k <= _FEW else _intervals)(findings, k)


def _draw_probabilities(axes: Axes, findings: Findings, x: Floats, chances: Floats) -> None:
    """Stacked, with each component's number where it is likeliest."""
    colours = [method_look(j).color for j in range(len(chances))]
    axes.stackplot(findings.original(x), chances, colors=colours, alpha=0.45, ec="white", lw=0.3)
    even = np.linspace(x[0], x[-1], 200)[3:-3]
    bands = np.array([np.interp(even, x, band) for band in chances])
    for j, band in enumerate(bands):
        if band.max() > 0.1:
            widest = np.flatnonzero(band >= 0.9 * band.max())
            at = widest[len(widest) // 2]
            place = findings.original(even)[at], bands[:j, at].sum() + band[at] / 2
            axes.annotate(str(j + 1), place, ha="center", va="center", fontsize="small")


def classification(findings: Findings, curves: pd.DataFrame) -> Chart:
    """Left, each component's probability against the value; right, where its values lie."""
    table, k = in_view(findings.classification.assign(x=findings.sample["x"])), findings.modal_k
    table = table.iloc[spaced(len(table))]
    chart, x = Chart((PAGE_WIDTH, max(2.9, 0.6 + 0.14 * k)), table), table["x"].to_numpy()
    bands, points = chart.subplots(1, 2, width_ratios=(1.3, 1))
    curves = curves[curves["x"].between(x.min(), x.max())]
    chances = curves.filter(regex=r"^p_\d").to_numpy().T
    _draw_probabilities(bands, findings, curves["x"].to_numpy(), chances)
    bands.set(ylabel="Probability of each component", ylim=(0, 1))
    bands.grid(False)
    size, lanes = (
        3.0 if len(table) < 1000 else 1.2,
        np.random.default_rng(0).uniform(-0.3, 0.3, len(x)),
    )
    heights = table["row"] if k <= _FEW else table["component"] + lanes
    for j in range(k):
        look, own = method_look(j), (table["component"] == j + 1).to_numpy()
        marker = look.marker if k <= _FEW else "o"
        points.plot(
            findings.original(x[own]),
            heights[own],
            ls="",
            marker=marker,
            color=look.color,
            ms=size,
            mew=0,
        )
    for axes in (bands, points):
        value_axis(axes, findings, padded_ends(x), 2.8)
        mark_censored(axes, findings)
    if k > _FEW:
        points.set(ylabel="Likeliest component", yticks=range(1, k + 1), ylim=(0.4, k + 0.6))
        return chart
    points.set_ylabel("Row of the file")
    points.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    chart.top_legend(points.get_lines(), range(1, k + 1), "Component")
    for handle in chart.legends[0].get_lines():
        handle.set_markersize(4.5)
    return chart
