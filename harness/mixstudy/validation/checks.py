"""What all checks share: the samplers under test, and the form of a verdict."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from mixstudy.methods.convergence import BATCHES
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import SAMPLERS, parse_settings
from mixstudy.metrics.measure import count_posteriors
from mixstudy.metrics.sampled import Sampled
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.numerics.arrays import Floats, Ints

# For one check. With 275 checks, right samplers fail under one run in three hundred.
SIGNIFICANCE = 1e-5
# A probability with a larger standard error than this shows too little to pass.
_LARGEST_ERROR = 0.025
_FEWEST_BATCHES = 16

Method = dict[str, Any]
KNOWN_K = 3
ONLY_KNOWN_K: dict[str, Any] = {"k_max": KNOWN_K, "k_prior": np.eye(KNOWN_K)[-1].tolist()}
_VARIANTS: dict[str, dict[str, Method]] = {
    "gibbs": {"as published": {"regroup": False}},
    "rjmcmc": {
        "split/merge only": {"births": 0},
        "birth/death only": {"splits": 0},
        "published moves": {"moves": "richardson-green"},
    },
    "telescoping": {"as published": {"leaps": False}},
    "fu-wang": {"uniform": {"discretization": "uniform"}},
}
BAYESIAN = {name: sampler for name, sampler in SAMPLERS.items() if sampler.gives != "a point"}
# Each of those, and its variants.
METHODS: dict[str, Method] = {
    f"{name}, {variant}".strip(", "): {"sampler": name, **settings}
    | ({"k": KNOWN_K} if sampler.needs_k else {})
    for name, sampler in BAYESIAN.items()
    for variant, settings in {"": Method(), **_VARIANTS.get(name, {})}.items()
}


class Verdict(NamedTuple):
    check: str
    method: str
    case: str
    difference: float  # the largest gap between an estimated and a right probability
    p_value: float
    is_informative: bool = True
    ranks: dict[str, Ints] | None = None  # counts in equal bins, for calibration

    @property
    def passed(self) -> bool:
        return self.is_informative and self.p_value > SIGNIFICANCE


def sample(
    method: Method, observations: Observations, prior: Prior, rng: np.random.Generator, **size: int
) -> Posterior:
    """Run a sampler alone, with those of the `size` settings that it has."""
    has = type(parse_settings(method)).model_fields
    settings = parse_settings(method | {name: size[name] for name in size if name in has})
    job = Job(observations, prior, rng)
    posterior = settings.load()(job)
    if posterior.draws is None or posterior.filled is None:
        return posterior
    return replace(posterior, values=count_posteriors(Sampled(job, posterior), settings.known_k))


def batch_means(indicators: Floats) -> tuple[Floats, Floats]:
    """Of (event, chain, draw): each event's probability and its standard error."""
    flat = indicators.reshape(len(indicators), -1)
    means = np.array([batch.mean(axis=1) for batch in np.array_split(flat, BATCHES, axis=1)])
    return means.mean(axis=0), means.std(axis=0, ddof=1) / np.sqrt(BATCHES)


def compare(estimate: Floats, right: Floats, errors: Floats) -> tuple[float, float, bool]:
    """The largest difference, a Bonferroni p-value, and whether the errors are small enough."""
    differences = np.abs(estimate - right)
    # Batches cannot tell the error of a probability that is hardly ever drawn.
    scores = differences / np.hypot(errors, 1e-4)
    p_value = min(2 * len(scores) * stats.t.sf(scores.max(), _FEWEST_BATCHES - 1), 1)
    return float(differences.max()), float(p_value), bool(errors.max() < _LARGEST_ERROR)
