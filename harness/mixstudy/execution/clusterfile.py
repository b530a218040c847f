"""The file that describes a batch cluster, and the jobs that it stands for."""

import os
import re
import shutil
from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Literal

from dask.utils import parse_bytes
from pydantic import BeforeValidator, Field

from mixstudy.errors import InputError, blaming
from mixstudy.execution.batch import SYSTEMS, Script
from mixstudy.execution.dask_internals import job_class
from mixstudy.execution.scripts import EXPANDED_BY_THE_JOB, driver_script, worker_script
from mixstudy.schema import (
    Count,
    Positive,
    Table,
    fold_keyword,
    plain_errors,
    read_toml,
    unknown_name,
)

# Set by mixstudy, or long deprecated by dask-jobqueue.
_RESERVED = {
    *("self", "scheduler", "name", "processes", "nanny", "protocol", "security", "worker_command"),
    *("base_class_kwargs", "extra", "job_extra", "env_extra", "header_skip"),
}
_SHELL_TEXT = {"job_script_prologue", "job_extra_directives", "job_directives_skip"}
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

    def worker_script(self, scheduler: str, name: str, arguments: list[str]) -> Script:
        options = {"cores": self.cores, "memory": self.memory, **self.options}
        return worker_script(self.system, options, scheduler, name, arguments)

    def submit_driver(self, command: list[str]) -> str:
        """Run Python with the words `command` as a batch job, and return the job's ID."""
        if "walltime" not in self.driver:
            raise InputError("--submit needs a [driver] table with the driver's own walltime")
        script = driver_script(self.system, self.options, self.driver, command)
        return str(SYSTEMS[self.system].submit(script))


def _check_options(system: str, options: Mapping[str, Any], place: str) -> None:
    classes = (job_class(system), job_class(system).__base__)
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
        elif key not in {*EXPANDED_BY_THE_JOB, "shebang"} and not _UNQUOTED.fullmatch(str(value)):
            raise InputError(f"{place}{key} goes into a job's header, so it cannot be {value!r}")


def read_cluster(path: str | os.PathLike[str]) -> ClusterFile:
    table = {key.replace("-", "_"): value for key, value in read_toml(Path(path)).items()}
    own = {key: table.pop(key) for key in ClusterFile.model_fields.keys() & table.keys()}
    with blaming(path):
        with plain_errors():
            cluster = ClusterFile.model_validate(own | {"options": table})
        for options in (cluster.options, cluster.driver):
            if isinstance(logs := options.get("log_directory"), str):  # no shell reads a header
                options["log_directory"] = str(Path(os.path.expandvars(logs)).expanduser())
        _check_options(cluster.system, {"memory": cluster.memory, **cluster.options}, "")
        _check_options(cluster.system, cluster.driver, "driver: ")
    if not shutil.which(command := SYSTEMS[cluster.system].submit_command):
        raise InputError(f"{path}: there is no {command} here; run this on the cluster")
    return cluster
