"""Figures of one measure against the study's factors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

import pandas as pd

from mixstudy_analysis.arms import Cube
from mixstudy_analysis.differences import dic_differences
from mixstudy_analysis.intervals import with_intervals
from mixstudy_analysis.measures import LABEL_RATES, MEASURES, PARAMETERS, Measure, available
from mixstudy_analysis.plot.arrangement import Factor, Places
from mixstudy_analysis.plot.captions import LEFT_OUT, STANDS_IN, absences, drawable, without_k
from mixstudy_analysis.plot.points import point_panels
from mixstudy_analysis.plot.scene import Options, Scene
from mixstudy_analysis.selection import SELECTION
from mixstudy_analysis.summary import summarize
from mixstudy_analysis.tally import index_columns, split_index
from mixstudy_analysis.theme import Chart

_AGAINST_LABELS = "the fit's partition and the true labels"
_CAPTIONS = {
    "k_accuracy": "The share of replicates whose modal or chosen k is the true k.",
    "filled_accuracy": (
        "The share of replicates whose modal number of filled components is the number of true "
        "components present in the sample. A method that is given k is told most of the answer."
    ),
    "label_switch_rate": (
        "The label-switch rate is the posterior probability, given the true k, that the "
        "components' means are out of their true order."
    ),
    "label_lost_rate": (
        "The lost-component rate is the share of the draws with the true k in which some true "
        "component's match holds under 5% of its observations."
    ),
    "label_cross_rate": (
        "The crossing rate is the share of the draws with the true k in which the matches that "
        "are not lost are out of order."
    ),
    "swap_rate": "The share of Gibbs sweeps in which the order of the means changes.",
    "hellinger": "The Hellinger distance from the true to the predictive density.",
    "ari": f"The adjusted Rand index of {_AGAINST_LABELS}: 1 if they agree, and near 0 by chance.",
    "vi": f"The variation of information, in nats, between {_AGAINST_LABELS}: 0 if they agree.",
    "misclassification": "The share of observations in the wrong class, under the best matching.",
}


def estimates(scene: Scene, name: str) -> tuple[Measure, pd.DataFrame]:
    """A measure and its estimates, with their intervals."""
    declared = scene.names.measure(scene.arms, name)
    return declared, with_intervals(summarize(scene.arms, name), declared)


def left_out(scene: Scene, name: str, table: pd.DataFrame) -> str:
    """A selector's rows are named after families, so no method is missing from them."""
    if name in SELECTION:
        return absences(scene, table, ("arm",))
    declared, why = scene.names.measure(scene.arms, name), ""
    if {"p_k", "ess_k"} & set(declared.needs):
        why = without_k(scene, LEFT_OUT)
    elif declared.over == "component" or name in LABEL_RATES:
        why = without_k(scene, STANDS_IN)
    return absences(scene, table) + why


def measure(
    cube: Cube,
    name: str,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """Any measure of `summarize`. `x` may also be "separation"."""
    scene = Scene.of(cube, options)
    declared, table = estimates(scene, name)
    if declared.axis:
        table = split_index(table, declared.axis)
    caption = _CAPTIONS.get(name, f"{declared.words}.")
    caption += "" if declared.target is None else f" The line marks {declared.target:g}."
    places = Places(
        x or ("k" if declared.axis == "k" and "k" not in (hue, col, row) else None), hue, col, row
    )
    extra = index_columns(table, declared.axis) if declared.axis else []
    caption += left_out(scene, name, table)
    return point_panels(scene, table, declared, caption, places, extra).chart


def k_accuracy(
    cube: Cube,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """How often the posterior mode is the true k."""
    return measure(cube, "k_accuracy", x, hue, col, row, **options)


def filled_accuracy(
    cube: Cube,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """How often the modal number of filled components is the true one. Every model has this."""
    return measure(cube, "filled_accuracy", x, hue, col, row, **options)


def _together(scene: Scene, words: Mapping[str, str], factor: str) -> pd.DataFrame:
    """Measures of one kind in one table, with a further factor that tells them apart."""
    held = available(scene.arms)
    names = [name for name in words if name in held] or list(words)
    table = with_intervals(summarize(scene.arms, names), MEASURES[names[0]])
    shown = {name: scene.names.labels.get(name, words[name]) for name in names}
    return table.assign(**{factor: table["measure"].cat.rename_categories(shown)})


def label_switching(
    cube: Cube,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """The label-switch rate, beside the rates of lost and of crossed components.

    `rate` is a further factor here.
    """
    scene = Scene.of(cube, options)
    table = _together(scene, LABEL_RATES, "rate")
    drawn = drawable(table, "label_switch_rate")
    shown = [name for name in LABEL_RATES if (drawn["measure"] == name).any()]
    caption = " ".join(_CAPTIONS[name] for name in shown) + left_out(scene, shown[0], table)
    words = str(drawn["rate"].iloc[0]) if len(shown) == 1 else "Share of draws"
    declared = replace(MEASURES["label_switch_rate"], words=words)
    return point_panels(scene, table, declared, caption, Places(x, hue, col, row), ["rate"]).chart


def coverage(
    cube: Cube,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """Coverage of the 95% intervals. `parameter` is a further factor here."""
    scene = Scene.of(cube, options)
    words = {f"{parameter}s_coverage": f"coverage of {parameter}s" for parameter in PARAMETERS}
    table = _together(scene, words, "parameter")
    caption = (
        "The share of true components whose parameter lies in its 95% posterior interval, given "
        f"the true k. The line marks 0.95.{absences(scene, table)}{without_k(scene, STANDS_IN)}"
    )
    declared = replace(MEASURES["means_coverage"], words="Coverage of 95% intervals")
    places = Places(x, hue, col, row)
    return point_panels(scene, table, declared, caption, places, ["parameter"]).chart


def dic_difference(
    cube: Cube,
    a: str | None = None,
    b: str | None = None,
    x: Factor = None,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """The paired DIC of method `a` less that of `b`: by default, unknown less known k."""
    scene = Scene.of(cube, options)
    table, baseline = dic_differences(scene.arms, a, b)
    shown = scene.names.level(baseline)
    declared = replace(MEASURES["dic"], words=f"DIC minus DIC of {shown}", target=0)
    table = with_intervals(table, declared).assign(baseline=baseline)
    caption = (
        f"The mean difference in DIC between fits of the same sample; above the line, {shown} "
        "has the smaller DIC. A pair is unreliable if either fit is."
    )
    return point_panels(scene, table, declared, caption, Places(x, hue, col, row)).chart
