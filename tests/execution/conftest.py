import shutil

import pytest

from study_kit import write_toml

# Notes each call in the file `calls`, and the last script in `script`.
BATCH_COMMAND = """\
#!/bin/sh
name=${0##*/}
echo "$name $*" >> calls
case $name in
  sbatch | qsub | bsub) cat "$@" > script; answer=17 ;;
esac
if [ -f "$name.does" ]; then . "./$name.does"; else echo $answer; fi
"""
COMMANDS = ("sbatch", "squeue", "scancel", "qsub", "qstat", "qdel", "bsub", "bjobs", "bkill")


@pytest.fixture
def fit_log(tmp_path, monkeypatch):
    """The file in which the plug-in `logged` notes each fit."""
    monkeypatch.setenv("FIT_LOG", str(tmp_path / "fits.log"))
    return tmp_path / "fits.log"


@pytest.fixture
def cluster_file(tmp_path, monkeypatch):
    """Writes a cluster file, for a batch system that takes every job and runs none.

    A file such as `sbatch.does` holds what that command does in place of its usual answer.
    """
    (tools := tmp_path / "bin").mkdir()
    for name in COMMANDS:
        (tools / name).write_text(BATCH_COMMAND)
        (tools / name).chmod(0o755)
    for name in ("cat", "sleep"):
        (tools / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.chdir(tmp_path)
    base = {"system": "SLURM", "jobs": 1, "cores": 4, "memory": "8 GB", "host": "127.0.0.1"}
    base |= {"shared_temp_directory": "keys"}
    return lambda **changes: write_toml(tmp_path / "cluster.toml", base | changes)
