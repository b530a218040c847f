"""What a built-in sampler is given, and the way from its tables to draws and back."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mixstudy.methods.posterior import Draws
from mixstudy.model.data import Data, Units, pack
from mixstudy.model.observations import Observations
from mixstudy.model.prior import Prior
from mixstudy.model.standard_prior import StandardPrior, standardize_prior
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Ints

# Told how many steps are done, and of how many; the total grows if the sampler goes on longer.
Progress = Callable[[int, int], None]


def silent(done: int, total: int) -> None:
    pass


@dataclass
class Job:
    observations: Observations
    stated_prior: Prior
    rng: np.random.Generator
    progress: Progress = silent
    searches: dict[int | None, Any] = field(default_factory=dict)  # for modes, by the known k

    @cached_property
    def prior(self) -> Prior:
        return self.stated_prior.resolve(self.observations)

    @cached_property
    def units(self) -> Units:
        return Units.of(self.observations)

    @cached_property
    def packed(self) -> tuple[Data, Ints]:
        return pack(self.observations, self.units)

    @property
    def data(self) -> Data:
        return self.packed[0]

    @cached_property
    def _representative_order(self) -> Ints:
        """Both extremes first, then ranks in golden-ratio steps."""
        n = len(self.observations)
        steps = np.arange(1, n - 1) * (math.sqrt(5) - 1) / 2 % 1
        ranks = np.concatenate([[0, n - 1], 1 + np.argsort(np.argsort(steps))])
        return np.argsort(self.observations.values, kind="stable").take(ranks[:n])

    def subsample(self, first: int, stop: int) -> Data:
        """A slice of the observations, in an order in which every prefix is like the whole."""
        rows, whole = self._representative_order[first:stop], self.observations
        part = Observations(whole.values[rows], whole.lower[rows], whole.upper[rows])
        return pack(part, self.units)[0]

    def standard_prior(self, known_k: int | None) -> StandardPrior:
        return standardize_prior(self.prior, self.units, known_k)


def as_draws(table: MixtureTable, chains: int = 1) -> Draws:
    """A view of `table`, whose unused entries become NaN."""
    width = table.k.max()
    parts = [part[:width] for part in table[1:]]
    if table.k.min() < width:
        unused = np.arange(width)[:, None] >= table.k
        for part in parts:
            np.putmask(part, unused, np.nan)
    return Draws(table.k.reshape(chains, -1), *(p.T.reshape(chains, -1, width) for p in parts))


def as_table(draws: Draws) -> MixtureTable:
    """The inverse of `as_draws`; it copies only draws that did not come from there."""
    parts = (np.require(part.reshape(draws.k.size, -1).T, float, ["C", "W"]) for part in draws[1:])
    return MixtureTable(np.require(draws.k.ravel(), np.int64, ["C", "W"]), *parts)
