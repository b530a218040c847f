"""Where compiled kernels are kept: one folder for each version of the source and each processor."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

from mixstudy.locks import Busy, locked
from mixstudy.numerics.processor import target

PATIENCE_SECONDS = 120.0
_PACKAGE = Path(__file__).parent.parent
_KERNEL_PACKAGES = ("numerics", "model", "moves", "methods", "metrics")


def _digest(files: Iterable[Path], *facts: object) -> str:
    digest = hashlib.sha256(repr(facts).encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:20]


@cache
def cache_folder() -> Path:
    """numba misses a change to a callee in another file, so the name hashes every source."""
    sources = [file for name in _KERNEL_PACKAGES for file in (_PACKAGE / name).rglob("*.py")]
    key = _digest(
        [*sources, _PACKAGE / "limits.py"], str(_PACKAGE), target(), numba.__version__, sys.version
    )
    return Path(os.environ.get("MIXSTUDY_CACHE_DIR") or user_cache_path("mixstudy")) / key


@contextmanager
def guarded_cache(function: Callable[..., Any]) -> Iterator[bool]:
    """Point numba at this kernel's folder, locked and checked; yield whether it can be used.

    One process compiles while the others wait. A folder that does not match its checksum is
    emptied first, since numba would crash on it or, worse, run it.
    """
    if not function.__module__.startswith("mixstudy."):
        yield False  # its source is not in the hash
        return
    folder = cache_folder() / f"{function.__module__}.{function.__name__}"
    seal = folder / "checksum"
    with ExitStack() as held:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(locked(Path(f"{folder}.lock"), PATIENCE_SECONDS))
            if folder.exists() and not (seal.exists() and seal.read_bytes() == _checksum(folder)):
                shutil.rmtree(folder)
            folder.mkdir(exist_ok=True)
            seal.touch()
        except (OSError, Busy):  # read-only, or its holder is stuck: compile in memory
            yield False
            return
        held.callback(setattr, numba.config, "CACHE_DIR", numba.config.CACHE_DIR)
        numba.config.CACHE_DIR = str(folder)
        yield True
        with suppress(OSError):
            seal.write_bytes(_checksum(folder))


def _checksum(folder: Path) -> bytes:
    return _digest(folder.rglob("*.nb?")).encode()
