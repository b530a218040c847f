"""Wall time through the command line, start-up included."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import paper_sample, show

QUICKSTART = Path(__file__).resolve().parent.parent / "experiments" / "quickstart.toml"
_BOTH_SAMPLERS = (
    "import mixstudy; y = [0.1, 0.5, 2.0, 2.7, 9.3]; "
    "mixstudy.fit(y, k=2, sweeps=10); mixstudy.fit(y, sweeps=10)"
)


def commands(folder: Path, rng: np.random.Generator, samples: int) -> None:
    environment = os.environ | {"MIXSTUDY_CACHE_DIR": str(Path(folder, "kernels"))}

    def seconds(*arguments: object, repeats: int = samples) -> float:
        times = []
        for _ in range(repeats):
            started = time.perf_counter()
            command = [sys.executable, *map(str, arguments)]
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
        return float(np.median(times))

    for n in (100, 100_000):
        np.savetxt(
            Path(folder, f"{n}.csv"),
            paper_sample("heterogeneous", n, rng),
            header="y",
            comments="",
        )
    mixstudy = ("-m", "mixstudy")
    table = {
        "compile gibbs and rjmcmc, cold": seconds("-c", _BOTH_SAMPLERS, repeats=1),
        "the same, warm": seconds("-c", _BOTH_SAMPLERS),
        "mixstudy --help": seconds(*mixstudy, "--help"),
        "mixstudy fit, 100 values": seconds(*mixstudy, "fit", "100.csv"),
        "mixstudy fit, 100,000 values": seconds(*mixstudy, "fit", "100000.csv", repeats=1),
        "mixstudy run, the quickstart": seconds(
            *mixstudy, "run", QUICKSTART, "--out", "study", repeats=1
        ),
        "mixstudy run, nothing left to do": seconds(*mixstudy, "run", QUICKSTART, "--out", "study"),
        "mixstudy.load": seconds("-c", "import mixstudy; mixstudy.load('study').load()"),
        "mixstudy summary": seconds(*mixstudy, "summary", "study"),
        "mixstudy report": seconds(*mixstudy, "report", "study", repeats=1),
    }
    show("Wall seconds in a fresh process", pd.DataFrame({"seconds": table}))
