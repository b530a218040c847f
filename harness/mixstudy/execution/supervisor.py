"""A worker thread's hold on its fitting process: start it, time it, and outlive it."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from mixstudy.errors import InputError
from mixstudy.execution.job import failure
from mixstudy.execution.messages import Notice, Outcome
from mixstudy.execution.stopping import RunStopped
from mixstudy.numerics.arrays import Ints
from mixstudy.variables import Status

STARTUP_SECONDS = 600.0
STARTUP_TRIES = 3
WATCH_SECONDS = 0.1

# The pipes move to private descriptors first, so that nothing a plug-in prints or reads can
# reach them. Ctrl-C is the driver's to handle.
_BOOTSTRAP = """\
import os, signal  # a mixstudy fitting process
signal.signal(signal.SIGINT, signal.SIG_IGN)
pipes = open(os.dup(0), "rb"), open(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
from mixstudy.execution.fitter import serve
serve(*pipes)
"""
_ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
}


class _Lost(Exception):
    """The process ended while it owed an answer."""


class _Turn(NamedTuple):
    """A fit that the process has begun."""

    number: int  # from 1 in each batch; 0 before the first
    limit: float


class Supervisor:
    def __init__(self, pickled_job: bytes) -> None:
        self._job = pickled_job
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()
        self._current = _Turn(0, STARTUP_SECONDS)
        self._compiling = False
        self._overran: _Turn | None = None

    def fit_batch(self, fits: Ints, budget: float) -> Outcome:
        """Fit some of these, at least one. A lost process costs the batch's finished fits."""
        with suppress(_Lost):
            return self._ask(fits, budget)
        suspect = fits[max((self._overran or self._current).number - 1, 0) :][:1]
        if not self._overran:
            # It may have been killed from outside, or have suffered from an earlier fit.
            with suppress(_Lost):
                return self._ask(suspect, budget)
        if self._overran:
            limit = self._overran.limit
            message = f"stopped at the time limit of {limit:g} s"
            return Outcome(failure(suspect, Status.TIMED_OUT, message), limit)
        message = f"crashed its process ({self._manner_of_death()}), and again when run alone"
        return Outcome(failure(suspect, Status.FAILED, message), 0.0)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._kill()

    def _ask(self, fits: Ints, budget: float) -> Outcome:
        if self._process is None or self._process.poll() is not None:
            self._start()
        outcome = self._exchange(pickle.dumps((fits, budget)))
        assert isinstance(outcome, Outcome)
        return outcome

    def _start(self) -> None:
        environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        for _ in range(STARTUP_TRIES):
            with self._lock:
                if self._closed:
                    raise RunStopped("the run has ended")
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _BOOTSTRAP],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=environment,
                )
            with suppress(_Lost):
                if isinstance(answer := self._exchange(self._job), InputError):
                    self._kill()
                    raise answer
                return
            if self._overran:
                raise RunStopped(f"importing the methods took over {STARTUP_SECONDS:g} s")
        raise RunStopped(
            f"a process keeps dying as it imports the methods ({self._manner_of_death()})"
        )

    def _exchange(self, request: bytes) -> object:
        process = self._process
        assert process
        assert process.stdin
        assert process.stdout
        self._current, self._compiling, self._overran = _Turn(0, STARTUP_SECONDS), False, None
        answered = threading.Event()
        watchdog = threading.Thread(target=self._watch, args=(answered,), daemon=True)
        watchdog.start()
        try:
            process.stdin.write(request)
            process.stdin.flush()
            while True:
                message = pickle.load(process.stdout)
                if isinstance(message, float):
                    self._current = _Turn(self._current.number + 1, message)
                elif message in (Notice.COMPILING, Notice.COMPILED):
                    self._compiling = message is Notice.COMPILING
                else:
                    return message
        except (EOFError, OSError, pickle.UnpicklingError):
            self._kill()
            for pipe in (process.stdin, process.stdout):
                with suppress(OSError):
                    pipe.close()
            raise _Lost from None
        finally:
            answered.set()
            watchdog.join()

    def _watch(self, answered: threading.Event) -> None:
        """Kill the process once a fit has used up its time."""
        watched, used, last = self._current, 0.0, time.monotonic()
        while not answered.wait(WATCH_SECONDS):
            now = time.monotonic()
            if (current := self._current) is not watched:
                watched, used = current, 0.0
            elif not self._compiling:
                # A long gap means that this process was suspended, which is no fault of the fit.
                used += min(now - last, 1.0)
            last = now
            if used > watched.limit:
                self._overran = watched
                self._kill()
                return

    def _kill(self) -> None:
        if (process := self._process) is None or process.poll() is not None:
            return
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.wait()

    def _manner_of_death(self) -> str:
        assert self._process
        code = self._process.wait()
        return f"exit code {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"
