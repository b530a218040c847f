"""Which figures a report holds, and how a large design is split over several of each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, product
from math import prod
from typing import Any, NamedTuple

import xarray as xr

from mixstudy_analysis import plot
from mixstudy_analysis.design import separation_varies
from mixstudy_analysis.examples import Example
from mixstudy_analysis.layout import levels, varying
from mixstudy_analysis.methods import unknown_k_methods
from mixstudy_analysis.plot.arrangement import NothingToDrawError, TooManyPanelsError
from mixstudy_analysis.plot.densities import MIXTURE_FACTORS
from mixstudy_analysis.theme import Chart

MOST_SCENARIOS = 60  # in one figure
MOST_PANELS = 15  # in one figure, before sample size or a parameter takes panels too
MOST_PARTS = 6  # figures of one kind


class Kind(NamedTuple):
    title: str
    draw: Callable[[xr.Dataset], Chart]


def _by_separation(cube: xr.Dataset) -> Chart:
    if not separation_varies(cube):
        raise NothingToDrawError
    return plot.k_accuracy(cube, x="separation")


def _overview_measure(cube: xr.Dataset) -> str:
    return "k_accuracy" if unknown_k_methods(cube) else "hellinger"


KINDS = {
    "true_densities": Kind("True densities", plot.true_densities),
    "k_accuracy": Kind("Accuracy for k", plot.k_accuracy),
    "k_accuracy_by_separation": Kind("Accuracy for k against separation", _by_separation),
    "k_posterior": Kind("Mean posterior of k", plot.k_posterior),
    "filled_accuracy": Kind(
        "Accuracy for the number of filled components",
        partial(plot.measure, name="filled_accuracy"),
    ),
    "label_switching": Kind("Label switching", plot.label_switching),
    "dic_difference": Kind("DIC with unknown and known k", plot.dic_difference),
    "dic_by_k": Kind("DIC against k", plot.dic_by_k),
    "k_selection": Kind("Choosing k by DIC, WAIC or the posterior", plot.k_selection),
    "density_error": Kind("Density error", partial(plot.measure, name="hellinger")),
    "coverage": Kind("Coverage", plot.coverage),
    "nested_loop": Kind("Overview", lambda cube: plot.nested_loop(cube, _overview_measure(cube))),
    "accuracy_vs_cost": Kind(
        "Accuracy against cost", lambda cube: plot.accuracy_vs_cost(cube, _overview_measure(cube))
    ),
}
FIGURE_NAMES = ("predictive", *KINDS)


class Drawn(NamedTuple):
    name: str  # safe as a file's name: parts are numbered, never named after a level
    title: str
    chart: Chart


def _split_factors(cube: xr.Dataset) -> list[str]:
    """The factors to hold at one level in each figure, so that the others fit in it."""
    shown = [factor for factor in varying(cube) if factor != "method"]
    order = ("recording", "variances", "family", "weights", "prior", "means", "n")
    split = []
    for factor in (each for each in order if each in varying(cube)):
        panels = prod(cube.sizes[each] for each in shown if each != "n")
        if panels <= MOST_PANELS and prod(cube.sizes[each] for each in shown) <= MOST_SCENARIOS:
            break
        if factor != "n" and shown != [factor]:
            shown.remove(factor)
            split.append(factor)
    return split


def _parts(cube: xr.Dataset, factors: Sequence[str]) -> Iterator[dict[str, list[Any]]]:
    for labels in islice(product(*(levels(cube, factor) for factor in factors)), MOST_PARTS):
        yield {factor: [label] for factor, label in zip(factors, labels, strict=True)}


def draw_figures(
    cube: xr.Dataset, examples: Sequence[Example], notes: list[str]
) -> Iterator[Drawn]:
    """Every figure that applies, one at a time. Adds to `notes` what is left out for size."""
    if examples:
        yield Drawn("predictive", "Predictive densities", plot.predictive(examples, cube))
    split = _split_factors(cube)
    if (count := prod(cube.sizes[factor] for factor in split)) > MOST_PARTS:
        notes.append(
            f"Figures show the first {MOST_PARTS} of the {count:,} combinations of "
            f"{', '.join(split)}. Draw others with mixstudy.plot, on a selection of the cube."
        )
    for name, kind in KINDS.items():
        factors = [each for each in split if name != "true_densities" or each in MIXTURE_FACTORS]
        for number, part in enumerate(_parts(cube, factors), 1):
            try:
                chart = kind.draw(cube.sel(part))
            except NothingToDrawError:
                continue
            except TooManyPanelsError as error:
                notes.append(f"{kind.title} is left out: {error}.")
                break
            yield Drawn(f"{name}-{number}" if factors else name, kind.title, chart)
