"""The columns of a sample, and whether they can be the coordinates of one vector."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixstudy.errors import InputError
from mixstudy.limits import MAX_D, MAX_N
from mixstudy.model.matrices import covariance_of
from mixstudy.numerics.arrays import Floats

# The least singular value of the standardised sample, as a share of the largest. Under it, single
# precision leaves the thinnest direction too few digits.
_THINNEST = 1e-5
_INVOLVED = 0.01  # of the largest coefficient in the relation between columns


def split_columns(values: Any) -> tuple[list[NDArray[Any]], tuple[str, ...]]:
    """Each column in its own type, and its name. One row of numbers is a sample of scalars."""
    try:
        given = np.asarray(values)
    except ValueError:
        raise InputError("the sample's nested lists must all have one length") from None
    if np.ma.is_masked(values):
        raise InputError(
            "the sample has masked values; drop them with .compressed(), or their rows with "
            "np.ma.compress_rows"
        )
    if given.ndim and given.size in (0, max(given.shape)):
        given = given.reshape(-1, 1)
    if given.ndim != 2:
        raise InputError(
            "the sample must be a list of numbers, or a table with a row for each observation; "
            f"its shape is {given.shape}"
        )
    n, d = given.shape
    check_shape(n, d)
    if d > 1 and hasattr(values, "columns") and hasattr(values, "items"):  # a DataFrame
        names, columns = zip(*values.items(), strict=True)
        return list(map(np.asarray, columns)), tuple(map(str, names))
    return list(given.T), tuple(f"column {at + 1}" for at in range(d))


def check_shape(n: int, d: int) -> None:
    turned = "; each row must be one observation" if 1 < n <= min(MAX_D, d - 1) else ""
    if d > MAX_D:
        raise InputError(f"the sample has {d:,} columns, and the limit is {MAX_D}{turned}")
    if not d < n <= MAX_N:
        what = "values" if d == 1 else f"rows for its {d} columns"
        raise InputError(f"the sample must have {d + 1} to {MAX_N:,} {what}, not {n:,}{turned}")


def check_independent(values: Floats, names: tuple[str, ...]) -> None:
    covariance = covariance_of((values - values[0]) / np.ptp(values, axis=0))
    sds = np.sqrt(covariance.diagonal())
    spreads, directions = np.linalg.eigh(covariance / np.outer(sds, sds))
    if spreads[0] < _THINNEST**2 * spreads[-1]:
        sizes = np.abs(directions[:, 0])
        *others, last = (names[at] for at in np.flatnonzero(sizes > _INVOLVED * sizes.max()))
        raise InputError(
            f"{', '.join(others)} and {last} are collinear: each follows from the rest, to within "
            f"{_THINNEST:g} of its spread. Leave one of them out"
        )
