"""The standard normal on an interval (near, far), with far >= |near|, in lanes of float32.

Q is the upper tail. Its factor exp(-near^2 / 2) is kept apart, so that no tail is too far out.
"""

import math

from mixstudy.numerics.functions import LN2, LOG2E, exp2, log2, polynomial
from mixstudy.numerics.jit import inline
from mixstudy.numerics.lanes import Lanes, absolute, fma, maximum, minimum, sqrt, where

LOG2_NORMAL_CONSTANT = -0.5 * math.log2(2 * math.pi)
NEARLY_UNIFORM = 0.25
_HALF_LOG2E = 0.5 * LOG2E
_TINY = 1e-37
_FAR_TAIL = 30.0

# Q(x) exp(x^2 / 2) / t in t = 1 / (1 + x / 4), to a relative 5e-8.
_SCALED_TAIL = (
    0.019782033, -0.08087741, 0.095597245, -0.031717654, 0.06369917,
    0.058975138, 0.08160311, 0.09346636, 0.09973643, 0.099735565,
)  # fmt: skip
# r - x in r^(-1/2) - 1/2, where Q(x) = exp(-r^2 / 2), to 2e-5.
_QUANTILE_GAP = (
    -12.488749, 2.2428641, 3.3938758, 0.3110109, -1.1460536,
    0.8362694, -0.629077, -0.12400888, 1.4939847, 0.5988092,
)  # fmt: skip


@inline
def _scaled_tail(x: Lanes) -> Lanes:
    t = 1.0 / fma(x, 0.25, 1.0)
    return t * polynomial(_SCALED_TAIL, t)


@inline
def _tails(near: Lanes, width: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """log2 of exp(-near^2 / 2), then Q(|near|) and Q(near + width) divided by that factor."""
    decay = exp2(fma(near, 2.0, width) * width * -_HALF_LOG2E)
    far_tail = decay * _scaled_tail(near + width)
    return near * near * -_HALF_LOG2E, _scaled_tail(absolute(near)), far_tail


@inline
def log2_probability(near: Lanes, width: Lanes) -> Lanes:
    """log2 P(near < Z < near + width). Cancellation spoils it for narrow intervals."""
    log2_factor, near_tail, far_tail = _tails(near, width)
    in_tail = near >= 0.0
    across = 1.0 - exp2(log2_factor) * (near_tail + far_tail)
    scaled = maximum(where(in_tail, near_tail - far_tail, across), _TINY)
    return log2(scaled) + where(in_tail, log2_factor, 0.0)


@inline
def log2_scaled_tail(near: Lanes, scale: float) -> Lanes:
    """log2(scale * Q(near)), in half the time that an interval takes."""
    log2_factor, tail = near * near * -_HALF_LOG2E, _scaled_tail(absolute(near))
    in_tail = near >= 0.0
    scaled = where(in_tail, tail, 1.0 - exp2(log2_factor) * tail) * scale
    return log2(maximum(scaled, _TINY)) + where(in_tail, log2_factor, 0.0)


@inline
def wideness(center: Lanes, width: Lanes) -> Lanes:
    """Up to 1, `log2_flatness` is accurate; beyond it, `log2_probability` is."""
    return width * maximum(absolute(center) * 0.4, 4.0)


@inline
def log2_flatness(center: Lanes, width: Lanes) -> Lanes:
    """log2 of a narrow interval's mean density over the density at its centre, by series."""
    square = width * width
    tilt = center * center * square
    series = tilt * polynomial((LOG2E / 181440, -LOG2E / 2880, LOG2E / 24), tilt)
    return fma(square, fma(fma(tilt, -2.0, square), LOG2E / 1440, -LOG2E / 24), series)


@inline
def truncated_moments(near: Lanes, width: Lanes) -> tuple[Lanes, Lanes]:
    """The means of Z and of Z^2 on (near, near + width), where `log2_probability` is accurate."""
    far, level = near + width, LOG2_NORMAL_CONSTANT - log2_probability(near, width)
    at_near = exp2(fma(near * -_HALF_LOG2E, near, level))
    at_far = exp2(fma(far * -_HALF_LOG2E, far, level))
    # Far out, single precision loses the density against the probability.
    mean = where(near > _FAR_TAIL, near + 1.0 / near, at_near - at_far)
    return mean, where(near > _FAR_TAIL, mean * mean, fma(near, at_near, 1.0 - far * at_far))


@inline
def nearly_uniform(center: Lanes, width: Lanes, uniform: Lanes) -> Lanes:
    """A normal truncated to an interval of `wideness` up to NEARLY_UNIFORM, by series."""
    flat, tilt = 0.5 - uniform, center * width
    bend = fma(fma(tilt * tilt, 2.0, width * width), flat * (1 / 6), tilt * 0.5)
    return fma(fma(fma(flat, flat, -0.25), bend, flat), width, center)


@inline
def truncated_normal(near: Lanes, width: Lanes, uniform: Lanes) -> Lanes:
    """The point of (near, near + width) with a share `uniform` of the probability above it."""
    log2_factor, near_tail, far_tail = _tails(near, width)
    in_tail = near >= 0.0
    factor = where(in_tail, 1.0, exp2(log2_factor))
    mass = where(in_tail, near_tail - far_tail, 1.0 - factor * (near_tail + far_tail))
    above = fma(uniform, mass, factor * far_tail)
    below = where(in_tail, 1.0, fma(1.0 - uniform, mass, factor * near_tail))
    log2_tail = log2(maximum(minimum(above, below), _TINY)) + where(in_tail, log2_factor, 0.0)
    radius = sqrt(log2_tail * (-2 * LN2))
    distance = radius - polynomial(_QUANTILE_GAP, 1.0 / sqrt(radius) - 0.5)
    point = where(below < above, 0.0 - distance, distance)
    return minimum(maximum(point, near), near + width)
