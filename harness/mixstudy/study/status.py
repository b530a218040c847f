"""`mixstudy status`: how far a study has come, and why fits failed."""

from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from mixstudy.store.factors import FACTORS
from mixstudy.store.manifest import label_order
from mixstudy.store.reader import Snapshot, take_snapshot
from mixstudy.study.loading import damage_notice, failures_of
from mixstudy.variables import Status

COUNTS = ["to do", "ok", "unreliable", "failed", "timed out"]
FAILURES_A_METHOD = 20


def count_by_cell(snapshot: Snapshot) -> pd.DataFrame:
    """A row for each cell that some run asked for, and a column for each status."""
    manifest = snapshot.manifest
    counted = manifest.asked_by(*manifest.plans) | (snapshot.status != Status.NOT_RUN)
    counts = {
        name: ((snapshot.status == flag) & counted).sum(axis=-1).ravel()
        for name, flag in zip(COUNTS, Status, strict=True)
    }
    cells = pd.MultiIndex.from_product([manifest.axes[factor] for factor in FACTORS], names=FACTORS)
    table: pd.DataFrame = pd.DataFrame(counts, cells)[counted.any(axis=-1).ravel()]
    in_order = sorted(table.index, key=lambda cell: [*map(label_order, cell)])
    return table.reindex(pd.MultiIndex.from_tuples(in_order, names=FACTORS)).reset_index()


def describe_status(folder: Path, every_failure: bool = False) -> str:
    snapshot = take_snapshot(folder)
    table = count_by_cell(snapshot)
    totals = table[COUNTS].sum()
    shown = [factor for factor in FACTORS if table[factor].nunique() > 1 or factor == "method"]
    lines = [
        f"{snapshot.manifest.study['name']}: {totals.sum() - totals['to do']:,} of "
        f"{totals.sum():,} fits done ({', '.join(f'{n:,} {name}' for name, n in totals.items())})",
        "",
        table[[*shown, *COUNTS]].to_string(index=False),
    ]
    if damaged := int(snapshot.damaged.sum()):
        lines += ["", damage_notice(damaged)]
    if failures := _failure_lines(snapshot, every_failure):
        lines += ["", "Failures", *failures]
    return "\n".join(lines)


def _failure_lines(snapshot: Snapshot, every_failure: bool) -> list[str]:
    if every_failure:
        return [failure["message"] for failure in failures_of(snapshot)]
    # Each cause gets a line before any gets a second, so that a common one hides no rare one.
    examples: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    totals: defaultdict[str, int] = defaultdict(int)
    for failure in failures_of(snapshot):
        totals[failure["method"]] += 1
        causes = examples[failure["method"]]
        if failure["cause"] in causes or len(causes) < FAILURES_A_METHOD:
            messages = causes.setdefault(failure["cause"], [])
            messages += [failure["message"]][: FAILURES_A_METHOD - len(messages)]
    lines = []
    for method, causes in examples.items():
        in_turn = [message for turn in zip_longest(*causes.values()) for message in turn if message]
        lines += in_turn[:FAILURES_A_METHOD]
        if (hidden := totals[method] - len(in_turn[:FAILURES_A_METHOD])) > 0:
            lines.append(f"and {hidden:,} more of method {method}; --all lists them")
    return lines
