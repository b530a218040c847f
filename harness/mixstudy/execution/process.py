"""A fitting process as the system sees it: its pipes, its output, and its end."""

import io
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from signal import strsignal
from typing import IO, cast

import psutil

from mixstudy import terminal
from mixstudy.execution import guardian

# The pipes move to private descriptors first, so that nothing a plug-in prints or reads can
# reach them. Ctrl-C is the driver's to handle.
_BOOTSTRAP = """\
import os, signal, sys  # a mixstudy fitting process
signal.signal(signal.SIGINT, signal.SIG_IGN)
pipes = open(os.dup(0), "rb"), open(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout.reconfigure(line_buffering=True)
from mixstudy.execution.fitter import serve
serve(*pipes)
"""
_ENVIRONMENT = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
} | {"PYTHONIOENCODING": "utf-8:backslashreplace"}
_LONGEST_LINE = 65_536
_STALL_SECONDS = 0.2


class FittingProcess:
    """What it prints passes through us, so no state of the terminal or log can fail a fit."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT | _python_path(),
            process_group=0,
        )
        self.requests = cast(IO[bytes], self._process.stdin)
        self.answers = cast(IO[bytes], self._process.stdout)
        self._head: psutil.Process | None = psutil.Process(self._process.pid)
        self._guardian = subprocess.Popen(
            [sys.executable, "-P", guardian.__file__, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | _python_path(),
            process_group=0,
        )
        self._ending = threading.Lock()
        self._echoing_since: float | None = None
        self._relay = threading.Thread(target=self._pass_on_output, daemon=True)
        self._relay.start()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def is_held_up(self) -> bool:
        """Whether our own output is blocked, as by a pager or Ctrl-S."""
        since = self._echoing_since
        return since is not None and time.monotonic() - since > _STALL_SECONDS

    def kill(self) -> None:
        """End it and all that it started. Any thread may call this, at any time."""
        with self._ending:
            if self._head is None:
                return
            guardian.end_family(self._head)
            self._head = None
            self._process.wait()
            self._guardian.kill()
            self._guardian.communicate()
            self._relay.join(timeout=5)

    def close(self) -> None:
        self.kill()
        for pipe in (self.requests, self.answers):
            with suppress(OSError):
                pipe.close()

    def manner_of_death(self) -> str:
        code = self._process.wait()
        return f"exit code {code}" if code >= 0 else f"signal {-code}, {strsignal(-code)}"

    def _pass_on_output(self) -> None:
        printed = cast(IO[bytes], self._process.stderr)
        with io.TextIOWrapper(printed, "utf-8", "backslashreplace", newline="") as lines:
            while line := lines.readline(_LONGEST_LINE):
                self._echoing_since = time.monotonic()
                terminal.pass_on(line)
                self._echoing_since = None


def _python_path() -> dict[str, str]:
    return {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
