"""The fitting process. Each worker thread owns one, so a fit can hang or crash only this."""

import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO

from numba.core import event

from mixstudy.errors import InputError
from mixstudy.execution.job import Job, Work
from mixstudy.execution.messages import Notice, Outcome
from mixstudy.numerics.arrays import Ints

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
    def __init__(self, work: Work, send: Send) -> None:
        self._work = work
        self._send = send
        self._compiling = _CompileClock(send)
        event.register("numba:compiler_lock", self._compiling)

    def fit_batch(self, fits: Ints, budget: float) -> Outcome:
        """Fit these in order, and stop early once `budget` seconds have gone."""
        rows = []
        start = self._clock()
        for fit in fits.tolist():
            self._send(float(self._work.time_limit(fit)))
            try:
                rows.append(self._work.compute(fit))
            except BaseException as fault:
                rows.append(self._work.failed(fit, fault))
            if self._clock() - start > budget:
                break
        return Outcome(self._work.pack(fits[: len(rows)], rows), self._clock() - start)

    def _clock(self) -> float:
        return time.perf_counter() - self._compiling.seconds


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
    with ExitStack() as stack:
        try:
            fitter = _Fitter(stack.enter_context(job.entered()), send)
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
