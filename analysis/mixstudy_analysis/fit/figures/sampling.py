"""The number of components, and the chains that estimate it."""

import numpy as np
import xarray as xr
from matplotlib.ticker import MaxNLocator

from mixstudy_analysis.fit.figures.axes import value_axis, with_legend
from mixstudy_analysis.fit.findings import Findings
from mixstudy_analysis.theme import (
    COLUMN_WIDTH,
    DASHES,
    INK,
    PAGE_WIDTH,
    PALETTE,
    Chart,
    characters,
    method_look,
    plain,
    spaced,
)

_TRACE_POINTS = 1000  # of each chain


def k_posterior(findings: Findings) -> Chart:
    table = findings.visible_k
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
    axes.set(xlabel=counted, ylabel="Probability")
    return with_legend(chart, axes)


def traces(findings: Findings, chains: xr.Dataset) -> Chart:
    """Each chain's deviance, count and concentration; below, the means at the modal count."""
    k = findings.modal_k
    count = findings.count
    names = {"deviance": "Deviance", count: "k" if findings.has_k else "Filled components"}
    if findings.known_k:
        del names[count]
    if "concentration" in chains:
        names["concentration"] = "Concentration"
    draws = chains[list(names)].isel(draw=spaced(chains.sizes["draw"], _TRACE_POINTS))
    draws = draws.isel(chain=slice(len(PALETTE)))
    chart = Chart((PAGE_WIDTH, 1.6 * (len(names) + 1)), draws.to_dataframe().reset_index())
    *panels, last = chart.subplots(len(names) + 1)
    for axes, (name, words) in zip(panels, names.items(), strict=True):
        for chain, trace in enumerate(draws[name].to_numpy()):
            if name == count:  # each chain in a lane of its own, or the last would hide the others
                lane = 0.7 * ((chain + 0.5) / draws.sizes["chain"] - 0.5)
                axes.plot(draws["draw"], trace + lane, ".", color=PALETTE[chain], ms=2.6, mew=0)
            else:
                label = f"Chain {chain + 1}"
                axes.plot(
                    draws["draw"], trace, color=PALETTE[chain], lw=0.4, alpha=0.7, label=label
                )
        axes.set(ylabel=words, xlabel="Draw")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=name == count, min_n_ticks=1))
    means = findings.components[k]["component_mean"].to_numpy()
    means = means[..., 0] if findings.coordinates else means
    shown = np.arange(len(means))[spaced(len(means), _TRACE_POINTS)]
    for j in range(k):
        last.plot(
            shown, findings.original(means[shown, j]), ".", color=method_look(j).color, markersize=1
        )
    values = findings.sample["x"]
    low, high = np.quantile(means, 0.05, axis=0).min(), np.quantile(means, 0.95, axis=0).max()
    low, high = min(low, np.quantile(values, 0.02)), max(high, np.quantile(values, 0.98))
    value_axis(last, findings, (low - (high - low) / 10, high + (high - low) / 10), 1.5, "y")
    words = "Geometric means" if findings.log else "Component means"
    last.set(
        ylabel=plain(words + "".join(f" of {x}" for x in findings.labels[:1]), characters(1.5)),
        xlabel=f"Draw with {findings.condition(k)}, chain after chain; a colour for each component",
    )
    chart.top_legend(*panels[0].get_legend_handles_labels())
    for handle in chart.legends[0].get_lines():
        handle.set_linewidth(1.5)
    return chart


def dic_by_k(findings: Findings) -> Chart:
    table = findings.comparison
    chart, unknown, known = Chart((COLUMN_WIDTH, 2.4), table), table.iloc[0], table.iloc[1:]
    axes = chart.subplots()
    axes.plot(known["k"], known["dic"], "o-", color=PALETTE[0], label="Known k")
    axes.axhline(unknown["dic"], color=PALETTE[1], linestyle=DASHES[1], label="Unknown k")
    if len(bad := known[~known["reliable"]]):
        axes.plot(bad["k"], bad["dic"], "x", color=INK, markersize=7, label="Unreliable")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Number of components", ylabel="DIC")
    return with_legend(chart, axes)


def bic_by_k(findings: Findings) -> Chart:
    table = findings.criteria_table
    chart = Chart((COLUMN_WIDTH, 2.4), table)
    axes = chart.subplots()
    for place, name in enumerate(("bic", "icl")):
        look = method_look(place)
        axes.plot(table["k"], table[name], marker=look.marker, color=look.color, label=name.upper())
    axes.axvline(findings.modal_k, color=INK, lw=0.8, linestyle=DASHES[2], label="Chosen")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Number of components", ylabel="Criterion")
    return with_legend(chart, axes)
