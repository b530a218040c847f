"""Random streams that depend on values alone: never on a label, position, batch or worker."""

import json
from hashlib import blake2b
from typing import Any

import numpy as np

# Raised whenever the samples drawn for a given seed change.
_SIMULATION_VERSION = 1


def stream_key(*values: Any) -> bytes:
    return blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=16).digest()


def stream(key: bytes, replicate: int) -> np.random.Generator:
    digest = blake2b(key + replicate.to_bytes(8, "little"), digest_size=16).digest()
    return np.random.Generator(np.random.PCG64(np.frombuffer(digest, "<u4")))


def simulation_version() -> str:
    """Our own version, and a digest that changes if NumPy ever changes its variates."""
    rng = stream(b"", 0)
    variates = [rng.random(8), rng.standard_normal(8), rng.standard_t(5, 8), rng.gamma(0.5, 1, 8)]
    rounded = np.concatenate(variates).round(9).tolist()
    return f"{_SIMULATION_VERSION}-{stream_key(rounded).hex()[:8]}"
