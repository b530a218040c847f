"""An analysis as tables for people to read, with no more digits than the posterior supports."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from mixstudy.metrics.labels import PARAMETERS
from mixstudy.readers.analysis import Analysis
from mixstudy_analysis.tables.contents import Table

_NEGLIGIBLE = 0.0005
_STATISTICS = {
    "mean": "Mean",
    "sd": "SD",
    "median": "Median",
    "lower": "2.5%",
    "upper": "97.5%",
}


def _fixed(number: float, decimals: int) -> str:
    return "" if math.isnan(number) else f"{number:z.{decimals}f}"


def _to_spread(numbers: Iterable[float], spread: float) -> list[str]:
    """Down to the second significant digit of `spread`, in exponent form if that is shorter."""
    if not 0 < spread < math.inf:
        return [f"{number:z.4g}" for number in numbers]
    place = math.floor(math.log10(spread)) - 1
    if -7 <= place <= 7:
        return [_fixed(number, max(-place, 0)) for number in numbers]
    sizes = ((number, math.log10(min(max(abs(number), spread), 1e308))) for number in numbers)
    return [f"{number:z.{min(math.floor(size) - place, 15)}e}" for number, size in sizes]


def visible_k(analysis: Analysis) -> pd.DataFrame:
    """The table of k without its negligible ends, or the columns that do not apply."""
    table = analysis.k_table.dropna(axis="columns", how="all")
    visible = table["k"][table.filter(["p_k", "p_filled"]).max(axis="columns") >= _NEGLIGIBLE]
    # A short range is shown whole, since a k that is ruled out is a finding too.
    return table if len(table) <= 6 else table[table["k"].between(visible.min(), visible.max())]


def k_table(analysis: Analysis) -> Table:
    table = visible_k(analysis)
    words = {"k": "k", "prior": "Prior", "p_k": "Posterior", "p_k_se": "MCSE", "p_filled": "Filled"}
    rows = [[str(k), *(_fixed(p, 3) for p in rest)] for k, *rest in table.itertuples(index=False)]
    title = "Number of components, k (Filled: of those that hold an observation)"
    return Table("k_posterior", title, [words[name] for name in table.columns], rows, 1)


def component_table(analysis: Analysis, k: int) -> Table:
    rows, common = [], analysis.fit.prior.variance == "common"
    for row in analysis.estimates[analysis.estimates["k"] == k].to_dict("records"):
        shared = common and row["parameter"] == "variance"
        if row["parameter"] == "sd" or (shared and row["component"] > 1):
            continue
        # A heavy tail can make the SD far larger than the interval.
        spread = min(row["sd"], (row["upper"] - row["lower"]) / 4)
        numbers = _to_spread((row[name] for name in _STATISTICS), spread)
        rows.append([row["parameter"], "all" if shared else str(row["component"]), *numbers])
    title = f"Components of {analysis.scale_name} given k = {k}"
    return Table(
        f"components_k{k}", title, ["Parameter", "Component", *_STATISTICS.values()], rows, 2
    )


def best_point_table(analysis: Analysis, ks: Sequence[int]) -> Table:
    rows, points = [], dict(iter(analysis.best_points.groupby(["k", "point"])))
    for k in ks:
        spreads = analysis.estimates[analysis.estimates["k"] == k].groupby("parameter")["sd"].min()
        columns = [
            _to_spread(points[k, point][name], spreads[name])
            for point in ("mode", "mle")
            for name in PARAMETERS
        ]
        rows += [[str(k), str(j), *cells] for j, cells in enumerate(zip(*columns, strict=True), 1)]
    header = [f"{point} {name}" for point in ("Mode", "AMLE") for name in PARAMETERS]
    title = "Posterior mode and approximate MLE: the best sampled points, in order of their means"
    return Table("mode_and_mle", title, ["k", "Order", *header], rows, 2)


def geometric_means(analyses: Sequence[Analysis]) -> pd.DataFrame:
    """Of each sample, at its modal k."""
    return pd.concat(
        each.geometric_means[each.geometric_means["k"] == each.fit.modal_k].assign(
            column=each.sample.name
        )[["column", *each.geometric_means.columns]]
        for each in analyses
    )


def geometric_table(means: pd.DataFrame) -> Table:
    """Its first columns are labels, and the last three an estimate and its interval."""
    rows = [
        [*map(str, labels), *_to_spread((mean, lower, upper), min(upper - lower, lower) / 4)]
        for *labels, mean, lower, upper in means.itertuples(index=False)
    ]
    labels = [name if name == "k" else name.capitalize() for name in means.columns[:-3]]
    header = [*labels, "Geometric mean", "2.5%", "97.5%"]
    title = "Geometric means, in the original units"
    return Table("geometric_means", title, header, rows, len(labels))


def comparison_table(analysis: Analysis) -> Table:
    table = analysis.comparison
    lowest = table["dic"].min()
    rows = [
        [
            "unknown" if pd.isna(k) else str(k),
            "ok" if reliable else "unreliable",
            *(_fixed(number, 1) for number in (dic, dic - lowest, waic, deviance)),
        ]
        for k, dic, waic, deviance, reliable in table.itertuples(index=False)
    ]
    header = ["k", "Diagnostics", "DIC", "Above lowest", "WAIC", "Mean deviance"]
    return Table("dic_by_k", "Known k beside unknown k (lower is better)", header, rows, 2)


def class_counts(analysis: Analysis) -> pd.DataFrame:
    k, classified = analysis.fit.modal_k, analysis.classification
    groups = classified.assign(p=classified.filter(regex="^p_").max(axis="columns")).groupby(
        "component"
    )
    counts = groups.agg(
        count=("p", "size"),
        smallest=("value", "min"),
        largest=("value", "max"),
        mean_probability=("p", "mean"),
    ).reindex(pd.RangeIndex(1, k + 1, name="component"))
    return counts.fillna({"count": 0}).astype({"count": int}).reset_index()


def class_table(analysis: Analysis) -> Table:
    rows = [
        [str(j), str(count), *(f"{end:.8g}" if count else "" for end in ends), _fixed(p, 2)]
        for j, count, *ends, p in class_counts(analysis).itertuples(index=False)
    ]
    header = ["Component", "Values", "Smallest", "Largest", "Mean probability"]
    return Table("classes", f"Classification given k = {analysis.fit.modal_k}", header, rows, 1)
