"""One measure with methods as columns, as a paper prints it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from mixstudy_analysis.arms import Arms, Cube, Selection
from mixstudy_analysis.columns import arm_only_parts_rivals, ordered
from mixstudy_analysis.differences import differences
from mixstudy_analysis.errors import AnalysisError, NoEstimateError
from mixstudy_analysis.intervals import stated_errors
from mixstudy_analysis.measures import Measure
from mixstudy_analysis.names import Names
from mixstudy_analysis.selection import SELECTION
from mixstudy_analysis.summary import summarize
from mixstudy_analysis.tables.contents import TextTable, compact, labelled, pivot
from mixstudy_analysis.tables.digits import supported_decimals
from mixstudy_analysis.tables.formats import as_latex, as_markdown, as_plain_text
from mixstudy_analysis.tally import factor_columns, index_columns, split_index

MOST_METHODS = 6  # with more, a method's swept numbers go down the rows


@dataclass(frozen=True)
class PaperTable(TextTable):
    """Printing it gives plain text."""

    def __str__(self) -> str:
        return as_plain_text(self)

    def to_latex(self) -> str:
        return as_latex(self)

    def to_markdown(self) -> str:
        return as_markdown(self)


def _shared_decimals(summary: pd.DataFrame, measure: Measure) -> int | None:
    """Entries line up at the decimals of the median error, unless errors differ tenfold."""
    errors = stated_errors(summary, measure)
    errors = errors[errors.between(0, math.inf, "neither")]
    if errors.empty or (not measure.unit_scale and errors.max() > 10 * errors.min()):
        return None
    return max(supported_decimals(errors.median()), 2 * measure.unit_scale)


def methods_as_columns(
    arms: Arms, summary: pd.DataFrame, measure: Measure, names: Names, limit: int | None = None
) -> TextTable:
    """From a summary of one measure."""
    if not summary["n_used"].any():
        raise NoEstimateError(f"no finished fit in this cube gives {measure.name}")
    if arm_only_parts_rivals(arms, summary, factor_columns(summary)):
        summary = summary.drop(columns="arm")
    summary, labels = labelled(arms, summary, summary["method"].nunique() <= MOST_METHODS)
    labels.remove("method")
    if measure.axis:
        summary = split_index(summary, measure.axis)
        labels += index_columns(summary, measure.axis)
    columns = {method: (names.level(method), measure) for method in ordered(summary, "method")}
    in_order = summary.sort_values(labels, kind="stable") if labels else summary
    decimals = _shared_decimals(summary, measure)
    table = pivot(in_order, labels, "method", columns, names, limit, decimals)
    return replace(compact(table), title=measure.words)


def paired_table(
    arms: Arms,
    pairs: pd.DataFrame,
    measure: Measure,
    baseline: str,
    names: Names,
    limit: int | None = None,
) -> TextTable:
    """From the result of `differences`."""
    table = methods_as_columns(arms, pairs, measure, names, limit)
    title = f"{measure.words}: each method minus {names.level(baseline)}, on the same samples"
    return replace(table, title=title)


def tabulate(
    cube: Cube,
    measure: str,
    baseline: str | None = None,
    select: Selection | None = None,
    labels: Mapping[str, str] | None = None,
) -> PaperTable:
    """A measure with a column for each method, or each one's paired difference from `baseline`."""
    arms = Arms.of(cube, select)
    names = Names.of(arms, labels)
    declared = names.measure(arms, measure)
    if baseline is None:
        table = methods_as_columns(arms, summarize(arms, measure), declared, names)
    elif measure in SELECTION:
        raise AnalysisError(f"{measure} belongs to a family of methods, and has no baseline")
    else:
        others = [method for method in arms.levels("method") if method != baseline]
        table = paired_table(
            arms, differences(arms, others, baseline, declared), declared, baseline, names
        )
    return PaperTable(**vars(table))
