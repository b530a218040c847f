"""What runs on a Dask worker."""

import threading
from collections import defaultdict
from typing import Any

from distributed import get_worker

import mixstudy
from mixstudy import terminal
from mixstudy.errors import InputError
from mixstudy.execution.messages import BatchDone
from mixstudy.execution.stopping import RunStopped
from mixstudy.execution.supervisor import Supervisor

_lock = threading.Lock()
_supervisors: defaultdict[str, dict[int, Supervisor]] = defaultdict(dict)  # by run, then thread
_workloads: dict[str, bytes] = {}  # by run
_ended: set[str] = set()


class NotBegun(Exception):
    """A batch reached the worker at this address before its workload did."""


def other_version(worker: str, theirs: object, ours: str) -> InputError:
    has = f"mixstudy {theirs}" if isinstance(theirs, str) else "no mixstudy"
    return InputError(
        f"worker {worker} has {has}, but this run uses {ours}; install the same version there"
    )


def begin_run(run: str, pickled_workload: bytes) -> None:
    """A workload can be megabytes long, so it comes once and not with each batch."""
    _workloads[run] = pickled_workload


def run_batch(version: str, run: str, *batch: Any) -> tuple[BatchDone, set[str]]:
    """Also returns what the worker has remarked on, since its own output goes to a log."""
    if mixstudy.__version__ != version:
        worker = get_worker()
        raise other_version(name_worker(worker.name, worker.address), mixstudy.__version__, version)
    with _lock:
        if run in _ended:
            raise RunStopped("the run has ended")
        if run not in _workloads:
            raise NotBegun(get_worker().address)
        supervisor = _supervisors[run].setdefault(
            threading.get_ident(), Supervisor(_workloads[run])
        )
    return supervisor.fit_batch(*batch), terminal.said.copy()


def end_run(run: str) -> None:
    """Stop a run's fitting processes, busy or not."""
    with _lock:
        _ended.add(run)
        _workloads.pop(run, None)
        supervisors = _supervisors.pop(run, {})
    for supervisor in supervisors.values():
        supervisor.close()


def name_worker(name: object, address: str) -> str:
    return address if name == address else f"{name} at {address}"
