"""The state that every move works on."""

from typing import Annotated, NamedTuple

import numpy as np

from mixstudy.model.data import Data
from mixstudy.model.likelihood import new_rows
from mixstudy.model.mixture import CAPACITY, Mixture
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.numerics.arrays import LANES, Floats, Ints, Record, Singles, Words
from mixstudy.numerics.uniforms import STREAM_SHAPE, new_stream

JUMPS = ("split", "merge", "birth", "death")
SPLIT, MERGE, BIRTH, DEATH = range(len(JUMPS))
MOMENTS = 3
TUNE = [3.0, 0.8, 0.02, 3.0, 1.0, 0.3, 1.0, 0.5, 3.0, 2, 1, 0.0, 0.0, 0.0]


class Allocation(Record):
    """All that the updates need to know of the observations' components."""

    stream: Annotated[Words, np.uint32, STREAM_SHAPE]
    lane_moments: Annotated[Singles, np.float32, (CAPACITY, MOMENTS, LANES)]
    count: Annotated[Floats, float, CAPACITY]
    # Sums of (y - mean) and its square, about the mean at the time of allocation.
    deviation: Annotated[Floats, float, CAPACITY]
    square: Annotated[Floats, float, CAPACITY]
    filled: int


class Tally(Record):
    tried: Annotated[Ints, int, len(JUMPS)]
    accepted: Annotated[Ints, int, len(JUMPS)]
    order: Annotated[Ints, int, CAPACITY]  # of the means
    swaps: int
    tune: Annotated[Floats, float, 32]


class Chain(NamedTuple):
    """Between moves, `rows` and the mixture's sums are those of the mixture on the data."""

    data: Data
    rows: Singles
    prior: StandardPrior
    mixture: Mixture
    allocation: Allocation
    tally: Tally
    rng: np.random.Generator


def new_chain(data: Data, prior: StandardPrior, parent: np.random.Generator) -> Chain:
    rng = np.random.Generator(np.random.SFC64(parent.integers(2**63, size=4)))
    allocation, tally = Allocation.zeros(), Tally.zeros()
    allocation.stream[:] = new_stream(rng)
    tally.tune[: len(TUNE)] = TUNE
    tally.order[:] = np.arange(CAPACITY)
    return Chain(data, new_rows(data, prior.k_max), prior, Mixture.zeros(), allocation, tally, rng)
