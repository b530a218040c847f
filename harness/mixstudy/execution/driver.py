"""The loop that keeps workers fed with batches and hands their results on."""

import importlib.metadata
import math
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import count
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import Future, KilledWorker

import mixstudy
from mixstudy.execution.backlog import Backlog, batch_seconds
from mixstudy.execution.dask_internals import CommClosedError, worker_names
from mixstudy.execution.pools import Pool
from mixstudy.execution.stopping import RunStopped
from mixstudy.execution.tasks import (
    NotBegun,
    begin_run,
    end_run,
    name_worker,
    other_version,
    run_batch,
)
from mixstudy.execution.workload import Workload, failure
from mixstudy.numerics.arrays import Ints
from mixstudy.store.results import Results
from mixstudy.terminal import say_once
from mixstudy.variables import Status

BATCHES_A_THREAD = 2
CENSUS_SECONDS = 1.0
REPLY_SECONDS = 30


class Driver:
    def __init__(self, pool: Pool, workload: Workload, backlog: Backlog, patience: float) -> None:
        self.threads = 0
        self._pool, self._client = pool, pool.client
        self._patience = patience
        self._version = mixstudy.__version__
        self._run = uuid4().hex
        self._workload = pickle.dumps(workload)
        self._backlog = backlog
        self._flying: dict[Future[Any], Ints] = {}
        self._serials = count()
        self._vetted: set[str] = set()  # the addresses of workers that have the workload
        self._landed = threading.Event()
        # Dask blames every task on a dying worker, so each of their fits gets a trial alone.
        self._suspects: deque[Ints] = deque()
        self._on_trial: Future[Any] | None = None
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

    def _launch(self, fits: Ints) -> "Future[Any]":
        # A batch that proves slower than its forerunners comes back unfinished after this long.
        budget = 2 * batch_seconds(self.threads)
        arguments = (self._version, self._run, fits, budget)
        key = ("mixstudy", self._run, next(self._serials))
        future: Future[Any] = self._client.submit(run_batch, *arguments, key=key)
        future.add_done_callback(lambda _: self._landed.set())
        self._flying[future] = fits
        return future

    def _collect(self, future: "Future[Any]") -> list[Results]:
        fits = self._flying.pop(future)
        put_back = self._suspects.appendleft if future is self._on_trial else self._backlog.put_back
        try:
            (results, seconds), remarks = future.result(timeout=REPLY_SECONDS)
        except KilledWorker:
            if future is self._on_trial:
                message = "its worker died each time that it ran, also when it ran alone"
                return [failure(fits, Status.FAILED, message)]
            self._suspects.extend(np.split(fits, len(fits)))
            return []
        except NotBegun as newcomer:
            self._vetted.discard(str(newcomer))
            self._counted_at = -math.inf
            put_back(fits)
            return []
        except (CancelledError, TimeoutError, CommClosedError):
            self._count_workers()
            put_back(fits)
            return []
        finally:
            future.release()
        for remark in remarks:
            say_once(remark)
        if seconds:
            self._backlog.record_cost(len(results.fits), seconds)
        self._backlog.put_back(fits[~np.isin(fits, results.fits)])
        return [results]

    def _count_workers(self) -> None:
        try:
            if self._client.status != "running" or self._client.scheduler is None:
                raise ConnectionError
            threads = self._client.nthreads(callback_timeout=120)
        except (OSError, CancelledError, RuntimeError):
            raise RunStopped("lost the connection to the Dask scheduler") from None
        if newcomers := threads.keys() - self._vetted:
            self._vet(list(newcomers))
        self.threads = sum(threads.values())
        self._counted_at = time.monotonic()
        if self.threads:
            self._staffed_at = self._counted_at
        elif self._counted_at - self._staffed_at > self._patience:
            raise RunStopped(f"there have been no workers for {self._patience:g} s")
        self._pool.maintain()

    def _vet(self, addresses: list[str]) -> None:
        """Refuse another version, which might not read a batch; then hand over the workload."""
        versions = self._on_workers(addresses, importlib.metadata.version, "mixstudy")
        for address, version in versions.items():
            if version != self._version and isinstance(version, str | ImportError):
                name = worker_names(self._client).get(address, address)
                raise other_version(name_worker(name, address), version, self._version)
        alike = [address for address, version in versions.items() if version == self._version]
        for address, fault in self._on_workers(alike, begin_run, self._run, self._workload).items():
            if fault is None:
                self._vetted.add(address)
            elif not isinstance(fault, OSError):
                raise RunStopped(f"worker {address} cannot take up the run: {fault!r}")

    def _on_workers(
        self, addresses: list[str], function: Callable[..., object], *arguments: object
    ) -> dict[str, object]:
        """What each returned or raised."""
        if addresses:
            with suppress(OSError):  # one of them has just gone
                options: dict[str, Any] = {"on_error": "return", "callback_timeout": REPLY_SECONDS}
                return dict(self._client.run(function, *arguments, workers=addresses, **options))
        return {}
