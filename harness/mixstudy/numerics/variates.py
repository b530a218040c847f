"""Random variates for kernels, from an xoshiro128++ generator (Blackman and Vigna) in each lane.

NumPy's generators seed it, but cost several times as much for each variate inside a kernel.
"""

import math
from typing import Annotated

import numpy as np

from mixstudy.numerics.arrays import LANES, Floats, Record, Words
from mixstudy.numerics.functions import LN2, log2, polynomial
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import Lanes, fma, load, signed_to_singles, sqrt, store, widen

_POOL_BLOCKS = 8
_POOL = _POOL_BLOCKS * LANES
_GRID = 2.0**-23
# sin(pi x) / x in x^2, by Taylor's series: within 1e-9 for |x| <= 1/2.
_SINE = tuple(
    (-1) ** m * math.pi ** (2 * m + 1) / math.factorial(2 * m + 1) for m in range(6, -1, -1)
)


class Random(Record):
    """Single variates are taken from pools, which are refilled in lanes."""

    stream: Annotated[Words, np.uint32, (4, LANES)]
    uniforms: Annotated[Floats, float, _POOL]
    normals: Annotated[Floats, float, _POOL]
    uniforms_left: int
    normals_left: int


def new_random(rng: np.random.Generator) -> Random:
    random = Random.zeros()
    random.stream[:] = rng.integers(2**32, size=random.stream.shape, dtype=np.uint32)
    return random


@inline
def _rotate(word: Lanes, places: int) -> Lanes:
    return (word << places) | (word >> (32 - places))


@inline
def uniform_lanes(random: Random) -> Lanes:
    """Uniforms strictly inside (0, 1), on a grid of 2^-23."""
    stream = random.stream
    first, second = load(stream, 0), load(stream, 1)
    third, fourth = load(stream, 2) ^ first, load(stream, 3)
    output = _rotate(first + fourth, 7) + first
    fourth ^= second
    store(stream, 0, first ^ fourth)
    store(stream, 1, second ^ third)
    store(stream, 2, third ^ (second << 9))
    store(stream, 3, _rotate(fourth, 11))
    return fma(signed_to_singles(output >> 9), _GRID, _GRID / 2)


@routine
def _refill_uniforms(random: Random) -> None:
    for block in range(_POOL_BLOCKS):
        coarse, fine = widen(uniform_lanes(random)), widen(uniform_lanes(random))
        store(random.uniforms, block, fma(fine - 0.5, _GRID, coarse))
    random.uniforms_left = _POOL


@routine
def _refill_normals(random: Random) -> None:
    """Box and Muller's method."""
    for block in range(_POOL_BLOCKS):
        coarse, fine = uniform_lanes(random), uniform_lanes(random)
        radius = sqrt(log2(fma(fine - 0.5, _GRID, coarse)) * (-2 * LN2))
        turn = uniform_lanes(random) - 0.5
        store(random.normals, block, widen(radius * turn * polynomial(_SINE, turn * turn)))
    random.normals_left = _POOL


@inline
def uniform(random: Random) -> float:
    """Strictly inside (0, 1), on a grid of 2^-46."""
    if random.uniforms_left == 0:
        _refill_uniforms(random)
    random.uniforms_left -= 1
    return float(random.uniforms[random.uniforms_left])


@inline
def uniform_index(random: Random, count: int) -> int:
    return int(uniform(random) * count)


@inline
def normal(random: Random) -> float:
    if random.normals_left == 0:
        _refill_normals(random)
    random.normals_left -= 1
    return float(random.normals[random.normals_left])


@inline
def student(random: Random) -> float:
    """Student's t with 2 degrees of freedom."""
    level = uniform(random)
    return (2 * level - 1) / math.sqrt(2 * level * (1 - level))


@inline
def student_density(x: float, scale: float) -> float:
    base = 2 * scale * scale + x * x
    return scale * scale / (base * math.sqrt(base))


@inline
def gamma(random: Random, shape: float) -> float:
    """Marsaglia and Tsang's method, with a squeeze that tightens as the shape grows."""
    boost = 1.0
    if shape < 1:
        boost, shape = uniform(random) ** (1 / shape), shape + 1
    mode = shape - 1 / 3
    spread = 1 / math.sqrt(9 * mode)
    while True:
        z, u = normal(random), uniform(random)
        root, square = 1 + spread * z, z * z
        cube = root * root * root
        # The log acceptance probability is at least -z^4 / (108 mode min(root, 1)).
        if (1 - u) * 108 * mode * min(root, 1) > square * square or (
            root > 0 and math.log(u) < square / 2 + mode * (1 - cube + math.log(cube))
        ):
            return mode * cube * boost
