"""A table of text, and how the rows of a summary become one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import is_numeric, keys, tied, unfolded, varying
from mixstudy_analysis.intervals import stated_errors
from mixstudy_analysis.measures import Measure
from mixstudy_analysis.names import Names
from mixstudy_analysis.tables.digits import with_error
from mixstudy_analysis.tally import factor_columns

ERRORS = (
    "Monte Carlo standard errors are in parentheses. Where all m replicates agree, a share or "
    "count has the error 1 / (m + 1), and other estimates have none."
)
LEGEND = (
    f"{ERRORS} Used is the number of replicates behind a row; an estimate that rests on fewer has "
    "its own number in brackets."
)


@dataclass(frozen=True)
class TextTable:
    name: str  # safe as a file's name
    title: str
    header: list[str]
    rows: list[list[str]]
    label_columns: int  # the first columns hold labels, and the rest numbers
    left_out: int = 0  # rows past the limit asked for


def labelled(
    arms: Arms, summary: pd.DataFrame, whole_methods: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """The summary as it is printed, and the columns that tell its cells apart, with `method`."""
    summary = unfolded(arms, summary, ["method"] if whole_methods else [])
    columns = factor_columns(summary)
    cells = summary[columns].drop_duplicates()
    differing = varying(cells, [column for column in columns if column != "method"])
    own = [x for x in differing if arms.swept.get(x) == "method" and whole_methods]
    labels = [x for x in differing if x != "arm" and not is_numeric(cells, x)]
    dropped = tied(cells, [*labels, *own], [x for x in ("arm", "method") if x in columns])
    return summary, [x for x in columns if x == "method" or (x in differing and x not in dropped)]


def compact(table: TextTable) -> TextTable:
    """Factors that only some rows have share one column, so that arms do not widen a table."""
    width = table.label_columns
    gappy = [at for at in range(width) if not all(row[at] for row in table.rows)]
    used = [at for at in gappy if any(row[at] for row in table.rows)]
    kept = [at for at in range(len(table.header)) if at not in gappy or at in used[:1]]
    header, rows = list(table.header), [list(row) for row in table.rows]
    if len(used) > 1:
        header[used[0]] = "setting"
        for row in rows:
            row[used[0]] = ", ".join(f"{table.header[at]} = {row[at]}" for at in used if row[at])
    header, *rows = ([row[at] for at in kept] for row in (header, *rows))
    return replace(table, header=header, rows=rows, label_columns=sum(at < width for at in kept))


def first_rows(
    summary: pd.DataFrame, labels: Sequence[str], limit: int | None
) -> tuple[pd.DataFrame, int]:
    """The part of a summary behind a table's first rows, and how many rows that leaves out."""
    if not labels or limit is None or summary.empty:
        return summary, 0
    numbers = summary.groupby(list(labels), observed=True, sort=False, dropna=False).ngroup()
    return summary[numbers < limit], max(int(numbers.max()) + 1 - limit, 0)


def pivot(
    summary: pd.DataFrame,
    labels: Sequence[str],
    across: str,
    columns: Mapping[str, tuple[str, Measure]],
    names: Names,
    limit: int | None = None,
    decimals: int | None = None,
) -> TextTable:
    """A column, with its heading and measure, for each level of `across` that has an estimate."""
    part = summary[summary[across].isin(list(columns))]
    present = set(part.loc[part["n_used"] > 0, across].unique())
    shown = [level for level in columns if level in present]
    part, left_out = first_rows(part[part[across].isin(shown)], labels, limit)
    cells: dict[tuple[object, ...], dict[str, tuple[str, int]]] = {
        x: {} for x in keys(part, labels)
    }
    for level in shown:
        measure, rows = columns[level][1], part[part[across] == level]
        numbers = zip(rows["estimate"], stated_errors(rows, measure), rows["n_used"], strict=True)
        for key, (estimate, error, used) in zip(keys(rows, labels), numbers, strict=True):
            cells[key][level] = with_error(estimate, error, measure.unit_scale, decimals), used
    body = []
    for key, entries in cells.items():
        most = max(used for _, used in entries.values())
        found = [entries.get(level, ("", 0)) for level in shown]
        texts = [f"{text} [{used}]" if 0 < used < most else text for text, used in found]
        body.append([*map(names.level, key), *texts, str(most)])
    header = [*map(names.column, labels), *(columns[level][0] for level in shown), "Used"]
    return TextTable("", "", header, body, len(labels), left_out)
