"""Every check on every sampler."""

from collections.abc import Iterable, Iterator

import numpy as np

from mixstudy.validation.agreement import exact_agreement, invariance, prior_recovery
from mixstudy.validation.calibration import calibration
from mixstudy.validation.checks import METHODS, Verdict

CHECKS = (prior_recovery, exact_agreement, invariance, calibration)
QUICK_EFFORT, FULL_EFFORT = 1, 8


def validate(seed: int, effort: int, methods: Iterable[str] = METHODS) -> Iterator[Verdict]:
    """Each check of each method has its own random stream."""
    for name in methods:
        for number, check in enumerate(CHECKS):
            rng = np.random.default_rng([seed, list(METHODS).index(name), number])
            yield from check(name, rng, effort)
