"""Which figures a report holds."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, Unpack

import pandas as pd

from mixstudy_analysis import plot
from mixstudy_analysis.arms import Arms
from mixstudy_analysis.design import with_separation
from mixstudy_analysis.errors import NoEstimateError, TooCrowdedError
from mixstudy_analysis.examples import Example
from mixstudy_analysis.measures import own_measures
from mixstudy_analysis.methods import methods_without_k, unknown_k_methods
from mixstudy_analysis.names import Names
from mixstudy_analysis.plot.scene import Options
from mixstudy_analysis.report.parts import charts, groups
from mixstudy_analysis.theme import Chart

MOST_PANELS = 27  # in one figure
MOST_PARTS = 6  # figures of one kind, for one group of arms
ARMS_AN_OVERVIEW = 15
OWN_PREFIX = "metric_"
_CUT_SHORT = (
    "This study is too large for every figure to show all of it. Draw the rest with --select, or "
    "with mixstudy.plot."
)


class Kind(NamedTuple):
    title: str
    draw: Callable[..., Chart]
    measure: str | None  # it is left out unless some fit gives this


def _by_separation(name: str, arms: Arms, **options: Unpack[Options]) -> Chart:
    """Worth drawing where three levels of `means` share a k, and no swept number is its axis."""
    if "means" not in arms.factors or "means" in arms.swept.values():
        raise NoEstimateError
    cells = with_separation(arms, arms.cells)
    if (
        not (cells.groupby("components")["separation"].nunique() >= 3).any()
        or cells["means"].nunique() < 3
    ):
        raise NoEstimateError
    return plot.measure(arms, name, x="separation", **options)


def _filled_by_separation(arms: Arms, **options: Unpack[Options]) -> Chart:
    if not methods_without_k(arms):  # the figure for k says the same
        raise NoEstimateError
    return _by_separation("filled_accuracy", arms, **options)


def _filled_posterior(arms: Arms, **options: Unpack[Options]) -> Chart:
    """Methods that are given k would tower over those that have something to find."""
    if not (methods := unknown_k_methods(arms)):
        raise NoEstimateError
    chart = plot.filled_posterior(arms.select({"method": methods}), **options)
    if len(methods) < len(arms.levels("method")):
        chart.caption += " Methods that are given k are left out."
    return chart


def _overview(draw: Callable[..., Chart], arms: Arms, **options: Unpack[Options]) -> Chart:
    """Of the first measure that these arms have."""
    main = ["k_accuracy", "filled_accuracy"] if unknown_k_methods(arms) else []
    if methods_without_k(arms):
        main.reverse()
    for name in (*main, "hellinger", *own_measures(arms), "dic"):
        try:
            return draw(arms, name, **options)
        except NoEstimateError:
            continue
    raise NoEstimateError


def _of_measure(title: str, name: str) -> Kind:
    return Kind(title, partial(plot.measure, name=name), name)


KINDS = {
    "true_densities": Kind("True densities", plot.true_densities, None),
    "k_accuracy": _of_measure("Accuracy for k", "k_accuracy"),
    "k_accuracy_by_separation": Kind(
        "Accuracy for k against separation", partial(_by_separation, "k_accuracy"), "k_accuracy"
    ),
    "k_posterior": Kind("Mean posterior of k", plot.k_posterior, "k_mean"),
    "filled_accuracy": _of_measure(
        "Accuracy for the number of filled components", "filled_accuracy"
    ),
    "filled_accuracy_by_separation": Kind(
        "Accuracy for the number of filled components against separation",
        _filled_by_separation,
        "filled_accuracy",
    ),
    "filled_posterior": Kind(
        "Mean posterior of the number of filled components",
        _filled_posterior,
        "filled_mean",
    ),
    "label_switching": Kind("Label switching", plot.label_switching, "label_switch_rate"),
    "ari": _of_measure("Adjusted Rand index", "ari"),
    "vi": _of_measure("Variation of information", "vi"),
    "misclassification": _of_measure("Misclassification", "misclassification"),
    "dic_difference": Kind("DIC with unknown and known k", plot.dic_difference, "dic"),
    "dic_by_k": Kind("DIC against k", plot.dic_by_k, "dic_accuracy"),
    "k_selection": Kind(
        "Choosing k by DIC, WAIC or the posterior", plot.k_selection, "dic_accuracy"
    ),
    "density_error": _of_measure("Density error", "hellinger"),
    "coverage": Kind("Coverage", plot.coverage, "means_coverage"),
    "nested_loop": Kind("Overview", partial(_overview, plot.nested_loop), "failure_rate"),
    "accuracy_vs_cost": Kind(
        "Accuracy against cost", partial(_overview, plot.accuracy_vs_cost), "seconds"
    ),
}
FIGURE_NAMES = ("predictive", *KINDS)


class Drawn(NamedTuple):
    name: str  # safe as a file's name: parts are numbered, never named after a level
    title: str
    chart: Chart


def file_names(arms: Arms) -> dict[str, str]:
    """A name for the files of each own measure, safe and distinct on any file system."""
    taken: dict[str, str] = {}
    for name in own_measures(arms):
        safe = OWN_PREFIX + re.sub("[^a-z0-9]", "_", name.lower())[:60]
        while safe in taken:
            safe += "_"
        taken[safe] = name
    return {name: safe for safe, name in taken.items()}


def draw_figures(
    arms: Arms,
    summary: pd.DataFrame,
    examples: Sequence[Example],
    notes: list[str],
    options: Options,
) -> Iterator[Drawn]:
    """Every figure that applies, one at a time. Adds to `notes` what is left out for size."""
    if examples:
        yield Drawn(
            "predictive", "Predictive densities", plot.predictive(examples, arms, **options)
        )
    names = Names.of(arms, options.get("labels"))
    own = {
        x: _of_measure(names.measure(arms, name).words, name)
        for name, x in file_names(arms).items()
    }
    estimated = {None, *summary.loc[summary["n_used"] > 0, "measure"].unique()}
    kinds = {name: kind for name, kind in (KINDS | own).items() if kind.measure in estimated}
    options = options | {"most_panels": options.get("most_panels", MOST_PANELS)}
    alike, starts = groups(arms), range(0, len(arms.members), ARMS_AN_OVERVIEW)
    for name, kind in kinds.items():
        if name == "nested_loop":
            sources = [arms.having(arms.members[at : at + ARMS_AN_OVERVIEW]) for at in starts]
        else:
            sources = alike
        drawn = (x for each in sources for x in _first_parts(each, kind, notes, options))
        ahead = list(islice(drawn, 2))
        for number, chart in enumerate(chain(ahead, drawn), 1):
            yield Drawn(f"{name}-{number}" if len(ahead) > 1 else name, kind.title, chart)


def _first_parts(arms: Arms, kind: Kind, notes: list[str], options: Options) -> Iterator[Chart]:
    every = charts(arms, partial(kind.draw, **options))
    try:
        yield from islice(every, MOST_PARTS)
        if next(every, None) is not None:
            notes.append(_CUT_SHORT)
    except TooCrowdedError as error:
        notes.append(f"{kind.title} is left out: {error}.")
