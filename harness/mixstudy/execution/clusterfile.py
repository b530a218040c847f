"""The file that describes a batch cluster, and the jobs that it stands for."""

import asyncio
import os
import re
import shlex
import shutil
import sys
import warnings
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Literal
from unittest.mock import patch

from dask.utils import parse_bytes
from pydantic import BeforeValidator, Field

from mixstudy.design.spec import read_toml
from mixstudy.errors import InputError
from mixstudy.schema import Count, Positive, Table, fold_keyword, plain_errors, unknown_name

# Set by mixstudy, or long deprecated by dask-jobqueue.
_RESERVED = {
    *("self", "scheduler", "name", "processes", "nanny", "protocol", "security", "worker_command"),
    *("base_class_kwargs", "extra", "job_extra", "env_extra", "header_skip"),
}
_SHELL_TEXT = {"job_script_prologue", "job_extra_directives", "job_directives_skip"}
_QUOTED = {"python", "local_directory", "interface", "worker_extra_args"}
_UNQUOTED = re.compile(r"[\w@%+=:,./\[\]-]+")


class ClusterFile(Table):
    system: Annotated[Literal["slurm", "pbs", "sge", "lsf"], BeforeValidator(fold_keyword)]
    jobs: Annotated[Count, Field(le=10_000)]
    cores: Count
    memory: str
    wait: Positive = 3600.0
    tls: bool = True
    shared_temp_directory: Path | None = None
    host: str | None = None
    options: dict[str, Any]  # every other key, for dask-jobqueue
    driver: dict[str, Any] = Field(default={})

    def worker_job(self, scheduler: str, name: str, arguments: list[str]) -> Any:
        """One Dask worker, with a thread and a fitting process for each core."""
        options: dict[str, Any] = {"cores": self.cores, "memory": self.memory, **self.options}
        options["worker_extra_args"] = [*arguments, *options.get("worker_extra_args", ())]
        return self._job(scheduler, name, options)

    def submit_driver(self, command: list[str]) -> str:
        """Run `command` as a batch job of its own, and return the job's number."""
        own: dict[str, Any] = {"cores": 1, "memory": "4GB", "job_name": "mixstudy-driver"}
        options = self.options | own
        for key in ("walltime", "job_cpu", "job_mem", "ncpus", "mem", "resource_spec"):
            options.pop(key, None)
        if "walltime" not in self.driver:
            raise InputError("--submit needs a [driver] table with the driver's own walltime")
        options |= self.driver
        job = self._job("", "driver", options)
        lines = [
            *(job.shebang, job.job_header, *options.get("job_script_prologue", ())),
            f"cd {shlex.quote(str(Path.cwd()))} || exit",
            f"exec {shlex.join([options.get('python', sys.executable), *command])}\n",
        ]
        job.job_script = lambda: "\n".join(lines)
        asyncio.run(submit(job))
        return str(job.job_id)

    def _job(self, scheduler: str, name: str, options: dict[str, Any]) -> Any:
        defaults = {"python": sys.executable, "job_name": "mixstudy", "log_directory": "logs"}
        quoted = {
            key: _quote(value) if key in _QUOTED else value
            for key, value in (defaults | options).items()
        }
        # Dask can hang as it shuts down. As the job's own process, it is then sure to be killed.
        quoted["python"] = f"exec {quoted['python']}"
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return _job_class(self.system)(scheduler, name, processes=1, nanny=False, **quoted)


@cache
def _job_class(system: str) -> Any:
    # Importing dask-jobqueue would make Ctrl-C exit the interpreter, with status 0.
    with patch("signal.signal"):
        return getattr(import_module(f"dask_jobqueue.{system}"), f"{system.upper()}Job")


def _quote(value: str | list[str]) -> str | list[str]:
    # Variables such as $TMPDIR are left for the job's shell to expand.
    if isinstance(value, str):
        return value if re.fullmatch(r"\$\w+(/[\w./-]*)?", value) else shlex.quote(value)
    return [shlex.quote(str(word)) for word in value]


async def submit(job: Any) -> None:
    try:
        await job.start()
    except (RuntimeError, ValueError, OSError) as fault:
        reason = str(fault).rpartition("stderr:")[2].strip()
        raise InputError(f"{job.submit_command} refused the job: {reason}") from None


def _check_options(system: str, options: Mapping[str, Any], place: str) -> None:
    classes = (_job_class(system), _job_class(system).__base__)
    known = {key for each in classes for key in signature(each.__init__).parameters} - _RESERVED
    for key, value in options.items():
        if key not in known:
            choices = sorted(known | set(ClusterFile.model_fields) - {"options"})
            raise InputError(place + unknown_name("key", key, choices))
        if key in _SHELL_TEXT or key == "worker_extra_args":
            if not isinstance(value, list) or not all(isinstance(line, str) for line in value):
                raise InputError(f"{place}{key} should be a list of lines of text")
        elif key == "memory":
            try:
                parse_bytes(value)
            except (ValueError, AttributeError):
                raise InputError(f'{place}memory should be like "16GB", not {value!r}') from None
        elif key not in {*_QUOTED, "shebang"} and not _UNQUOTED.fullmatch(str(value)):
            raise InputError(f"{place}{key} goes into a job's header, so it cannot be {value!r}")


def read_cluster(path: str | os.PathLike[str]) -> ClusterFile:
    table = {key.replace("-", "_"): value for key, value in read_toml(Path(path)).items()}
    own = {key: table.pop(key) for key in ClusterFile.model_fields.keys() & table.keys()}
    try:
        with plain_errors():
            cluster = ClusterFile.model_validate(own | {"options": table})
        _check_options(cluster.system, {"memory": cluster.memory, **cluster.options}, "")
        _check_options(cluster.system, cluster.driver, "driver: ")
    except InputError as fault:
        raise InputError(f"{path}: {fault}") from None
    if not shutil.which(command := _job_class(cluster.system).submit_command):
        raise InputError(f"{path}: there is no {command} here; run this on the cluster")
    return cluster
