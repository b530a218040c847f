"""Whole default fits beside Nmix and mixAK, on the same fresh samples, one after the other."""

import itertools
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import mixstudy
from benchmarks.common import DESIGNS, cpu_timed, geometric_mean, paper_sample, show
from benchmarks.drivers import is_installed
from mixstudy.methods.convergence import effective_size
from mixstudy.methods.settings import DEFAULT_CHAINS
from mixstudy.numerics.arrays import Floats

# For each n, a peer's sweeps at a known k and at an unknown k, a tenth of them burn-in.
PEER_SWEEPS = {100: (50_000, 200_000), 1000: (20_000, 80_000), 5000: (8000, 50_000)}
_STUCK = 5.0  # above our mean deviance
_PACKAGES = {"nmix": "Nmix", "mixak": "mixAK"}


class PeerRun(NamedTuple):
    seconds: float
    trace: Floats

    @property
    def effective(self) -> float:
        """In as many pieces as mixstudy has chains, so that one estimator serves both alike."""
        return effective_size(self.trace.reshape(DEFAULT_CHAINS, -1))

    def is_stuck(self, mean_deviance: float) -> bool:
        """Whether any piece of the run is in a poor mode."""
        return bool(
            self.trace.reshape(DEFAULT_CHAINS, -1).mean(axis=1).max() > mean_deviance + _STUCK
        )


def run_peer(peer: str, y: Floats, k: int, sweeps: int, seed: int) -> PeerRun:
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "sample.txt"), y)
        numbers = map(str, (k, sweeps // 10, sweeps - sweeps // 10, seed))
        script = Path(__file__).resolve().with_name("time_peer.R")
        printed = subprocess.check_output(
            ["Rscript", script, peer, "sample.txt", *numbers], cwd=folder
        )
    values = np.array(printed.split(), float)
    return PeerRun(values[0], values[1:])


def known_k(y: Floats, seed: int, peers: list[str]) -> dict[str, float]:
    summary, seconds = cpu_timed(lambda: mixstudy.fit(y, "gibbs", 5, seed=seed).summary)
    ours, sweeps = float(summary.total_sweeps), PEER_SWEEPS[len(y)][0]
    row = {"mixstudy us": 1e6 * seconds / ours}
    runs = {peer: run_peer(peer, y, 5, sweeps, seed) for peer in peers}
    row |= {f"{_PACKAGES[peer]} us": 1e6 * run.seconds / sweeps for peer, run in runs.items()}
    if runs:
        faster = min(runs.values(), key=lambda run: run.seconds)
        row["times faster"] = faster.seconds / sweeps / (seconds / ours)
        if not faster.is_stuck(float(summary.mean_deviance)):
            row["ESS a sweep, ratio"] = (
                float(summary.ess_deviance) / ours / (faster.effective / sweeps)
            )
    return row


def unknown_k(y: Floats, seed: int, peers: list[str]) -> dict[str, float]:
    summary, seconds = cpu_timed(lambda: mixstudy.fit(y, "rjmcmc", seed=seed).summary)
    row = {"mixstudy": float(summary.ess_k) / seconds}
    if "nmix" in peers:
        run = run_peer("nmix", y, 0, PEER_SWEEPS[len(y)][1], seed)
        row["Nmix"] = run.effective / run.seconds
        row["times faster"] = row["mixstudy"] / row["Nmix"]
    return row


def beside_peers(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    peers = [peer for peer, package in _PACKAGES.items() if is_installed(package)]
    cases = [
        (design, n, paper_sample(design, n, rng), int(rng.integers(1, 10**6)))
        for n, design, _ in itertools.product(PEER_SWEEPS, DESIGNS, range(samples))
    ]
    titles = {known_k: "Known k: microseconds a sweep", unknown_k: "Unknown k: ESS(k) a second"}
    for measure, title in titles.items():
        measure(cases[0][2], 1, [])  # loads the kernels
        rows = pd.DataFrame(
            [{"n": n, "design": design} | measure(y, seed, peers) for design, n, y, seed in cases]
        ).set_index(["n", "design"])
        table = rows.groupby(["n", "design"]).agg(geometric_mean)
        table.loc[("all", ""), :] = rows.agg(geometric_mean)
        if "times faster" in rows:
            table["worst sample"] = rows["times faster"].groupby(["n", "design"]).min()
        if "ESS a sweep, ratio" in rows:
            table["peer not stuck"] = rows["ESS a sweep, ratio"].groupby(["n", "design"]).count()
        show(f"{title}; geometric means of {samples} samples", table)
