"""Every check on every sampler, each step between modes and each prior on the weights."""

from collections.abc import Iterable, Iterator

import numpy as np

from mixstudy.methods.settings import SAMPLERS
from mixstudy.validation.agreement import exact_agreement, invariance, prior_recovery
from mixstudy.validation.calibration import calibration
from mixstudy.validation.checks import BAYESIAN, METHODS, Verdict
from mixstudy.validation.glides import glides_agree, glides_keep_the_prior
from mixstudy.validation.moves import MOVES, keeps_the_prior
from mixstudy.validation.optimum import reaches_the_optimum
from mixstudy.validation.vectors import VECTOR_CHECKS
from mixstudy.validation.weights import WEIGHT_CHECKS

CHECKS = (prior_recovery, exact_agreement, invariance, calibration)
CHECKS_OF = (
    dict.fromkeys(METHODS, CHECKS)
    | dict.fromkeys(MOVES, (keeps_the_prior,))
    | {name: (reaches_the_optimum,) for name in SAMPLERS if name not in BAYESIAN}
    | WEIGHT_CHECKS
    | {"glide": (glides_keep_the_prior, glides_agree), "trajectory": (glides_keep_the_prior,)}
    | VECTOR_CHECKS
)
QUICK_EFFORT, FULL_EFFORT = 1, 8


def validate(seed: int, effort: int, names: Iterable[str] = tuple(CHECKS_OF)) -> Iterator[Verdict]:
    """Each check of each method or move has its own random stream."""
    for name in names:
        for number, check in enumerate(CHECKS_OF[name]):
            rng = np.random.default_rng([seed, [*CHECKS_OF].index(name), number])
            yield from check(name, rng, effort)
