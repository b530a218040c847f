"""The ways in which a run ends early. Whatever it had finished is stored."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class RunStopped(RuntimeError):
    """The run could not go on, for a reason outside the spec. Running it again resumes it."""


class Terminated(SystemExit):
    """SIGTERM arrived, as it does when a batch job reaches its wall time."""


@contextmanager
def sigterm_unwinds() -> Iterator[None]:
    """Let SIGTERM end the run as Ctrl-C does, unless the caller handles that signal."""

    def unwind(number: int, frame: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # batch systems send it more than once
        raise Terminated(128 + number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
