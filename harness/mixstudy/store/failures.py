"""failures.jsonl: why a fit failed or a metric raised. A line is written before its status."""

import json
from collections.abc import Mapping
from contextlib import suppress
from sys import intern
from typing import Any

import numpy as np

from mixstudy.store.files import Claim, read_file
from mixstudy.store.layout import Layout
from mixstudy.store.manifest import MAIN
from mixstudy.store.reader import Snapshot
from mixstudy.store.results import About, Measured
from mixstudy.variables import Status

FAILURES = "failures.jsonl"


def lines_of(layout: Layout, messages: Mapping[About, str]) -> bytes:
    """Each line names its fit by labels, which stay true however the cube grows."""
    lines = []
    for (fit, metric), message in messages.items():
        grid = layout.grid_of(fit)
        entry = {"arm": grid.arm, "fit": grid.labels_of(fit), "metric": metric, "message": message}
        lines.append(json.dumps(entry) + "\n")
    return "".join(lines).encode()


def append_lines(claim: Claim, lines: bytes) -> None:
    if lines:
        claim.append(claim.folder / FAILURES, b"\n" + lines)  # after any line torn by a kill


def replace_lines(claim: Claim, lines: bytes) -> None:
    if lines or (claim.folder / FAILURES).exists():
        with claim.durably():
            claim.put(claim.folder / FAILURES, lines)


def _about(snapshot: Snapshot, entry: dict[str, Any]) -> About:
    if "index" in entry and snapshot.manifest.format_version == 1:
        return About(int(np.ravel_multi_index(entry["index"], snapshot.layout.grids[MAIN].shape)))
    return About(snapshot.layout.grids[entry["arm"]].fit_of(entry["fit"]), entry["metric"])


def read_messages(snapshot: Snapshot) -> dict[About, str]:
    """The latest message for each fit that failed, and for each metric that raised."""
    troubles = {"": snapshot.status >= Status.FAILED} | {
        metric: states == Measured.RAISED for metric, states in snapshot.measured.items()
    }
    messages = {
        About(fit, metric): f"its message is missing from {FAILURES}"
        for metric, troubled in troubles.items()
        for fit in np.flatnonzero(troubled).tolist()
    }
    for line in ((messages and read_file(snapshot.folder / FAILURES)) or b"").splitlines():
        # A line may be torn by a kill, or be about a part of the cube that came or went since.
        with suppress(ValueError, LookupError, TypeError):
            entry = json.loads(line)
            if (about := _about(snapshot, entry)) in messages:
                messages[about] = intern(entry["message"])
    return messages
