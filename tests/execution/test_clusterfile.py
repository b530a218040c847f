import shlex
import signal
import subprocess
import sys

import pytest

from mixstudy import InputError, RunStopped
from mixstudy.execution import jobqueue
from mixstudy.execution.clusterfile import read_cluster
from study_kit import lines_in, run, small_spec


def commands_called(folder):
    return [line.split()[0] for line in lines_in(folder / "calls")]


@pytest.mark.parametrize(
    ("system", "more", "header"),
    [
        ("slurm", {}, "#SBATCH --cpus-per-task=4"),
        ("pbs", {}, "#PBS -l select=1:ncpus=4"),
        ("sge", {}, "#$ -q long"),
        ("lsf", {"lsf_units": "mb", "use_stdin": True}, "#BSUB -n 4"),
    ],
)
def test_each_system_gets_its_header_and_paths_stay_text(cluster_file, system, more, header):
    python = "/my envs/$(reboot)/python"
    cluster = read_cluster(cluster_file(system=system, queue="long", python=python, **more))
    script = cluster.worker_script("tls://host:1", "w", ["--tls-key", "/a b/key"]).text
    assert header in script
    line = script.splitlines()[-1]
    assert line.startswith(f"exec '{python}' ")
    assert shlex.split(line)[-2:] == ["--tls-key", "/a b/key"]
    assert "--nthreads 4" in line


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"system": "condor"}, "system: Input should be 'slurm', 'pbs', 'sge' or 'lsf'"),
        ({"jobs": 0}, "jobs: Input should be greater"),
        ({"wall_time": "1:00:00"}, "unknown key 'wall_time'; did you mean 'walltime'"),
        ({"memory": "plenty"}, 'memory should be like "16GB"'),
        ({"queue": "a\nreboot"}, "queue goes into a job's header"),
        ({"job_script_prologue": "module load x"}, "should be a list of lines"),
        ({"driver": {"wal": 1}}, "driver: unknown key 'wal'"),
    ],
)
def test_a_bad_cluster_file_is_refused(cluster_file, changes, message):
    with pytest.raises(InputError, match=f"cluster.toml: .*{message}"):
        read_cluster(cluster_file(**changes))


def test_a_machine_with_no_batch_system_is_named(cluster_file, tmp_path):
    (tmp_path / "bin/sbatch").unlink()
    with pytest.raises(InputError, match="there is no sbatch here"):
        read_cluster(cluster_file())


def test_a_refused_job_stops_the_run_with_the_systems_reason(cluster_file, tmp_path):
    (tmp_path / "sbatch.does").write_text("echo invalid partition >&2; exit 1")
    with pytest.raises(InputError, match="sbatch refused the job: invalid partition"):
        run(small_spec(), "out", cluster=cluster_file())


def test_jobs_that_never_connect_are_replaced_a_few_times(cluster_file, tmp_path, monkeypatch):
    monkeypatch.setattr(jobqueue, "QUEUE_POLL_SECONDS", 0)
    with pytest.raises(RunStopped, match="3 jobs ended without connecting"):
        run(small_spec(), "out", cluster=cluster_file())
    assert commands_called(tmp_path).count("sbatch") == 3


def test_a_job_that_waits_too_long_is_cancelled_and_its_keys_removed(cluster_file, tmp_path):
    with pytest.raises(RunStopped, match="no workers"):
        run(small_spec(), "out", cluster=cluster_file(wait=0.5))
    assert commands_called(tmp_path) == ["sbatch", "scancel"]
    assert not list((tmp_path / "keys").iterdir())


def test_reading_a_cluster_file_leaves_ctrl_c_alone(cluster_file):
    code = (
        "import signal; from mixstudy.execution.clusterfile import read_cluster;"
        "signal.signal(signal.SIGINT, signal.SIG_DFL);"
        f"read_cluster({str(cluster_file())!r}); print(int(signal.getsignal(signal.SIGINT)))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) == signal.SIG_DFL
