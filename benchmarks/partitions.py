"""Effective draws a second of the number of filled components, beside the best peer's."""

from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import mixstudy
from benchmarks.common import DESIGNS, cpu_timed, paper_sample, show_ratios, vector_sample
from benchmarks.drivers import JULIA, is_installed, run_jobs
from mixstudy.methods.convergence import effective_size
from mixstudy.methods.settings import DEFAULT_CHAINS
from mixstudy.numerics.arrays import Floats

_SPARSE_K, _SPARSE_CONCENTRATION = 10, 0.01
_PROCESS = {"weight_prior": "dirichlet-process"}
# By the names that time_partitions.jl knows them.
_WEIGHTS: dict[str, dict[str, Any]] = {
    "static": {"weight_prior": "static"},
    "process": _PROCESS,
    "process-random-c": _PROCESS | {"weight_concentration": {"shape": 1, "rate": 1}},
    "sparse": {
        "weight_prior": "sparse",
        "k_max": _SPARSE_K,
        "weight_concentration": _SPARSE_CONCENTRATION,
    },
}
_PEER_SECONDS = 1.5


class Case(NamedTuple):
    weights: str
    design: str
    y: Floats
    seed: int

    @property
    def prior(self) -> dict[str, Any]:
        preset = "richardson-green" if self.y.ndim == 1 else "miller-harrison"
        return {"preset": preset} | _WEIGHTS[self.weights]


def _our_rate(case: Case) -> float:
    fit, seconds = cpu_timed(mixstudy.fit, case.y, "rjmcmc", prior=case.prior, seed=case.seed)
    return float(fit.values["ess_filled"]) / seconds


def _peer_rates(peer: str, jobs: dict[int, tuple[Any, ...]]) -> pd.Series:
    """A tenth of a run is burn-in, which is free. The rest is cut as if it were our chains."""
    rates = {}
    for at, numbers in zip(jobs, run_jobs(peer, list(jobs.values())), strict=True):
        kept = numbers[-int(0.9 * len(numbers) / DEFAULT_CHAINS) * DEFAULT_CHAINS :]
        rates[at] = effective_size(kept.reshape(DEFAULT_CHAINS, -1)) / (numbers[0] * len(kept))
    return pd.Series(rates, dtype=float)


def _compare(title: str, cases: list[Case]) -> None:
    for case in {case.weights: case for case in cases}.values():
        mixstudy.fit(case.y, prior=case.prior, sweeps=100)  # loads the kernels
    rows = pd.DataFrame(
        {"weights": case.weights, "n": len(case.y), "design": case.design} for case in cases
    )
    rows["mixstudy"] = [_our_rate(case) for case in cases]
    peers = pd.DataFrame(index=rows.index)
    if is_installed(JULIA):
        for name, splits in ((JULIA, False), ("with split-merge", True)):
            jobs = ((y, weights, splits, _PEER_SECONDS, seed) for weights, _, y, seed in cases)
            peers[name] = _peer_rates(JULIA, dict(enumerate(jobs)))
    if is_installed("bayesm"):
        words = _SPARSE_K, _SPARSE_CONCENTRATION, _PEER_SECONDS, 1
        sparse = {at: case for at, case in enumerate(cases) if case.weights == "sparse"}
        peers["bayesm"] = _peer_rates(
            "bayesm", {at: (c.y, *words, c.seed) for at, c in sparse.items()}
        )
    rows = rows.join(peers).assign(ratio=rows["mixstudy"] / peers.max(axis="columns"))
    show_ratios(f"{title}: ESS(filled) a second", rows.set_index(["weights", "n", "design"]))


def of_scalars(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    drawn = [
        (design, paper_sample(design, n, rng), int(rng.integers(10**6)))
        for n, design, _ in product((100, 1000), DESIGNS, range(samples))
    ]
    priors = [weights for weights in _WEIGHTS if weights != "static"]
    _compare("Scalars", [Case(weights, *each) for weights in priors for each in drawn])


def of_pairs(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    drawn = [
        ("Miller and Harrison", vector_sample(2, n, rng), int(rng.integers(10**6)))
        for n, _ in product((200, 1000, 2000), range(samples))
    ]
    _compare("Pairs", [Case(weights, *each) for weights in _WEIGHTS for each in drawn])
