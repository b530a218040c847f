"""`mixstudy.run`."""

import os
import platform
import sys
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr
from dask.system import CPU_COUNT
from distributed import Client
from tqdm import tqdm

from mixstudy.design.spec import Spec, Study, read_study
from mixstudy.errors import InputError
from mixstudy.execution.backlog import Backlog
from mixstudy.execution.buffer import Buffer
from mixstudy.execution.clusterfile import read_cluster
from mixstudy.execution.driver import Driver
from mixstudy.execution.job import Job
from mixstudy.execution.jobqueue import job_pool
from mixstudy.execution.pools import Pool, given_pool, local_pool
from mixstudy.execution.stopping import RunStopped, sigterm_unwinds
from mixstudy.numerics.arrays import Bools
from mixstudy.store.arrays import Arrays
from mixstudy.store.writer import adopt, discard, sole_writer
from mixstudy.study.extension import Extension, extend, find_sources, results_folder
from mixstudy.study.loading import load
from mixstudy.variables import Status

DEFAULT_WAIT = 600.0
_RECORDED_PACKAGES = ("mixstudy", "numpy", "scipy", "numba", "distributed", "xarray", "zarr")


def run(
    spec: Spec,
    out: str | os.PathLike[str] | None = None,
    client: Client | str | None = None,
    workers: int | None = None,
    *,
    cluster: str | os.PathLike[str] | None = None,
    wait: float | None = None,
    recompute: bool = False,
    retry: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Run the fits of `spec` that the folder `out` lacks, and return the folder's cube.

    Fits run on `workers` local processes (by default one a core), on a Dask `client` or scheduler
    address, or on the batch jobs that the file `cluster` describes. With no workers for `wait`
    seconds, RunStopped is raised. `recompute` discards stored fits whose meaning the spec has
    changed, which is otherwise refused. `retry` runs failed and timed-out fits again.
    """
    if sum(choice is not None for choice in (client, workers, cluster)) > 1:
        raise InputError("give only one of workers, a client or scheduler, and a cluster file")
    if workers is not None and (type(workers) is not int or workers < 1):
        raise InputError(f"workers should be a whole number from 1, not {workers!r}")
    if wait is not None and not wait > 0:
        raise InputError(f"wait should be a positive number of seconds, not {wait!r}")
    study = read_study(spec)
    sources = find_sources(study)
    batch = None if cluster is None else read_cluster(cluster)
    folder = results_folder(study, out)

    def open_pool(fits: int) -> AbstractContextManager[Pool]:
        if batch:
            return job_pool(batch)
        return local_pool(min(workers or CPU_COUNT, fits)) if client is None else given_pool(client)

    try:
        with sigterm_unwinds(), sole_writer(folder):
            extension = extend(folder, study, sources, recompute)
            to_do = extension.status == Status.NOT_RUN
            if retry:
                to_do |= extension.status >= Status.FAILED
            to_do &= extension.asked
            arrays = _prepare(folder, extension, int(to_do.sum()))
            if to_do.any():
                job = Job(study, sources, extension.manifest)
                patience = wait or (batch.wait if batch else DEFAULT_WAIT)
                with (
                    open_pool(int(to_do.sum())) as pool,
                    closing(Driver(pool, job, Backlog(job.manifest, to_do), patience)) as driver,
                ):
                    _compute(driver, arrays, to_do, extension.asked, progress)
    except OSError as fault:
        raise RunStopped(f"the run on {folder} cannot go on: {fault}") from fault
    return load(folder)


def _prepare(folder: Path, extension: Extension, fits: int) -> Arrays:
    """Discard what is outdated or damaged, and only then let the folder take the new spec."""
    if stored := extension.stored:
        if extension.outdated.any():
            stored.manifest.renewed().write(folder)
        if damaged := int(stored.damaged.sum()):
            print(
                f"mixstudy: discarding {damaged:,} fits whose chunks are damaged", file=sys.stderr
            )
        discard(stored, extension.outdated | stored.damaged)
    if fits:
        extension.manifest.runs.append(_describe_run(fits))
    return adopt(folder, extension.manifest, extension.status)


def _describe_run(fits: int) -> dict[str, Any]:
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "fits_to_do": fits,
        "platform": platform.platform(),
        "python": platform.python_version(),
        "versions": {package: version(package) for package in _RECORDED_PACKAGES},
    }


def _compute(driver: Driver, arrays: Arrays, to_do: Bools, asked: Bools, progress: bool) -> None:
    buffer = Buffer(arrays)
    bar = tqdm(
        desc=arrays.manifest.study["name"],
        total=int(asked.sum()),
        initial=int((asked & ~to_do).sum()),
        unit=" fits",
        smoothing=0.05,
        miniters=0,
        mininterval=0.5 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10,
        disable=not progress,
    )
    with bar:
        try:
            for finished in driver.rounds():
                for results in finished:
                    buffer.add(results)
                bar.set_postfix_str(f"{driver.threads} workers", refresh=False)
                bar.update(sum(len(results.fits) for results in finished))
                buffer.flush_if_due(driver.threads)
        finally:
            buffer.flush()


def submit_run(study: Study, folder: Path, cluster: Path, recompute: bool, words: list[str]) -> str:
    """Queue `mixstudy WORDS` as a batch job, after the checks that would stop it at its start."""
    batch = read_cluster(cluster)
    with sole_writer(folder):
        extend(folder, study, find_sources(study), recompute)
    return batch.submit_driver(["-P", "-m", "mixstudy", *words])
