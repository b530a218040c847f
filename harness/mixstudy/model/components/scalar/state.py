"""Setting and copying one component."""

import math

from mixstudy.model.mixture import SMALLEST_WEIGHT, Component, Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.model.table import MixtureTable
from mixstudy.model.units import Units
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.functions import LOG2E
from mixstudy.numerics.intervals import LOG2_NORMAL_CONSTANT
from mixstudy.numerics.jit import inline

# Draws are held within what float32 densities can follow.
SMALLEST_VARIANCE, LARGEST_VARIANCE = 1e-28, 1e60


def new_mixture(units: Units, prior: StandardPrior | None) -> Mixture:
    return Mixture.zeros()


@inline
def bounded(variance: float) -> float:
    return min(max(variance, SMALLEST_VARIANCE), LARGEST_VARIANCE)


@inline
def put(mixture: Mixture, j: int, component: Component) -> None:
    mixture.weight[j], mixture.mean[j], mixture.variance[j] = component


@inline
def is_within(mixture: Mixture, j: int) -> bool:
    return bool(SMALLEST_VARIANCE <= mixture.variance[j] <= LARGEST_VARIANCE)


@inline
def prepare(mixture: Mixture, j: int) -> None:
    mixture.weight[j] = max(mixture.weight[j], SMALLEST_WEIGHT)
    mixture.variance[j] = bounded(mixture.variance[j])
    mixture.precision[j] = 1 / mixture.variance[j]
    inverse_sd = math.sqrt(mixture.precision[j])
    mixture.mean_high[j] = mixture.mean[j]
    mixture.inverse_sd[j] = inverse_sd
    mixture.shift[j] = (mixture.mean_high[j] - mixture.mean[j]) * inverse_sd
    mixture.log2_peak[j] = math.log(mixture.weight[j] * inverse_sd) * LOG2E + LOG2_NORMAL_CONSTANT


@inline
def copy_component(source: Mixture, j: int, target: Mixture, to: int) -> None:
    target.weight[to] = source.weight[j]
    target.mean[to] = source.mean[j]
    target.variance[to] = source.variance[j]
    target.precision[to] = source.precision[j]
    target.mean_high[to] = source.mean_high[j]
    target.inverse_sd[to] = source.inverse_sd[j]
    target.shift[to] = source.shift[j]
    target.log2_peak[to] = source.log2_peak[j]


@inline
def put_round(mixture: Mixture, j: int, weight: float, center: Floats, variance: float) -> None:
    put(mixture, j, Component(weight, center[0], variance))


@inline
def put_from_table(
    mixture: Mixture, j: int, table: MixtureTable, row: int, component: int, units: Units
) -> None:
    mean = (table.mean[component, row] - units.center) / units.scale
    variance = table.variance[component, row] / (units.scale * units.scale)
    put(mixture, j, Component(table.weight[component, row], mean, variance))


@inline
def write_to_table(mixture: Mixture, j: int, table: MixtureTable, row: int, units: Units) -> None:
    table.mean[j, row] = mixture.mean[j] * units.scale + units.center
    table.variance[j, row] = mixture.variance[j] * units.scale * units.scale
