"""Speaking to the user, whatever has become of the terminal."""

import io
import sys
import threading
from contextlib import suppress
from typing import Any, TextIO

_PREFIX = "mixstudy: "
said: set[str] = set()  # by say_once
_saying = threading.Lock()


def say(message: str) -> None:
    """Tell the user something on the side. It is never worth failing for."""
    _write(f"{_PREFIX}{message}\n")


def say_once(message: str) -> None:
    with _saying:
        is_news = message not in said
        said.add(message)
    if is_news:
        say(message)


def pass_on(line: str) -> None:
    """Show what another of our processes printed. What several of them say is said once."""
    if line.startswith(_PREFIX):
        say_once(line.removeprefix(_PREFIX).rstrip())
    else:
        _write(line)


def _write(text: str) -> None:
    with suppress(OSError, ValueError):
        print(text, end="", file=sys.stderr, flush=True)


class _Forgiving(io.RawIOBase):
    """Drops what the stream beneath it cannot take."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream  # which would close the file if it were collected
        self._raw = getattr(stream.buffer, "raw", stream.buffer)

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return self._raw.write(data) or len(data)
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()


def harden_streams() -> None:
    """Let no character and no closed terminal stop a command.

    Files and pipes get UTF-8. Results that cannot be written to one are still an error.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        encoding = stream.encoding if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="backslashreplace")
        if name == "stderr" or stream.isatty():
            buffer = io.BufferedWriter(_Forgiving(stream))
            setattr(
                sys, name, io.TextIOWrapper(buffer, encoding, stream.errors, line_buffering=True)
            )
