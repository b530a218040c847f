"""The study's design, priors, methods, failures and versions, as tables of text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import xarray as xr

from mixstudy_analysis.layout import DIMENSIONS, FACTORS, FAILED, levels, records, study, varying
from mixstudy_analysis.tables.contents import Table

DESCRIPTION_NAMES = ("design", "priors", "methods")
MOST_MESSAGES = 50
_FROM_SAMPLE = {"mean_center": "the sample's midrange", "mean_sd": "the sample's range, R"}


def _words(value: Any) -> str:
    if isinstance(value, Mapping):
        if "rate_times_range_squared" in value:
            return f"Gamma({value['shape']:g}, {value['rate_times_range_squared']:g} / R^2)"
        given = (f"{key} = {_words(each)}" for key, each in value.items() if each is not None)
        return ", ".join(given)
    if isinstance(value, list):
        return ", ".join(map(_words, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _text_table(name: str, title: str, header: list[str], rows: Iterable[list[str]]) -> Table:
    return Table(name, title, header, list(rows), len(header))


def _method_row(label: str, given: dict[str, Any]) -> list[str]:
    settings = dict(given)
    sampler = settings.pop("sampler", None) or settings.pop("callable")
    k = settings.pop("k", None) or ("true k" if sampler == "gibbs" else "unknown")
    replicates = settings.pop("replicates")
    return [label, sampler, str(k), str(replicates), _words(settings) or "defaults"]


def description_tables(cube: xr.Dataset) -> Iterator[Table]:
    spec = study(cube)
    design = [
        [factor, label, _words(spec["design"][factor][label])]
        for factor in FACTORS[: FACTORS.index("n")]
        for label in levels(cube, factor)
    ]
    design.append(["n", "", _words(levels(cube, "n"))])
    yield _text_table("design", "Design", ["Factor", "Level", "Value"], design)
    priors = [
        [label, key, _FROM_SAMPLE[key] if value is None else _words(value)]
        for label in levels(cube, "prior")
        for key, value in spec["priors"][label].items()
    ]
    yield _text_table("priors", "Priors", ["Prior", "Key", "Value"], priors)
    methods = (_method_row(label, spec["methods"][label]) for label in levels(cube, "method"))
    header = ["Method", "Sampler", "k", "Replicates", "Settings"]
    yield _text_table("methods", "Methods", header, methods)


def failure_table(cube: xr.Dataset) -> Table:
    """Each distinct cause, most frequent first, with the first fit that gave it."""
    failures = records(cube, "failures")
    keys = [(each["method"], each["status"], each["cause"]) for each in failures]
    first = dict(zip(reversed(keys), reversed(failures), strict=True))
    naming = [name for name in (*varying(cube), DIMENSIONS[-1]) if name != "method"]
    rows = [
        [
            key[0],
            "failed" if key[1] == FAILED else "timed out",
            key[2],
            ", ".join(f"{name} = {first[key][name]}" for name in naming),
            str(count),
        ]
        for key, count in Counter(keys).most_common(MOST_MESSAGES)
    ]
    header = ["Method", "Status", "Cause", "First at", "Fits"]
    return Table("failures", "Failures", header, rows, 4, len(first) - len(rows))


def version_table(cube: xr.Dataset) -> Table:
    rows = (
        [
            *(str(run[key]) for key in ("started", "platform", "python")),
            ", ".join(f"{package} {version}" for package, version in run["versions"].items()),
        ]
        for run in study(cube)["runs"]
    )
    return _text_table("versions", "Runs", ["Started", "Platform", "Python", "Packages"], rows)
