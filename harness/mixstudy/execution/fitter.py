"""The fitting process. Each worker thread owns one, so a fit can hang or crash only this."""

import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO

import numpy as np
from numba.core import event

from mixstudy.design.cell import Cell
from mixstudy.design.seeds import simulation_version
from mixstudy.design.sources import importable
from mixstudy.errors import InputError
from mixstudy.execution.job import Job, Notice, Outcome
from mixstudy.methods.plugin import Plugin, describe
from mixstudy.methods.settings import PluginCall
from mixstudy.numerics.arrays import Ints
from mixstudy.store.manifest import BLOCK_FITS
from mixstudy.store.results import Results
from mixstudy.variables import Status

# Frees the memory on a long-lived cluster whose driver was killed.
IDLE_SECONDS = 300

Send = Callable[[object], None]


class _CompileClock(event.Listener):  # type: ignore[misc]
    """Keeps the time that numba spends compiling, or loading its cache, off every clock."""

    def __init__(self, send: Send) -> None:
        self.seconds = 0.0
        self._send = send
        self._depth = 0

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self.seconds -= time.perf_counter()
            self._send(Notice.COMPILING)

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.perf_counter()
            self._send(Notice.COMPILED)


class _Fitter:
    def __init__(self, job: Job, send: Send) -> None:
        if job.manifest.simulation_version != simulation_version():
            raise InputError(f"NumPy {np.__version__} simulates other samples than the driver's")
        for label, method in job.study.methods.items():
            if not isinstance(method.settings, PluginCall):
                import_module(method.settings.module)
                continue
            try:
                Plugin(method.settings)
            except InputError as fault:
                raise InputError(f"methods.{label}: {fault}") from None
        self._job = job
        self._send = send
        self._cell = lru_cache(BLOCK_FITS)(self._build_cell)
        self._compiling = _CompileClock(send)
        event.register("numba:compiler_lock", self._compiling)

    def fit_batch(self, fits: Ints, budget: float) -> Outcome:
        """Fit these in order, and stop early once `budget` seconds have gone."""
        manifest = self._job.manifest
        cells, replicates = np.divmod(fits, manifest.shape[-1])
        rows, messages = [], {}
        start = self._clock()
        for fit, at, replicate in zip(
            *(a.tolist() for a in (fits, cells, replicates)), strict=True
        ):
            cell, time_limit = self._cell(at)
            self._send(time_limit)
            try:
                rows.append(cell.fit(replicate).values)
            except BaseException as fault:
                rows.append({"status": Status.FAILED})
                messages[fit] = describe(fault) + self._place_in_plugin(fault)
            if self._clock() - start > budget:
                break
        results = Results.from_rows(fits[: len(rows)], rows, manifest.sizes)
        results.messages = messages
        return Outcome(results, self._clock() - start)

    def _clock(self) -> float:
        return time.perf_counter() - self._compiling.seconds

    def _build_cell(self, position: int) -> tuple[Cell, float]:
        study, manifest = self._job.study, self._job.manifest
        labels = manifest.labels_at(np.unravel_index(position, manifest.shape[:-1]))
        return Cell(study, labels), study.time_limit_for(labels["method"])

    def _place_in_plugin(self, fault: BaseException) -> str:
        sources = self._job.sources.values()
        files = {str(module.path) for source in sources for module in source.modules.values()}
        places = [
            f" ({Path(frame.f_code.co_filename).name}, line {line})"
            for frame, line in traceback.walk_tb(fault.__traceback__)
            if frame.f_code.co_filename in files
        ]
        return places[-1] if places else ""


def _listen(pipe: BinaryIO, requests: SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(pipe))
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)  # the worker is gone: leave at once, even in the middle of a fit
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def serve(incoming: BinaryIO, outgoing: BinaryIO) -> None:
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    if sys.platform != "win32":
        # A plug-in's fork must neither speak on the pipe nor keep it open after a crash.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, outgoing.fileno()))

    def send(message: object) -> None:
        try:
            outgoing.write(pickle.dumps(message))
            outgoing.flush()
        except BrokenPipeError:
            os._exit(0)

    job: Job = requests.get()
    with importable(job.sources.values()):
        try:
            fitter = _Fitter(job, send)
        except InputError as fault:
            send(fault)
            return
        send(Notice.READY)
        while True:
            try:
                batch = requests.get(timeout=IDLE_SECONDS)
            except Empty:
                os._exit(0)
            outcome = fitter.fit_batch(*batch)
            sys.stdout.flush()
            send(outcome)
