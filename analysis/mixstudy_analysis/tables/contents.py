"""Which measures stand together in a table, and the table's cells as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from mixstudy_analysis.layout import FACTORS, varying, whole
from mixstudy_analysis.measures import MEASURES, PARAMETERS
from mixstudy_analysis.selection import SELECTION
from mixstudy_analysis.tables.digits import with_error

LEGEND = (
    "Monte Carlo standard errors are in parentheses. Used is the number of replicates behind a "
    "row; an estimate that rests on fewer has its own number in brackets."
)
HEADLINE = {
    "k_accuracy": "k accuracy",
    "label_switch_rate": "Label switching",
    "dic": "DIC",
}


@dataclass(frozen=True)
class Table:
    name: str  # safe as a file's name
    title: str
    header: list[str]
    rows: list[list[str]]
    label_columns: int  # the first columns hold labels, and the rest numbers
    left_out: int = 0  # rows past the limit asked for


def _count_topics(prefix: str, count: str) -> dict[str, tuple[str, dict[str, str]]]:
    mode = {"accuracy": "Accuracy", "bias": "Bias", "rmse": "RMSE", "probability": "P(truth)"}
    rest = {"rps": "RPS", "coverage": "Coverage", "set_size": "Set size", "mass_at_max": "P(limit)"}
    return {
        name: (title, {f"{prefix}_{measure}": words for measure, words in columns.items()})
        for name, title, columns in (
            (f"{prefix}_mode", f"{count}: the posterior mode, and the truth's probability", mode),
            (f"{prefix}_posterior", f"{count}: ranked probability score and 95% set", rest),
        )
    }


def _in_words(*names: str) -> dict[str, str]:
    return {name: MEASURES[name].words for name in names}


def _by_parameter(suffix: str) -> dict[str, str]:
    return {f"{name}s_{suffix}": f"{name.capitalize()}s" for name in PARAMETERS}


TOPICS: dict[str, tuple[str, dict[str, str]]] = {
    **_count_topics("k", "Number of components"),
    **_count_topics("filled", "Number of filled components"),
    "selection": (
        "The k chosen by DIC and WAIC",
        dict(
            zip(SELECTION, ("DIC accuracy", "DIC bias", "WAIC accuracy", "WAIC bias"), strict=True)
        ),
    ),
    "label_switching": ("Label switching", _in_words("label_switch_rate", "swap_rate")),
    "criteria": ("Deviance and information criteria", _in_words("mean_deviance", "dic", "waic")),
    "density_error": ("Error of the predictive density", _in_words("kl", "hellinger")),
    "rmse": ("RMSE of the parameters, over all components", _by_parameter("rmse")),
    "coverage": ("Coverage of 95% intervals, over all components", _by_parameter("coverage")),
    "cost": (
        "CPU time, and effective sample size (ESS) a second",
        {
            "seconds": "Seconds",
            "ess_k_per_second": "ESS(k)/s",
            "ess_deviance_per_second": "ESS(deviance)/s",
            "effective_points": "Effective points",
        },
    ),
}
COMPONENT_TOPICS = {
    f"component_{name}s": (
        f"The {name} of each component",
        _in_words(*(f"component_{name}_{each}" for each in ("bias", "rmse", "coverage"))),
    )
    for name in PARAMETERS
}
TABLE_NAMES = ("fits", *TOPICS, *COMPONENT_TOPICS, "dic_difference")


def label_columns(cube: xr.Dataset) -> list[str]:
    """The factors that tell one row from another."""
    differing = varying(whole(cube))
    return [factor for factor in FACTORS if factor in differing or factor == "method"]


def measure_table(
    name: str,
    title: str,
    summary: pd.DataFrame,
    columns: dict[str, str],
    labels: Sequence[str],
    limit: int | None = None,
) -> Table:
    """A row for each cell that has any of the measures in `columns`, which also heads them."""
    part = summary[summary["measure"].isin(list(columns))]
    present = set(part.loc[part["n_used"] > 0, "measure"].unique())
    shown = [measure for measure in columns if measure in present]
    part = part[part["measure"].isin(shown)]
    row_numbers = part.groupby(list(labels), observed=True, sort=False).ngroup()
    count = int(row_numbers.max()) + 1 if len(part) else 0
    cells: dict[tuple[str, ...], dict[str, tuple[str, int]]] = {}
    part = part[row_numbers < (limit or count)]
    for *cell, measure, estimate, mcse, used in zip(
        *(part[column] for column in (*labels, "measure", "estimate", "mcse", "n_used")),
        strict=True,
    ):
        cells.setdefault(tuple(map(str, cell)), {})[measure] = (with_error(estimate, mcse), used)
    rows = []
    for key, entries in cells.items():
        most = max(used for _, used in entries.values())
        numbers = [entries.get(measure, ("", 0)) for measure in shown]
        texts = [f"{text} [{used}]" if 0 < used < most else text for text, used in numbers]
        rows.append([*key, *texts, str(most)])
    header = [*labels, *(columns[measure] for measure in shown), "Used"]
    return Table(name, title, header, rows, len(labels), count - len(rows))


def fit_counts(summary: pd.DataFrame, labels: Sequence[str], limit: int | None = None) -> Table:
    """How many fits of each cell were tried, and how many of those went wrong in each way."""
    part = summary[(summary["measure"] == "failure_rate") & (summary["n_used"] > 0)]
    counts = {
        "n_used": "Fits",
        "n_unreliable": "Unreliable",
        "n_failed": "Failed",
        "n_timed_out": "Timed out",
    }
    rows = part[[*labels, *counts]].iloc[:limit].astype(str).to_numpy().tolist()
    header = [*labels, *counts.values()]
    return Table("fits", "Fits", header, rows, len(labels), len(part) - len(rows))


def headline(summary: pd.DataFrame, labels: Sequence[str], limit: int) -> Table:
    """The main measures, beside the counts of fits."""
    counts = fit_counts(summary, labels, limit)
    measures = measure_table("", "", summary, HEADLINE, labels, limit)
    width = len(labels)
    by_cell = {tuple(row[:width]): row[width:-1] for row in measures.rows}
    columns = measures.header[width:-1]
    rows = [
        [*row[:width], *by_cell.get(tuple(row[:width]), [""] * len(columns)), *row[width:]]
        for row in counts.rows
    ]
    header = [*labels, *columns, *counts.header[width:]]
    return Table("headline", "Headline measures", header, rows, width, counts.left_out)


def split_index(summary: pd.DataFrame, axis: str) -> pd.DataFrame:
    """The rows of measures such as `p_k[3]`, with the index moved to a column named `axis`."""
    parts = [str(name).rstrip("]").partition("[") for name in summary["measure"].cat.categories]
    codes = summary["measure"].cat.codes.to_numpy()
    index = np.array([int(each or 0) for _, _, each in parts])[codes]
    stems = pd.Categorical([stem for stem, _, _ in parts]).take(codes)
    return summary.assign(measure=stems, **{axis: index})[index > 0]


def measure_tables(
    summary: pd.DataFrame, labels: Sequence[str], limit: int | None = None, components: bool = True
) -> Iterator[Table]:
    """Every table that has something to show."""
    topics = [(TOPICS, summary, labels)]
    if components:
        topics.append((COMPONENT_TOPICS, split_index(summary, "component"), [*labels, "component"]))
    yield fit_counts(summary, labels, limit)
    for group, source, keys in topics:
        for name, (title, columns) in group.items():
            table = measure_table(name, title, source, columns, keys, limit)
            if table.rows:
                yield table
