"""The density of a value, and the probability of an interval."""

from mixstudy.model.data import HIGH, LOW, SIDE, WIDTH, Data
from mixstudy.model.mixture import Mixture
from mixstudy.numerics import intervals
from mixstudy.numerics.functions import LOG2E, log2
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import Lanes, absolute, any_lane, fma, load, singles, where

# In standard deviations: a tail cut this far beyond its start has lost nothing.
_ENDLESS = 20.0


@inline
def z_score(data: Data, block: int, mixture: Mixture, j: int) -> Lanes:
    high, low = load(data.fields, (HIGH, block)), load(data.fields, (LOW, block))
    return fma(high - mixture.mean_high[j] + low, mixture.inverse_sd[j], mixture.shift[j])


@inline
def reflect(center: Lanes, width: Lanes, side: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The sign that turns a standardised interval to the upper tail; its near end and width."""
    is_censored = absolute(side) > 0.0
    sign = where(is_censored, side, where(center < 0.0, singles(-1.0), 1.0))
    near = fma(width, -0.5, center * sign)
    return sign, near, where(is_censored, absolute(near) - near + _ENDLESS, width)


@inline
def _log2_point(data: Data, block: int, mixture: Mixture, j: int) -> Lanes:
    z = z_score(data, block, mixture, j)
    return fma(z * (-0.5 * LOG2E), z, mixture.log2_peak[j])


@routine
def _log2_wide(center: Lanes, width: Lanes, side: Lanes, mixture: Mixture, j: int) -> Lanes:
    _, near, reach = reflect(center, width, side)
    per_width = log2(where(absolute(side) > 0.0, mixture.inverse_sd[j], width))
    level = mixture.log2_peak[j] - intervals.LOG2_NORMAL_CONSTANT
    term: Lanes = intervals.log2_probability(near, reach) - per_width + level
    return term


@inline
def _log2_interval(data: Data, block: int, mixture: Mixture, j: int) -> Lanes:
    """log2(weight_j * probability / width), or without the width if censored."""
    center, side = z_score(data, block, mixture, j), load(data.fields, (SIDE, block))
    width = load(data.fields, (WIDTH, block)) * mixture.inverse_sd[j]
    if not any_lane(absolute(side) < 1.0):  # all are censored
        level = mixture.log2_peak[j] - intervals.LOG2_NORMAL_CONSTANT
        term: Lanes = intervals.log2_scaled_tail(center * side, 1 / mixture.inverse_sd[j]) + level
        return term
    narrow = _log2_point(data, block, mixture, j) + intervals.log2_flatness(center, width)
    is_wide = (absolute(side) > 0.0) | (intervals.wideness(center, width) > 1.0)
    if not any_lane(is_wide):
        return narrow
    return where(is_wide, _log2_wide(center, width, side, mixture, j), narrow)


@inline
def log2_term(data: Data, block: int, mixture: Mixture, j: int, is_exact: bool) -> Lanes:
    if is_exact:
        return _log2_point(data, block, mixture, j)
    return _log2_interval(data, block, mixture, j)
