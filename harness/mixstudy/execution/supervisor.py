"""A worker thread's hold on its fitting process: start it, time it, and outlive it."""

import pickle
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from mixstudy.execution.messages import BatchDone, Handover, Notice
from mixstudy.execution.process import FittingProcess
from mixstudy.execution.stopping import RunStopped
from mixstudy.execution.workload import failure
from mixstudy.numerics.arrays import Ints
from mixstudy.variables import Status

STARTUP_SECONDS = 600.0
STARTUP_TRIES = 3
WATCH_SECONDS = 0.1


class _Lost(Exception):
    """The process ended, in the manner given, while it owed an answer."""


class _Turn(NamedTuple):
    """A fit that the process has begun."""

    position: int  # in its batch; 0 also before the first
    limit: float


class Supervisor:
    def __init__(self, pickled_workload: bytes) -> None:
        self._workload = pickled_workload
        self._process: FittingProcess | None = None
        self._closed = False
        self._lock = threading.Lock()
        self._current = _Turn(0, STARTUP_SECONDS)
        self._compiling = False
        self._overran: _Turn | None = None
        self._longest_batch = sys.maxsize

    def fit_batch(self, fits: Ints, budget: float) -> BatchDone:
        """Fit some of these, at least one. A lost process costs the batch's finished fits."""
        with suppress(_Lost):
            outcome = self._ask(fits[: self._longest_batch], budget)
            self._longest_batch = min(2 * self._longest_batch, sys.maxsize)
            return outcome
        suspect = fits[(self._overran or self._current).position :][:1]
        if not self._overran:
            try:
                outcome = self._ask(suspect, budget)
            except _Lost as death:
                if not self._overran:
                    message = f"crashed its process ({death}), and again when run alone"
                    return BatchDone(failure(suspect, Status.FAILED, message), 0.0)
            else:
                # It was killed from outside, or worn out by earlier fits. Lest every batch be
                # longer than a process lasts, they start small again.
                self._longest_batch = 1
                return outcome
        limit = self._overran.limit
        message = f"stopped at the time limit of {limit:g} s"
        return BatchDone(failure(suspect, Status.TIMED_OUT, message), limit)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._process:
            self._process.close()

    def _ask(self, fits: Ints, budget: float) -> BatchDone:
        progress = None
        while True:
            process = self._process if self._process and self._process.is_alive() else self._start()
            answer = self._exchange(process, pickle.dumps((fits, budget, progress)))
            if isinstance(answer, BatchDone):
                return answer
            assert isinstance(answer, Handover)
            progress = answer.progress
            process.close()

    def _start(self) -> FittingProcess:
        if self._process:
            self._process.close()
        for _ in range(STARTUP_TRIES):
            with self._lock:
                if self._closed:
                    raise RunStopped("the run has ended")
                self._process = FittingProcess()
            with suppress(_Lost):
                self._exchange(self._process, self._workload)
                return self._process
            if self._overran:
                raise RunStopped(f"importing the methods took over {STARTUP_SECONDS:g} s")
        assert self._process
        manner = self._process.manner_of_death()
        raise RunStopped(f"a process keeps dying as it imports the methods ({manner})")

    def _exchange(self, process: FittingProcess, request: bytes) -> object:
        self._current, self._compiling, self._overran = _Turn(0, STARTUP_SECONDS), False, None
        answered = threading.Event()
        watchdog = threading.Thread(target=self._watch, args=(process, answered), daemon=True)
        watchdog.start()
        try:
            answer = self._await_answer(process, request)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            process.close()
            raise _Lost(process.manner_of_death()) from None
        finally:
            answered.set()
            watchdog.join()
        if isinstance(answer, Exception):
            process.close()
            raise answer
        return answer

    def _await_answer(self, process: FittingProcess, request: bytes) -> object:
        process.requests.write(request)
        process.requests.flush()
        while True:
            match message := pickle.load(process.answers):
                case (int(position), float(limit)):
                    self._current = _Turn(position, limit)
                case Notice.COMPILING | Notice.COMPILED:
                    self._compiling = message is Notice.COMPILING
                case _:
                    return message

    def _watch(self, process: FittingProcess, answered: threading.Event) -> None:
        """Kill the process once a fit has used up its time."""
        watched, used, last = self._current, 0.0, time.monotonic()
        while not answered.wait(WATCH_SECONDS):
            now = time.monotonic()
            if (current := self._current) is not watched:
                watched, used = current, 0.0
            elif not (self._compiling or process.is_held_up()):
                # A long gap means that this process was suspended, which is no fault of the fit.
                used += min(now - last, 1.0)
            last = now
            if used > watched.limit:
                self._overran = watched
                process.kill()
                return
