"""What runs on a Dask worker. These signatures hold for every version of mixstudy."""

import threading
from collections import defaultdict
from typing import Any

from distributed import get_worker

import mixstudy
from mixstudy.errors import InputError
from mixstudy.execution.messages import Outcome
from mixstudy.execution.stopping import RunStopped
from mixstudy.execution.supervisor import Supervisor

_lock = threading.Lock()
_supervisors: defaultdict[str, dict[int, Supervisor]] = defaultdict(dict)  # by run, then thread
_ended: set[str] = set()


def other_version(worker: str, theirs: object, ours: str) -> InputError:
    has = f"mixstudy {theirs}" if isinstance(theirs, str) else "no mixstudy"
    return InputError(
        f"worker {worker} has {has}, but this run uses {ours}; install the same version there"
    )


def run_batch(version: str, run: str, pickled_job: bytes, *batch: Any) -> Outcome:
    if mixstudy.__version__ != version:
        worker = get_worker()
        raise other_version(name_worker(worker.name, worker.address), mixstudy.__version__, version)
    with _lock:
        if run in _ended:
            raise RunStopped("the run has ended")
        supervisor = _supervisors[run].setdefault(threading.get_ident(), Supervisor(pickled_job))
    return supervisor.fit_batch(*batch)


def end_run(run: str) -> None:
    """Stop a run's fitting processes, busy or not."""
    with _lock:
        _ended.add(run)
        supervisors = _supervisors.pop(run, {})
    for supervisor in supervisors.values():
        supervisor.close()


def name_worker(name: object, address: str) -> str:
    return address if name == address else f"{name} at {address}"
