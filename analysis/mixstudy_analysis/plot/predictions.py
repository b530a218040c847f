"""The figure of predictive densities over single samples."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mixstudy_analysis.arms import Arms, Cube
from mixstudy_analysis.bins import bin_edges
from mixstudy_analysis.contours import MASS_CAPTION, draw_classes, draw_contours, long_surface
from mixstudy_analysis.errors import AnalysisError, NoEstimateError
from mixstudy_analysis.examples import Example
from mixstudy_analysis.layout import column_of
from mixstudy_analysis.names import Names
from mixstudy_analysis.plot.choosing_k import NEGLIGIBLE, shade_truth
from mixstudy_analysis.plot.densities import visible_range
from mixstudy_analysis.plot.scene import Options, Scene, method_looks, style_of
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.theme import FAINT, INK, PAGE_WIDTH, Chart, Look, characters, plain, theme


def _place(example: Example) -> dict[str, Any]:
    return {x if x == "arm" else column_of(x): level for x, level in example.cell.items()}


def _long_form(example: Example) -> Iterator[pd.DataFrame]:
    place = {**_place(example), "replicate": example.replicate}
    densities = [("truth", "", example.true_density)] if example.true_density is not None else []
    densities += [("predictive", name, each) for name, each in example.predictive.items()]
    curves: list[tuple[str, str, Any, Any]] = []
    if example.y is None:
        curves.append(("sample", "", example.values, np.nan))
        curves += [(series, method, example.x, each) for series, method, each in densities]
    else:
        method, classes = next(iter(example.classes.items()), ("", np.nan))
        points = {"x": example.values[:, 0], "y": example.values[:, 1], "class": classes + 1}
        yield pd.DataFrame(place | {"series": "sample", "method": method} | points)
        for series, method, each in densities:
            surface = long_surface(example.x, example.y, each)
            yield pd.DataFrame(place | {"series": series, "method": method} | dict(surface))
    series = "p_filled" if example.counts_filled else "p_k"
    curves += [(series, name, np.arange(len(p)) + 1.0, p) for name, p in example.p_k.items()]
    for series, method, x, y in curves:
        yield pd.DataFrame(place | {"series": series, "method": method, "x": x, "y": y})


def _draw_surfaces(axes: Axes, example: Example, y: Floats, looks: dict[str, Look]) -> None:
    classes = next(iter(example.classes.values()), np.zeros(len(example.values), int))
    draw_classes(axes, example.values, classes, grey=True)
    if example.true_density is not None:
        draw_contours(axes, example.x, y, example.true_density, INK, width=0.4)
    for method, density in example.predictive.items():
        draw_contours(axes, example.x, y, density, looks[method].color, looks[method].linestyle)
    axes.set(xlabel="Coordinate 1", ylabel="Coordinate 2")


def _draw_densities(axes: Axes, example: Example, looks: dict[str, Look]) -> None:
    bins = bin_edges(example.values).tolist()
    sns.histplot(x=example.values, bins=bins, stat="density", color=FAINT, linewidth=0, ax=axes)
    low, high = example.x.min(), example.x.max()
    if example.true_density is not None:
        axes.plot(example.x, example.true_density, color=INK, linewidth=0.4)
        low, high = visible_range(example.x, example.true_density)
    for method, density in example.predictive.items():
        look = looks[method]
        axes.plot(example.x, density, color=look.color, linestyle=look.linestyle, linewidth=1.5)
    limits = min(low, example.values.min()), max(high, example.values.max())
    axes.set(xlabel="Value", ylabel="Density", xlim=limits)


def _draw_k(axes: Axes, example: Example, looks: dict[str, Look], last: int) -> None:
    width = 0.8 / max(len(example.p_k), 1)
    for position, (method, p_k) in enumerate(example.p_k.items()):
        at = np.arange(len(p_k)) + 0.6 + (position + 0.5) * width
        axes.vlines(at[:last], 0, p_k[:last], color=looks[method].color)
        axes.plot(
            at[:last], p_k[:last], ls="none", marker=looks[method].marker, c=looks[method].color
        )
    axes.set(xlabel="Filled components" if example.counts_filled else "k")
    axes.set(ylabel="Posterior probability")
    axes.set(xlim=(0.4, last + 0.6), ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5]))


def _title(example: Example, names: Names, common: dict[str, Any], arms: Arms | None) -> str:
    """What sets this sample apart. A factor with one level in its arm goes without saying."""
    place = _place(example)
    own = (arm for arm in (arms.whole if arms else ()) if arm.name == place.get("arm"))
    single = {x for arm in own for x, levels in arm.factors.items() if levels.stored == 1} - {"n"}
    levels = (each for each in place.items() if each[0] not in (*common, *single))
    return "; ".join([*names.describe_all(levels), f"replicate {example.replicate}"])


def predictive(
    examples: Sequence[Example], cube: Cube | None = None, **options: Unpack[Options]
) -> Chart:
    """Predictive densities over single samples, beside the posterior of k.

    With the `cube`, methods keep their looks and display names from its other figures.
    """
    if not examples:
        raise NoEstimateError("nothing to draw: there is no replayed sample")
    if options.get("select"):
        raise AnalysisError("this figure shows the examples that it is given; select among those")
    arms, style = None if cube is None else Arms.of(cube), style_of(options)
    names = Names.of(arms, options.get("labels"))
    methods = list(
        dict.fromkeys(method for each in examples for method in (*each.predictive, *each.p_k))
    )
    looks = method_looks(arms, style, methods)
    truths = [each.true_k for each in examples if each.true_k and each.p_k]
    posteriors = [np.asarray(p_k) for each in examples for p_k in each.p_k.values()]
    likely = [int(np.flatnonzero(p_k >= NEGLIGIBLE).max(initial=0)) + 1 for p_k in posteriors]
    last = max([1, *truths, *likely]) + 1
    common = {
        name: level
        for name, level in _place(examples[0]).items()
        if arms and all(_place(each).get(name) == level for each in examples)
    }
    table = pd.concat([part for each in examples for part in _long_form(each)], ignore_index=True)
    caption = "Predictive densities over single samples"
    counts = ("the number of filled components" if each.counts_filled else "k" for each in examples)
    count = " or ".join(dict.fromkeys(counts))
    caption += f", beside the posterior of {count}." if posteriors else "."
    caption += f" The true {'k' if count == 'k' else 'number'} is shaded." if truths else ""
    has_vectors = any(each.y is not None for each in examples)
    if has_vectors:
        caption += MASS_CAPTION
    if classing := dict.fromkeys(names.level(x) for each in examples for x in each.classes):
        caption += f" The marks' shapes show the classes found by {' or '.join(classing)}."
    with theme(style):
        width = style.inches(PAGE_WIDTH)
        height = min(2.6 if has_vectors else 1.9, max(0.4 * width, 1.6 * style.scale))
        chart = Chart((width, 0.3 + height * len(examples)), table, caption, style)
        grid = chart.add_gridspec(len(examples), 2, width_ratios=[2.2 if width > 5 else 1.6, 1])
        for position, example in enumerate(examples):
            left = chart.add_subplot(grid[position, 0] if example.p_k else grid[position, :])
            if example.y is None:
                _draw_densities(left, example, looks)
            else:
                _draw_surfaces(left, example, example.y, looks)
            title = plain(_title(example, names, common, arms), characters(0.55 * width))
            chart.grow(left.set_title(title).get_text().count("\n"))
            if example.p_k:
                right = chart.add_subplot(grid[position, 1])
                _draw_k(right, example, looks, last)
                if example.true_k:
                    shade_truth(right, example.true_k)
        bars, dots = Patch(color=FAINT), Line2D([], [], color="grey", marker="o", ls="", ms=3)
        kinds = dict.fromkeys(bars if each.y is None else dots for each in examples)
        entries: list[tuple[Any, str]] = [(tuple(kinds), "sample")]
        if any(each.true_density is not None for each in examples):
            entries.append((Line2D([], [], color=INK, linewidth=0.4), "true density"))
        for method in methods:
            marker: dict[str, Any] = (
                {} if any(method in each.p_k for each in examples) else {"marker": ""}
            )
            entries.append(
                (Line2D([], [], **(looks[method]._asdict() | marker)), names.level(method))
            )
        context = Scene(arms, style, names).context(common) if arms else ""
        chart.top_legend([handle for handle, _ in entries], [text for _, text in entries], context)
    return chart
