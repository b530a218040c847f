"""The figures of one analysis."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mixstudy.numerics.arrays import Bools, Floats, Ints
from mixstudy.readers.analysis import Analysis
from mixstudy.readers.tables import visible_k
from mixstudy_analysis.theme import (
    COLUMN_WIDTH,
    DASHES,
    FAINT,
    INK,
    PAGE_WIDTH,
    PALETTE,
    Chart,
    characters,
    method_look,
    plain,
)

_WIDE = (5.0, 2.9)
_MOST_BINS = 80
_MOST_POINTS = 5000
_TRACE_POINTS = 1000  # of each chain
_CURVE_POINTS = 300


def _spaced(length: int, most: int) -> Ints:
    return np.arange(0, length, math.ceil(length / most))


def _bin_edges(values: Floats, resolution: float) -> Floats:
    """Whole steps of the resolution, if there is one, or the bars would alternate in height."""
    smallest, span = float(values.min()), float(np.ptp(values))
    width = span / min(max(round(2 * math.sqrt(len(values))), 5), _MOST_BINS)
    if not 0 < resolution <= span:
        return np.linspace(smallest, values.max(), round(span / width) + 1)
    width = math.ceil(width / resolution) * resolution
    bars = math.floor((span + resolution / 2) / width) + 1
    return np.asarray(smallest - resolution / 2 + width * np.arange(bars + 1))


def _bars(axes: Axes, values: Floats, sides: Ints, edges: Floats, unit: float) -> pd.DataFrame:
    """Each value adds `unit` to its bar; a censored one to a hatched bar at its limit."""
    measured, censored = (np.histogram(values[w], edges)[0] for w in (sides == 0, sides != 0))
    left, widths, some = edges[:-1], np.diff(edges), censored > 0
    shape: dict[str, Any] = {"align": "edge", "linewidth": 0.3}
    axes.bar(left, measured * unit, widths, color=FAINT, ec="white", label="Sample", **shape)
    if some.any():
        shape |= {
            "color": "white",
            "ec": "grey",
            "hatch": "//////",
            "label": "Censored, at its limit",
        }
        axes.bar(left[some], censored[some] * unit, widths[some], measured[some] * unit, **shape)
    bins = {"left": edges[:-1], "right": edges[1:]}
    return pd.DataFrame(bins | {"measured": measured, "censored": censored})


def _finish(chart: Chart, axes: Axes, x: str, y: str) -> Chart:
    axes.set_xlabel(plain(x, characters(chart.get_figwidth())))
    axes.set_ylabel(y)
    handles, labels = axes.get_legend_handles_labels()
    if len(handles) > 1:
        chart.top_legend(handles, labels)
    return chart


def _recorded(analysis: Analysis) -> Floats:
    """In the original units, with censored values at their limits."""
    request, values = analysis.request, analysis.sample.values
    return np.asarray(np.clip(values, request.censor_below, request.censor_above))


def histogram(analysis: Analysis) -> Chart:
    chart, values = Chart(_WIDE, pd.DataFrame()), _recorded(analysis)
    axes, edges = chart.subplots(), _bin_edges(values, analysis.fit.observations.resolution)
    chart.table = _bars(axes, values, analysis.sides, edges, 1)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish(chart, axes, analysis.sample.name, "Count")


def _curve_points(values: Floats) -> Floats:
    """Even steps, and the sample's quantiles, so that a narrow peak is not stepped over."""
    margin = np.ptp(values) / 12
    even = np.linspace(values.min() - margin, values.max() + margin, _CURVE_POINTS)
    return np.union1d(even, np.quantile(values, np.linspace(0, 1, _CURVE_POINTS // 2)))


def _in_view(values: Floats) -> Bools:
    """All but outliers so far away that the rest would share one bar."""
    low, high = np.quantile(values, (0.05, 0.95))
    reach = 20 * (high - low) or np.inf
    return np.asarray((values >= low - reach) & (values <= high + reach))


def predictive(analysis: Analysis) -> Chart:
    fit, observations, k = analysis.fit, analysis.fit.observations, analysis.fit.modal_k
    near = _in_view(observations.values)
    values, x = observations.values[near], _curve_points(observations.values[near])
    lower, upper = fit.predictive_band(x)
    curves = {"Predictive density": (density := fit.predictive(x))}
    if not analysis.request.method.known_k:
        curves[f"Given k = {k}"] = fit.predictive(x, k)
    if best := analysis.best_known:
        curves[f"Known k = {best.modal_k} (lowest DIC)"] = best.predictive(x)
    chart = Chart(_WIDE, pd.DataFrame({"x": x, **curves, "lower": lower, "upper": upper}))
    axes = chart.subplots()
    edges = _bin_edges(values, 0 if observations.log else observations.resolution)
    unit = 1 / (len(observations) * (edges[1] - edges[0]))
    bars = _bars(axes, values, analysis.sides[near], edges, unit)
    axes.fill_between(x, lower, upper, color=PALETTE[0], alpha=0.25, lw=0, label="95% band")
    for position, (words, curve) in enumerate(curves.items()):
        axes.plot(x, curve, color=PALETTE[position], linestyle=DASHES[position], label=words)
    remarks = [] if near.all() else [f"Far values not shown: {np.sum(~near):,}"]
    # A bar of censored values, or a spike on a heap of equal ones, would flatten all the rest.
    ceiling = 1.6 * unit * bars["measured"].max() or np.inf
    if unit * (bars["measured"] + bars["censored"]).max() > ceiling:
        remarks.append(f"Bar cut off: {np.mean(analysis.sides != 0):.0%} are censored")
    if density.max() > ceiling:
        remarks.append(f"Curve cut off: it peaks at {density.max():.3g}")
    axes.set_ylim(0, min(ceiling, axes.get_ylim()[1]))
    axes.set_title(". ".join(remarks))
    return _finish(chart, axes, analysis.scale_name, "Density")


def k_posterior(analysis: Analysis) -> Chart:
    table = visible_k(analysis)
    chart = Chart((COLUMN_WIDTH, 2.4), table)
    axes = chart.subplots()
    bars = {"p_k": "Components", "p_filled": "Filled components"}
    bars = {name: words for name, words in bars.items() if name in table}
    for position, (name, words) in enumerate(bars.items()):
        x = table["k"] + 0.4 * (position - (len(bars) - 1) / 2)
        axes.bar(x, table[name], 0.4, label=words, color=PALETTE[position], alpha=1 - position / 2)
    if "prior" in table:
        ends = table["k"] - 0.45, table["k"] + 0.45
        axes.hlines(table["prior"], *ends, colors=INK, linestyles="dotted", label="Prior")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    counted = "Number of components" if "p_k" in table else "Number of filled components"
    return _finish(chart, axes, counted, "Probability")


def _marginal(axes: Axes, values: Floats, colour: str) -> pd.DataFrame:
    """Without the far tails, where a component is empty and follows its prior."""
    low, first, third, high = np.quantile(values, (0.001, 0.25, 0.75, 0.999))
    ends = max(low, first - 8 * (third - first)), min(high, third + 8 * (third - first))
    if ends[1] - ends[0] <= 100 * np.spacing(abs(ends[1])):
        axes.axvline(ends[0], color=colour)
        return pd.DataFrame({"left": ends[:1], "right": ends[1:], "density": math.inf})
    counts, edges = np.histogram(values, 50, ends)
    density = counts / (len(values) * np.diff(edges))
    axes.stairs(density, edges, fill=True, color=colour, alpha=0.8)
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], "density": density})


