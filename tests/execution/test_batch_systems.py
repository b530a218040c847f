"""Each batch system's commands, on stand-ins that print what the real ones do."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from distributed import Client

from mixstudy import InputError, RunStopped
from mixstudy.execution import jobqueue
from mixstudy.execution.clusterfile import read_cluster
from study_kit import lines_in, run, small_spec, start, wait_until, write_toml

BANNER = "Notice: 3 nodes are down until 14.30\n2027\n"
RECEIPTS = {
    "slurm": ("sbatch", "Submitted batch job 4711", "scancel 4711"),
    "pbs": ("qsub", "4711.head-1.example", "qdel 4711.head-1.example"),
    "sge": ("qsub", 'Your job 4711 ("mixstudy") has been submitted', "qdel 4711"),
    "lsf": ("bsub", "Job <4711> is submitted to default queue <normal>.", "bkill 4711"),
}


def does(command, shell):
    Path(f"{command}.does").write_text(shell)


def calls(command=""):
    return [line for line in lines_in(Path("calls")) if line.startswith(command)]


def driver_script(cluster_file, **changes):
    changes["driver"] = {"walltime": "48:00:00"} | changes.get("driver", {})
    read_cluster(cluster_file(**changes)).submit_driver(["-m", "mixstudy"])
    return Path("script").read_text()


def worker_script(cluster_file, **changes):
    with pytest.raises(RunStopped, match="no workers"):
        run(small_spec(), "out", cluster=cluster_file(wait=0.01, **changes))
    return Path("script").read_text()


@pytest.mark.parametrize("system", RECEIPTS)
def test_a_banner_is_not_taken_for_the_jobs_id(cluster_file, system):
    command, receipt, cancellation = RECEIPTS[system]
    does(command, f"echo '{BANNER}{receipt}\nYou have used 80 of 100 hours'")
    worker_script(cluster_file, system=system)
    assert calls()[-1] == cancellation


def test_an_answer_that_names_no_job_is_not_guessed_at(cluster_file):
    does("sbatch", "echo 'Queued, as 1 of 20'")
    with pytest.raises(RunStopped, match=r"named no job.*Queued, as 1 of 20"):
        run(small_spec(), "out", cluster=cluster_file(wait=0.01))
    assert len(calls()) == 1


def test_a_job_on_another_cluster_is_followed_and_cancelled_there(cluster_file, monkeypatch):
    monkeypatch.setattr(jobqueue, "QUEUE_POLL_SECONDS", 0)
    monkeypatch.setenv("SQUEUE_STATES", "running")
    does("sbatch", "echo Submitted batch job 4711 on cluster far")
    does("squeue", 'case "$SQUEUE_STATES:$*" in :*"-M far") echo CLUSTER: far; echo 4711; esac')
    with pytest.raises(RunStopped, match="no workers"):
        run(small_spec(), "out", cluster=cluster_file(wait=1.5, job_extra_directives=["-M far"]))
    assert calls("squeue")
    assert len(calls("sbatch")) == 1
    assert calls("scancel") == ["scancel -M far 4711"]


def test_lsfs_reason_for_a_refusal_is_shown(cluster_file):
    does("bsub", "echo 'Bad queue name. Job not submitted.' >&2; exit 255")
    with pytest.raises(InputError, match="bsub refused the job: Bad queue name"):
        run(small_spec(), "out", cluster=cluster_file(system="lsf"))


def test_lsfs_empty_queue_is_understood(cluster_file, monkeypatch):
    monkeypatch.setattr(jobqueue, "QUEUE_POLL_SECONDS", 0)
    does("bjobs", "echo No unfinished job found >&2; exit 255")
    with pytest.raises(RunStopped, match="3 jobs ended without connecting"):
        run(small_spec(), "out", cluster=cluster_file(system="lsf", wait=20))


@pytest.mark.parametrize(
    ("given", "asked"),
    [("04:00:00", "04:00"), ("1-00:59:01", "25:00"), ("3:30", "3:30"), (210, "210")],
)
def test_lsf_gets_its_wall_time_in_hours_and_minutes(cluster_file, given, asked):
    script = driver_script(cluster_file, system="lsf", driver={"walltime": given})
    assert f"#BSUB -W {asked}\n" in script


def test_the_sge_driver_asks_for_its_own_memory_and_one_core(cluster_file):
    script = driver_script(
        cluster_file,
        system="sge",
        resource_spec="h_vmem=500M,arch=lx-amd64",
        job_extra_directives=["-pe smp 4", "-V -l m_mem_free=500M,h_rt=1:00:00"],
        driver={"memory": "6GiB"},
    )
    assert "#$ -l h_vmem=6144M,arch=lx-amd64,m_mem_free=6144M\n" in script
    assert "#$ -V\n" in script
    assert "-pe" not in script
    assert script.count("h_rt") == 1
    assert "#$ -l mem_free=3815M\n" in driver_script(cluster_file, system="sge")


@pytest.mark.parametrize(
    ("system", "size", "other"),
    [
        ("slurm", ["--exclusive", "--mem-per-cpu=2G -t 60", "--gres=gpu:1"], "--qos=long"),
        ("pbs", ["-l select=1:ncpus=64", "-l place=excl"], "-l software=x"),
        ("lsf", ["-x", '-R "rusage[mem=900]"'], '-R "select[avx2]"'),
    ],
)
def test_the_driver_does_not_inherit_the_workers_size(cluster_file, system, size, other):
    script = driver_script(cluster_file, system=system, job_extra_directives=[*size, other])
    assert script == driver_script(cluster_file, system=system, job_extra_directives=[other])
    assert f" {other}\n" in script


def test_the_job_expands_variables_in_paths_and_nothing_else(cluster_file, tmp_path):
    (python := tmp_path / "my env/python").parent.mkdir()
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    python.chmod(0o755)
    paths = {"python": "~/my env/python", "local_directory": "/scratch/$USER/${JOB}_$(x) y"}
    node = {"HOME": str(tmp_path), "USER": "a b", "JOB": "7"}

    def words(script):
        return subprocess.check_output(["/bin/sh", "-c", script], env=node, text=True).split("\n")

    assert "/scratch/a b/7_$(x) y" in words(worker_script(cluster_file, **paths))
    assert words(driver_script(cluster_file, **paths)) == ["-m", "mixstudy", ""]


def test_no_job_is_cancelled_on_the_word_of_dasks_cache(cluster_file, monkeypatch):
    """Older releases of Dask can answer `scheduler_info` from a cache that lists no workers."""
    does("sbatch", "/bin/sh script >worker.log 2>&1 & echo $! >> pids; echo 17")
    answers, fresh = [], Client.scheduler_info

    def sometimes_stale(client, **options):
        info = dict(fresh(client, **options))
        answers.append(bool(info["workers"]))
        return info | {"workers": {}} if sum(answers) > 1 else info

    monkeypatch.setattr(Client, "scheduler_info", sometimes_stale)
    cluster = cluster_file(cores=1, worker_extra_args=["--host", "127.0.0.1"])
    slow = {"slow": {"callable": "study_plugins:guess", "pause": 0.2}}
    try:
        assert (run(small_spec(methods=slow), "out", cluster=cluster)["status"] == 1).all()
    finally:
        for pid in lines_in(Path("pids")):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
    assert [call.split()[0] for call in calls()] == ["sbatch", "scancel"]


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGUSR2])
def test_a_signal_cancels_even_the_job_being_submitted(cluster_file, tmp_path, ending):
    does("sbatch", "sleep 1; echo Submitted batch job 4711")
    spec = write_toml(tmp_path / "study.toml", small_spec())
    options = {"process_group": 0, "preexec_fn": lambda: signal.signal(ending, signal.SIG_DFL)}
    driver = start("run", spec, "--cluster", cluster_file(wait=60), **options)
    wait_until(lambda: calls() or driver.poll() is not None)
    os.killpg(driver.pid, ending)
    assert "resume with" in driver.communicate(timeout=60)[1]
    assert driver.returncode == 128 + ending
    assert calls("scancel") == ["scancel 4711"]
    assert not list((tmp_path / "keys").iterdir())


def test_under_nohup_a_hang_up_is_ignored(cluster_file, tmp_path):
    spec = write_toml(tmp_path / "study.toml", small_spec())
    nohup = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    driver = start("run", spec, "--cluster", cluster_file(wait=1), **nohup)
    wait_until(lambda: calls() or driver.poll() is not None)
    driver.send_signal(signal.SIGHUP)
    assert "no workers for 1 s" in driver.communicate(timeout=60)[1]
