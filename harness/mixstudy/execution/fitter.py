"""The fitting process. Each worker thread owns one, so a fit can hang or crash only this."""

import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO

import psutil

from mixstudy.errors import InputError
from mixstudy.execution.blame import Cause, is_the_methods
from mixstudy.execution.guardian import end_family
from mixstudy.execution.messages import BatchDone, Handover, Notice
from mixstudy.execution.stopping import RunStopped
from mixstudy.execution.workload import Work, Workload
from mixstudy.numerics.arrays import Ints
from mixstudy.numerics.clock import Compilations

# Frees the memory on a long-lived cluster whose driver was killed.
IDLE_SECONDS = 300

Send = Callable[[object], None]


class _Fitter:
    def __init__(self, work: Work, send: Send) -> None:
        self._work = work
        self._send = send
        self._is_new = True
        self._proven: set[Cause] = set()
        self._seconds_compiling = 0.0
        Compilations(self._stop_clocks, self._start_clocks)

    def fit_batch(self, fits: Ints, budget: float, progress: bytes | None) -> BatchDone | Handover:
        """Fit these in order, and stop early once `budget` seconds have gone."""
        rows: list[Any] = []
        spent = 0.0
        if progress:
            rows, spent, self._proven = pickle.loads(progress)
        start = self._clock() - spent
        for fit in fits[len(rows) :].tolist():
            self._send((len(rows), float(self._work.time_limit(fit))))
            first_fit, self._is_new = self._is_new, False
            try:
                rows.append(self._work.compute(fit))
            except BaseException as fault:
                if not is_the_methods(fault, first_fit, self._proven):
                    return Handover(pickle.dumps((rows, spent, self._proven)))
                rows.append(self._work.failed(fit, fault))
            if (spent := self._clock() - start) > budget:
                break
        return BatchDone(self._work.pack(fits[: len(rows)], rows), spent)

    def _clock(self) -> float:
        return time.perf_counter() - self._seconds_compiling

    def _stop_clocks(self) -> None:
        self._seconds_compiling -= time.perf_counter()
        self._send(Notice.COMPILING)

    def _start_clocks(self) -> None:
        self._seconds_compiling += time.perf_counter()
        self._send(Notice.COMPILED)


def _leave() -> None:
    """At once, even in the middle of a fit."""
    end_family(psutil.Process())


def _listen(pipe: BinaryIO, requests: SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(pipe))
    except (EOFError, pickle.UnpicklingError):
        _leave()  # the worker is gone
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
            _leave()

    workload: Workload = requests.get()
    try:
        with workload.entered() as work:
            fitter = _Fitter(work, send)
            send(Notice.READY)
            while True:
                answer = fitter.fit_batch(*requests.get(timeout=IDLE_SECONDS))
                sys.stdout.flush()
                send(answer)
    except (InputError, RunStopped) as fault:
        send(fault)
    except Empty:
        _leave()