def marginals(analysis: Analysis, k: int) -> Chart:
    """A row for each component; a common variance stands once."""
    draws, common = analysis.components[k], analysis.fit.prior.variance == "common"
    chart = Chart((PAGE_WIDTH, 0.4 + 1.05 * k), pd.DataFrame())
    grid, parts = chart.add_gridspec(k, 3), []
    for column, name in enumerate(("mean", "weight", "variance")):
        shared = common and name == "variance"
        for j in range(1 if shared else k):
            axes = chart.add_subplot(grid[j, column])
            values = draws[f"component_{name}"].to_numpy()[:, j]
            part = _marginal(axes, values, "grey" if shared else method_look(j).color)
            parts.append(part.assign(parameter=name, component=j + 1))
            axes.set_xlabel("Common variance" if shared else f"{name.capitalize()} {j + 1}")
            axes.xaxis.set_major_locator(MaxNLocator(4))
            axes.set_yticks([])
            axes.spines["left"].set_visible(False)
    title = f"Marginal posteriors for {analysis.scale_name}, k = {k}"
    chart.suptitle(plain(title, characters(PAGE_WIDTH)))
    chart.table = pd.concat(parts)
    return chart


def traces(analysis: Analysis) -> Chart:
    """Each chain's deviance and k, and below them the relabelled means at the modal k."""
    fit, k = analysis.fit, analysis.fit.modal_k
    names = {"deviance": "Deviance"} | ({} if analysis.request.method.known_k else {"k": "k"})
    draws = fit.draws[list(names)].isel(draw=_spaced(fit.draws.sizes["draw"], _TRACE_POINTS))
    draws = draws.isel(chain=slice(len(PALETTE)))
    chart = Chart((PAGE_WIDTH, 1.6 * (len(names) + 1)), draws.to_dataframe().reset_index())
    *panels, last = chart.subplots(len(names) + 1)
    for axes, (name, words) in zip(panels, names.items(), strict=True):
        for chain, trace in enumerate(draws[name].to_numpy()):
            if name == "k":  # each chain in a lane of its own, or the last would hide the others
                lane = 0.7 * ((chain + 0.5) / draws.sizes["chain"] - 0.5)
                axes.plot(draws["draw"], trace + lane, ".", color=PALETTE[chain], ms=2.6, mew=0)
            else:
                label = f"Chain {chain + 1}"
                axes.plot(
                    draws["draw"], trace, color=PALETTE[chain], lw=0.4, alpha=0.7, label=label
                )
        axes.set(ylabel=words, xlabel="Draw")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=name == "k", min_n_ticks=1))
    means = analysis.components[k]["component_mean"].to_numpy()
    shown = _spaced(len(means), _TRACE_POINTS)
    for j in range(k):
        last.plot(shown, means[shown, j], ".", color=method_look(j).color, markersize=1)
    values = fit.observations.values
    low, high = np.quantile(means, 0.05, axis=0).min(), np.quantile(means, 0.95, axis=0).max()
    low, high = min(low, np.quantile(values, 0.02)), max(high, np.quantile(values, 0.98))
    last.set_ylim(low - (high - low) / 10, high + (high - low) / 10)
    last.set(ylabel="Component means", xlabel=f"Draw with k = {k}, chain after chain")
    chart.top_legend(*panels[0].get_legend_handles_labels())
    for handle in chart.legends[0].get_lines():
        handle.set_linewidth(1.5)
    return chart


