"""If one of these fails, a release of Dask has changed what execution/dask_internals.py uses."""

import subprocess
import sys

from distributed import Client, LocalCluster

from mixstudy.execution.dask_internals import is_piped, job_class, script_head, worker_names
from mixstudy.execution.pools import LOOPBACK, local_pool


def test_inproc_addresses_still_come_from_the_managers_ip():
    with local_pool(1) as pool:
        address = pool.client.scheduler.address
    assert address.startswith("inproc://127.0.0.1/"), "inproc.global_manager._ip is not read"


def test_the_schedulers_identity_still_names_every_worker():
    quiet = {"protocol": "tcp://", "host": "127.0.0.1"}
    quiet |= {"dashboard_address": LOOPBACK, "worker_dashboard_address": LOOPBACK}
    with (
        LocalCluster(n_workers=7, processes=False, **quiet) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        names = sorted(worker_names(client).values())
    assert names == list(range(7)), "Scheduler.identity(n_workers=-1) has changed"


def test_a_job_still_shows_its_header_and_how_it_is_submitted():
    job = job_class("lsf")(cores=1, memory="1GB", queue="long")
    assert job.job_script().startswith(job.shebang), "Job.shebang has changed"
    assert "#BSUB -q long" in script_head(job), "Job.job_header has changed"
    assert is_piped(job), "LSFJob.use_stdin has changed"


def test_dask_jobqueue_is_still_kept_from_the_signals_in_any_thread():
    code = """
import signal
from concurrent.futures import ThreadPoolExecutor
from mixstudy.execution.dask_internals import job_class
before = signal.signal, signal.getsignal(signal.SIGINT)
ThreadPoolExecutor().submit(job_class, "slurm").result()
assert (signal.signal, signal.getsignal(signal.SIGINT)) == before
"""
    ended = subprocess.run([sys.executable, "-c", code], check=False)
    assert not ended.returncode, "importing dask_jobqueue sets signals in a new way"
