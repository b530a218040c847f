"""The results of many fits, a column for each variable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import shake_128
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.variables import VARIABLES


@dataclass
class Results:
    fits: Ints  # flat positions in the stored cube
    values: dict[str, Floats] = field(default_factory=dict)  # (fit) or (fit, k or component)
    messages: dict[int, str] = field(default_factory=dict)  # why a fit failed, by position

    @classmethod
    def from_rows(
        cls, fits: Ints, rows: Sequence[Mapping[str, Any]], sizes: Mapping[str, int]
    ) -> Self:
        values = {}
        for name in {name for row in rows for name in row}:
            axis = VARIABLES[name].axis
            if axis is None:
                values[name] = np.array([row.get(name, np.nan) for row in rows], float)
                continue
            column = np.full((len(rows), sizes[axis]), np.nan)
            for position, row in enumerate(rows):
                if name in row:
                    column[position, : len(row[name])] = row[name]
            values[name] = pad(name, column)
        return cls(fits, values)

    @classmethod
    def join(cls, parts: Sequence["Results"]) -> Self:
        joined = cls(np.concatenate([part.fits for part in parts]))
        start = 0
        for part in parts:
            for name, column in part.values.items():
                if name not in joined.values:
                    joined.values[name] = np.full((len(joined.fits), *column.shape[1:]), np.nan)
                joined.values[name][start : start + len(column)] = column
            joined.messages |= part.messages
            start += len(part.fits)
        return joined


def pad(name: str, values: Floats) -> Floats:
    """Where a fit has probabilities over k, those past its own k_max are 0."""
    if not VARIABLES[name].zero_padded:
        return values
    return np.where(np.isnan(values) & ~np.isnan(values[..., :1]), 0.0, values)


def fingerprint(name: str, values: Floats) -> NDArray[np.uint64]:
    """One variable's share of each fit's checksum. Padding adds nothing, so axes can grow."""
    variable = VARIABLES[name]
    rows = values if variable.axis else values[..., None]
    counted = ~np.isnan(rows)
    if variable.zero_padded:
        counted[..., 1:] &= rows[..., 1:] != 0
    odd = np.frombuffer(shake_128(name.encode()).digest(8 * rows.shape[-1]), "<u8") | np.uint64(1)
    shares: NDArray[np.uint64] = ((rows.view(np.uint64) + np.uint64(1)) * counted) @ odd
    return shares
