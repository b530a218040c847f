"""Elementary functions on lanes of float32, by minimax polynomials (highest term first)."""

import math

from mixstudy.numerics.jit import inline
from mixstudy.numerics.lanes import (
    Lanes,
    bits_of,
    fma,
    from_bits,
    lane_product,
    lane_sum,
    maximum,
    signed_to_singles,
    singles,
    widen,
)

LN2 = math.log(2)
LOG2E = 1 / LN2

_MANTISSA_BITS = 23
_MANTISSA = (1 << _MANTISSA_BITS) - 1
_BITS_OF_ONE = 0x3F800000
_BITS_OF_ROOT_HALF = 0x3F3504F3
_EXPONENT_BIAS = 127
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS

_EXP2 = (0.0013276467, 0.009675541, 0.055507135, 0.2402212, 0.69314694, 1.0000001)
_LOG2 = (
    -0.14630361, 0.2365729, -0.24974528, 0.28675127, -0.36012387, 0.4809373, -0.72135603, 1.4426948,
)  # fmt: skip


@inline
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    total = singles(coefficients[0])
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


@inline
def exp2(x: Lanes) -> Lanes:
    """2^x for x up to 127, to a relative 3e-7. Anything below 2^-125 becomes 2^-125."""
    x = maximum(x, -125.0)
    rounded = x + _ROUNDER
    x -= rounded - _ROUNDER
    # In pairs, since this is the innermost loop and Horner's rule would keep it waiting.
    square = x * x
    power = fma(fma(x, _EXP2[0], _EXP2[1]), square, fma(x, _EXP2[2], _EXP2[3]))
    power = fma(power, square, fma(x, _EXP2[4], _EXP2[5]))
    return from_bits(bits_of(power) + (bits_of(rounded) << _MANTISSA_BITS))


@inline
def log2(x: Lanes) -> Lanes:
    """log2(x) for positive x, to 2e-7 plus the rounding of the result."""
    shifted = bits_of(x) + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF)
    exponent = signed_to_singles((shifted >> _MANTISSA_BITS) - _EXPONENT_BIAS)
    near_zero = from_bits((shifted & _MANTISSA) + _BITS_OF_ROOT_HALF) - 1.0
    return fma(polynomial(_LOG2, near_zero), near_zero, exponent)


@inline
def times(mantissa: Lanes, exponent: Lanes, factor: Lanes) -> tuple[Lanes, Lanes]:
    """Multiply a running product, which starts as (singles(1), words(0)) and never underflows."""
    bits = bits_of(mantissa * factor)
    exponent += (bits >> _MANTISSA_BITS) - _EXPONENT_BIAS
    return from_bits((bits & _MANTISSA) | _BITS_OF_ONE), exponent


@inline
def log2_of_product(mantissa: Lanes, exponent: Lanes) -> float:
    """log2 of a running product, over all its lanes."""
    whole: float = lane_sum(widen(signed_to_singles(exponent)))
    return whole + math.log2(lane_product(mantissa))
