"""Findings as tables for people to read, with no more digits than the posterior supports."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mixstudy_analysis.fit.findings import Findings
from mixstudy_analysis.measures import PARAMETERS
from mixstudy_analysis.tables.contents import TextTable
from mixstudy_analysis.tables.digits import to_spread, with_error

_STATISTICS = {"mean": "Mean", "sd": "SD", "median": "Median", "lower": "2.5%", "upper": "97.5%"}
_ENDS = ("2.5%", "97.5%")
_K_COLUMNS = {
    "k": "k",
    "prior": "Prior",
    "p_k": "Posterior",
    "p_k_se": "MCSE",
    "p_filled": "Filled",
    "p_filled_se": "MCSE",
}


def _fixed(number: float, decimals: int) -> str:
    return "" if math.isnan(number) else f"{number:z.{decimals}f}"


def _with_interval(estimate: float, lower: float, upper: float, positive: bool) -> list[str]:
    """A `positive` number keeps its digits, however wide its interval."""
    spread = min(upper - lower, lower if positive else math.inf) / 4
    return [""] * 3 if math.isnan(estimate) else to_spread((estimate, lower, upper), spread)


def _without_intervals(table: TextTable) -> TextTable:
    kept = [at for at, name in enumerate(table.header) if name not in _ENDS]
    header, *rows = ([row[at] for at in kept] for row in (table.header, *table.rows))
    return replace(table, header=header, rows=rows)


def group_table(findings: Findings) -> TextTable:
    rows = [
        [
            str(row["group"]),
            str(row["count"]),
            *_with_interval(row["share"], row["share_lower"], row["share_upper"], False),
            *_with_interval(row["cut"], row["cut_lower"], row["cut_upper"], findings.log),
        ]
        for row in findings.group_table.to_dict("records")
    ]
    header = ["Group", "Values", "Share", "2.5%", "97.5%", "Up to cut-off", "2.5%", "97.5%"]
    title = f"Groups of {findings.name}, parted at the troughs of its density"
    table = TextTable("groups", title, header, rows, 1)
    return _without_intervals(table) if findings.is_point else table


def criteria_table(findings: Findings) -> TextTable:
    rows = [
        [str(k), *(_fixed(value, 1) or "collapsed" for value in values)]
        for k, *values in findings.criteria_table.itertuples(index=False)
    ]
    title = f"Criteria of {findings.scale_name} by number of components (lower is better)"
    return TextTable("bic_by_k", title, ["k", "BIC", "ICL"], rows, 1)


def _labelled(findings: Findings, rows: pd.DataFrame) -> Iterator[tuple[list[str], Any]]:
    """Each row of numbers that is worth showing, after the cells that name it."""
    for row in rows.to_dict("records"):
        shared = findings.common_variance and row["parameter"] in ("variance", "correlation")
        if row["parameter"] == "sd" or (shared and row["component"] > 1):
            continue
        names = [row[x] for x in ("coordinate", "coordinate_2") if pd.notna(row.get(x))]
        coordinate = [" with ".join(names)] if findings.coordinates else []
        yield [row["parameter"], *coordinate, "all" if shared else str(row["component"])], row


def _label_header(findings: Findings) -> list[str]:
    return ["Parameter", *["Coordinate"] * bool(findings.coordinates), "Component"]


def _by_width(findings: Findings, k: int, row: Any, numbers: Sequence[float]) -> list[str]:
    """A vector's parameter at single points. Means get the digits that the widths call for."""
    if row["parameter"] != "mean":
        return [f"{x:.4g}" if row["parameter"] == "variance" else _fixed(x, 3) for x in numbers]
    table = findings.estimates
    own = (table["k"] == k) & (table["coordinate"] == row["coordinate"])
    return to_spread(numbers, table.loc[own & (table["parameter"] == "sd"), "median"].min() / 10)


def estimate_table(findings: Findings) -> TextTable:
    """Of a point estimate. Means get the digits that their components' widths call for."""
    k, found = findings.modal_k, dict(iter(findings.estimates.groupby("parameter")["mean"]))
    title = f"Components of {findings.scale_name} at k = {k}, by maximum likelihood"
    if findings.coordinates:
        labelled = _labelled(findings, findings.estimates)
        rows = [[*cells, *_by_width(findings, k, row, [row["mean"]])] for cells, row in labelled]
        return TextTable(f"components_k{k}", title, [*_label_header(findings), "Estimate"], rows, 3)
    columns = [
        [_fixed(weight, 3) for weight in found["weight"]],
        to_spread(found["mean"].tolist(), found["sd"].min() / 10),
        [f"{variance:.4g}" for variance in found["variance"]],
    ]
    rows = [[str(j), *cells] for j, cells in enumerate(zip(*columns, strict=True), 1)]
    return TextTable(
        f"components_k{k}", title, ["Component", "Weight", "Mean", "Variance"], rows, 1
    )


