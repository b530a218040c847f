"""The prior in standard units, as the kernels hold it, and its density."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from mixstudy.errors import InputError
from mixstudy.model.components import family_module, log_component_term, log_shared_term
from mixstudy.model.mixture import CAPACITY, Mixture
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.units import Units
from mixstudy.model.weights import WeightPrior, fill_weight_prior, is_flat, log_weights_density
from mixstudy.numerics.arrays import AXIS, Floats
from mixstudy.numerics.jit import inline

# How far from the sample's range, as a ratio, the prior's own scales may be.
_REACH = 1e12
VAGUE = 3.0  # ranges of the sample


class StandardPrior(WeightPrior):
    family: Annotated[Any, np.int8, (AXIS,)]  # never read: its axes choose the family
    d: int
    parameters: int  # of one component, its weight included
    common_variance: bool
    random_rate: bool
    is_vague: bool  # if so, an empty component lies far away, and is a mode of its own
    mean_center: Annotated[Any, float, (AXIS,)]
    mean_precision: Annotated[Any, float, (AXIS, AXIS)]
    precision_shape: float
    log_gamma_shape: float  # normalises the precision's density, but for its rate
    precision_rate: Annotated[Any, float, (AXIS, AXIS)]  # if fixed
    rate_shape: float  # of the hyperprior, if not
    rate_rate: Annotated[Any, float, (AXIS, AXIS)]
    log_constant: Annotated[Floats, float, CAPACITY]  # normalises the components' density, by k
    # What a mean's and a variance's log density lose in the data's own units.
    log_mean_unit: float
    log_variance_unit: float


def standardize_prior(
    prior: Prior, observations: Observations, units: Units, known_k: int | None
) -> StandardPrior:
    """`prior` must be resolved."""
    family = family_module(units, "prior")
    standard: StandardPrior = family.standardize(prior, observations, units)
    fill_weight_prior(standard, prior, len(observations), known_k)
    return standard


def check_reach(key: str, ratio: float) -> None:
    if not 1 / _REACH <= ratio <= _REACH:
        raise InputError(
            f"the prior's {key} is over {_REACH:g} times off the scale of the sample; "
            "it is read in the sample's units"
        )


def fill_constants(
    prior: StandardPrior, of_mean: float, log_rate: float, log_gamma: Callable[[Any], Any]
) -> None:
    """From the log of a mean's peak density, and that of the rate or of its hyperprior's."""
    k, shape = np.arange(CAPACITY), float(prior.precision_shape)
    count = np.ones_like(k) if prior.common_variance else k
    prior.log_gamma_shape = log_gamma(shape)
    of_rate = count * shape * log_rate
    if prior.random_rate:
        of_rate = prior.rate_shape * log_rate - log_gamma(prior.rate_shape)
        of_rate += log_gamma(prior.rate_shape + count * shape)
    prior.log_constant[:] = k * of_mean + of_rate - count * prior.log_gamma_shape


@inline
def variance_count(prior: StandardPrior, k: int) -> int:
    return 1 if prior.common_variance else k


@inline
def log_prior(prior: StandardPrior, mixture: Mixture) -> float:
    """log p(weights, means, variances | k), with a random precision rate integrated out."""
    k, log_product = mixture.k, 0.0
    total = log_shared_term(prior, mixture, k, False)
    for j in range(k):
        total += log_component_term(prior, mixture, j)
        log_product += 0.0 if is_flat(prior) else math.log(mixture.weight[j])
    return total + log_weights_density(prior, k, log_product, mixture.total_weight)
