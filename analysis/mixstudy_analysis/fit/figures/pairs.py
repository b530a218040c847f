"""A fit of vectors, drawn for each pair of coordinates."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mixstudy_analysis.contours import MASS_WORDS, draw_classes, draw_contours, wide_surface
from mixstudy_analysis.fit.figures.axes import Along, in_view, log_scale, value_axis
from mixstudy_analysis.fit.findings import Findings
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.theme import (
    INK,
    PAGE_WIDTH,
    PALETTE,
    Chart,
    characters,
    method_look,
    plain,
)

_MOST_COORDINATES = 6
_SIDE = 120  # points along each axis of a surface
_ACROSS = 4  # panels of intervals
_RADIUS = math.sqrt(-2 * math.log(0.05))  # holds 95% of a standard normal pair


def pairs(findings: Findings) -> list[tuple[int, int]]:
    """Of the coordinates that are drawn, from 0."""
    return list(combinations(range(min(len(findings.coordinates), _MOST_COORDINATES)), 2))


def _ends(findings: Findings, at: int, margin: float = 0.15) -> tuple[float, float]:
    x = in_view(pd.DataFrame({"x": findings.vectors[:, at]}))["x"].to_numpy()
    return x.min() - margin * np.ptp(x), x.max() + margin * np.ptp(x)


def axis_points(findings: Findings, at: int) -> Floats:
    """They reach past the panel, since a contour's height depends on all that it encloses."""
    return np.linspace(*_ends(findings, at, 0.5), _SIDE)


def _new_chart(findings: Findings, table: pd.DataFrame) -> Chart:
    size = (4.2, 3.5) if len(findings.coordinates) == 2 else (PAGE_WIDTH, 0.9 * PAGE_WIDTH)
    chart = Chart(size, table)
    remarks = []
    if (d := len(findings.coordinates)) > _MOST_COORDINATES:
        remarks.append(f"The first {_MOST_COORDINATES} of {d} coordinates")
    shown = findings.vectors[:, :_MOST_COORDINATES].T
    near = [np.clip(x, *_ends(findings, at)) == x for at, x in enumerate(shown)]
    if far := int((~np.all(near, axis=0)).sum()):
        remarks.append(f"Far rows not shown in every panel: {far:,}")
    if remarks:
        chart.supxlabel(". ".join(remarks), fontsize="small")
    return chart


def _panels(chart: Chart, findings: Findings) -> Iterator[tuple[Axes, int, int]]:
    """A lower triangle, each panel with the coordinates across and up. Axes are set afterwards."""
    side = pairs(findings)[-1][1]
    grid, inches = chart.add_gridspec(side, side), 0.85 * chart.get_figheight() / side
    for across, up in pairs(findings):
        yield (axes := chart.add_subplot(grid[up - 1, across])), across, up
        sides: dict[Along, tuple[int, bool]] = {"x": (across, up == side), "y": (up, across == 0)}
        for along, (at, is_outer) in sides.items():
            getattr(axes, f"{along}axis").set_major_locator(MaxNLocator("auto", steps=[1, 2, 5]))
            value_axis(axes, findings, _ends(findings, at), inches, along, findings.labels[at])
            if not is_outer:
                axes.set(**{f"{along}label": ""})
                axes.tick_params(along, labelbottom=False, labelleft=False)


def predictive(findings: Findings, surfaces: pd.DataFrame) -> Chart:
    """`surfaces` has across and up, from 1, and then x, y and density, as fitted."""
    chart, values = _new_chart(findings, surfaces), findings.original(findings.vectors)
    by_pair = dict(iter(surfaces.groupby(["across", "up"])))
    for axes, across, up in _panels(chart, findings):
        draw_classes(axes, values[:, [across, up]], np.ones(len(values), int), grey=True, mark="o")
        x, y, density = wide_surface(by_pair[across + 1, up + 1])
        draw_contours(axes, x, y, density, PALETTE[0], placed=findings.original)
    name = "Fitted" if findings.is_point else "Predictive"
    keys = [Line2D([], [], color="grey", marker="o", ls="", ms=3), Line2D([], [], color=PALETTE[0])]
    chart.top_legend(keys, ["Sample", f"{name} density: {MASS_WORDS}"])
    return chart


def _ellipse(means: Floats, variances: Floats) -> Floats:
    """(2, point), from the draws of a pair. Medians, since a component may be empty at times."""
    sds = np.sqrt(variances.diagonal(axis1=1, axis2=2))
    turn = np.arccos(np.clip(np.median(variances[:, 0, 1] / sds.prod(axis=1)), -1, 1))
    circle = np.cos(np.linspace(0, 2 * math.pi, 200) + np.array([[0], [turn]]))
    return np.asarray(np.median(means, 0)[:, None] + _RADIUS * np.median(sds, 0)[:, None] * circle)


def classification(findings: Findings) -> Chart:
    chart, k = _new_chart(findings, findings.classification), findings.modal_k
    classes, values = findings.probabilities.argmax(axis=1), findings.original(findings.vectors)
    means, variances = (findings.components[k][f"component_{x}"].data for x in ("mean", "variance"))
    held = np.unique(classes).tolist()
    for axes, *pair in _panels(chart, findings):
        draw_classes(axes, values[:, pair], classes)
        for j in held:
            edge = _ellipse(means[:, j, pair], variances[:, j, pair][:, :, pair])
            axes.plot(*findings.original(edge), color=method_look(j).color, lw=0.6)
    keys = [Line2D([], [], lw=0.6, color=x.color, marker=x.marker) for x in map(method_look, held)]
    chart.top_legend(keys, [j + 1 for j in held], "Likeliest component, and its 95% ellipse")
    return chart


def marginals(findings: Findings, k: int) -> Chart:
    """A panel for the weights, and for the means and the SDs of each coordinate."""
    table = findings.estimates
    table = table[(table["k"] == k) & table["parameter"].isin(["weight", "mean", "sd"])]
    parts = list(table.groupby(["parameter", "coordinate"], sort=False, dropna=False))
    labels = dict(zip(findings.coordinates, findings.labels, strict=True))
    across = 3 if len(parts) in (5, 9) else _ACROSS
    down = -(-len(parts) // across)
    chart = Chart((PAGE_WIDTH, 0.4 + down * (0.75 + 0.14 * k)), table)
    colours, places = [method_look(j).color for j in range(k)], np.arange(1, k + 1)
    for position, ((name, coordinate), rows) in enumerate(parts):
        axes = chart.add_subplot(down, across, position + 1)
        numbers = rows[["lower", "median", "upper"]].to_numpy().T
        lower, median, upper = findings.original(numbers) if name == "mean" else numbers
        axes.hlines(places, lower, upper, colours, lw=2)
        axes.plot(median, places, "|", color=INK, markersize=6)
        words = "Weight"
        if name != "weight":
            kinds = ("Geometric mean of", "SD of log") if findings.log else ("Mean of", "SD of")
            words = f"{kinds[name == 'sd']} {labels[str(coordinate)]}"
        axes.set(xlabel=plain(words, characters(PAGE_WIDTH / across - 0.3)))
        axes.set(
            yticks=places, ylim=(k + 0.6, 0.4), ylabel="" if position % across else "Component"
        )
        axes.xaxis.set_major_locator(MaxNLocator(4))
        if findings.log and name == "mean":
            axes.set_xlim(lower.min() / 1.05, upper.max() * 1.05)
            log_scale(axes, most=5)
    chart.suptitle(f"Posterior medians and 95% intervals, given {findings.condition(k)}")
    return chart
