"""The ways in which a run ends early. Whatever it had finished is stored."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# SIGHUP comes of a closed terminal, and SIGBREAK of Ctrl-Break on Windows. Batch systems send the
# rest as a job nears a limit: LSF ends one with SIGUSR2.
_ENDING_SIGNALS = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGBREAK")


class RunStopped(RuntimeError):
    """The run could not go on, for a reason outside the spec. Running it again resumes it."""


class Terminated(SystemExit):
    """A signal asked the run to end. As in a shell, `code` is 128 plus its number."""

    code: int


@contextmanager
def signals_unwind() -> Iterator[None]:
    """Let a signal that would kill the run end it as Ctrl-C does.

    One that the caller handles or ignores, as under nohup, is left alone.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    fatal = [
        number
        for number in signal.Signals
        if in_main_thread
        and number.name in _ENDING_SIGNALS
        and signal.getsignal(number) == signal.SIG_DFL
    ]

    def unwind(number: int, frame: object) -> None:
        for each in fatal:  # more will come, and must not cut the clean-up short
            signal.signal(each, signal.SIG_IGN)
        raise Terminated(128 + number)

    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
