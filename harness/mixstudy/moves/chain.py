"""The state that every move works on."""

from typing import Annotated, NamedTuple

import numpy as np

from mixstudy.limits import MAX_K
from mixstudy.model.allocation import Allocation
from mixstudy.model.components import new_mixture
from mixstudy.model.data import Data
from mixstudy.model.likelihood import evaluate, new_rows
from mixstudy.model.mixture import CAPACITY, Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.numerics.arrays import Floats, Ints, Record, Singles
from mixstudy.numerics.jit import kernel
from mixstudy.numerics.variates import Random, new_random

JUMPS = ("split", "merge", "birth", "death")
SPLIT, MERGE, BIRTH, DEATH = range(len(JUMPS))
MOST_SITES = 16
_SITE_PARAMETERS = 10  # in more dimensions, births aimed one coordinate at a time would miss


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


def _site_parameters(width: int) -> int:
    return _SITE_PARAMETERS if width else 3


class Sites(Record):
    """Narrow components that the search for modes found, and that births aim at."""

    count: int
    n: int  # of the sample that the spreads suit
    has_lone: bool  # whether newborns are so narrow that they must aim at single values
    # Of each site's log odds against the other components, and its other coordinates.
    center: Annotated[Floats, float, (MOST_SITES, _site_parameters)]
    spread: Annotated[Floats, float, (MOST_SITES, _site_parameters)]
    point: Annotated[Floats, float, (_site_parameters,)]  # room to work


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
    before: Mixture  # as it was before a move that may be taken back


@kernel
def _evaluate(chain: Chain) -> None:
    evaluate(chain.data, chain.mixture, chain.rows)


def _rows_for(data: Data, prior: StandardPrior) -> Singles:
    return new_rows(data, MAX_K + 1 if prior.pool else prior.k_max)


def on_data(chain: Chain, data: Data) -> Chain:
    """The same chain, to be continued on other observations."""
    moved = chain._replace(data=data, rows=_rows_for(data, chain.prior))
    _evaluate(moved)
    return moved


def width_of(prior: StandardPrior) -> int:
    """Of the records that go with this prior."""
    return int(np.sum(np.shape(prior.family), dtype=int))


def new_chain(data: Data, prior: StandardPrior, rng: np.random.Generator) -> Chain:
    rows, history, width = _rows_for(data, prior), History.zeros(), width_of(prior)
    history.order[:] = np.arange(CAPACITY)
    mixture, before = new_mixture(data.units, prior), new_mixture(data.units, prior)
    parts = Allocation.zeros(width), history, new_random(rng), Sites.zeros(width)
    return Chain(data, rows, prior, mixture, *parts, before)
