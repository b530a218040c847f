"""Which measures stand together in a table, with a row for each cell."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import keys
from mixstudy_analysis.measures import LABEL_RATES, MEASURES, PARAMETERS, own_measures
from mixstudy_analysis.methods import methods_without_k
from mixstudy_analysis.names import Names
from mixstudy_analysis.selection import SELECTION
from mixstudy_analysis.tables.contents import TextTable, compact, first_rows, labelled, pivot
from mixstudy_analysis.tally import index_columns, split_index

HEADLINE = {
    "k_accuracy": "k accuracy",
    "filled_accuracy": "Filled accuracy",
    "label_switch_rate": "Label switching",
    "label_lost_rate": "Lost",
    "label_cross_rate": "Crossed",
    "dic": "DIC",
}
OWN_A_TABLE = 4
_COUNTS = {
    "n_used": "Fits",
    "n_unreliable": "Unreliable",
    "n_failed": "Failed",
    "n_timed_out": "Timed out",
}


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
    "concentration": ("A random concentration", {"mean_concentration": "Posterior mean"}),
    "selection": (
        "The k chosen by DIC and WAIC",
        dict(
            zip(SELECTION, ("DIC accuracy", "DIC bias", "WAIC accuracy", "WAIC bias"), strict=True)
        ),
    ),
    "label_switching": ("Label switching", _in_words(*LABEL_RATES, "swap_rate")),
    "partition": (
        "The partition against the true labels",
        {"ari": "Adjusted Rand", "vi": "VI", "misclassification": "Misclassified"},
    ),
    "criteria": ("Deviance and information criteria", _in_words("mean_deviance", "dic", "waic")),
    "density_error": ("Error of the predictive density", _in_words("kl", "hellinger")),
    "rmse": ("RMSE of the parameters, over all components", _by_parameter("rmse")),
    "coverage": ("Coverage of 95% intervals, over all components", _by_parameter("coverage")),
    "cost": (
        "CPU time, and effective sample size (ESS) a second",
        {
            "seconds": "Seconds",
            "ess_k_per_second": "ESS(k)/s",
            "ess_filled_per_second": "ESS(filled)/s",
            "ess_deviance_per_second": "ESS(deviance)/s",
            "effective_points": "Effective points",
        },
    ),
}
COMPONENT_TOPICS = {
    f"component_{name}s": (
        f"The {name} of each component",
        {f"component_{name}_{each.lower()}": each for each in ("Bias", "RMSE", "Coverage")},
    )
    for name in PARAMETERS
}
TABLE_NAMES = ("fits", "metrics", *TOPICS, *COMPONENT_TOPICS)


def _measure_table(
    summary: pd.DataFrame,
    headings: Mapping[str, str],
    labels: Sequence[str],
    names: Names,
    limit: int | None,
) -> TextTable:
    known = MEASURES | SELECTION
    columns = {name: (names.labels.get(name, x), known[name]) for name, x in headings.items()}
    return pivot(summary, labels, "measure", columns, names, limit)


def _tried(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[(summary["measure"] == "failure_rate") & (summary["n_used"] > 0)]


def _fit_counts(
    summary: pd.DataFrame, labels: Sequence[str], names: Names, limit: int | None
) -> TextTable:
    """How many fits of each cell were tried, and how many of those went wrong in each way."""
    part, left_out = first_rows(_tried(summary), labels, limit)
    rows = [list(map(names.level, row)) for row in keys(part, [*labels, *_COUNTS])]
    header = [*map(names.column, labels), *_COUNTS.values()]
    return TextTable("fits", "Fits", header, rows, len(labels), left_out)


def headline(arms: Arms, summary: pd.DataFrame, limit: int) -> TextTable:
    """The main measures, beside the counts of fits."""
    summary, labels = labelled(arms, summary)
    names, width = Names.of(arms), len(labels)
    counts = _fit_counts(summary, labels, names, limit)
    # Cells are matched by their own labels, since two may share a display name.
    as_typed = replace(names, labels={})
    cells = _fit_counts(summary, labels, as_typed, limit).rows
    # The filled components earn a column where they are all that the methods have in common.
    needless = None if methods_without_k(arms) else "filled_accuracy"
    headings = {name: words for name, words in HEADLINE.items() if name != needless}
    measures = _measure_table(summary, headings, labels, as_typed, limit)
    by_cell = {tuple(row[:width]): row[width:-1] for row in measures.rows}
    columns = measures.header[width:-1]
    rows = [
        [*row[:width], *by_cell.get(tuple(cell[:width]), [""] * len(columns)), *row[width:]]
        for row, cell in zip(counts.rows, cells, strict=True)
    ]
    header = [*counts.header[:width], *columns, *counts.header[width:]]
    return compact(TextTable("headline", "Headline measures", header, rows, width, counts.left_out))


def measure_tables(
    arms: Arms,
    summary: pd.DataFrame,
    names: Names,
    limit: int | None = None,
    components: bool = True,
) -> Iterator[TextTable]:
    """Every table that has something to show."""
    summary, labels = labelled(arms, summary)
    yield compact(_fit_counts(summary, labels, names, limit))
    tables = [
        (name, title, _measure_table(summary, headings, labels, names, limit))
        for name, (title, headings) in TOPICS.items()
    ]
    own = [names.measure(arms, name) for name in own_measures(arms)]
    for start in range(0, len(own), OWN_A_TABLE):
        columns = {each.name: (each.words, each) for each in own[start : start + OWN_A_TABLE]}
        name = f"metrics-{start // OWN_A_TABLE + 1}" if start else "metrics"
        table = pivot(summary, labels, "measure", columns, names, limit)
        tables.append((name, "The study's own metrics", table))
    if components:
        for name, (title, headings) in COMPONENT_TOPICS.items():
            known = [x for x in summary["measure"].cat.categories if x.split("[")[0] in headings]
            split = split_index(summary[summary["measure"].isin(known)], "component")
            rows = [*labels, *index_columns(split, "component")]
            tables.append((name, title, _measure_table(split, headings, rows, names, limit)))
    yield from (replace(compact(x), name=name, title=title) for name, title, x in tables if x.rows)
