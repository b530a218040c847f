"""`mixstudy status`: how far a study has come, and why fits failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixstudy.store.changes import listed
from mixstudy.store.layout import Grid, label_order
from mixstudy.store.reader import Snapshot, take_snapshot
from mixstudy.store.results import Measured
from mixstudy.study.loading import check_arm, troubles_of
from mixstudy.variables import Status

COUNTS = ["to do", "ok", "unreliable", "failed", "timed out"]
EXAMPLES = 20  # of the messages of each method, and of each metric


def _count_by_cell(snapshot: Snapshot, grid: Grid) -> pd.DataFrame:
    """A row for each cell that some run asked for, and a column for each status."""
    status = grid.part(snapshot.status)
    counted = grid.asked_by(snapshot.manifest.arms[grid.arm].plans) | (status != Status.NOT_RUN)
    cells = np.nonzero(counted.any(axis=-1))
    columns, ranks = {}, []
    for (factor, labels), at in zip(grid.axes.items(), cells, strict=True):
        in_order = sorted(range(len(labels)), key=[*map(label_order, labels)].__getitem__)
        ranks.append(np.argsort(in_order)[at])
        if len(set(at)) > 1 or factor == "method":
            columns[factor] = np.array(labels, object)[at]
    for name, flag in zip(COUNTS, Status, strict=True):
        columns[name] = ((status == flag) & counted).sum(axis=-1)[cells]
    return pd.DataFrame(columns).iloc[np.lexsort(ranks[::-1])]


def describe_status(folder: Path, every_failure: bool = False) -> str:
    snapshot = take_snapshot(folder)
    manifest = snapshot.manifest
    check_arm(manifest, None, folder)
    tables = {grid.arm: _count_by_cell(snapshot, grid) for grid in snapshot.layout}
    totals = np.sum([table[COUNTS].to_numpy().sum(axis=0) for table in tables.values()], 0).tolist()
    each = ", ".join(f"{count:,} {name}" for name, count in zip(COUNTS, totals, strict=True))
    lines = [f"{manifest.name}: {sum(totals[1:]):,} of {sum(totals):,} fits done ({each})"]
    if len(shards := {tuple(run.get("shard", ())) for run in manifest.runs}) == 1 and all(shards):
        (number, count), fits = shards.pop(), manifest.runs[-1]["fits_in_shard"]
        lines.append(f"This folder is shard {number}/{count}, which takes {fits:,} of them.")
    for arm, table in tables.items():
        lines += ["", *[f"Arm {arm}"] * manifest.has_arms, table.to_string(index=False)]
    for notice in [*snapshot.notices(), *_older_definitions(snapshot)]:
        lines += ["", notice]
    for title, key in (("Failures", "method"), ("Metrics that gave no number", "metric")):
        troubles = (
            each for each in troubles_of(snapshot) if ("metric" in each) == (key == "metric")
        )
        if (
            found := [each["message"] for each in troubles]
            if every_failure
            else _some(troubles, key)
        ):
            lines += ["", title, *found]
    return "\n".join([*lines, *map("\n{}".format, _metric_notices(snapshot))])


def _older_definitions(snapshot: Snapshot) -> list[str]:
    methods: defaultdict[str, list[str]] = defaultdict(list)
    for method in snapshot.manifest.methods:
        if names := snapshot.held[method] & snapshot.manifest.redefined(method):
            methods[", ".join(sorted(names))].append(method)
    return [
        f"The fits of {listed(labels)} hold these as another release defined them: {names}."
        for names, labels in methods.items()
    ]


def _metric_notices(snapshot: Snapshot) -> list[str]:
    counts = {
        name: int((each == Measured.RAISED).sum()) for name, each in snapshot.measured.items()
    }
    return [
        f"The metric {name} gave no number for {count:,} fits, and is NaN for them."
        for name, count in counts.items()
        if count
    ]


def _some(troubles: Iterable[dict[str, Any]], key: str) -> list[str]:
    # Each cause gets a line before any gets a second, so that a common one hides no rare one.
    examples: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    totals: Counter[str] = Counter()
    for trouble in troubles:
        totals[trouble[key]] += 1
        causes = examples[trouble[key]]
        if trouble["cause"] in causes or len(causes) < EXAMPLES:
            messages = causes.setdefault(trouble["cause"], [])
            messages += [trouble["message"]][: EXAMPLES - len(messages)]
    lines = []
    for name, causes in examples.items():
        in_turn = [message for turn in zip_longest(*causes.values()) for message in turn if message]
        lines += in_turn[:EXAMPLES]
        if (hidden := totals[name] - len(in_turn[:EXAMPLES])) > 0:
            lines.append(f"and {hidden:,} more of {key} {name}; --all lists them")
    return lines
