"""Running installed peers. Each driver reads a job a line, and prints a line of numbers for it."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mixstudy.numerics.arrays import Floats

JULIA = "BayesianMixtures"
_DRIVERS = {
    "bayesm": ("Rscript", "time_gibbs.R"),
    "mixAK": ("Rscript", "time_gibbs.R"),
    "mclust": ("Rscript", "time_mclust.R"),
    JULIA: ("julia", "time_partitions.jl"),
}


@cache
def is_installed(peer: str) -> bool:
    command = (
        ["julia", "-e", f"using {peer}"] if peer == JULIA else ["Rscript", "-e", f"library({peer})"]
    )
    if shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0:
        return True
    print(f"\n{peer} is not installed, and is left out.")
    return False


def run_jobs(peer: str, jobs: Sequence[tuple[Any, ...]]) -> list[Floats]:
    """A job is a sample and the driver's words. All run in one process, which starts only once."""
    program, driver = _DRIVERS[peer]
    with tempfile.TemporaryDirectory() as folder:
        for number, job in enumerate(jobs):
            np.savetxt(Path(folder, f"{number}.txt"), job[0])
        lines = (" ".join(map(str, (f"{at}.txt", *job[1:]))) + "\n" for at, job in enumerate(jobs))
        command = [program, str(Path(__file__).resolve().with_name(driver)), peer]
        printed = subprocess.check_output(command, input="".join(lines), cwd=folder, text=True)
    return [np.array(line.replace("NA", "nan").split(), float) for line in printed.splitlines()]
