"""The state that every move works on."""

from typing import Annotated, NamedTuple

import numpy as np

from mixstudy.model.data import Data
from mixstudy.model.likelihood import evaluate, new_rows
from mixstudy.model.mixture import CAPACITY, Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.numerics.arrays import LANES, Floats, Ints, Record, Singles
from mixstudy.numerics.jit import kernel
from mixstudy.numerics.variates import Random, new_random

JUMPS = ("split", "merge", "birth", "death")
SPLIT, MERGE, BIRTH, DEATH = range(len(JUMPS))
MOMENTS = 3
MOST_SITES = 16


class Allocation(Record):
    """All that the updates need to know of the observations' components."""

    lane_moments: Annotated[Singles, np.float32, (CAPACITY, MOMENTS, LANES)]
    count: Annotated[Floats, float, CAPACITY]
    # Sums of (y - mean) and its square, about the mean at the time of allocation.
    deviation: Annotated[Floats, float, CAPACITY]
    square: Annotated[Floats, float, CAPACITY]
    filled: int


class History(Record):
    sweeps: int
    # Whether each pair of jumps next tries to raise k. If they shared this, an even number of
    # rejections in every sweep would leave one of them always trying the same way.
    splitting: bool
    giving_birth: bool
    tried: Annotated[Ints, int, len(JUMPS)]
    accepted: Annotated[Ints, int, len(JUMPS)]
    order: Annotated[Ints, int, CAPACITY]  # of the means, after the last sweep
    swaps: int
    since_exploring: int  # sweeps


class Sites(Record):
    """Narrow components that the search for modes found, and that births aim at."""

    count: int
    n: int  # of the sample that the spreads suit
    # Of each site's log odds against the other components, its mean and its log variance.
    center: Annotated[Floats, float, (MOST_SITES, 3)]
    spread: Annotated[Floats, float, (MOST_SITES, 3)]


class Chain(NamedTuple):
    """Between moves, `rows` and the mixture's sums are those of the mixture on the data."""

    data: Data
    rows: Singles
    prior: StandardPrior
    mixture: Mixture
    allocation: Allocation
    history: History
    random: Random
    sites: Sites


@kernel
def _evaluate(chain: Chain) -> None:
    evaluate(chain.data, chain.mixture, chain.rows)


def on_data(chain: Chain, data: Data) -> Chain:
    """The same chain, to be continued on other observations."""
    moved = chain._replace(data=data, rows=new_rows(data, chain.prior.k_max))
    _evaluate(moved)
    return moved


def new_chain(data: Data, prior: StandardPrior, rng: np.random.Generator) -> Chain:
    rows, history = new_rows(data, prior.k_max), History.zeros()
    history.order[:] = np.arange(CAPACITY)
    mixture, allocation = Mixture.zeros(), Allocation.zeros()
    return Chain(data, rows, prior, mixture, allocation, history, new_random(rng), Sites.zeros())
