"""Where batches run: on this machine, or on a Dask cluster that the user has."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dask
from distributed import Client, LocalCluster

from mixstudy.errors import InputError
from mixstudy.execution.dask_internals import name_inproc_after_loopback

# Dask always serves HTTP, by default on every interface.
LOOPBACK = "127.0.0.1:0"
NO_WEB_PAGES: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
_NO_IDLE_WORK = {
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1000d",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.worker-ttl": None,  # the laptop may sleep
    "distributed.worker.profile.enabled": False,
}


@dataclass
class Pool:
    client: Client

    def maintain(self) -> None:
        """Called about once a second, to replace lost workers where that is up to us."""


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    """An in-process cluster with a thread for each fitting process.

    It needs no `__main__` guard, and has no port through which to send it work.
    """
    name_inproc_after_loopback()
    with (
        dask.config.set(NO_WEB_PAGES | _NO_IDLE_WORK),
        LocalCluster(
            processes=False,
            protocol="inproc://",
            n_workers=1,
            threads_per_worker=workers,
            memory_limit=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": LOOPBACK},
            worker_dashboard_address=LOOPBACK,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield Pool(client)


@contextmanager
def given_pool(client: Client | str) -> Iterator[Pool]:
    """The user's client, which stays open, or a client of our own at the user's address."""
    if isinstance(client, Client):
        yield Pool(client)
        return
    try:
        own = Client(client, set_as_default=False, timeout=15)
    except (OSError, ValueError, TypeError) as fault:
        raise InputError(f"cannot reach a Dask scheduler at {client}: {fault}") from None
    with own:
        yield Pool(own)
