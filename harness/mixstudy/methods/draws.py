"""The way from a table of mixtures to draws, and back."""

import numpy as np

from mixstudy.methods.posterior import Draws
from mixstudy.model.table import MixtureTable


def as_draws(table: MixtureTable, chains: int = 1) -> Draws:
    """A view of `table`, whose unused entries become NaN."""
    width = table.k.max()
    parts = [part[:width] for part in table[1:]]
    if table.k.min() < width:
        unused = np.arange(width)[:, None] >= table.k
        for part in parts:
            np.copyto(part, np.nan, where=unused.reshape(unused.shape + (1,) * (part.ndim - 2)))
    views = (part.swapaxes(0, 1).reshape(chains, -1, width, *part.shape[2:]) for part in parts)
    return Draws(table.k.reshape(chains, -1), *views)


def as_table(draws: Draws) -> MixtureTable:
    """The inverse of `as_draws`; it copies only draws that did not come from there."""
    flat = (part.reshape(draws.k.size, *part.shape[2:]).swapaxes(0, 1) for part in draws[1:])
    parts = (np.require(part, float, ["C", "W"]) for part in flat)
    return MixtureTable(np.require(draws.k.ravel(), np.int64, ["C", "W"]), *parts)
