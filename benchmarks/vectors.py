"""Sweeps on vectors: beside bayesm and mixAK, and as n grows."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import mixstudy
from benchmarks.common import TRUE_K, cpu_timed, show, show_ratios, vector_sample
from benchmarks.drivers import is_installed, run_jobs
from mixstudy.numerics.arrays import Floats

DIMENSIONS = (2, 5, 10)
_SWEEPS = 25_000  # of each of our chains
_PEER_SECONDS, _PEER_THIN = 0.6, 50


def _microseconds_a_sweep(y: Floats, sampler: str, **options: Any) -> float:
    k = None if sampler == "rjmcmc" else TRUE_K[y.shape[1]]
    fit, seconds = cpu_timed(mixstudy.fit, y, sampler, k, **options)
    return 1e6 * seconds / float(fit.values["total_sweeps"])


def beside_peers(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    cases = [
        (vector_sample(d, n, rng), int(rng.integers(10**6)))
        for d, n, _ in product(DIMENSIONS, (200, 1000, 2000), range(samples))
    ]
    for y, _ in cases[:: len(cases) // len(DIMENSIONS)]:
        _microseconds_a_sweep(y, "gibbs", sweeps=100)  # loads the kernels
    rows = pd.DataFrame({"d": y.shape[1], "n": len(y)} for y, _ in cases)
    rows["mixstudy"] = [_microseconds_a_sweep(y, "gibbs", sweeps=_SWEEPS, seed=s) for y, s in cases]
    jobs = [(y, TRUE_K[y.shape[1]], 1, _PEER_SECONDS, _PEER_THIN, seed) for y, seed in cases]
    for peer in (peers := list(filter(is_installed, ("bayesm", "mixAK")))):
        rows[peer] = [1e6 * numbers[0] for numbers in run_jobs(peer, jobs)]
    rows["ratio"] = rows[peers].min(axis="columns") / rows["mixstudy"]
    show_ratios("Vectors, known k: microseconds a sweep", rows.set_index(["d", "n"]))


def by_length(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    """Every n gets the same sweeps, so that a cost in proportion to n gives a level row."""
    length, rows = {"burn": 200, "sweeps": 1000}, {}
    for d, sampler in product(DIMENSIONS, ("gibbs", "rjmcmc", "em")):
        options = {"prior": {"covariance": "spherical" if d == 10 else "full"}}
        options |= {} if sampler == "em" else length
        # The first fit only loads the kernels.
        _microseconds_a_sweep(vector_sample(d, 10_000, rng), sampler, **options)
        rows[sampler, d] = {
            n: _microseconds_a_sweep(vector_sample(d, n, rng), sampler, **options) * 1000 / n
            for n in (1000, 10_000, 100_000)
        }
    title = "Vectors: nanoseconds for each observation and sweep of a whole fit, by d and n"
    show(title, pd.DataFrame(rows).T.sort_index())
