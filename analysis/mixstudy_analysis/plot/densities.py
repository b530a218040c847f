"""Figures of densities: those that generate the data, and those predicted from one sample."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mixstudy_analysis.design import true_k
from mixstudy_analysis.examples import Example
from mixstudy_analysis.layout import levels, records, whole
from mixstudy_analysis.plot.arrangement import (
    NothingToDrawError,
    arrange,
    context,
    describe,
    method_looks,
)
from mixstudy_analysis.plot.choosing_k import NEGLIGIBLE, shade_truth
from mixstudy_analysis.plot.estimates import Factor
from mixstudy_analysis.plot.panels import Panels
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.theme import FAINT, INK, PAGE_WIDTH, Chart, Look, plain, theme

MIXTURE_FACTORS = ("means", "weights", "variances", "family")


def _visible_range(curves: pd.DataFrame) -> tuple[float, float]:
    """Where the density can be told from zero: heavy tails would squeeze all else."""
    visible = curves.loc[curves["density"] > curves["density"].max() / 1000, "x"]
    return visible.min(), visible.max()


def true_densities(
    cube: xr.Dataset, hue: Factor = None, col: Factor = None, row: Factor = None
) -> Chart:
    """The densities that generate the samples, before any rounding or censoring."""
    cube = whole(cube)
    curves = [pd.DataFrame(entry) for entry in records(cube, "true_densities")]
    if not curves:
        raise NothingToDrawError("this cube has lost its attributes; open it with mixstudy.load")
    table = pd.concat(curves, ignore_index=True)
    for factor in MIXTURE_FACTORS:
        table[factor] = pd.Categorical(table[factor], levels(cube, factor))
    arrangement = arrange(table, MIXTURE_FACTORS, None, hue, col, row, uncoloured=["means"])
    caption = "The densities that generate the samples. Each panel has its own scales."
    with theme():
        panels = Panels(cube, table, arrangement, caption, share=False, slots=40)
        for axes, part in panels:
            side_title = axes.get_ylabel()  # seaborn puts its columns' names on bare axes
            for _, look, rows in panels.series(part):
                line = {"color": look.color, "linestyle": look.linestyle}
                sns.lineplot(rows, x="x", y="density", estimator=None, ax=axes, **line)
            axes.set(xlabel="", ylabel=side_title)
            if len(part):
                axes.set(xlim=_visible_range(part), ylim=(0, None))
        return panels.finish("Value", "True density", marker="")


def _long_form(example: Example) -> Iterator[pd.DataFrame]:
    place = {**example.cell, "replicate": example.replicate}
    curves: list[tuple[str, str, Any, Any]] = [
        ("sample", "", example.values, np.nan),
        ("truth", "", example.x, example.true_density),
    ]
    curves += [("predictive", name, example.x, each) for name, each in example.predictive.items()]
    curves += [("p_k", name, np.arange(len(p)) + 1.0, p) for name, p in example.p_k.items()]
    for series, method, x, y in curves:
        yield pd.DataFrame(place | {"series": series, "method": method, "x": x, "y": y})


def _bin_edges(values: Floats) -> Floats:
    """Bins a whole number of steps wide, so that rounded values leave no false gaps."""
    step = np.median(np.diff(np.unique(values)))
    wanted = np.ptp(values) / np.clip(3 * np.sqrt(len(values)), 10, 80)
    width = step * np.ceil(wanted / step)
    return np.arange(values.min() - step / 2, values.max() + width, width, dtype=np.float64)


def _draw_densities(axes: Axes, example: Example, looks: dict[str, Look]) -> None:
    bins = _bin_edges(example.values).tolist()
    sns.histplot(x=example.values, bins=bins, stat="density", color=FAINT, linewidth=0, ax=axes)
    axes.plot(example.x, example.true_density, color=INK, linewidth=0.6)
    for method, density in example.predictive.items():
        look = looks[method]
        axes.plot(example.x, density, color=look.color, linestyle=look.linestyle, linewidth=1.3)
    low, high = _visible_range(pd.DataFrame({"x": example.x, "density": example.true_density}))
    limits = min(low, example.values.min()), max(high, example.values.max())
    axes.set(xlabel="Value", ylabel="Density", xlim=limits)


def _draw_k(axes: Axes, example: Example, looks: dict[str, Look], last: int) -> None:
    width = 0.8 / max(len(example.p_k), 1)
    for position, (method, p_k) in enumerate(example.p_k.items()):
        at = np.arange(len(p_k)) + 0.6 + (position + 0.5) * width
        axes.vlines(at[:last], 0, p_k[:last], color=looks[method].color)
        axes.plot(at[:last], p_k[:last], looks[method].marker, color=looks[method].color)
    axes.set(xlabel="Number of components, k", ylabel="Posterior probability")
    axes.set(xlim=(0.4, last + 0.6), ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5]))


def predictive(examples: Sequence[Example], cube: xr.Dataset | None = None) -> Chart:
    """Predictive densities over single samples, beside the posterior of k.

    With the `cube`, methods keep their colours from its other figures, and the true k is shaded.
    """
    if not examples:
        raise NothingToDrawError("nothing to draw: there is no replayed sample")
    cube = None if cube is None else whole(cube)
    methods = list(
        dict.fromkeys(method for each in examples for method in (*each.predictive, *each.p_k))
    )
    looks = method_looks(cube, methods)
    truths = [true_k(cube)[each.cell["means"]] for each in examples if cube is not None]
    posteriors = [np.asarray(p_k) for each in examples for p_k in each.p_k.values()]
    likely = [int(np.flatnonzero(p_k >= NEGLIGIBLE).max(initial=0)) + 1 for p_k in posteriors]
    last = max([1, *truths, *likely]) + 1
    common = {
        name: level
        for name, level in examples[0].cell.items()
        if name != "means" and all(each.cell[name] == level for each in examples)
    }
    table = pd.concat([part for each in examples for part in _long_form(each)], ignore_index=True)
    caption = "Posterior predictive densities over single samples"
    caption += ", beside the posterior of k." if posteriors else "."
    caption += " The true k is shaded." if posteriors and truths else ""
    with theme():
        chart = Chart((PAGE_WIDTH, 0.3 + 1.9 * len(examples)), table, caption)
        ratios = [2.2, 1] if posteriors else [1]
        grid = chart.subplots(len(examples), len(ratios), squeeze=False, width_ratios=ratios)
        for position, (example, (left, *right)) in enumerate(zip(examples, grid, strict=True)):
            _draw_densities(left, example, looks)
            names = [describe(*each) for each in example.cell.items() if each[0] not in common]
            left.set_title(plain("; ".join([*names, f"replicate {example.replicate}"]), 58))
            for axes in right:
                _draw_k(axes, example, looks, last)
                if truths:
                    shade_truth(axes, truths[position])
        handles = [Patch(color=FAINT), Line2D([], [], color=INK, linewidth=0.6)]
        handles += [Line2D([], [], color=c, linestyle=dashes) for c, _, dashes in looks.values()]
        chart.top_legend(handles, ["sample", "true density", *methods], context(cube, common))
    return chart
