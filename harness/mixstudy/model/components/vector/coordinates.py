"""A component's coordinates: its mean; each coordinate's log variance given the earlier ones, or
one for all if spherical; then, row by row, the entries below the diagonal of W, where the precision
is W' diag(1 / variances) W and W has ones on its diagonal.
"""

import math

from mixstudy.model.components.vector.records import (
    BORN,
    ONE,
    TWO,
    StandardVectorPrior,
    VectorMixture,
    form_of,
)
from mixstudy.model.mixture import Component
from mixstudy.model.points import place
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
