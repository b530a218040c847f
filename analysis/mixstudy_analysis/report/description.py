"""The study's design, priors, methods, failures and versions, as tables of text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import varying
from mixstudy_analysis.layout import FAILED
from mixstudy_analysis.methods import has_k, methods_without_k, told_true_k
from mixstudy_analysis.names import Names
from mixstudy_analysis.tables.contents import TextTable

DESCRIPTION_NAMES = ("design", "priors", "methods", "own_metrics")
MOST_MESSAGES, MOST_ROWS = 50, 2000
_FROM_SAMPLE = {"mean_center": "the sample's midrange", "mean_sd": "the sample's range, R"}
_BOOKKEEPING = ("told_true_k",)


def _words(value: Any) -> str:
    if isinstance(value, Mapping):
        if "rate_times_range_squared" in value:
            return f"Gamma({value['shape']:g}, {value['rate_times_range_squared']:g} / R^2)"
        given = (f"{key} = {_nested(each)}" for key, each in value.items() if each is not None)
        return ", ".join(given)
    if isinstance(value, list):
        return ", ".join(map(_nested, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _nested(value: Any) -> str:
    return f"({_words(value)})" if isinstance(value, Mapping | list) else _words(value)


def _text_table(name: str, title: str, header: list[str], rows: Iterable[list[str]]) -> TextTable:
    every = list(rows)
    return TextTable(name, title, header, every[:MOST_ROWS], len(header), len(every[MOST_ROWS:]))


def _design_rows(arms: Arms, names: Names) -> Iterator[list[str]]:
    design = arms.study["design"]
    if design.get("generator"):
        yield ["generator", "", _words(design["generator"])]
    for factor, levels in arms.members[0].factors.items():
        labels = arms.levels(factor)
        if not isinstance(labels[0], str):
            yield [names.column(factor), "", _words(labels)]
        elif factor not in ("prior", "method"):
            values = design[levels.dimension]
            yield from ([names.column(factor), names.level(x), _words(values[x])] for x in labels)


def _prior_rows(arms: Arms, names: Names) -> Iterator[list[str]]:
    has_vectors = any("dimension" in arm.axes for arm in arms)
    for label in arms.levels("prior"):
        given = dict(arms.study["priors"][label])
        inherited = given.pop("from_preset", {})
        grows = has_vectors and given.get("covariance") == "full"
        if given.get("mean_covariance") is not None:
            del given["mean_sd"]
        if not has_k(given):
            del given["k_prior"]
        if not has_vectors:
            given.pop("covariance", None)
        for key, value in given.items():
            if value is not None or key in _FROM_SAMPLE:
                words = _FROM_SAMPLE[key] if value is None else _words(value)
                if grows and key in inherited:
                    words = f"that of {inherited[key]} for d coordinates; if d = 1, {words}"
                yield [names.level(label), key, words]


def _method_rows(arms: Arms, names: Names) -> Iterator[list[str]]:
    without_k = methods_without_k(arms)
    for label in arms.levels("method"):
        given = arms.study["methods"][label]
        settings = {key: value for key, value in given.items() if key not in _BOOKKEEPING}
        sampler = settings.pop("sampler", None) or settings.pop("callable")
        k = settings.pop("k", None)
        k = "true k" if told_true_k(given) else k or "unknown"
        if label in without_k:
            k = "by the prior" if has_k(given.get("prior") or {}) else "none"
        replicates = settings.pop("replicates")
        yield [names.level(label), sampler, str(k), str(replicates), _words(settings) or "defaults"]


def _with_arms(by_arm: Mapping[str, Iterable[list[str]]]) -> Iterator[list[str]]:
    """The rows that every arm shares, once, and then each arm's own."""
    rows = {arm: list(map(tuple, each)) for arm, each in by_arm.items()}
    counts = Counter(row for each in rows.values() for row in each)
    shared = {row for row, count in counts.items() if count == len(rows) > 1}
    yield from (["every arm", *row] for row in counts if row in shared)
    yield from ([arm, *row] for arm, each in rows.items() for row in each if row not in shared)


def description_tables(arms: Arms, names: Names) -> Iterator[TextTable]:
    for name, header, rows_of in (
        ("design", ["Factor", "Level", "Value"], _design_rows),
        ("priors", ["Prior", "Key", "Value"], _prior_rows),
        ("methods", ["Method", "Sampler", "k", "Replicates", "Settings"], _method_rows),
    ):
        if arms.is_tree:
            by_arm = {str(arm.name): rows_of(arms.having([arm]), names) for arm in arms}
            rows = ([names.level(arm), *row] for arm, *row in _with_arms(by_arm))
            yield _text_table(name, name.capitalize(), ["Arm", *header], rows)
        else:
            yield _text_table(name, name.capitalize(), header, rows_of(arms, names))
    metrics = {name: x for arm in arms for name, x in arm.study.get("metrics", {}).items()}
    if metrics:
        rows = ([name, given["kind"], given["callable"]] for name, given in metrics.items())
        yield _text_table("own_metrics", "Metrics", ["Metric", "Kind", "Function"], rows)


def failures_of(arms: Arms) -> list[dict[str, Any]]:
    return [entry | {"arm": arm.name} for arm in arms for entry in arm.records("failures")]


def metric_error_table(arms: Arms) -> TextTable:
    """Fits that were kept, although a metric raised on them."""
    entries = (entry for arm in arms for entry in arm.records("metric_errors"))
    counts = Counter((entry["metric"], entry["method"], entry["cause"]) for entry in entries)
    rows = [[*key, str(count)] for key, count in counts.most_common(MOST_MESSAGES)]
    header = ["Metric", "Method", "Cause", "Fits"]
    return TextTable(
        "metric_errors", "Metrics that raised", header, rows, 3, len(counts) - len(rows)
    )


def failure_table(arms: Arms, failures: Sequence[dict[str, Any]]) -> TextTable:
    """Each distinct cause, most frequent first, with the first fit that gave it."""
    keys = [(each["method"], each["status"], each["cause"]) for each in failures]
    first = dict(zip(reversed(keys), reversed(failures), strict=True))
    naming = [*varying(arms.cells, arms.factors[:-1]), "replicate"]
    rows = [
        [
            key[0],
            "failed" if key[1] == FAILED else "timed out",
            key[2],
            ", ".join(f"{name} = {first[key][name]}" for name in naming if name in first[key]),
            str(count),
        ]
        for key, count in Counter(keys).most_common(MOST_MESSAGES)
    ]
    header = ["Method", "Status", "Cause", "First at", "Fits"]
    return TextTable("failures", "Failures", header, rows, 4, len(first) - len(rows))


def version_table(arms: Arms) -> TextTable:
    rows = (
        [
            *(str(run[key]) for key in ("started", "platform", "python")),
            ", ".join(f"{package} {version}" for package, version in run["versions"].items()),
        ]
        for run in arms.study["runs"]
    )
    return _text_table("versions", "Runs", ["Started", "Platform", "Python", "Packages"], rows)
