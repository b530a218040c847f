"""`mixstudy plan`: what a run would cost, from a short pilot that stores nothing."""

import math
import pickle
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from dask.utils import format_bytes, format_time

from mixstudy.design.spec import Study
from mixstudy.execution.job import Job
from mixstudy.execution.supervisor import Supervisor
from mixstudy.numerics.arrays import Bools, Ints
from mixstudy.store.factors import FACTORS
from mixstudy.store.manifest import Manifest
from mixstudy.store.results import Results
from mixstudy.study.extension import extend, find_sources
from mixstudy.variables import VARIABLES, Status

_N, _METHOD = FACTORS.index("n"), FACTORS.index("method")
PILOT_FITS = 64  # the most for one method at one n


@dataclass
class Cost:
    """Of one method's fits at one n."""

    seconds: float = math.nan
    numbers: float = 0.0  # stored for each fit, zeros and NaN aside
    variables: frozenset[str] = frozenset()
    note: str = ""


def describe_plan(study: Study, folder: Path, pilot_seconds: float, recompute: bool) -> str:
    sources = find_sources(study)
    extension = extend(folder, study, sources, recompute)
    manifest, asked = extension.manifest, extension.asked
    to_do = asked & (extension.status == Status.NOT_RUN)
    job = Job(_with_time_limit(study, max(pilot_seconds, 1.0)), sources, manifest)
    costs = dict(_pilot(job, asked, to_do, pilot_seconds))

    rows = []
    for (method, n), cost in costs.items():
        fits, left = (int(_group(manifest, each, method, n).sum()) for each in (asked, to_do))
        rows.append(
            {
                "method": method,
                "n": n,
                "fits": fits,
                "done": fits - left,
                "to do": left,
                "seconds a fit": cost.seconds,
                "core-hours": left * cost.seconds / 3600 if left else 0.0,
                "MCSE of a share": 0.5 / math.sqrt(study.replicates_for(method)),
                "": cost.note,
                "bytes": 8 * fits * (cost.numbers + 1),
            }
        )
    table = pd.DataFrame(rows).sort_values(["method", "n"])
    hours, size = table["core-hours"].sum(), table.pop("bytes").sum()
    variables = frozenset().union(*(cost.variables for cost in costs.values()))
    blocks = sum(bool(asked[block].any()) for block in manifest.blocks())
    files = blocks * (len(variables) + 1) + len(VARIABLES) + 2 * (len(FACTORS) + 3) + 5
    return "\n".join(
        [
            f"{study.name}: {asked.sum():,} fits, {asked.sum() - to_do.sum():,} done and "
            f"{to_do.sum():,} to do, in {folder}",
            "",
            table.to_string(index=False, float_format="{:.3g}".format, na_rep="-"),
            "",
            f"Time: about {hours:.3g} core-hours ({format_time(3600 * hours)} on one core).",
            f"Disk: about {format_bytes(int(size) + 150_000)} in {files:,} files.",
            "Monte Carlo error: a share, such as k_accuracy, has at most the standard error in the "
            f"table.\nWith {study.replicates:,} replicates, 95% coverage has "
            f"{math.sqrt(0.95 * 0.05 / study.replicates):.2g}, and a mean has "
            f"{1 / math.sqrt(study.replicates):.2g} of one fit's standard deviation.",
        ]
    )


def _with_time_limit(study: Study, seconds: float) -> Study:
    methods = {
        label: replace(method, time_limit=min(study.time_limit_for(label), seconds))
        for label, method in study.methods.items()
    }
    return study.model_copy(update={"methods": methods})


def _group(manifest: Manifest, chosen: Bools, method: str, n: int) -> Bools:
    at = {_N: manifest.axes["n"].index(n), _METHOD: manifest.axes["method"].index(method)}
    return chosen[tuple(slice(at[d], at[d] + 1) if d in at else slice(None) for d in range(8))]


def _sample_of(manifest: Manifest, chosen: Bools, method: str, n: int) -> Ints:
    """A few of a group's fits, from all over the design."""
    group = _group(manifest, chosen, method, n)
    fits = np.flatnonzero(group)
    picked = np.random.default_rng(0).choice(fits, min(PILOT_FITS, len(fits)), replace=False)
    index = np.array(np.unravel_index(picked, group.shape))
    index[_N], index[_METHOD] = manifest.axes["n"].index(n), manifest.axes["method"].index(method)
    return np.asarray(np.ravel_multi_index(tuple(index), manifest.shape), np.int64)


def _pilot(
    job: Job, asked: Bools, to_do: Bools, seconds: float
) -> Iterator[tuple[tuple[str, int], Cost]]:
    """Time each method from the smallest n up. Once time is short, scale its cost by n."""
    methods, sizes = list(job.study.methods), sorted(job.study.design.n)
    with closing(Supervisor(pickle.dumps(job))) as supervisor:
        for method in methods:
            left, cost, last_n = seconds / len(methods), Cost(), 1
            for n in sizes:
                if left < 0:
                    cost = replace(cost, seconds=cost.seconds * n / last_n)
                    cost.note = cost.note or "scaled by n"
                else:
                    pending = _group(job.manifest, to_do, method, n).any()
                    fits = _sample_of(job.manifest, to_do if pending else asked, method, n)
                    budget = seconds / len(methods) / len(sizes) / 2 if pending else 0.0
                    results, spent = supervisor.fit_batch(fits, budget)
                    cost, left = _cost_of(results, spent), left - spent
                last_n = n
                yield (method, n), cost


def _cost_of(results: Results, seconds: float) -> Cost:
    fits, status = len(results.fits), results.values["status"]
    numbers = sum(np.count_nonzero(np.nan_to_num(column)) for column in results.values.values())
    cost = Cost(seconds / fits, numbers / fits, frozenset(results.values))
    if (status == Status.TIMED_OUT).any():
        cost.note = "at least: the pilot stopped it"
    elif results.messages:
        cost.note = f"{len(results.messages)} of {fits} failed: {min(results.messages.values())}"
    return cost
