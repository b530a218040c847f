"""A results folder's files, which one process changes while any number of others read them."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from mixstudy.errors import InputError
from mixstudy.locks import Busy, Hold, locked
from mixstudy.terminal import say_once

T = TypeVar("T")

PARTIAL = ".partial"
# Windows refuses to replace a file that is open elsewhere, and to open one that is being replaced.
WRITER_PATIENCE, READER_PATIENCE, QUIET_SECONDS = 600.0, 2.0, 5.0


class FolderLost(OSError):
    """The folder that a run began on is no longer at its path."""


def _patiently(action: Callable[[], T], path: Path, writing: bool = True) -> T:
    patience = WRITER_PATIENCE if writing else READER_PATIENCE
    waited, pause = 0.0, 0.001
    while True:
        try:
            return action()
        except PermissionError:
            if waited >= patience or (writing and _is_forbidden(path)):
                raise
        if waited > QUIET_SECONDS:
            say_once(f"waiting for another program to close {path}")
        time.sleep(pause)
        waited, pause = waited + pause, min(2 * pause, 0.2)


def _is_forbidden(path: Path) -> bool:
    """Whether permissions are the cause, which no waiting will mend."""
    return any(each.exists() and not os.access(each, os.W_OK) for each in (path.parent, path))


def read_file(path: Path) -> bytes | None:
    """None if there is no such file."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return _patiently(path.read_bytes, path, writing=False)
    return None


class Claim:
    """The right to change a folder. Every change first checks that it still stands."""

    def __init__(self, folder: Path, hold: Hold) -> None:
        self.folder = folder
        self._hold, self._durable = hold, False
        self._partial = folder / f".{uuid4().hex}{PARTIAL}"
        for leftover in folder.glob(f".{'[0-9a-f]' * 32}{PARTIAL}"):
            leftover.unlink(missing_ok=True)

    def check(self) -> None:
        if not self._hold.is_ours():
            raise FolderLost("the folder was moved, removed or taken over by another run")

    @contextmanager
    def durably(self) -> Iterator[None]:
        """What is put meanwhile survives a loss of power."""
        self._durable = True
        try:
            yield
        finally:
            self._durable = False

    def put(self, path: Path, content: bytes) -> None:
        """Replace a file in one step, so that no reader and no crash ever leaves half of it."""
        try:
            with self._partial.open("wb") as file:
                file.write(content)
                if self._durable:
                    file.flush()
                    os.fsync(file.fileno())
            # Were the folder swapped after this check, the partial file would go with it.
            self.check()
            self._make_folder(path.parent)
            _patiently(lambda: self._partial.replace(path), path)
        except OSError:
            with suppress(OSError):
                self._partial.unlink()
            self.check()
            raise

    def append(self, path: Path, content: bytes) -> None:
        self.check()
        with _patiently(lambda: path.open("ab"), path) as file:
            file.write(content)

    def remove(self, path: Path) -> None:
        self.check()
        _patiently(lambda: path.unlink(missing_ok=True), path)

    def _make_folder(self, path: Path) -> None:
        """Anything under the claimed folder, but never that folder itself."""
        if path != self.folder and not path.is_dir():
            self._make_folder(path.parent)
            path.mkdir()


@contextmanager
def claimed(folder: Path) -> Iterator[Claim]:
    """Be the one process that writes `folder`, which is made if need be."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            hold = stack.enter_context(locked(folder.resolve() / ".lock"))
        except Busy:
            raise InputError(
                f"another run is writing to {folder}; wait for it, or stop it"
            ) from None
        except (FileExistsError, NotADirectoryError):
            raise InputError(f"cannot write results to {folder}: a file is in the way") from None
        except PermissionError:
            raise InputError(f"cannot write results to {folder}: permission denied") from None
        yield Claim(folder.resolve(), hold)
