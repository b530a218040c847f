"""Every use of what Dask and dask-jobqueue do not promise to keep. Each has a test of its own."""

import signal
from functools import cache
from importlib import import_module
from typing import Any

from distributed import Client
from distributed.comm import inproc
from distributed.comm.core import CommClosedError as CommClosedError


def name_inproc_after_loopback() -> None:
    """Dask would probe for an outside route, only to put this machine's address in a name."""
    inproc.global_manager._ip = "127.0.0.1"


def worker_names(client: Client) -> dict[str, object]:
    """By address. Before 2026.11, `scheduler_info` may answer from a cache that lacks workers."""
    assert client.scheduler
    workers = client.sync(client.scheduler.identity, n_workers=-1)["workers"]
    return {address: worker["name"] for address, worker in workers.items()}


@cache
def job_class(system: str) -> Any:
    """dask-jobqueue's writer of job scripts for one batch system."""
    # On import it would make Ctrl-C exit with status 0, or fail outside the main thread.
    set_handler, signal.signal = signal.signal, lambda *_: None
    try:
        return getattr(import_module(f"dask_jobqueue.{system}"), f"{system.upper()}Job")
    finally:
        signal.signal = set_handler


def script_head(job: Any) -> str:
    """The lines of a job's script that the batch system reads."""
    return f"{job.shebang}\n{job.job_header}"


def is_piped(job: Any) -> bool:
    """Whether the submit command takes the script on its input, as LSF's usually does."""
    return bool(getattr(job, "use_stdin", False))
