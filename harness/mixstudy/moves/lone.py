"""A newborn's mean on one observation: the draw, and its density.

Under a random rate a spike makes every surplus component narrow. One that holds a lone value is
then about as likely as an empty one, but a birth at a random place would never hit the value.
"""

import math
from typing import Any

import numpy as np

from mixstudy.model.components import by_family
from mixstudy.model.components.scalar.birth import log_variance_density
from mixstudy.model.data import COUNT, HIGH, LOW, WIDTH, Data
from mixstudy.model.mixture import Component
from mixstudy.moves.chain import Chain
from mixstudy.numerics.arrays import LANES
from mixstudy.numerics.functions import LOG2E, exp2
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import fma, lane_sum, load, singles, sqrt, where
from mixstudy.numerics.variates import Random, normal, uniform, uniform_index

_ON_A_VALUE = 0.6  # the share of births, of those not at a site


@routine
def _draw_on_a_value(data: Data, variance: float, random: Random) -> float:
    """Every lane in use is as likely, and a rounded value is blurred by its cell."""
    fields = data.fields
    while True:
        block, lane = divmod(uniform_index(random, fields.shape[1] * LANES), LANES)
        if fields[COUNT, block, lane] > 0:
            sd = math.sqrt(variance + fields[WIDTH, block, lane] ** 2 / 12)
            mean: float = fields[HIGH, block, lane] + (
                fields[LOW, block, lane] + sd * normal(random)
            )
            return mean


@routine
def _density_on_values(data: Data, mean: float, variance: float) -> float:
    fields, total, lanes = data.fields, singles(0.0), singles(0.0)
    high = np.float32(mean)
    for block in range(fields.shape[1]):
        is_real, width = load(fields, (COUNT, block)) > 0.0, load(fields, (WIDTH, block))
        gap = load(fields, (HIGH, block)) - high + (load(fields, (LOW, block)) - (mean - high))
        sd = sqrt(fma(width * width, 1 / 12, variance))
        z = gap / sd
        total += where(is_real, exp2(z * z * (-0.5 * LOG2E)) / sd, 0.0)
        lanes += where(is_real, singles(1.0), 0.0)
    density: float = lane_sum(total) / lane_sum(lanes)
    return density / math.sqrt(2 * math.pi)


@inline
def _aims(chain: Chain) -> bool:
    return chain.sites.has_lone and chain.data.n > 0


@inline
def _scalar_mean(chain: Chain, mean: Any, variance: Any) -> Any:
    if _aims(chain) and uniform(chain.random) < _ON_A_VALUE:
        return _draw_on_a_value(chain.data, variance, chain.random)
    return mean


@inline
def _scalar_density(chain: Chain, born: Component, log_density: float) -> float:
    if not _aims(chain):
        return log_density
    on_values = math.log(_ON_A_VALUE * _density_on_values(chain.data, born.mean, born.variance))
    on_values += log_variance_density(chain.prior, chain.mixture, born.variance)
    return float(np.logaddexp(on_values, log_density + math.log(1 - _ON_A_VALUE)))


@inline
def _same_mean(chain: Chain, mean: Any, variance: Any) -> Any:
    return mean


@inline
def _same_density(chain: Chain, born: Component, log_density: float) -> float:
    return log_density


# Each takes what holds for a newborn that is put anywhere. Vectors are never aimed.
mean_once_aimed = by_family(_scalar_mean, _same_mean)
log_density_once_aimed = by_family(_scalar_density, _same_density)
