"""Small triangular and symmetric matrices, for kernels. BLAS costs more to call than these to run.

Only the lower triangle of any matrix is read or written, and only its diagonal unless the form
is full.
"""

import math
from typing import Any, NamedTuple, cast

from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import Function, inline

# Of its diagonal entry: a pivot below this is mostly rounding.
LEAST_PIVOT = 1e-13
_TINY = 1e-30


class Form(NamedTuple):
    d: int
    is_full: bool


def _for_each_form(function: Function) -> Function:
    """Compile it once for full matrices and once for diagonal ones, so that its loops unroll."""
    body = inline(function)

    def choose(form: Form, *arguments: Any) -> Any:
        # Not True and False, for each of which numba would type the body anew.
        if form.is_full:
            return body(Form(form.d, form.d > 0), *arguments)
        return body(Form(form.d, form.d < 0), *arguments)

    return cast(Function, inline(choose))


@inline
def first(form: Form, row: int) -> int:
    """The first column in use."""
    return 0 if form.is_full else row


@inline
def last(form: Form, column: int) -> int:
    """The last row in use."""
    return form.d - 1 if form.is_full else column


@_for_each_form
def scale(form: Form, factor: float, source: Floats, target: Floats) -> None:
    for row in range(form.d):
        for column in range(first(form, row), row + 1):
            target[row, column] = factor * source[row, column]


@_for_each_form
def add_scaled(form: Form, factor: float, source: Floats, target: Floats) -> None:
    for row in range(form.d):
        for column in range(first(form, row), row + 1):
            target[row, column] += factor * source[row, column]


@_for_each_form
def add_outer(form: Form, factor: float, left: Floats, right: Floats, target: Floats) -> None:
    """Adds `factor` times the symmetric part of left right'."""
    for row in range(form.d):
        for column in range(first(form, row), row + 1):
            both = left[row] * right[column] + right[row] * left[column]
            target[row, column] += factor / 2 * both


@inline
def trace(form: Form, matrix: Floats) -> float:
    total = 0.0
    for row in range(form.d):
        total += matrix[row, row]
    return total


@_for_each_form
def trace_of_product(form: Form, left: Floats, right: Floats) -> float:
    """Of two symmetric matrices."""
    total = 0.0
    for row in range(form.d):
        below = 0.0
        for column in range(first(form, row), row):
            below += left[row, column] * right[row, column]
        total += 2 * below + left[row, row] * right[row, row]
    return total


@inline
def log_determinant(form: Form, lower: Floats) -> float:
    product = 1.0
    for row in range(form.d):
        product *= lower[row, row]
    return math.log(product)


@_for_each_form
def cholesky(form: Form, matrix: Floats, lower: Floats) -> None:
    """A pivot that is lost in rounding, or negative, is raised to a floor."""
    for row in range(form.d):
        pivot = matrix[row, row]
        floor = max(pivot * LEAST_PIVOT, _TINY)
        for column in range(first(form, row), row):
            left = matrix[row, column]
            for before in range(column):
                left -= lower[row, before] * lower[column, before]
            lower[row, column] = left / lower[column, column]
            pivot -= lower[row, column] * lower[row, column]
        lower[row, row] = math.sqrt(pivot if pivot > floor else floor)


@_for_each_form
def invert(form: Form, lower: Floats, inverse: Floats) -> None:
    for row in range(form.d):
        inverse[row, row] = reciprocal = 1 / lower[row, row]
        for column in range(first(form, row), row):
            total = 0.0
            for between in range(column, row):
                total -= lower[row, between] * inverse[between, column]
            inverse[row, column] = total * reciprocal


@_for_each_form
def divide(form: Form, lower: Floats, divisor: Floats) -> None:
    """Multiply `lower` from the right by the inverse of a lower triangle, in place."""
    for column in range(form.d - 1, -1, -1):
        reciprocal = 1 / divisor[column, column]
        for row in range(column, last(form, column) + 1):
            left = lower[row, column]
            for between in range(column + 1, row + 1):
                left -= lower[row, between] * divisor[between, column]
            lower[row, column] = left * reciprocal


@_for_each_form
def _times_transposed(form: Form, left: Floats, lower: Floats, product: Floats) -> None:
    """The lower triangle of left lower'."""
    for row in range(form.d):
        start = first(form, row)
        for column in range(start, row + 1):
            total = 0.0
            for at in range(start, column + 1):
                total += left[row, at] * lower[column, at]
            product[row, column] = total


@inline
def outer_square(form: Form, lower: Floats, square: Floats) -> None:
    """lower lower'"""
    _times_transposed(form, lower, lower, square)


@_for_each_form
def inner_square(form: Form, lower: Floats, square: Floats) -> None:
    """lower' lower"""
    for row in range(form.d):
        for column in range(first(form, row), row + 1):
            total = 0.0
            for at in range(row, last(form, row) + 1):
                total += lower[at, row] * lower[at, column]
            square[row, column] = total


@_for_each_form
def times_symmetric(form: Form, lower: Floats, matrix: Floats, product: Floats) -> None:
    """The lower triangle of their product."""
    for row in range(form.d):
        start = first(form, row)
        for column in range(start, row + 1):
            total = 0.0
            for at in range(start, row + 1):
                total += lower[row, at] * matrix[max(at, column), min(at, column)]
            product[row, column] = total


@inline
def sandwich(form: Form, lower: Floats, matrix: Floats, room: Floats, result: Floats) -> None:
    """lower matrix lower', for a symmetric matrix, which `result` may replace."""
    times_symmetric(form, lower, matrix, room)
    _times_transposed(form, room, lower, result)


@_for_each_form
def apply(form: Form, lower: Floats, vector: Floats, result: Floats) -> None:
    """`result` may replace `vector`."""
    for row in range(form.d - 1, -1, -1):
        total = 0.0
        for column in range(first(form, row), row + 1):
            total += lower[row, column] * vector[column]
        result[row] = total


@_for_each_form
def add_applied(form: Form, factor: float, matrix: Floats, vector: Floats, result: Floats) -> None:
    """Adds `factor` times a symmetric matrix times a vector."""
    for row in range(form.d):
        total = matrix[row, row] * vector[row]
        for column in range(first(form, row), row):
            total += matrix[row, column] * vector[column]
            result[column] += factor * matrix[row, column] * vector[row]
        result[row] += factor * total


@_for_each_form
def solve(form: Form, lower: Floats, vector: Floats) -> None:
    for row in range(form.d):
        left = vector[row]
        for column in range(first(form, row), row):
            left -= lower[row, column] * vector[column]
        vector[row] = left / lower[row, row]


@_for_each_form
def solve_transposed(form: Form, lower: Floats, vector: Floats) -> None:
    for column in range(form.d - 1, -1, -1):
        left = vector[column]
        for row in range(column + 1, last(form, column) + 1):
            left -= lower[row, column] * vector[row]
        vector[column] = left / lower[column, column]


@_for_each_form
def squared_distance(form: Form, whitener: Floats, one: Floats, other: Floats) -> float:
    """The squared length of a lower triangle times the difference of two vectors."""
    total = 0.0
    for row in range(form.d):
        entry = 0.0
        for column in range(first(form, row), row + 1):
            entry += whitener[row, column] * (one[column] - other[column])
        total += entry * entry
    return total
