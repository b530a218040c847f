"""Random streams that depend on values alone: never on a label, position, batch or worker."""

from hashlib import blake2b

import numpy as np

from mixstudy.store.manifest import digest

# Raised whenever the samples drawn for a given seed change.
_SIMULATION_VERSION = 1


def stream(key: bytes, replicate: int) -> np.random.Generator:
    """`key` is a digest of the values that the stream depends on."""
    seed = blake2b(key + replicate.to_bytes(8, "little"), digest_size=16).digest()
    return np.random.Generator(np.random.PCG64(np.frombuffer(seed, "<u4")))


def simulation_version() -> str:
    """Our own version, and a digest that changes if NumPy ever changes its variates."""
    rng = stream(b"", 0)
    variates = [rng.random(8), rng.standard_normal(8), rng.standard_t(5, 8), rng.gamma(0.5, 1, 8)]
    rounded = np.concatenate(variates).round(9).tolist()
    return f"{_SIMULATION_VERSION}-{digest(rounded).hex()[:8]}"
