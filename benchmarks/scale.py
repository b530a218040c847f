"""What the harness itself costs. Each run is a fresh `mixstudy run`, timed with its start-up."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

import mixstudy
from benchmarks.common import show
from mixstudy.design.spec import read_study
from mixstudy.execution.backlog import MAX_BATCH, TASKS_A_SECOND, Backlog
from mixstudy.execution.buffer import Buffer
from mixstudy.execution.pools import local_pool
from mixstudy.store.adoption import adopt
from mixstudy.store.files import claimed
from mixstudy.store.reader import take_snapshot
from mixstudy.store.results import Results
from mixstudy.store.writer import Writer
from mixstudy.study.preparation import Request
from mixstudy.variables import VARIABLES

PLUGIN = "def fit(y, prior, rng):\n    return rng.dirichlet([1.0] * prior.k_max)\n"
TRIVIAL = """\
seed = {seed}
replicates = {replicates}
priors.default.k_max = 10
methods.trivial.callable = "trivial:fit"
[design]
n = [10, 20, 30, 40, 50]
means = {{ a = [0, 2], b = [0, 4], c = [0, 2, 4], d = [0, 4, 8] }}
"""
TRIVIAL_CELLS, REAL_REPLICATES = 20, 100
REAL = """\
seed = {seed}
replicates = {replicates}
methods.known_k.sampler = "gibbs"
methods.rjmcmc.sampler = "rjmcmc"
[design]
n = [100, 500]
means = {{ heterogeneous = [-3, 0, 4, 11, 16], homogeneous = [0, 2, 4, 6, 8] }}
"""


class Cost(NamedTuple):
    wall: float
    cpu: float  # of the command and all its processes
    own_cpu: float  # of the command's own process
    megabytes: float  # the peak of that process


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(*words):
    start, cpu_before = time.perf_counter(), children_cpu()
    command = [sys.executable, "-m", "mixstudy", *map(str, words)]
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        peak = own_cpu = 0.0
        while process.poll() is None:
            with suppress(psutil.Error):
                peak, own_cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.05)
        if process.returncode:
            output.seek(0)
            sys.exit(output.read())
    return Cost(time.perf_counter() - start, children_cpu() - cpu_before, own_cpu, peak / 1e6)


def run(scratch, template, replicates, workers, seed):
    spec, folder = scratch / "study.toml", Path(tempfile.mkdtemp(dir=scratch))
    spec.write_text(template.format(replicates=replicates, seed=seed))
    cost = measure("run", spec, "--out", folder, "--workers", workers)
    if not np.isin(take_snapshot(folder).status, [1, 2]).all():
        sys.exit("some fits failed")
    return cost, folder


def trivial_fits(scratch, rng, samples):
    """Fits that cost next to nothing, so that the driver and the store are what is measured."""
    (scratch / "trivial.py").write_text(PLUGIN)
    rows = {}
    for fits in (100_000, 1_000_000):
        cost, folder = run(scratch, TRIVIAL, fits // TRIVIAL_CELLS, 2, rng.integers(10**6))
        sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
        summary = measure("summary", folder)
        rows[f"{fits:,}"] = {
            "seconds": cost.wall,
            "fits a second": fits / cost.wall,
            "driver MB": cost.megabytes,
            "files": len(sizes),
            "disk MB": sum(sizes) / 1e6,
            "summary seconds": summary.wall,
            "summary MB": summary.megabytes,
        }
    show("Trivial fits on two workers", pd.DataFrame(rows))


def shapes(scratch, rng, samples):
    """Many arms and many swept cells, beside a plain study of as many fits that cost little."""
    (scratch / "trivial.py").write_text(PLUGIN)
    head = TRIVIAL.partition("[design]")[0] + "[design]\nn = [10, 20]\n"
    seed, rows = rng.integers(10**6), {}
    for size in (1, 10):
        fits, arms, cells = 20_000 * size, 200 * size, 20_000 * size
        spacings = [1 + step / 1000 for step in range(cells // 2)]
        studies = {
            "plain": (TRIVIAL, TRIVIAL_CELLS),
            f"{arms:,} arms": (
                head + "".join(f"[arms.a{at}]\nmeans = [0, {at + 1}]\n" for at in range(arms)),
                2 * arms,
            ),
            f"{cells:,} swept cells": (
                f"{head}means.k = 2\nmeans.spacing.sweep = {spacings}\n",
                cells,
            ),
        }
        for name, (template, count) in studies.items():
            cost, folder = run(scratch, template, fits // count, 2, seed)
            summary = measure("summary", folder, "--csv")
            rows[name, fits] = {
                "run, CPU s": cost.cpu,
                "summary, CPU s": summary.cpu,
                "both, CPU us a fit": (both := 1e6 * (cost.cpu + summary.cpu) / fits),
                "over plain": both / rows["plain", fits]["both, CPU us a fit"]
                if name != "plain"
                else 1,
                "driver MB": cost.megabytes,
                "summary MB": summary.megabytes,
                "files": sum(path.is_file() for path in folder.rglob("*")),
            }
    show("Trivial fits in studies of other shapes", pd.DataFrame(rows).T)


def real_fits(scratch, rng, samples):
    seed, rows = rng.integers(10**6), {}
    run(scratch, REAL, 1, 1, seed)  # compiles the kernels if they are not cached
    for workers in (1, 2):
        cost, folder = run(scratch, REAL, REAL_REPLICATES, workers, seed)
        cube = mixstudy.load(folder)
        fitting = float(cube["seconds"].sum())
        rows[workers] = {
            "fits": cube["status"].size,
            "seconds": cost.wall,
            "speed-up": rows[1]["seconds"] / cost.wall if rows else 1,
            "fits' CPU seconds": fitting,
            "harness adds, %": 100 * (cost.cpu / fitting - 1),
            "driver's share, %": 100 * cost.own_cpu / fitting,
        }
    show("Default gibbs and rjmcmc fits, by workers", pd.DataFrame(rows))


def seconds_to_store_a_fit(scratch):
    """Random numbers in every variable: more than any sampler gives, and incompressible."""
    (spec := scratch / "study.toml").write_text(REAL.format(replicates=25_000, seed=1))
    state = Request(read_study(spec)).extension(scratch)
    sizes, rng = state.manifest.arms["main"].sizes, np.random.default_rng(0)
    values = {
        name: rng.random((MAX_BATCH, sizes[variable.axis]) if variable.axis else MAX_BATCH)
        for name, variable in VARIABLES.items()
    } | {"status": np.ones(MAX_BATCH)}
    backlog = Backlog(state.layout, state.asked)
    backlog.record_cost(MAX_BATCH, 1.0)
    with claimed(scratch) as claim:
        adopt(claim, state.manifest, None)
        buffer, start = Buffer(Writer(claim, state.manifest)), time.perf_counter()
        while backlog.size:
            fits = backlog.take(threads=1)
            buffer.add(Results(fits, {name: rows[: len(fits)] for name, rows in values.items()}))
            buffer.flush_if_due(threads=1)
        buffer.flush()
    return (time.perf_counter() - start) / state.asked.size


def seconds_for_a_task(tasks=500):
    with local_pool(2) as pool:
        start = time.process_time()
        for task in range(tasks):
            pool.client.submit(abs, task).result()
        return (time.process_time() - start) / tasks


def feed(scratch, rng, samples):
    store, task = seconds_to_store_a_fit(scratch), seconds_for_a_task()
    rate = (1 - TASKS_A_SECOND * task) / store
    print(f"\nStoring a fit takes {1e6 * store:.0f} us, and a task {1e3 * task:.1f} ms.")
    print(f"At {TASKS_A_SECOND} tasks a second, one driver takes in {rate:,.0f} fits a second:")
    for seconds in (0.01, 0.1):
        print(f"  {rate * seconds:,.0f} cores of fits that take {1e3 * seconds:.0f} ms")
