"""A component's coordinates: its mean; each coordinate's log variance given the earlier ones, or
one for all if spherical; then, row by row, the entries below the diagonal of W, where the precision
is W' diag(1 / variances) W and W has ones on its diagonal.
"""

import math

from mixstudy.model.allocation import Allocation
from mixstudy.model.components.vector.prior import expect_rate
from mixstudy.model.components.vector.records import (
    BORN,
    ONE,
    THREE,
    TWO,
    StandardVectorPrior,
    VectorMixture,
    form_of,
    full_form,
)
from mixstudy.model.mixture import Component
from mixstudy.model.points import place
from mixstudy.model.standard_prior import variance_count
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.matrices import first


@inline
def entry_place(prior: StandardVectorPrior, k: int, j: int, row: int, column: int) -> int:
    if row == column:
        return place(prior, k, 1 + prior.d + (0 if prior.is_spherical else row), j)
    return place(prior, k, 1 + 2 * prior.d + row * (row - 1) // 2 + column, j)


@routine
def _read(
    prior: StandardVectorPrior, mixture: VectorMixture, point: Floats, k: int, j: int
) -> None:
    form, room = form_of(mixture), mixture.room
    for row in range(form.d):
        mixture.spot[BORN, row] = point[(1 + row) * k + j]
        room[ONE, row, row] = inverse_sd = math.exp(-point[entry_place(prior, k, j, row, row)] / 2)
        for column in range(first(form, row), row):
            room[ONE, row, column] = inverse_sd * point[entry_place(prior, k, j, row, column)]
    matrices.invert(form, room[ONE], room[TWO])
    matrices.outer_square(form, room[TWO], room[BORN])


@inline
def from_point(
    prior: StandardVectorPrior, mixture: VectorMixture, point: Floats, k: int, j: int
) -> tuple[Floats, Floats]:
    _read(prior, mixture, point, k, j)
    return mixture.spot[BORN], mixture.room[BORN]


@routine
def to_point(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    component: Component,
    point: Floats,
    k: int,
    j: int,
) -> None:
    form, root, inverse = form_of(mixture), mixture.room[ONE], mixture.room[TWO]
    matrices.cholesky(form, component.variance, root)
    matrices.invert(form, root, inverse)
    for row in range(form.d):
        point[(1 + row) * k + j] = component.mean[row]
        point[entry_place(prior, k, j, row, row)] = 2 * math.log(root[row, row])
        for column in range(first(form, row), row):
            point[entry_place(prior, k, j, row, column)] = inverse[row, column] * root[row, row]


@inline
def jacobian_power(prior: StandardVectorPrior, row: int) -> float:
    """Of this row's variance."""
    return prior.d - row if prior.is_full else prior.share


@inline
def log_variance_jacobian(prior: StandardVectorPrior, point: Floats, k: int, j: int) -> float:
    total = 0.0
    for row in range(prior.d):
        total += jacobian_power(prior, row) * point[entry_place(prior, k, j, row, row)]
    return total


@inline
def _mean_slopes(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    sums: Allocation,
    j: int,
    slopes: tuple[Floats, Floats, Floats],
) -> None:
    form, pull, to_center = form_of(mixture), mixture.spot[ONE], mixture.spot[TWO]
    gradient, stiffness, unit = slopes
    for row in range(form.d):
        pull[row], to_center[row] = 0.0, prior.mean_center[row] - mixture.mean[j, row]
    matrices.add_applied(full_form(mixture), 1.0, prior.mean_precision, to_center, pull)
    matrices.add_applied(form, 1.0, mixture.precision[j], sums.deviation[j], pull)
    for row in range(form.d):
        at, own = (1 + row) * mixture.k + j, sums.count[j] * mixture.precision[j, row, row]
        gradient[at], stiffness[at] = pull[row], own + prior.mean_precision[row, row]
        unit[at] = math.sqrt(max(sums.count[j], 1.0) / stiffness[at])


@inline
def _variance_slopes(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    count: float,
    j: int,
    slopes: tuple[Floats, Floats, Floats],
) -> None:
    """ONE holds the sum of squares, with the prior's rate added as if it were part of it."""
    form, squares, product = form_of(mixture), mixture.room[ONE], mixture.room[TWO]
    (gradient, stiffness, unit), inverse = slopes, mixture.inverse_root[j]
    matrices.times_symmetric(form, inverse, squares, product)
    power = count / 2 + prior.share * (prior.precision_shape + (prior.block + 1) / 2)
    for row in range(form.d):
        whitened = product[row, row] * inverse[row, row]
        for column in range(first(form, row), row):
            at = entry_place(prior, mixture.k, j, row, column)
            whitened += product[row, column] * inverse[row, column]
            gradient[at] = -product[row, column] * inverse[row, row]
            stiffness[at] = squares[column, column] * inverse[row, row] ** 2
            unit[at] = mixture.root[j, row, row] / math.sqrt(mixture.variance[j, column, column])
        at = entry_place(prior, mixture.k, j, row, row)
        if not (row and prior.is_spherical):
            gradient[at], stiffness[at], unit[at] = 0.0, 0.0, 1.0
        gradient[at] += whitened / 2 - power + jacobian_power(prior, row)
        stiffness[at] += (whitened + count) / 4


@routine
def fill_slopes(
    prior: StandardVectorPrior,
    mixture: VectorMixture,
    sums: Allocation,
    gradient: Floats,
    stiffness: Floats,
    unit: Floats,
) -> None:
    form, room, slopes = form_of(mixture), mixture.room, (gradient, stiffness, unit)
    for j in range(mixture.k):
        _mean_slopes(prior, mixture, sums, j, slopes)
    expect_rate(prior, mixture, False)
    for j in range(variance_count(prior, mixture.k)):
        count = 0.0
        matrices.scale(form, 2 * prior.share, room[THREE], room[ONE])
        for each in range(j, mixture.k if prior.common_variance else j + 1):
            count += sums.count[each]
            matrices.add_scaled(form, 1.0, sums.square[each], room[ONE])
        _variance_slopes(prior, mixture, count, j, slopes)
