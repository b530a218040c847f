"""Whole default fits of large samples, where chains glide."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import mixstudy
from benchmarks.common import DESIGNS, geometric_mean, paper_sample, show

# Each n with the share of the samples that it takes, of which there is always one.
SIZES = {20_000: 1.0, 100_000: 1.0, 1_000_000: 0.0}
METHODS: dict[str, dict[str, Any]] = {"gibbs": {"k": 5}, "rjmcmc": {}}


def default_fits(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    rows = {}
    for design in DESIGNS:
        for n, share in SIZES.items():
            data = [paper_sample(design, n, rng) for _ in range(max(round(samples * share), 1))]
            for name, method in METHODS.items():
                fits = [mixstudy.fit(y, resolution=0, **method) for y in data]
                values = pd.DataFrame([fit.values for fit in fits])
                counted = values["ess_deviance" if method else "ess_k"]
                rows[name, design, n] = {
                    "fits": len(fits),
                    "ok": sum(not fit.problems for fit in fits),
                    "seconds": geometric_mean(values["seconds"]),
                    "ESS a second": geometric_mean(counted / values["seconds"]),
                }
    title = "Default fits of large samples; ESS is of the deviance for gibbs, and of k for rjmcmc"
    show(title, pd.DataFrame(rows).T.sort_index())
