"""The values that a way of recording can give: even steps, on some scale."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mixstudy.numerics.arrays import Floats

_ON_GRID = 1e-6  # of a step
_LEAST_SLACK = 0.02  # of a step, for the error of a fitted grid
_HALFWAY = 0.49  # steps from a point of the grid


def logarithms(values: Floats) -> Floats:
    # np.log rounds differently on different processors.
    return np.array([math.log(value) if value > 0 else -math.inf for value in values.tolist()])


def _powers(values: Floats) -> Floats:
    return np.array([math.exp(min(value, 700)) for value in values.tolist()])


class Scale(NamedTuple):
    """An increasing map from values to where their steps are even, and its inverse."""

    forward: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    words: str  # that describe a grid on it, given its step


def _logged(base: float, name: str) -> Scale:
    return Scale(
        lambda values: _powers(values * math.log(base)),
        lambda places: logarithms(places) / math.log(base),
        f"{name} of numbers rounded to {{:.4g}}",
    )


PLAIN = Scale(np.asarray, np.asarray, "rounded to {:.12g}")
# What may have been done to rounded numbers before they were written down.
SCALES = (
    PLAIN._replace(words="rounded to {:.4g}"),
    _logged(math.e, "natural logarithms"),
    _logged(10, "common logarithms"),
    _logged(2, "binary logarithms"),
    Scale(
        lambda values: values * np.abs(values),
        lambda places: np.sign(places) * np.sqrt(np.abs(places)),
        "square roots of numbers rounded to {:.4g}",
    ),
    Scale(logarithms, _powers, "a geometric series, whose logarithms are rounded to {:.4g}"),
)


def significant_digits(digits: int, finest: float, largest: float) -> Scale:
    """Counts steps that grow tenfold with each power of ten, and are never under `finest`."""
    first = finest * 10**digits
    ends = first * 10.0 ** np.arange(math.ceil(math.log10(largest / first)) + 2)
    counts = 10**digits * (1 + 0.9 * np.arange(len(ends)))
    ends, counts = (np.concatenate([-half[::-1], half]) for half in (ends, counts))
    return Scale(
        lambda values: np.interp(values, ends, counts),
        lambda places: np.interp(places, counts, ends),
        f"rounded to {digits} significant digits",
    )


class Grid(NamedTuple):
    step: float  # on the scale
    origin: float = 0.0  # one of its points, on the scale
    scale: Scale = PLAIN
    blur: float = 0.0  # how far a point may have moved when it was written down, in its own units

    def __str__(self) -> str:
        return self.scale.words.format(self.step)

    def places(self, values: Floats) -> Floats:
        """In steps from the origin, so that the grid's points are whole numbers."""
        return (self.scale.forward(values) - self.origin) / self.step

    def slack(self, values: Floats) -> Floats:
        """How many steps each value may lie from a point that it stands for."""
        blurred = self.places(values + 1.12 * self.blur) - self.places(values)
        return np.clip(blurred, _LEAST_SLACK, 0.5)

    def cells(self, values: Floats, halfway: float = _HALFWAY) -> tuple[Floats, Floats]:
        """The interval that rounds to each value's nearest point, or lies around one halfway."""
        distinct, which = np.unique(values, return_inverse=True)
        places = self.places(distinct)
        misses = places - np.rint(places)
        moved = (np.abs(misses) > _ON_GRID) & (np.abs(misses) < halfway)
        centres = self.scale.forward(distinct) - self.step * misses * moved
        lower, upper = (self.scale.back(centres + end * self.step / 2) for end in (-1, 1))
        # Logarithms of large numbers can lie closer together than they were written.
        crowded = upper - lower < 2 * self.blur
        lower[crowded], upper[crowded] = (distinct[crowded] + end * self.blur for end in (-1, 1))
        return lower[which], upper[which]

    def threshold(self, limit: float, nearest: float, side: int) -> float:
        """Where true values start to be recorded at or past `limit`: rounding takes some to it.

        `side` is 1 for an upper limit and -1 for a lower; `nearest` is the last value short of it.
        """
        reached, start = side * self.places(np.array([limit - side * self.blur, nearest]))
        if math.isinf(limit) or not math.isfinite(reached):
            return limit
        point = max(math.ceil(reached - _ON_GRID), round(start) + 1)
        edge = float(self.scale.back(np.array([self.origin + side * (point - 0.5) * self.step]))[0])
        return side * min(side * limit, side * edge)
