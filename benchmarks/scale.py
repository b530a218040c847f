"""What the harness itself costs.

    python benchmarks/scale.py trivial [--fits 100000 1000000]
    python benchmarks/scale.py real [--replicates 150]
    python benchmarks/scale.py feed

`trivial` runs fits that cost next to nothing, and so measures the driver and the store. `real`
runs both samplers at their default settings on one worker and on two. Each run is a fresh
`mixstudy run`, timed from outside with its start-up. `feed` times the driver's two costs,
storing a fit with every variable and handling a task, and works out how many cores it can feed.
Use an otherwise idle machine.
"""

import argparse
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

import mixstudy
from mixstudy.cube.results import Results
from mixstudy.cube.variables import VARIABLES
from mixstudy.cube.writer import adopt
from mixstudy.execution.backlog import MAX_BATCH, TASKS_A_SECOND, Backlog
from mixstudy.execution.buffer import Buffer
from mixstudy.execution.extension import extend
from mixstudy.execution.pools import local_pool
from mixstudy.study.spec import read_study

PLUGIN = "def fit(y, prior, rng):\n    return rng.dirichlet([1.0] * prior.k_max)\n"
TRIVIAL = """\
seed = 1
replicates = {replicates}
priors.default.k_max = 10
methods.trivial.callable = "trivial:fit"
[design]
n = [10, 20, 30, 40, 50]
means = {{ a = [0, 2], b = [0, 4], c = [0, 2, 4], d = [0, 4, 8] }}
"""
TRIVIAL_CELLS = 20
REAL = """\
seed = 1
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


def run(scratch, template, replicates, workers):
    spec, folder = scratch / "study.toml", Path(tempfile.mkdtemp(dir=scratch))
    spec.write_text(template.format(replicates=replicates))
    cost = measure("run", spec, "--out", folder, "--workers", workers)
    cube = mixstudy.load(folder)
    if not cube["status"].isin([1, 2]).all():
        sys.exit("some fits failed")
    return cost, folder, cube


def trivial(scratch, options):
    (scratch / "trivial.py").write_text(PLUGIN)
    print(
        "| Fits | Seconds | Fits a second | Driver MB | Driver us a fit | Files | Disk MB ", end=""
    )
    print("| `summary` s | `summary` MB |\n" + "|---" * 9 + "|")
    for wanted in options.fits:
        cost, folder, cube = run(scratch, TRIVIAL, wanted // TRIVIAL_CELLS, workers=2)
        fits = cube["status"].size
        sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
        summary = measure("summary", folder)
        print(
            f"| {fits:,} | {cost.wall:.1f} | {fits / cost.wall:,.0f} | {cost.megabytes:.0f} "
            f"| {1e6 * cost.own_cpu / fits:.0f} | {len(sizes):,} | {sum(sizes) / 1e6:.0f} "
            f"| {summary.wall:.1f} | {summary.megabytes:.0f} |",
            flush=True,
        )


def real(scratch, options):
    run(scratch, REAL, 1, workers=1)  # compiles the kernels if they are not cached
    print("| Workers | Fits | Seconds | Speed-up | Fits' CPU s | All CPU s | Harness adds ", end="")
    print("| Driver's share |\n" + "|---" * 8 + "|")
    walls = []
    for workers in (1, 2):
        cost, _, cube = run(scratch, REAL, options.replicates, workers)
        walls.append(cost.wall)
        fitting = float(cube["seconds"].sum())
        print(
            f"| {workers} | {cube['status'].size:,} | {cost.wall:.1f} | {walls[0] / cost.wall:.2f} "
            f"| {fitting:.1f} | {cost.cpu:.1f} | {cost.cpu / fitting - 1:.1%} "
            f"| {cost.own_cpu / fitting:.1%} |",
            flush=True,
        )


def seconds_to_store_a_fit(scratch):
    """Random numbers in every variable: more than any sampler gives, and incompressible."""
    (spec := scratch / "study.toml").write_text(REAL.format(replicates=25_000))
    state = extend(scratch, read_study(spec), {}, recompute=False)
    sizes, rng = state.manifest.sizes, np.random.default_rng(0)
    values = {
        name: rng.random((MAX_BATCH, sizes[variable.axis]) if variable.axis else MAX_BATCH)
        for name, variable in VARIABLES.items()
    } | {"status": np.ones(MAX_BATCH)}
    backlog = Backlog(state.manifest, state.asked)
    backlog.record_cost(MAX_BATCH, 1.0)
    buffer, start = Buffer(adopt(scratch, state.manifest, state.status)), time.perf_counter()
    while backlog.size:
        fits = backlog.take(threads=1)
        buffer.add(Results(fits, {name: column[: len(fits)] for name, column in values.items()}))
        buffer.flush_if_due(threads=1)
    buffer.flush()
    return (time.perf_counter() - start) / state.asked.size


def seconds_for_a_task(tasks=500):
    with local_pool(2) as pool:
        start = time.process_time()
        for task in range(tasks):
            pool.client.submit(abs, task).result()
        return (time.process_time() - start) / tasks


def feed(scratch, options):
    store, task = seconds_to_store_a_fit(scratch), seconds_for_a_task()
    rate = (1 - TASKS_A_SECOND * task) / store
    print(f"Storing a fit takes {1e6 * store:.0f} us, and a task {1e3 * task:.1f} ms.")
    print(f"At {TASKS_A_SECOND} tasks a second, one driver takes in {rate:,.0f} fits a second:")
    for seconds in (0.01, 0.1):
        print(f"  {rate * seconds:,.0f} cores of fits that take {1e3 * seconds:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["trivial", "real", "feed"])
    parser.add_argument("--fits", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--replicates", type=int, default=150)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.2f} at start\n")
    with tempfile.TemporaryDirectory() as scratch:
        {"trivial": trivial, "real": real, "feed": feed}[options.part](Path(scratch), options)
