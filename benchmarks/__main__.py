"""Time mixstudy on fresh samples. Use an otherwise idle machine."""

import argparse
import platform
import tempfile
from pathlib import Path

import llvmlite.binding
import numpy as np

from benchmarks import costs, em, interfaces, large, partitions, peers, scale, vectors

SECTIONS = {
    "peers": peers.beside_peers,
    "sweeps": costs.sweep_costs,
    "fits": costs.default_fits,
    "memory": costs.memory,
    "commands": interfaces.commands,
    "workers": scale.real_fits,
    "million": scale.trivial_fits,
    "driver": scale.feed,
    "shapes": scale.shapes,
    "filled": partitions.of_scalars,
    "pairs": partitions.of_pairs,
    "vectors": vectors.beside_peers,
    "lengths": vectors.by_length,
    "em": em.beside_peers,
    "large": large.default_fits,
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
parser.add_argument("--seed", type=int, required=True, help="of the samples")
parser.add_argument("--samples", type=int, default=3, help="samples or repeats for each case")
given = parser.parse_args()

processor = llvmlite.binding.get_host_cpu_name()
print(f"{processor}, {platform.system()}, Python {platform.python_version()}, seed {given.seed}")
for name in given.only:
    rng = np.random.default_rng([given.seed, list(SECTIONS).index(name)])
    with tempfile.TemporaryDirectory() as scratch:
        SECTIONS[name](Path(scratch), rng, given.samples)
