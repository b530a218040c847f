"""`mixstudy plan`: what a run would cost, from a short pilot that stores nothing."""

import math
import pickle
from collections.abc import Iterator
from contextlib import closing
from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from dask.utils import format_bytes, format_time

from mixstudy.design.spec import Study
from mixstudy.execution.supervisor import Supervisor
from mixstudy.execution.workload import Workload
from mixstudy.numerics.arrays import Bools, Ints
from mixstudy.store.extension import Extension
from mixstudy.store.layout import groups
from mixstudy.store.metadata import coordinates_of
from mixstudy.store.reader import cubes_of
from mixstudy.store.results import Results
from mixstudy.study.preparation import Request, describe_redoing
from mixstudy.variables import Status

PILOT_FITS = 64  # the most for one method at one n
Group = tuple[str, int, int]  # a method, with all that it is swept into, a d and an n


@dataclass
class Cost:
    """Of one method's fits at one n."""

    seconds: float = math.nan
    numbers: float = 0.0  # stored for each fit, zeros and NaN aside
    variables: frozenset[str] = frozenset()
    note: str = ""


def describe_plan(request: Request, folder: Path, pilot_seconds: float) -> str:
    study, extension = request.study, request.extension(folder)
    asked, to_do = extension.asked, extension.to_do
    workload = request.workload(extension)
    workload.study = _with_time_limit(study, max(pilot_seconds, 1.0))
    members, replicates = _groups(study, extension)
    costs = dict(_pilot(workload, members, to_do, pilot_seconds))

    rows = []
    for group, cost in costs.items():
        (method, d, n), fits, left = group, len(members[group]), int(to_do[members[group]].sum())
        rows.append(
            {
                "method": method,
                "d": d,
                "n": n,
                "fits": fits,
                "done": fits - left,
                "to do": left,
                "seconds a fit": cost.seconds,
                "core-hours": left * cost.seconds / 3600 if left else 0.0,
                "MCSE of a share": 0.5 / math.sqrt(replicates[group]),
                "": cost.note,
                "bytes": 8 * fits * (cost.numbers + 1),
            }
        )
    table = pd.DataFrame(rows).sort_values(["method", "d", "n"])
    if (table["d"] == 1).all():
        del table["d"]
    hours, size = table["core-hours"].sum(), table.pop("bytes").sum()
    files = _count_files(extension, frozenset().union(*(cost.variables for cost in costs.values())))
    usual = max(replicates.values())
    return "\n".join(
        [
            f"{study.name}: {asked.sum():,} fits, {asked.sum() - to_do.sum():,} done and "
            f"{to_do.sum():,} to do, in {folder}",
            *(f"Note: {note}." for note in describe_redoing(extension)),
            "",
            table.to_string(index=False, float_format="{:.3g}".format, na_rep="-"),
            "",
            f"Time: about {hours:.3g} core-hours ({format_time(3600 * hours)} on one core).",
            f"Disk: about {format_bytes(int(size) + 1000 * files)} in {files:,} files.",
            "Monte Carlo error: a share, such as k_accuracy, has at most the standard error in the "
            f"table.\nWith {usual:,} replicates, 95% coverage has "
            f"{math.sqrt(0.95 * 0.05 / usual):.2g}, and a mean has "
            f"{1 / math.sqrt(usual):.2g} of one fit's standard deviation.",
        ]
    )


def _with_time_limit(study: Study, seconds: float) -> Study:
    hurried = copy(study)
    hurried.methods = {
        label: replace(method, time_limit=min(study.time_limit_for(label), seconds))
        for label, method in study.methods.items()
    }
    return hurried


def _groups(study: Study, extension: Extension) -> tuple[dict[Group, Ints], dict[Group, int]]:
    """The asked fits of each group over all arms, and the fewest replicates that it has."""
    numbers: dict[Group, int] = {}
    replicates: dict[Group, int] = {}
    group_of = np.zeros(extension.layout.size, np.int32)
    for name, arm in study.arms.items():
        grid, methods = extension.layout.grids[name], arm.factors["method"]
        for d, labels in (arm.dimensions() or {1: {}}).items():
            is_of_d = np.ones(grid.shape, bool)
            for factor, chosen in labels.items():
                others = set(grid.axes[factor]).difference(chosen)
                along = np.moveaxis(is_of_d, list(grid.axes).index(factor), 0)
                along[[grid.positions[factor][each] for each in others]] = False
            for label, n in product(methods.values, arm.factors["n"].values):
                group, region = (methods.stem(label), d, n), grid.region({"method": label, "n": n})
                part = grid.part(group_of)[region]
                part[is_of_d[region]] = numbers.setdefault(group, len(numbers))
                replicates[group] = min(arm.replicates_for(label), replicates.get(group, 2**62))
    fits = np.flatnonzero(extension.asked)
    members = (fits[rows] for rows in groups(group_of[fits]))
    return dict(zip(numbers, members, strict=True)), replicates


def _count_files(extension: Extension, variables: frozenset[str]) -> int:
    files = 3  # the manifest, its spare and the lock
    for cube in cubes_of(Path(), extension.manifest, extension.layout).values():
        asked = cube.grid.part(extension.asked)
        blocks = sum(bool(asked[block].any()) for block in cube.grid.blocks())
        described = len(variables | cube.columns.keys()) + len(cube.checks) + 2
        files += blocks * (len(variables) + len(cube.checks)) + described
        files += 2 * len(coordinates_of(cube))
    return files


def _pilot(
    workload: Workload, members: dict[Group, Ints], to_do: Bools, seconds: float
) -> Iterator[tuple[Group, Cost]]:
    """Time each method from the smallest n up. Once time is short, scale its cost by n."""
    sizes: dict[tuple[str, int], list[int]] = {}
    for method, d, n in sorted(members):
        sizes.setdefault((method, d), []).append(n)
    with closing(Supervisor(pickle.dumps(workload))) as supervisor:
        for (method, d), ns in sizes.items():
            left, cost, last_n = seconds / len(sizes), Cost(), 1
            for n in ns:
                if left < 0:
                    cost = replace(cost, seconds=cost.seconds * n / last_n)
                    cost.note = cost.note or "scaled by n"
                else:
                    pending = members[method, d, n][to_do[members[method, d, n]]]
                    fits = pending if len(pending) else members[method, d, n]
                    # A few, from all over the design.
                    some = np.random.default_rng(0).choice(fits, min(PILOT_FITS, len(fits)), False)
                    budget = seconds / len(sizes) / len(ns) / 2 if len(pending) else 0.0
                    results, spent = supervisor.fit_batch(some, budget)
                    cost, left = _cost_of(results, spent), left - spent
                last_n = n
                yield (method, d, n), cost


def _cost_of(results: Results, seconds: float) -> Cost:
    fits = len(results.fits)
    numbers = sum(np.count_nonzero(np.nan_to_num(column)) for column in results.values.values())
    held = frozenset(name for name, column in results.values.items() if not np.isnan(column).all())
    cost = Cost(seconds / fits, numbers / fits, held)
    if (results.status == Status.TIMED_OUT).any():
        cost.note = "at least: the pilot stopped it"
    elif results.messages:
        metric = min(about.metric for about in results.messages)
        causes = [text for about, text in results.messages.items() if about.metric == metric]
        what = f"gave no {metric}" if metric else "failed"
        cost.note = f"{len(causes)} of {fits} {what}: {min(causes)}"
    return cost
