"""The report's tables with methods as columns."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import ordered
from mixstudy_analysis.differences import dic_differences, differences
from mixstudy_analysis.errors import NoEstimateError
from mixstudy_analysis.measures import LABEL_RATES
from mixstudy_analysis.names import Names
from mixstudy_analysis.report.figures import file_names
from mixstudy_analysis.tables.by_method import methods_as_columns, paired_table
from mixstudy_analysis.tables.contents import TextTable

COMPARED = ("k_accuracy", "filled_accuracy", *LABEL_RATES, "ari", "vi", "misclassification")
COMPARED += ("hellinger", "dic", "seconds")
ENDINGS = ("_by_method", "_difference")


def comparison_tables(
    arms: Arms, summary: pd.DataFrame, names: Names, baseline: str | None, limit: int
) -> Iterator[TextTable]:
    """Each main measure, and then its paired differences.

    With no `baseline`, they are from the first method among those with the measure in most cells;
    for DIC, from the one that is told the true k.
    """
    for name, file in ({name: name for name in COMPARED} | file_names(arms)).items():
        rows = summary[summary["measure"] == name]
        methods = ordered(rows[rows["n_used"] > 0], "method")
        if not methods:
            continue
        measure = names.measure(arms, name)
        yield replace(
            methods_as_columns(arms, rows, measure, names, limit), name=f"{file}_by_method"
        )
        cells = rows.loc[rows["n_used"] > 0, "method"].value_counts()
        base, pairs = baseline or max(methods, key=lambda method: cells[method]), None
        if name == "dic" and baseline is None:
            with suppress(NoEstimateError):
                pairs, base = dic_differences(arms, None, None)
        if pairs is None and base in methods and len(methods) > 1:
            with suppress(NoEstimateError):
                pairs = differences(arms, [x for x in methods if x != base], base, measure)
        if pairs is not None:
            table = paired_table(arms, pairs, measure, base, names, limit)
            yield replace(table, name=f"{file}_difference")
