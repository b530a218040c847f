"""Workers as batch jobs, kept at full number for as long as the run lasts."""

import logging
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
from distributed import Client, Scheduler, Security, SpecCluster
from platformdirs import user_cache_path

from mixstudy.errors import InputError
from mixstudy.execution.batch import SYSTEMS, Ticket
from mixstudy.execution.clusterfile import ClusterFile
from mixstudy.execution.dask_internals import worker_names
from mixstudy.execution.pools import LOOPBACK, NO_WEB_PAGES, Pool
from mixstudy.execution.stopping import RunStopped
from mixstudy.terminal import say

QUEUE_POLL_SECONDS = 30.0
# This many jobs for each one wanted may end without connecting before the run gives up.
FALSE_STARTS = 3


class JobPool(Pool):
    def __init__(self, client: Client, cluster: ClusterFile, arguments: list[str]) -> None:
        super().__init__(client)
        self._cluster = cluster
        self._system = SYSTEMS[cluster.system]
        self._address = client.scheduler_info()["address"]
        self._arguments = arguments
        # Submissions have a thread of their own, so that no signal can lose us a job's ID.
        self._submitter = ThreadPoolExecutor(1)
        self._jobs: dict[str, Ticket] = {}  # by worker name
        self._names = (f"mixstudy-{serial}" for serial in count())
        self._seen: set[object] = set()
        self._false_starts = 0
        self._next_poll = time.monotonic() + QUEUE_POLL_SECONDS
        self._next_submission = 0.0

    def maintain(self) -> None:
        connected = set(worker_names(self.client).values())
        if connected - self._seen:
            self._false_starts = 0
        self._seen |= connected
        absent = self._jobs.keys() - connected
        unseen = absent - self._seen
        ended = self._left_the_queue(unseen)
        self._false_starts += len(ended)
        self._cancel(ended | (absent - unseen))
        if not connected and self._false_starts >= FALSE_STARTS * self._cluster.jobs:
            logs = self._cluster.options.get("log_directory", "logs")
            raise RunStopped(f"{self._false_starts} jobs ended without connecting; see {logs}/")
        self._top_up()

    def close(self) -> None:
        self._submitter.shutdown()
        self._cancel(set(self._jobs))

    def _top_up(self) -> None:
        # A few at a time, so that results keep being stored while a large cluster fills.
        deadline = time.monotonic() + 2
        while len(self._jobs) < self._cluster.jobs:
            if not self._next_submission <= time.monotonic() < deadline:
                return
            try:
                self._submitter.submit(self._submit, next(self._names)).result()
            except InputError as refusal:
                if not self._jobs and not self._seen:
                    raise
                # The settings have worked before, so this is a quota or a passing fault.
                say(f"{refusal}; trying again later")
                self._next_submission = time.monotonic() + 2 * QUEUE_POLL_SECONDS

    def _submit(self, name: str) -> None:
        script = self._cluster.worker_script(self._address, name, self._arguments)
        self._jobs[name] = self._system.submit(script)

    def _cancel(self, names: set[str]) -> None:
        self._system.cancel(self._jobs[name] for name in sorted(names))
        for name in names:
            del self._jobs[name]

    def _left_the_queue(self, names: set[str]) -> set[str]:
        """Only the batch system knows of a job that was cancelled before it connected."""
        if not names or time.monotonic() < self._next_poll:
            return set()
        self._next_poll = time.monotonic() + QUEUE_POLL_SECONDS
        ended = self._system.ended(self._jobs[name] for name in names)
        return {name for name in names if self._jobs[name] in ended}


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
