"""The coordinates and the points at which a user asks for a fit's density or classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mixstudy.errors import InputError
from mixstudy.model.observations import Observations
from mixstudy.numerics.arrays import Floats

Coordinates = int | str | Sequence[int | str] | None


def positions_of(observations: Observations, given: Coordinates) -> list[int]:
    """Their positions, from 0."""
    d, names = observations.d, observations.names
    known: dict[Any, int] = {name: at for at, name in enumerate(names)}
    known |= {at + 1: at for at in range(d)}
    asked = range(1, d + 1) if given is None else np.ravel(np.array(given, object)).tolist()
    chosen = [known.get(each, -1) for each in asked]
    if min(chosen, default=-1) < 0 or len(set(chosen)) < len(chosen):
        raise InputError(
            f"coordinates must be distinct numbers from 1 to {d}, or names of the sample's "
            f"columns, not {given!r}"
        )
    return chosen


def points_of(
    observations: Observations, x: Any, chosen: list[int]
) -> tuple[Floats, tuple[int, ...]]:
    """One point after another, and the shape in which they were laid out."""
    names = [observations.names[at] for at in chosen] if observations.names else []
    columns = {str(name): name for name in getattr(x, "columns", ())}
    if len(set(names)) > 1 and len(set(names) & columns.keys()) == len(names):
        x = x[[columns[name] for name in names]]
    points = np.asarray(x, float)
    if len(chosen) == 1:
        return points.ravel(), points.shape
    if points.shape[-1:] != (len(chosen),):
        raise InputError(f"x must have rows of {len(chosen)} coordinates, not shape {points.shape}")
    return points.reshape(-1, len(chosen)), points.shape[:-1]