def classification(analysis: Analysis) -> Chart:
    """Left, each component's probability against the value; right, each row's component."""
    table = analysis.classification.assign(x=analysis.fit.observations.values)
    table = table.iloc[_spaced(len(table), _MOST_POINTS)]
    chart, ordered = Chart((PAGE_WIDTH, 2.9), table), table.sort_values("x")
    curves, points = chart.subplots(1, 2)
    for j in range(1, analysis.fit.modal_k + 1):
        look, own = method_look(j - 1), table[table["component"] == j]
        measured = ordered[ordered["censored"] == "no"]
        censored = ordered[ordered["censored"] != "no"].drop_duplicates(["x", "censored"])
        curves.plot(measured["x"], measured[f"p_{j}"], color=look.color, linestyle=look.linestyle)
        curves.plot(censored["x"], censored[f"p_{j}"], look.marker, color=look.color, mfc="white")
        size = 3.0 if len(table) < 1000 else 1.2
        points.plot(own["row"], own["x"], look.marker, color=look.color, ms=size, mew=0)
    name = plain(analysis.scale_name, characters(2.4))
    curves.set(xlabel=name, ylabel="Probability of the component", ylim=(-0.03, 1.03))
    points.set(xlabel="Row of the file", ylabel=name)
    points.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    chart.top_legend(points.get_lines(), range(1, analysis.fit.modal_k + 1), "Component")
    for handle in chart.legends[0].get_lines():
        handle.set_markersize(4.5)
    return chart


def dic_by_k(analysis: Analysis) -> Chart:
    table = analysis.comparison
    chart, unknown, known = Chart((COLUMN_WIDTH, 2.4), table), table.iloc[0], table.iloc[1:]
    axes = chart.subplots()
    axes.plot(known["k"], known["dic"], "o-", color=PALETTE[0], label="Known k")
    axes.axhline(unknown["dic"], color=PALETTE[1], linestyle=DASHES[1], label="Unknown k")
    if len(bad := known[~known["reliable"]]):
        axes.plot(bad["k"], bad["dic"], "x", color=INK, markersize=7, label="Unreliable")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish(chart, axes, "Number of components", "DIC")


def all_figures(analysis: Analysis) -> Iterator[tuple[str, Chart]]:
    """Each with its file's name. Call it inside the theme."""
    yield "histogram", histogram(analysis)
    yield "k_posterior", k_posterior(analysis)
    if not analysis.has_draws:
        return
    yield "predictive", predictive(analysis)
    for k in analysis.shown_k:
        yield f"marginals_k{k}", marginals(analysis, k)
    yield "traces", traces(analysis)
    yield "classification", classification(analysis)
    if analysis.known_k:
        yield "dic_by_k", dic_by_k(analysis)
