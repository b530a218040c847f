"""A sample as it was recorded: each value stands for a point or an interval."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from mixstudy.errors import InputError
from mixstudy.limits import MAX_MAGNITUDE, MAX_N
from mixstudy.model.resolution import find_heaps, find_resolution
from mixstudy.numerics.arrays import Floats

_ON_GRID = 1e-6  # of a step
_COARSEST = 1000  # resolution, in ranges
_TIES_NOTE = (
    "Values repeat but are taken as exact. With a random precision rate the posterior may then be "
    "improper, and results describe only its regular mode."
)


@dataclass(frozen=True)
class Observations:
    """On the scale that is fitted. A censored value sits at its limit, with one infinite end."""

    values: Floats
    lower: Floats
    upper: Floats
    resolution: float = 0.0  # before any logarithm
    log: bool = False
    notes: tuple[str, ...] = ()  # what was assumed, or seen, about the recording

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def exact(cls, values: Floats) -> "Observations":
        return cls(values, values, values)

    @property
    def coarsened(self) -> bool:
        return bool((self.lower != self.upper).any())


def observe(
    values: ArrayLike,
    resolution: float | None = None,
    censor_below: float | None = None,
    censor_above: float | None = None,
    censored: ArrayLike | None = None,
    log: bool = False,
) -> Observations:
    """Check a sample and find the interval behind each value.

    A `resolution` of None is found from ties. Values at or past a limit are censored there.
    `censored` marks single rows: -1 for "below this value", 1 for "above it", else 0.
    """
    recorded = _as_sample(values)
    _check_options(resolution, censor_below, censor_above)
    side = np.zeros(len(recorded)) if censored is None else _as_sides(censored, len(recorded))
    floor = -math.inf if censor_below is None else censor_below
    ceiling = math.inf if censor_above is None else censor_above
    below, above = (side <= 0) & (recorded <= floor), (side >= 0) & (recorded >= ceiling)
    recorded = np.where(below, floor, np.where(above, ceiling, recorded))
    side = np.where(below, -1, np.where(above, 1, side))
    _check_spread(recorded, log)

    measured = recorded[side == 0]
    notes = [_heap_note(*heap) for heap in find_heaps(measured)]
    if resolution is None:
        resolution = find_resolution(measured)
        if resolution:
            notes.insert(0, f"Values repeat, so they are taken as rounded to {resolution:.12g}.")
    elif resolution == 0 and len(np.unique(measured)) < len(measured):
        notes.insert(0, _TIES_NOTE)
    if resolution > _COARSEST * np.ptp(recorded):
        raise InputError(f"resolution ({resolution:g}) is far wider than the whole sample")
    if resolution and len(measured):
        floor = -_threshold(-floor, -measured.min(), resolution)
        ceiling = _threshold(ceiling, measured.max(), resolution)

    lower = np.where(above, ceiling, np.where(side > 0, recorded, -np.inf))
    upper = np.where(below, floor, np.where(side < 0, recorded, np.inf))
    lower[side == 0] = np.maximum(measured - resolution / 2, floor)
    upper[side == 0] = np.minimum(measured + resolution / 2, ceiling)
    if log:
        recorded, lower, upper = _log(recorded), _log(lower), _log(upper)
        _check_spread(recorded, log=False)
    return Observations(recorded, lower, upper, resolution, log, tuple(notes))


def _threshold(limit: float, on_grid: float, resolution: float) -> float:
    """Where true values start to be recorded at or above `limit`: rounding lifts some to it."""
    if math.isinf(limit):
        return limit
    steps = math.ceil((limit - on_grid) / resolution - _ON_GRID)
    return min(limit, on_grid + (max(steps, 1) - 0.5) * resolution)


def _log(values: Floats) -> Floats:
    # np.log rounds differently on different processors.
    return np.array([math.log(value) if value > 0 else -math.inf for value in values.tolist()])


def _heap_note(end: str, value: float, count: int) -> str:
    option = "censor_above" if end == "largest" else "censor_below"
    return (
        f"{count} values equal the {end} value, {value:.12g}: probably a detection limit. "
        f"If so, set {option} (--{option.replace('_', '-')})."
    )


def _as_sample(values: ArrayLike) -> Floats:
    try:
        given = np.asarray(values)
    except ValueError:
        raise InputError("the sample must be one list of numbers, not nested lists") from None
    if np.ma.is_masked(values):
        raise InputError("the sample has masked values; drop them with .compressed()")
    if given.ndim == 0 or given.size != max(given.shape):
        raise InputError(f"the sample must be one list of numbers; its shape is {given.shape}")
    if not 2 <= given.size <= MAX_N:
        raise InputError(f"the sample must have 2 to {MAX_N:,} values, not {given.size:,}")
    given = given.ravel()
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


def _check_spread(recorded: Floats, log: bool) -> None:
    smallest, largest = float(recorded.min()), float(recorded.max())
    if smallest == largest:
        raise InputError(f"the sample is constant: every value is {smallest:g}")
    if largest - smallest < 1 / MAX_MAGNITUDE or max(-smallest, largest) > MAX_MAGNITUDE:
        raise InputError(
            f"values must lie within {MAX_MAGNITUDE:g} of zero and span at least "
            f"{1 / MAX_MAGNITUDE:g}; change the sample's units"
        )
    if log and smallest <= 0:
        position = np.flatnonzero(recorded <= 0)[0]
        raise InputError(
            f"value {position + 1} of the sample is {recorded[position]:g}, which has no "
            "logarithm; censor such values with censor_below (--censor-below)"
        )
