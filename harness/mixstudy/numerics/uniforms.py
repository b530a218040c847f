"""Uniforms for the observations: an xoshiro128++ generator (Blackman and Vigna) in each lane."""

import numpy as np

from mixstudy.numerics.arrays import LANES, Words
from mixstudy.numerics.jit import inline
from mixstudy.numerics.lanes import Lanes, fma, load, signed_to_singles, store

STREAM_SHAPE = (4, LANES)


def new_stream(rng: np.random.Generator) -> Words:
    return rng.integers(2**32, size=STREAM_SHAPE, dtype=np.uint32)


@inline
def _rotate(word: Lanes, places: int) -> Lanes:
    return (word << places) | (word >> (32 - places))


@inline
def next_uniforms(stream: Words) -> Lanes:
    """Uniforms strictly inside (0, 1), on a grid of 2^-23. Advances `stream`."""
    first, second = load(stream, 0), load(stream, 1)
    third, fourth = load(stream, 2) ^ first, load(stream, 3)
    output = _rotate(first + fourth, 7) + first
    fourth ^= second
    store(stream, 0, first ^ fourth)
    store(stream, 1, second ^ third)
    store(stream, 2, third ^ (second << 9))
    store(stream, 3, _rotate(fourth, 11))
    return fma(signed_to_singles(output >> 9), 2.0**-23, 2.0**-24)
