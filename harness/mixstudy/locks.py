"""A lock on a path that holds across the nodes of a cluster, and that a killed holder gives up.

It has two parts. The system's own lock is exact, but some network file systems lack it, or keep
it to one node. So the holder also renews a lease, which others may take once it has lapsed.
"""

import errno
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

LEASE_SECONDS = 30.0
_RENEWALS_A_LEASE = 30
_POLL_SECONDS = 0.05
_NO_SYSTEM_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


class Busy(Exception):
    """A living process has the lock."""


class Hold:
    def __init__(self, lease: SoftFileLease) -> None:
        self._marker = Path(lease.lock_file)
        self._token = str(lease.token).encode()

    def is_ours(self) -> bool:
        """False once the folder is moved or removed, or the lease lapsed and another took it."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return self._token in self._marker.read_bytes()
        return False


@contextmanager
def locked(path: Path, patience: float = 0.0) -> Iterator[Hold]:
    """Hold the lock, or raise Busy if a living holder keeps it for `patience` seconds.

    If its holder was killed on another node, taking it needs LEASE_SECONDS.
    """
    deadline = time.monotonic() + patience
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path, timeout=patience, fallback_to_soft=False))
        except Timeout:
            raise Busy from None
        except OSError as fault:
            if fault.errno not in _NO_SYSTEM_LOCKS:
                raise
        lease = _take_lease(Path(f"{path.absolute()}.lease"), deadline)
        held.callback(lease.release)
        yield Hold(lease)


def _take_lease(marker: Path, deadline: float) -> SoftFileLease:
    lease = SoftFileLease(
        marker,
        lease_duration=LEASE_SECONDS,
        heartbeat_interval=LEASE_SECONDS / _RENEWALS_A_LEASE,
        thread_local=False,
    )
    seen, seen_at = _last_renewal(marker), time.monotonic()
    while True:
        with suppress(Timeout):
            lease.acquire(timeout=_POLL_SECONDS)
            return lease
        now, renewal = time.monotonic(), _last_renewal(marker)
        if renewal not in (seen, None):
            if now > deadline:
                raise Busy
            seen, seen_at = renewal, now
        elif now > seen_at + 3 * LEASE_SECONDS:
            raise Busy
        elif now > seen_at + 2 * LEASE_SECONDS:
            lease.force_break()  # filelock never takes a marker that a kill left empty


def _last_renewal(marker: Path) -> int | None:
    # Opening the file makes NFS ask the server, where stat alone may answer from its cache.
    with suppress(OSError), marker.open("rb"):
        return marker.stat().st_mtime_ns
    return None
