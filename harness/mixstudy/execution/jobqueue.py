"""Workers as batch jobs, kept at full number for as long as the run lasts."""

import getpass
import logging
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, Scheduler, Security, SpecCluster
from platformdirs import user_cache_path

from mixstudy.errors import InputError
from mixstudy.execution.clusterfile import ClusterFile, submit
from mixstudy.execution.pools import LOOPBACK, NO_WEB_PAGES, Pool
from mixstudy.execution.stopping import RunStopped

QUEUE_POLL_SECONDS = 30.0
# This many jobs for each one wanted may end without connecting before the run gives up.
FALSE_STARTS = 3
# Each is followed by a user's name, and prints a line for each job that starts with its number.
_LIST_JOBS = {
    "slurm": ("squeue", "--all", "--noheader", "--format=%i", "--user"),
    "pbs": ("qstat", "-u"),
    "sge": ("qstat", "-u"),
    "lsf": ("bjobs", "-w", "-u"),
}


class JobPool(Pool):
    def __init__(self, client: Client, cluster: ClusterFile, arguments: list[str]) -> None:
        super().__init__(client)
        self._cluster = cluster
        self._address = client.scheduler_info()["address"]
        self._arguments = arguments
        self._jobs: dict[str, Any] = {}  # by worker name
        self._names = (f"mixstudy-{serial}" for serial in count())
        self._seen: set[str] = set()
        self._false_starts = 0
        self._next_poll = time.monotonic() + QUEUE_POLL_SECONDS
        self._next_submission = 0.0

    def maintain(self) -> None:
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        connected = {worker["name"] for worker in workers}
        if connected - self._seen:
            self._false_starts = 0
        self._seen |= connected
        absent = self._jobs.keys() - connected
        unseen = absent - self._seen
        ended = self._left_the_queue(unseen)
        self._false_starts += len(ended)
        for name in ended | (absent - unseen):
            self._cancel(name)
        if not connected and self._false_starts >= FALSE_STARTS * self._cluster.jobs:
            logs = self._cluster.options.get("log_directory", "logs")
            raise RunStopped(f"{self._false_starts} jobs ended without connecting; see {logs}/")
        self._top_up()

    def close(self) -> None:
        for name in list(self._jobs):
            self._cancel(name)

    def _top_up(self) -> None:
        # A few at a time, so that results keep being stored while a large cluster fills.
        deadline = time.monotonic() + 2
        while len(self._jobs) < self._cluster.jobs:
            if not self._next_submission <= time.monotonic() < deadline:
                return
            name = next(self._names)
            job = self._cluster.worker_job(self._address, name, self._arguments)
            self._jobs[name] = job
            try:
                self.client.sync(submit, job)
            except InputError as refusal:
                del self._jobs[name]
                if not self._jobs and not self._seen:
                    raise
                # The settings have worked before, so this is a quota or a passing fault.
                print(f"mixstudy: {refusal}; trying again later", file=sys.stderr)
                self._next_submission = time.monotonic() + 2 * QUEUE_POLL_SECONDS

    def _cancel(self, name: str) -> None:
        self.client.sync(self._jobs.pop(name).close)

    def _left_the_queue(self, names: set[str]) -> set[str]:
        """Only the batch system knows of a job that was cancelled before it connected."""
        if not names or time.monotonic() < self._next_poll:
            return set()
        self._next_poll = time.monotonic() + QUEUE_POLL_SECONDS
        command = [*_LIST_JOBS[self._cluster.system], getpass.getuser()]
        with suppress(OSError, subprocess.SubprocessError):
            listing = subprocess.run(
                command, capture_output=True, text=True, timeout=60, check=True
            )
            queued = set(re.findall(r"^\s*(\d+)", listing.stdout, re.MULTILINE))
            return {name for name in names if self._jobs[name].job_id not in queued}
        return set()


@contextmanager
def _worker_keys(security: Security, parent: Path | None) -> Iterator[list[str]]:
    """Put this run's keys where only the user's own jobs can read them."""
    parent = Path(os.path.expandvars(parent or user_cache_path("mixstudy"))).expanduser().resolve()
    parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="keys-", dir=parent) as private:
        arguments = []
        for part in ("ca_file", "cert", "key"):
            path = Path(private, part)
            path.touch(mode=0o600)
            path.write_text(security.get_tls_config_for_role("worker")[part])
            arguments += [f"--tls-{part.replace('_', '-')}", str(path)]
        yield arguments


@contextmanager
def job_pool(cluster: ClusterFile) -> Iterator[Pool]:
    security = Security.temporary() if cluster.tls else Security()
    protocol = "tls" if cluster.tls else "tcp"
    options = {
        "protocol": protocol,
        "security": security,
        "port": 0,
        "host": cluster.host,
        "interface": None if cluster.host else cluster.options.get("interface"),
        "dashboard": False,
        "dashboard_address": LOOPBACK,
    }
    arguments = ["--protocol", protocol, "--no-dashboard", "--dashboard-address", LOOPBACK]
    with ExitStack() as stack:
        if cluster.tls:
            arguments += stack.enter_context(_worker_keys(security, cluster.shared_temp_directory))
        stack.enter_context(dask.config.set(NO_WEB_PAGES))
        try:
            scheduler = SpecCluster(
                scheduler={"cls": Scheduler, "options": options},
                security=security,
                silence_logs=logging.CRITICAL,
            )
        except RuntimeError as fault:
            raise InputError(f"check the cluster's interface and host: {fault}") from None
        stack.enter_context(scheduler)
        client = stack.enter_context(Client(scheduler, security=security, set_as_default=False))
        pool = JobPool(client, cluster, arguments)
        stack.callback(pool.close)
        yield pool
