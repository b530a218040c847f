"""How the cost of a fit changes with the sampler, the model, the recording, n and k."""

import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import mixstudy
from benchmarks.common import TRUE_K, cpu_timed, paper_sample, show, vector_sample
from mixstudy.numerics.arrays import Floats

SIZES = (50, 100, 1000, 10_000, 100_000)
RECORDINGS: dict[str, dict[str, Any]] = {
    "exact": {"resolution": 0},
    "rounded to 0.5": {"resolution": 0.5},
    "rounded to 0.001": {"resolution": 0.001},
    "censored above 4": {"resolution": 0, "censor_above": 4},
}
CHAINS: dict[str, dict[str, Any]] = {
    "gibbs": {"sampler": "gibbs", "k": 5},
    "rjmcmc": {"sampler": "rjmcmc"},
    "telescoping": {"sampler": "telescoping"},
}
_VALUES_A_RUN = 10**7  # for each chain


def _fixed_length(n: int) -> dict[str, int]:
    return {"burn": 0, "sweeps": max(_VALUES_A_RUN // max(n, 500), 500), "thin": 5}


def _microseconds_a_sweep(y: Floats, **options: Any) -> float:
    if step := options.get("resolution"):
        y = np.round(y / step) * step
    fit, seconds = cpu_timed(mixstudy.fit, y, **options, **_fixed_length(len(y)))
    return 1e6 * seconds / float(fit.values["total_sweeps"])


def sweep_costs(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    data = {n: paper_sample("heterogeneous", n, rng) for n in SIZES}
    rows = {}
    for name, method in CHAINS.items():
        mixstudy.fit(data[10_000], **method, sweeps=10)  # loads the kernels
        for variance in ("separate", "common"):
            for recording, options in RECORDINGS.items():
                given = method | options | {"prior": {"variance": variance}}
                rows[name, variance, recording] = [
                    _microseconds_a_sweep(y, **given) for y in data.values()
                ]
    show("Microseconds a sweep of a whole fit, by n", pd.DataFrame(rows, index=SIZES).T)

    def spaced(k: int, n: int) -> Floats:
        return rng.normal(4.0 * rng.integers(k, size=n), 1)

    by_k = {
        (name, n): {
            k: _microseconds_a_sweep(
                spaced(k, n), **CHAINS[name] | ({"k": k} if name == "gibbs" else {})
            )
            for k in (2, 5, 10, 15)
        }
        for name in CHAINS
        for n in (100, 5000)
    }
    show("Microseconds a sweep of a whole fit, by n and true k", pd.DataFrame(by_k).T)


def default_fits(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    methods = CHAINS | {
        "rjmcmc, published moves": {"sampler": "rjmcmc", "moves": "richardson-green"},
        "fu-wang, k = 5": {"sampler": "fu-wang", "k": 5},
        "fu-wang, k to 8": {"sampler": "fu-wang", "prior": {"k_max": 8}},
        "fu-wang, uniform, k = 5": {"sampler": "fu-wang", "k": 5, "discretization": "uniform"},
    }
    data = {n: paper_sample("heterogeneous", n, rng) for n in (50, 100, 1000, 10_000)}
    rows: dict[str, dict[int, str]] = {}
    for name, method in methods.items():
        fits = {n: mixstudy.fit(y, **method) for n, y in data.items()}
        rows[name] = {
            n: f"{f.values['seconds']:.2f}{'*' * bool(f.problems)}" for n, f in fits.items()
        }
    show("CPU seconds of a default fit, by n (* unreliable)", pd.DataFrame(rows).T)
    exact = {n: mixstudy.fit(data[50][:n], "exact").values["seconds"] for n in (10, 12, 14)}
    show("CPU seconds of exact, by n", pd.DataFrame({"exact": exact}).T)


def memory(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    def megabytes(d: int, n: int, draws: int) -> float:
        y = paper_sample("heterogeneous", n, rng) if d == 1 else vector_sample(d, n, rng)
        tracemalloc.start()
        mixstudy.fit(y, k=TRUE_K[d], burn=0, sweeps=draws // 4, thin=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 1e6

    for d in TRUE_K:
        megabytes(d, 10_000, 100)  # loads the kernels
    table = {
        draws: {(d, n): megabytes(d, n, draws) for d in TRUE_K for n in SIZES[2:]}
        for draws in (1000, 10_000)
    }
    show("Peak megabytes allocated by a known-k fit, by d, n and draws", pd.DataFrame(table))