def k_table(findings: Findings) -> TextTable:
    table = findings.visible_k
    cells = table.drop(columns="k").map(_fixed, decimals=3)
    cells.update(cells.filter(like="_se").replace("0.000", "<0.001"))
    rows = [[str(k), *rest] for k, rest in zip(table["k"], cells.to_numpy(), strict=True)]
    title = "Number of components, k (Filled: of those that hold an observation)"
    headings = _K_COLUMNS
    if not findings.has_k:
        title = "Number of filled components: those that hold an observation"
        headings = headings | {"k": "Filled", "p_filled": "Posterior"}
    return TextTable("k_posterior", title, [headings[name] for name in table.columns], rows, 1)


def component_table(findings: Findings, k: int) -> TextTable:
    rows = []
    for cells, row in _labelled(findings, findings.estimates[findings.estimates["k"] == k]):
        # A heavy tail can make the SD far larger than the interval.
        spread = min(row["sd"], (row["upper"] - row["lower"]) / 4)
        numbers = to_spread([row[name] for name in _STATISTICS], spread)
        rows.append([*cells, *numbers])
    title = f"Components of {findings.scale_name} given {findings.condition(k)}"
    labels = _label_header(findings)
    return TextTable(f"components_k{k}", title, [*labels, *_STATISTICS.values()], rows, len(labels))


def best_point_table(findings: Findings, ks: Sequence[int]) -> TextTable:
    rows, points = [], dict(iter(findings.best_points.groupby(["k", "point"])))
    title = "Posterior mode and approximate MLE: the best sampled points, in order of their means"
    count = "k" if findings.has_k else "Filled"
    if findings.coordinates:
        rows = [
            [str(k), *cells, *_by_width(findings, k, row, [row["value"], row["mle"]])]
            for k in ks
            for both in [points[k, "mode"].assign(mle=points[k, "mle"]["value"].to_numpy())]
            for cells, row in _labelled(findings, both)
        ]
        header = [count, "Parameter", "Coordinate", "Order", "Mode", "AMLE"]
        return TextTable("mode_and_mle", title, header, rows, 4)
    for k in ks:
        spreads = findings.estimates[findings.estimates["k"] == k].groupby("parameter")["sd"].min()
        columns = [
            to_spread(points[k, point][name].tolist(), spreads[name])
            for point in ("mode", "mle")
            for name in PARAMETERS
        ]
        rows += [[str(k), str(j), *cells] for j, cells in enumerate(zip(*columns, strict=True), 1)]
    header = [f"{point} {name}" for point in ("Mode", "AMLE") for name in PARAMETERS]
    return TextTable("mode_and_mle", title, [count, "Order", *header], rows, 2)


def geometric_table(means: pd.DataFrame, has_k: bool) -> TextTable:
    """Its first columns are labels, and the last three an estimate and its interval."""
    rows = [
        [*map(str, labels), *_with_interval(mean, lower, upper, True)]
        for *labels, mean, lower, upper in means.itertuples(index=False)
    ]
    count = "k" if has_k else "Filled"
    labels = [count if name == "k" else name.capitalize() for name in means.columns[:-3]]
    header = [*labels, "Geometric mean", "2.5%", "97.5%"]
    title = "Geometric means, in the original units"
    table = TextTable("geometric_means", title, header, rows, len(labels))
    return _without_intervals(table) if means["lower"].isna().all() else table


def comparison_table(findings: Findings) -> TextTable:
    table = findings.comparison
    rows = [
        [
            "unknown" if pd.isna(row["k"]) else str(row["k"]),
            "ok" if row["reliable"] else "unreliable",
            with_error(row["dic"], row["dic_se"]),
            _fixed(row["dic"] - table["dic"].min(), 1),
            with_error(row["waic"], row["waic_se"]),
            _fixed(row["mean_deviance"], 1),
        ]
        for row in table.to_dict("records")
    ]
    header = ["k", "Diagnostics", "DIC (MCSE)", "Above lowest", "WAIC (MCSE)", "Mean deviance"]
    return TextTable("dic_by_k", "Known k beside unknown k (lower is better)", header, rows, 2)


def class_table(findings: Findings) -> TextTable:
    rows = [
        [str(j), str(count), *(f"{end:.8g}" if count else "" for end in ends), _fixed(p, 2)]
        for j, count, *ends, p in findings.class_counts.itertuples(index=False)
    ]
    held = ["Rows"] if findings.coordinates else ["Values", "Smallest", "Largest"]
    header = ["Component", *held, "Mean probability"]
    how = ", at the posterior means" * findings.plug_in
    title = f"Classification given {findings.condition(findings.modal_k)}{how}"
    return TextTable("classes", title, header, rows, 1)


def all_tables(findings: Findings) -> Iterator[tuple[TextTable, pd.DataFrame]]:
    """Each with its numbers in full."""
    if not findings.is_point:
        yield k_table(findings), findings.k_table
    if not findings.components:
        return
    if findings.groups is not None:
        yield group_table(findings), findings.group_table
    if findings.is_point:
        yield criteria_table(findings), findings.criteria_table
        yield estimate_table(findings), findings.estimates
    else:
        for k in findings.components:
            yield component_table(findings, k), findings.estimates[findings.estimates["k"] == k]
        yield best_point_table(findings, list(findings.components)), findings.best_points
    if findings.log:
        yield geometric_table(findings.geometric_means, findings.has_k), findings.geometric_means
    yield class_table(findings), findings.class_counts
    if findings.compared:
        yield comparison_table(findings), findings.comparison
