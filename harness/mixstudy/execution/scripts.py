"""Job scripts, for workers and for the driver. dask-jobqueue writes their headers."""

import math
import os
import re
import shlex
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from mixstudy.execution.batch import Script
from mixstudy.execution.dask_internals import is_piped, job_class, script_head

Options = Mapping[str, Any]

EXPANDED_BY_THE_JOB = ("python", "local_directory", "interface")
_WORKERS_SIZE = ("walltime", "job_cpu", "job_mem", "ncpus", "mem", "resource_spec")
# Options of a directive that ask for cores, memory, time or devices, each with its value.
_SIZE_DIRECTIVES = {
    "slurm": r"-[cnNtG]\s*\S+|--exclusive\S*"
    r"|--(?:cpus-per|mem|time|nodes|ntasks|gres|gpus)[\w-]*[= ]\s*\S+",
    "pbs": r"-l\s*(?:select|nodes|ncpus|ngpus|place|p?v?mem|walltime)=\S+",
    "sge": r"-pe\s+\S+\s+\S+|-binding\s+\S+",
    "lsf": r"""-(?:[nMW]|gpu)\s+\S+|-x\b|-R\s*["']?(?:\s*(?:span|rusage)\[[^]]*\])+["']?""",
}
# Each SGE site has its own name for memory.
_SGE_MEMORY = r"\w*mem\w*|[hs]_(?:data|rss)|virtual_free|vf|mf"
_SGE_WORKERS_SIZE = r"[hs]_rt|excl\w*|gpus?|num_proc|slots"


def worker_script(
    system: str, options: Options, scheduler: str, name: str, arguments: list[str]
) -> Script:
    """One Dask worker, with a thread and a fitting process for each core."""
    words = [shlex.quote(word) for word in (*arguments, *options.get("worker_extra_args", ()))]
    job = _job(system, {**options, "worker_extra_args": words}, scheduler, name)
    return Script(job.job_script(), is_piped(job))


def driver_script(system: str, workers: Options, own: Options, command: list[str]) -> Script:
    """The driver's job has the workers' queue, account and the like, but a size of its own."""
    options = {key: value for key, value in workers.items() if key not in _WORKERS_SIZE}
    options |= {"cores": 1, "memory": own.get("memory", "4GB"), "job_name": "mixstudy-driver"}
    size = rf"(?<!\S)(?:{_SIZE_DIRECTIVES[system]})"
    directives = [re.sub(size, "", line) for line in workers.get("job_extra_directives", ())]
    if system == "sge":
        resource_list = r"(?<!\S)-l\s+(\S+)"
        asked = [workers.get("resource_spec", ""), *re.findall(resource_list, " ".join(directives))]
        options["resource_spec"] = _sge_resources(",".join(asked), options["memory"])
        directives = [re.sub(resource_list, "", line) for line in directives]
    if "job_extra_directives" in workers:
        options["job_extra_directives"] = [line.strip() for line in directives if line.strip()]
    options |= own
    job = _job(system, options, "", "driver")
    lines = [
        script_head(job),
        *options.get("job_script_prologue", ()),
        f"cd {shlex.quote(str(Path.cwd()))} || exit",
        f"{_exec_python(options)} {shlex.join(command)}\n",
    ]
    return Script("\n".join(lines), is_piped(job))


def _job(system: str, options: Options, scheduler: str, name: str) -> Any:
    given = {"job_name": "mixstudy", "log_directory": "logs", **options}
    given |= {key: _shell_word(given[key]) for key in EXPANDED_BY_THE_JOB if key in given}
    given["python"] = _exec_python(options)
    if system == "lsf" and "walltime" in given:
        given["walltime"] = _lsf_time(str(given["walltime"]))
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return job_class(system)(scheduler, name, processes=1, nanny=False, **given)


def _exec_python(options: Options) -> str:
    # Dask can hang as it shuts down. As the job's own process, it is then sure to be killed.
    python = _shell_word(options["python"]) if "python" in options else shlex.quote(sys.executable)
    return f"exec {python}"


def _shell_word(text: str | os.PathLike[str]) -> str:
    """Variables such as $USER, and a leading ~, are left for the job's shell. The rest is text."""
    pieces = re.split(r"(\$\w+|\$\{\w+\})", re.sub(r"^~(?=/|$)", "$HOME", str(text)))
    return "".join(
        f'"{piece}"' if position % 2 else shlex.quote(piece)
        for position, piece in enumerate(pieces)
        if piece
    )


def _lsf_time(walltime: str) -> str:
    """LSF takes [hours:]minutes, where the others take [days-]hours:minutes:seconds."""
    if not (parts := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):(\d+)", walltime)):
        return walltime
    days, hours, minutes, seconds = map(int, parts.groups("0"))
    return "{:02}:{:02}".format(
        *divmod((24 * days + hours) * 60 + minutes + math.ceil(seconds / 60), 60)
    )


def _sge_resources(workers: str, memory: str) -> str:
    """The workers' resources, with the driver's memory under each name that they use for it."""
    asked = {each.partition("=")[0]: each for each in workers.split(",") if each}
    names = [name for name in asked if re.fullmatch(_SGE_MEMORY, name)] or ["mem_free"]
    asked |= {name: f"{name}={math.ceil(parse_bytes(memory) / 2**20)}M" for name in names}
    return ",".join(asked[name] for name in asked if not re.fullmatch(_SGE_WORKERS_SIZE, name))
