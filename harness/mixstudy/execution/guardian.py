"""Ends a fitting process, and all that it started, once its worker has gone.

The fitting process cannot see to that itself while C code holds its interpreter. So this file
runs beside it as a program, which imports nothing of mixstudy's in order to stay small.
"""

import os
import signal
import sys
from contextlib import suppress

import psutil


def end_family(head: psutil.Process) -> None:
    """Descendants are found by their parents, and orphans by the group that `head` leads."""
    with suppress(psutil.Error):
        for child in head.children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(head.pid, signal.SIGKILL)
    with suppress(psutil.Error):
        head.kill()


if __name__ == "__main__":
    # LSF and SLURM signal every process of a job, and Windows every process of a console.
    for number in signal.valid_signals():
        with suppress(OSError, ValueError):
            signal.signal(number, signal.SIG_IGN)
    with suppress(psutil.NoSuchProcess):
        ward = psutil.Process(int(sys.argv[1]))
        sys.stdin.buffer.read()  # the worker holds the other end, and never writes
        end_family(ward)
