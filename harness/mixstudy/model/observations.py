"""A sample as it was recorded: each value, or coordinate, stands for a point or an interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixstudy.errors import InputError
from mixstudy.limits import MAX_MAGNITUDE
from mixstudy.model.columns import check_independent, split_columns
from mixstudy.model.grid import PLAIN, Grid, logarithms
from mixstudy.model.heaps import end_notes, refuse_codes, refuse_heaps
from mixstudy.model.resolution import find_grid
from mixstudy.numerics.arrays import Floats

Resolution = float | Sequence[float | None] | None  # of all coordinates, or of each

_COARSEST = 1000  # resolution, in ranges
_TIES_NOTE = (
    "Values repeat but are taken as exact. With a random precision rate the posterior may then be "
    "improper, and results describe only its regular mode."
)


@dataclass(frozen=True)
class Observations:
    """On the scale that is fitted. A censored value sits at its limit, with one infinite end.

    The arrays are (n,) for scalars and (n, d) for vectors, which are never censored.
    """

    values: Floats
    lower: Floats
    upper: Floats
    # Before any logarithm; the median, if steps differ. Vectors have one for each coordinate.
    resolution: float | tuple[float, ...] = 0.0
    log: bool = False
    grid: str = ""  # in words, if it was found from the sample
    measured: Floats | None = None  # the values that are not censored, as recorded
    names: tuple[str, ...] = ()  # of a vector's coordinates
    coordinates: tuple["Observations", ...] = field(default=(), repr=False)

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def exact(cls, values: Floats) -> "Observations":
        return cls(values, values, values)

    @property
    def d(self) -> int:
        return math.prod(self.values.shape[1:])

    @cached_property
    def steps(self) -> Floats:
        """(d,): the median width of each coordinate's cells, on the scale that is fitted."""
        widths = (self.upper - self.lower).reshape(len(self), self.d)
        return np.asarray(np.median(widths, axis=0)) if len(self) else np.zeros(self.d)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was assumed, or seen, about the recording. A study never asks."""
        if self.measured is None:
            named = zip(self.names, self.coordinates, strict=False)
            return tuple(
                f"In {name}: {_for_vectors(note)}" for name, each in named for note in each.notes
            )
        notes = [f"Values repeat, so they are taken as {self.grid}."] if self.grid else []
        if not self.resolution and len(np.unique(self.measured)) < len(self.measured):
            notes.append(_TIES_NOTE)
        return (*notes, *end_notes(self.measured))

    @property
    def coarsened(self) -> bool:
        return bool((self.lower != self.upper).any())


def observe(
    values: ArrayLike,
    resolution: Resolution = None,
    censor_below: float | None = None,
    censor_above: float | None = None,
    censored: ArrayLike | None = None,
    log: bool = False,
) -> Observations:
    """Check a sample of n values or n x d coordinates, and find the interval behind each.

    A `resolution` of None is found from ties, and then heaps and codes that it does not explain
    are refused. Values at or past a limit are censored there.
    `censored` marks single rows: -1 for "below this value", 1 for "above it", else 0.
    """
    columns, names = split_columns(values)
    steps = _step_of_each(resolution, len(columns))
    if len(columns) == 1:
        return _observe_column(columns[0], steps[0], censor_below, censor_above, censored, log)
    if censor_below is not None or censor_above is not None or np.any(censored):
        raise InputError(
            "a coordinate of a vector cannot be censored; fit the columns one at a time, or leave "
            "out the one that is censored"
        )
    parts = [_observe_coordinate(*each, log) for each in zip(names, columns, steps, strict=True)]
    recorded, lower, upper = (
        np.column_stack([getattr(part, name) for part in parts])
        for name in ("values", "lower", "upper")
    )
    check_independent(recorded, names)
    found = tuple(np.ravel([part.resolution for part in parts]).tolist())
    return Observations(recorded, lower, upper, found, log, names=names, coordinates=tuple(parts))


def _step_of_each(resolution: Any, d: int) -> list[Any]:
    steps = list(resolution) if np.ndim(np.array(resolution, object)) else [resolution] * d
    if len(steps) != d:
        raise InputError(
            f"resolution has {len(steps)} entries; give one number, or one for each column of the "
            f"sample ({d})"
        )
    return steps


def _for_vectors(advice: str) -> str:
    if "censor" not in advice:
        return advice
    return f"{advice.removesuffix('.')}. Only a column that is fitted alone can be censored."


def _observe_coordinate(name: str, values: Any, step: float | None, log: bool) -> Observations:
    try:
        part = _observe_column(values, step, None, None, None, log)
    except InputError as fault:
        raise InputError(f"{name}: {_for_vectors(str(fault))}") from None
    if np.isinf(part.lower).any():
        raise InputError(
            f"{name}: a value within half a step of zero has no logarithm, and a coordinate of a "
            "vector cannot be censored; give a finer resolution"
        )
    return part


def _observe_column(
    values: Any,
    resolution: float | None,
    censor_below: float | None,
    censor_above: float | None,
    censored: ArrayLike | None,
    log: bool,
) -> Observations:
    recorded = _as_sample(values)
    _check_options(resolution, censor_below, censor_above)
    side = np.zeros(len(recorded)) if censored is None else _as_sides(censored, len(recorded))
    floor = -math.inf if censor_below is None else censor_below
    ceiling = math.inf if censor_above is None else censor_above
    # A code such as -999 must not pass for a value below a limit.
    uncensored = recorded[(side == 0) & (recorded != floor) & (recorded != ceiling)]
    below, above = (side <= 0) & (recorded <= floor), (side >= 0) & (recorded >= ceiling)
    recorded = np.where(below, floor, np.where(above, ceiling, recorded))
    side = np.where(below, -1, np.where(above, 1, side))
    _check_spread(recorded)

    measured = recorded[side == 0]
    if resolution is None:
        cells = _found_cells(measured, floor, ceiling, grid := find_grid(measured))
        refuse_codes(uncensored, cells.resolution)
        refuse_heaps(measured, grid)
    else:
        cells = _stated_cells(measured, floor, ceiling, resolution)
    if cells.resolution > _COARSEST * np.ptp(recorded):
        raise InputError(f"resolution ({cells.resolution:g}) is far wider than the whole sample")

    lower = np.where(above, cells.ceiling, np.where(side > 0, recorded, -np.inf))
    upper = np.where(below, cells.floor, np.where(side < 0, recorded, np.inf))
    lower[side == 0] = np.maximum(cells.lower, cells.floor)
    upper[side == 0] = np.minimum(cells.upper, cells.ceiling)
    if log:
        _check_positive(recorded)
        recorded, lower, upper = logarithms(recorded), logarithms(lower), logarithms(upper)
        _check_spread(recorded)
    return Observations(recorded, lower, upper, cells.resolution, log, cells.grid, measured)


class _Cells(NamedTuple):
    """Where the measured values may truly lie, and where the censored ones begin."""

    lower: Floats
    upper: Floats
    floor: float
    ceiling: float
    resolution: float
    grid: str = ""


def _stated_cells(values: Floats, floor: float, ceiling: float, step: float) -> _Cells:
    if step and len(values):
        floor = Grid(step, values.min()).threshold(floor, values.min(), -1)
        ceiling = Grid(step, values.max()).threshold(ceiling, values.max(), 1)
    return _Cells(values - step / 2, values + step / 2, floor, ceiling, step)


def _found_cells(values: Floats, floor: float, ceiling: float, grid: Grid | None) -> _Cells:
    if grid is None:
        return _stated_cells(values, floor, ceiling, 0.0)
    lower, upper = grid.cells(values)
    floor, ceiling = (
        grid.threshold(floor, values.min(), -1),
        grid.threshold(ceiling, values.max(), 1),
    )
    step = grid.step if grid.scale is PLAIN else float(f"{np.median(upper - lower):.4g}")
    return _Cells(lower, upper, floor, ceiling, step, str(grid))


def _as_sample(given: NDArray[Any]) -> Floats:
    if given.dtype.kind not in "fiu":
        for position, value in enumerate(given):
            if given.dtype.kind != "O" or not hasattr(value, "__float__"):
                raise InputError(f"value {position + 1} of the sample is not a number: {value!r}")
    if given.dtype == np.float32:
        given = given.astype(str)  # so that 0.13 stays on its decimal grid
    sample = given.astype(float)
    if len(bad := np.flatnonzero(~np.isfinite(sample))):
        raise InputError(
            f"value {bad[0] + 1} of the sample is {sample[bad[0]]}; "
            f"{len(bad)} of {len(sample)} values are not finite"
        )
    return sample


def _as_sides(censored: ArrayLike, n: int) -> Floats:
    side = np.asarray(censored)
    if side.shape != (n,) or side.dtype.kind not in "fiu" or not np.isin(side, (-1, 0, 1)).all():
        raise InputError(f"censored must hold -1, 0 or 1 for each of the {n} values")
    return side.astype(float)


def _check_options(resolution: float | None, below: float | None, above: float | None) -> None:
    for name, value in (
        ("resolution", resolution),
        ("censor_below", below),
        ("censor_above", above),
    ):
        if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(f"{name} must be a finite number, not {value!r}")
    if resolution is not None and resolution < 0:
        raise InputError(f"resolution must not be negative, but is {resolution:g}")
    if below is not None and above is not None and below >= above:
        raise InputError(f"censor_below ({below:g}) must be less than censor_above ({above:g})")


def _check_spread(recorded: Floats) -> None:
    smallest, largest = float(recorded.min()), float(recorded.max())
    if smallest == largest:
        raise InputError(f"the sample is constant: every value is {smallest:g}")
    if largest - smallest < 1 / MAX_MAGNITUDE or max(-smallest, largest) > MAX_MAGNITUDE:
        raise InputError(
            f"values must lie within {MAX_MAGNITUDE:g} of zero and span at least "
            f"{1 / MAX_MAGNITUDE:g}; change the sample's units"
        )


def _check_positive(recorded: Floats) -> None:
    if recorded.min() <= 0:
        position = np.flatnonzero(recorded <= 0)[0]
        raise InputError(
            f"value {position + 1} of the sample is {recorded[position]:g}, which has no "
            "logarithm; censor such values with censor_below (--censor-below)"
        )
