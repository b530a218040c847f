"""Setting and copying one component."""

import math

from mixstudy.model.components.vector.records import (
    StandardVectorPrior,
    VectorMixture,
    form_of,
)
from mixstudy.model.mixture import SMALLEST_WEIGHT, Component
from mixstudy.model.table import MixtureTable
from mixstudy.model.units import VectorUnits
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.functions import LOG2E
from mixstudy.numerics.intervals import LOG2_NORMAL_CONSTANT
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.matrices import LEAST_PIVOT, Form, first

# For each coordinate given the earlier ones. Twenty of either still have a product.
_SMALLEST_SD, _LARGEST_SD = 1e-12, 1e12


def new_mixture(units: VectorUnits, prior: StandardVectorPrior | None) -> VectorMixture:
    mixture = VectorMixture.zeros(len(units.center))
    mixture.is_full = prior is None or prior.is_full
    return mixture


@inline
def is_sound(form: Form, variance: Floats, root: Floats) -> bool:
    is_within = True
    for row in range(form.d):
        sd = root[row, row]
        is_within &= 2 * _SMALLEST_SD < sd < _LARGEST_SD / 2
        is_within &= sd * sd > 4 * LEAST_PIVOT * variance[row, row]
    return is_within


@routine
def follow_root(mixture: VectorMixture, j: int) -> None:
    """Work out all else from the variance and its Cholesky factor."""
    form, root = form_of(mixture), mixture.root[j]
    for row in range(form.d):
        root[row, row] = min(max(root[row, row], _SMALLEST_SD), _LARGEST_SD)
    matrices.invert(form, root, mixture.inverse_root[j])
    matrices.inner_square(form, mixture.inverse_root[j], mixture.precision[j])
    mixture.log_root[j] = matrices.log_determinant(form, root)
    mixture.is_sound[j] = is_sound(form, mixture.variance[j], root)


@routine
def _follow_variance(mixture: VectorMixture, j: int) -> None:
    matrices.cholesky(form_of(mixture), mixture.variance[j], mixture.root[j])
    follow_root(mixture, j)


@routine
def put(mixture: VectorMixture, j: int, component: Component) -> None:
    form, mixture.weight[j] = form_of(mixture), component.weight
    for row in range(form.d):
        mixture.mean[j, row] = component.mean[row]
    matrices.scale(form, 1.0, component.variance, mixture.variance[j])
    _follow_variance(mixture, j)


@inline
def is_within(mixture: VectorMixture, j: int) -> bool:
    return bool(mixture.is_sound[j])


@routine
def prepare(mixture: VectorMixture, j: int) -> None:
    form, mixture.weight[j] = form_of(mixture), max(mixture.weight[j], SMALLEST_WEIGHT)
    for row in range(form.d):
        mixture.mean_high[j, row], shift = mixture.mean[j, row], 0.0
        for column in range(first(form, row), row + 1):
            mixture.inverse_sd[j, row, column] = entry = mixture.inverse_root[j, row, column]
            shift += entry * (mixture.mean_high[j, column] - mixture.mean[j, column])
        mixture.shift[j, row] = shift
    log_peak = math.log(mixture.weight[j]) - mixture.log_root[j]
    mixture.log2_peak[j] = log_peak * LOG2E + form.d * LOG2_NORMAL_CONSTANT


@routine
def copy_variance(source: VectorMixture, j: int, target: VectorMixture, to: int) -> None:
    form = form_of(source)
    target.log_root[to], target.is_sound[to] = source.log_root[j], source.is_sound[j]
    for row in range(form.d):
        for column in range(first(form, row), row + 1):
            target.variance[to, row, column] = source.variance[j, row, column]
            target.precision[to, row, column] = source.precision[j, row, column]
            target.root[to, row, column] = source.root[j, row, column]
            target.inverse_root[to, row, column] = source.inverse_root[j, row, column]
            target.inverse_sd[to, row, column] = source.inverse_sd[j, row, column]


@routine
def copy_component(source: VectorMixture, j: int, target: VectorMixture, to: int) -> None:
    copy_variance(source, j, target, to)
    target.weight[to], target.log2_peak[to] = source.weight[j], source.log2_peak[j]
    for row in range(form_of(source).d):
        target.mean[to, row] = source.mean[j, row]
        target.mean_high[to, row] = source.mean_high[j, row]
        target.shift[to, row] = source.shift[j, row]


@routine
def put_round(
    mixture: VectorMixture, j: int, weight: float, center: Floats, variance: float
) -> None:
    form, mixture.weight[j] = form_of(mixture), weight
    for row in range(form.d):
        mixture.mean[j, row] = center[row]
        for column in range(first(form, row), row + 1):
            mixture.variance[j, row, column] = variance * (row == column)
    _follow_variance(mixture, j)


@routine
def put_from_table(
    mixture: VectorMixture,
    j: int,
    table: MixtureTable,
    row: int,
    component: int,
    units: VectorUnits,
) -> None:
    form, mixture.weight[j] = form_of(mixture), table.weight[component, row]
    for one in range(form.d):
        mixture.mean[j, one] = (table.mean[component, row, one] - units.center[one]) / units.scale[
            one
        ]
        for other in range(first(form, one), one + 1):
            unit = units.scale[one] * units.scale[other]
            mixture.variance[j, one, other] = table.variance[component, row, one, other] / unit
        mixture.variance[j, one, one] += units.blur[one]
    _follow_variance(mixture, j)


@routine
def write_to_table(
    mixture: VectorMixture, j: int, table: MixtureTable, row: int, units: VectorUnits
) -> None:
    form = form_of(mixture)
    for one in range(form.d):
        table.mean[j, row, one] = mixture.mean[j, one] * units.scale[one] + units.center[one]
        for other in range(one + 1):
            entry = mixture.variance[j, one, other] if other >= first(form, one) else 0.0
            entry *= units.scale[one] * units.scale[other]
            table.variance[j, row, one, other] = table.variance[j, row, other, one] = entry
