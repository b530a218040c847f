"""`mixstudy.run`."""

import os
import sys
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client
from tqdm import tqdm

from mixstudy.design.shards import Shard
from mixstudy.design.spec import Spec, read_study
from mixstudy.errors import InputError
from mixstudy.execution.backlog import Backlog
from mixstudy.execution.buffer import Buffer
from mixstudy.execution.clusterfile import read_cluster
from mixstudy.execution.driver import Driver
from mixstudy.execution.jobqueue import job_pool
from mixstudy.execution.pools import Pool, given_pool, local_pool
from mixstudy.execution.stopping import RunStopped, signals_unwind
from mixstudy.store.extension import Extension
from mixstudy.store.files import claimed
from mixstudy.store.writer import Writer
from mixstudy.study.loading import load
from mixstudy.study.preparation import Request, results_folder

DEFAULT_WAIT = 600.0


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
    shard: str | tuple[int, int] | None = None,
    progress: bool = True,
) -> Any:
    """Run the fits of `spec` that the folder `out` lacks, and return what `load` gives of it.

    Fits run on `workers` local processes (by default one a core), on a Dask `client` or scheduler
    address, or on the batch jobs that the file `cluster` describes. With no workers for `wait`
    seconds, RunStopped is raised. `recompute` discards stored fits whose meaning the spec has
    changed, which is otherwise refused. `retry` runs failed and timed-out fits again. `shard`,
    "I/N", runs the Ith of N disjoint parts, for `merge` to join.
    """
    if sum(choice is not None for choice in (client, workers, cluster)) > 1:
        raise InputError("give only one of workers, a client or scheduler, and a cluster file")
    if workers is not None and (type(workers) is not int or workers < 1):
        raise InputError(f"workers should be a whole number from 1, not {workers!r}")
    if wait is not None and not wait > 0:
        raise InputError(f"wait should be a positive number of seconds, not {wait!r}")
    study = read_study(spec)
    request = Request(study, recompute, retry, None if shard is None else Shard.parse(shard))
    batch = None if cluster is None else read_cluster(cluster)
    folder = results_folder(study, out, request.shard)

    def open_pool(fits: int) -> AbstractContextManager[Pool]:
        if batch:
            return job_pool(batch)
        return local_pool(min(workers or CPU_COUNT, fits)) if client is None else given_pool(client)

    try:
        with signals_unwind(), claimed(folder) as claim:
            extension = request.begin(folder, claim)
            if fits := int(extension.to_do.sum()):
                backlog = Backlog(extension.layout, extension.to_do)
                patience = wait or (batch.wait if batch else DEFAULT_WAIT)
                with (
                    closing(Writer(claim, extension.manifest)) as writer,
                    open_pool(fits) as pool,
                    closing(Driver(pool, request.workload(extension), backlog, patience)) as driver,
                ):
                    _compute(driver, Buffer(writer), extension, progress)
            claim.check()
    except OSError as fault:
        raise RunStopped(f"the run on {folder} cannot go on: {fault}") from fault
    return load(folder)


def _compute(driver: Driver, buffer: Buffer, extension: Extension, progress: bool) -> None:
    asked, to_do = extension.asked, extension.to_do
    bar = tqdm(
        desc=extension.manifest.name,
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


def submit_run(request: Request, folder: Path, cluster: Path, words: list[str]) -> str:
    """Queue `mixstudy WORDS` as a batch job, after the checks that would stop it at its start."""
    batch = read_cluster(cluster)
    with claimed(folder):
        request.extension(folder)
    return batch.submit_driver(["-P", "-m", "mixstudy", *words])
