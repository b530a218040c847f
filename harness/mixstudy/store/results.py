"""The results of many fits, a column for each variable."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import zip_longest
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mixstudy.numerics.arrays import Bools, Floats, Ints
from mixstudy.store.manifest import LoadedFile, Place
from mixstudy.variables import Status

# Another maths library's rounding moves a value by far less, and another draw by far more.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-5, 1e-6


class Measured(IntEnum):
    """What became of a user's metric on one fit."""

    NOT_YET = 0
    DONE = 1
    RAISED = 2


class About(NamedTuple):
    """What a message explains: a failed fit, or a metric that gave no number for a fit."""

    fit: int
    metric: str = ""


@dataclass
class Results:
    fits: Ints  # their numbers in the layout
    values: dict[str, Floats] = field(default_factory=dict)  # by fit, then the variable's axes
    messages: dict[About, str] = field(default_factory=dict)
    measured: dict[str, NDArray[np.int8]] = field(default_factory=dict)  # by metric
    extras: dict[str, set[str]] = field(default_factory=dict)  # those that each method returned
    loaded: dict[Place, dict[str, LoadedFile]] = field(default_factory=dict)

    @classmethod
    def from_rows(cls, fits: Ints, rows: Sequence[Mapping[str, Any]]) -> Self:
        values: dict[str, Any] = {}
        for name in {name for row in rows for name in row}:
            having = [position for position, row in enumerate(rows) if name in row]
            entries = [rows[position][name] for position in having]
            if not np.ndim(entries[0]):
                values[name] = np.full(len(rows), np.nan)
                values[name][having] = entries
                continue
            shapes = list(map(np.shape, entries))
            values[name] = np.full((len(rows), *_largest(shapes)), np.nan)
            for position, entry, shape in zip(having, entries, shapes, strict=True):
                values[name][(position, *_corner(shape, values[name].ndim - 1))] = entry
        return cls(fits, values)

    @classmethod
    def join(cls, parts: Sequence["Results"]) -> Self:
        joined = cls(np.concatenate([part.fits for part in parts]))
        ends = np.cumsum([len(part.fits) for part in parts])
        for name in {name for part in parts for name in part.values}:
            shapes = [part.values[name].shape[1:] for part in parts if name in part.values]
            joined.values[name] = np.full((ends[-1], *_largest(shapes)), np.nan)
        for part, end in zip(parts, ends, strict=True):
            rows = slice(end - len(part.fits), end)
            for name, column in part.values.items():
                whole = joined.values[name]
                whole[(rows, *_corner(column.shape[1:], whole.ndim - 1))] = column
            for name, states in part.measured.items():
                joined.measured.setdefault(name, np.zeros(ends[-1], np.int8))[rows] = states
            joined.messages |= part.messages
            for method, names in part.extras.items():
                joined.extras.setdefault(method, set()).update(names)
        return joined

    def take(self, rows: Ints | Bools) -> "Results":
        """Some of the fits, with their numbers alone."""
        return Results(
            self.fits[rows],
            {name: column[rows] for name, column in self.values.items()},
            measured={name: states[rows] for name, states in self.measured.items()},
        )

    @property
    def status(self) -> Floats:
        return self.values.get("status", np.zeros(len(self.fits)))


def _largest(shapes: Sequence[Sequence[int]]) -> list[int]:
    return [max(sizes) for sizes in zip_longest(*shapes, fillvalue=1)]


def _corner(shape: Sequence[int], axes: int) -> tuple[slice | int, ...]:
    """Where it lies in a larger array. A scalar's numbers go under the first coordinate."""
    return (*map(slice, shape), *[0] * (axes - len(shape)))


def finished(status: NDArray[Any]) -> Bools:
    """Which fits have values."""
    have: Bools = (status == Status.OK) | (status == Status.UNRELIABLE)
    return have


def resized(values: Floats, shape: Sequence[int], zero_padded: bool = False) -> Floats:
    """Rows cut or padded to `shape`. Probabilities past a fit's own k_max are 0, not NaN."""
    if values.shape[1:] != tuple(shape):
        common = list(map(min, values.shape[1:], shape))
        values, given = np.full((len(values), *shape), np.nan), values
        values[:, *_corner(common, len(shape))] = given[:, *_corner(common, given.ndim - 1)]
    if zero_padded:
        return np.where(np.isnan(values) & ~np.isnan(values[..., :1]), 0.0, values)
    return values


def disagreements(one: Results, other: Results, lenient: Collection[str]) -> dict[str, Bools]:
    """For each variable in which two results of the same fits differ, the fits that do.

    Either may lack a variable in `lenient`. `seconds` and users' metrics are not compared.
    """
    both, found = Results.join([one, other]), {}
    for name in sorted(both.values.keys() - {"seconds", *both.measured}):
        first, second = both.values[name].reshape(
            2, len(one.fits), math.prod(both.values[name].shape[1:])
        )
        close = np.isclose(first, second, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
        if name in lenient:
            close |= np.isnan(first) | np.isnan(second)
        if not close.all():
            found[name] = np.asarray(~close.all(axis=1))
    return found
