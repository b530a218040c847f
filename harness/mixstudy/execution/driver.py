"""The loop that keeps workers fed with batches and hands their results on."""

import importlib.metadata
import pickle
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import count
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import Future, KilledWorker
from distributed.comm.core import CommClosedError

import mixstudy
from mixstudy.execution.backlog import Backlog, batch_seconds
from mixstudy.execution.job import Job, Results, failure
from mixstudy.execution.messages import Outcome
from mixstudy.execution.pools import Pool
from mixstudy.execution.stopping import RunStopped
from mixstudy.execution.tasks import end_run, name_worker, other_version, run_batch
from mixstudy.numerics.arrays import Ints
from mixstudy.variables import Status

BATCHES_A_THREAD = 2
CENSUS_SECONDS = 1.0
REPLY_SECONDS = 30


class Driver:
    def __init__(self, pool: Pool, job: Job, backlog: Backlog, patience: float) -> None:
        self.threads = 0
        self._pool, self._client = pool, pool.client
        self._patience = patience
        self._version = mixstudy.__version__
        self._run = uuid4().hex
        self._job = pickle.dumps(job)
        self._backlog = backlog
        self._flying: dict[Future[Outcome], Ints] = {}
        self._serials = count()
        self._vetted: set[str] = set()  # workers' addresses
        self._landed = threading.Event()
        # Dask blames every task on a dying worker, so each of their fits gets a trial alone.
        self._suspects: deque[Ints] = deque()
        self._on_trial: Future[Outcome] | None = None
        self._counted_at = self._staffed_at = time.monotonic()

    def rounds(self) -> Iterator[list[Results]]:
        """Yield what has finished, at least once a second, until nothing is left."""
        self._count_workers()
        while self._backlog.size or self._flying or self._suspects:
            self._submit()
            self._landed.wait(CENSUS_SECONDS / 2)
            self._landed.clear()
            for future in [future for future in self._flying if future.done()]:
                yield self._collect(future)
            yield []
            if time.monotonic() - self._counted_at > CENSUS_SECONDS:
                self._count_workers()

    def close(self) -> None:
        """Leave nothing running, on a cluster that may go on to other work."""
        for future in self._flying:
            future.release()
        if self._client.status == "running":
            with suppress(OSError, TimeoutError):
                self._client.run(end_run, self._run, on_error="ignore", callback_timeout=10)

    def _submit(self) -> None:
        while self._backlog.size and len(self._flying) < BATCHES_A_THREAD * self.threads:
            self._launch(self._backlog.take(self.threads))
        if self._suspects and not self._flying and not self._backlog.size:
            self._on_trial = self._launch(self._suspects.popleft())

    def _launch(self, fits: Ints) -> "Future[Outcome]":
        # A batch that proves slower than its forerunners comes back unfinished after this long.
        budget = 2 * batch_seconds(self.threads)
        arguments = (self._version, self._run, self._job, fits, budget)
        key = ("mixstudy", self._run, next(self._serials))
        future: Future[Outcome] = self._client.submit(run_batch, *arguments, key=key)
        future.add_done_callback(lambda _: self._landed.set())
        self._flying[future] = fits
        return future

    def _collect(self, future: "Future[Outcome]") -> list[Results]:
        fits = self._flying.pop(future)
        try:
            results, seconds = future.result(timeout=REPLY_SECONDS)
        except KilledWorker:
            if future is self._on_trial:
                message = "its worker died each time that it ran, also when it ran alone"
                return [failure(fits, Status.FAILED, message)]
            self._suspects.extend(np.split(fits, len(fits)))
            return []
        except (CancelledError, TimeoutError, CommClosedError):
            self._count_workers()
            self._backlog.put_back(fits)
            return []
        finally:
            future.release()
        if seconds:
            self._backlog.record_cost(len(results.fits), seconds)
        self._backlog.put_back(fits[~np.isin(fits, results.fits)])
        return [results]

    def _count_workers(self) -> None:
        try:
            if self._client.status != "running" or self._client.scheduler is None:
                raise ConnectionError
            threads = self._client.sync(self._client.scheduler.ncores, callback_timeout=120)
        except (OSError, CancelledError, RuntimeError):
            raise RunStopped("lost the connection to the Dask scheduler") from None
        if newcomers := threads.keys() - self._vetted:
            self._refuse_other_versions(list(newcomers))
        self.threads = sum(threads.values())
        self._counted_at = time.monotonic()
        if self.threads:
            self._staffed_at = self._counted_at
        elif self._counted_at - self._staffed_at > self._patience:
            raise RunStopped(f"there have been no workers for {self._patience:g} s")
        self._pool.maintain()

    def _refuse_other_versions(self, addresses: list[str]) -> None:
        """Each batch checks this too, but a worker without mixstudy could not even read one."""
        versions = {}
        with suppress(OSError):  # one of them has just gone
            options: dict[str, Any] = {
                "workers": addresses,
                "on_error": "return",
                "callback_timeout": REPLY_SECONDS,
            }
            versions = self._client.run(importlib.metadata.version, "mixstudy", **options)
        for address, version in versions.items():
            if version == self._version:
                self._vetted.add(address)
            elif isinstance(version, str | ImportError):
                workers = self._client.scheduler_info(n_workers=-1)["workers"]
                name = workers.get(address, {}).get("name", address)
                raise other_version(name_worker(name, address), version, self._version)
