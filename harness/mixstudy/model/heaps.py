"""Values that no rounding explains: heaps of equal ones, and codes for "missing"."""

import re

import numpy as np
from scipy.special import betainc

from mixstudy.errors import InputError
from mixstudy.model.grid import Grid
from mixstudy.numerics.arrays import Bools, Floats

# With fewer equal values, a component gains less by shrinking onto them than its prior costs.
SMALLEST_HEAP = 5
_NEIGHBOURS = 3
_NATURAL_PEAK = 3  # times as common as the next values
# Next values, and a chance that is too small. The nearest alone may be a narrow group's flank.
_REACHES = {1: 0.01, 4: 1e-5}
_FEWEST_STEPS = 20  # across a sample; on a coarser grid, one value may well be most of it
_LONGEST_STRIDE = 100  # steps from a value to the next, in a sample whose grid shows
_EDGE = 10  # values, whose spacing says how far off the next one should lie
_FEWEST_OTHERS = 5
_CODE = re.compile(r"-1|-?(9+\.?9*|9{2,}[5-8]|7{2,}|8{2,})|-?3276[78]|65535")
_FILLER = 1e15  # times the usual size, as 1e30 or the largest float32 is


def _is_apart(value: float, beyond: Floats, step: float) -> bool:
    """Whether more lies empty between a value and those `beyond` it than their first few span."""
    distances = np.sort(np.abs(beyond - value))[:_EDGE]
    return bool(distances[0] - 1.5 * step > distances[-1] - distances[0])


def _find_code(values: Floats) -> tuple[float, int] | None:
    """A value such as -999, or one that keeps coming, far outside the range of the rest."""
    distinct, counts = np.unique(values, return_counts=True)
    coded = np.zeros(len(distinct), bool)
    for end in (slice(None, _NEIGHBOURS), slice(-_NEIGHBOURS, None)):
        coded[end] = [bool(_CODE.fullmatch(f"{value:.12g}")) for value in distinct[end]]
    if len(distinct) > _FEWEST_OTHERS:
        coded |= np.abs(distinct) > _FILLER * np.median(np.abs(distinct))
    for at in (0, -1) if len(distinct) > _FEWEST_OTHERS else ():
        value, count, others = distinct[at], int(counts[at]), ~coded
        others[at] = False
        if others.sum() < _FEWEST_OTHERS or not (coded[at] or count >= 3):
            continue
        rest = distinct[others]
        gap, spread = np.abs(rest - value).min(), np.ptp(np.quantile(rest, (0.25, 0.75)))
        # A lone code, or a number that is no usual code, could be a long tail's.
        far = gap > (
            3 * spread if coded[at] and count > 1 else (1 if coded[at] else 2) * np.ptp(rest)
        )
        if coded[at] and value < 0 <= rest[0]:
            step = np.diff(rest).min()
            far |= value <= -99 or (
                count > 1 and _is_apart(value, np.repeat(rest, counts[others]), step)
            )
        # A larger number of another value is a heap, which may stand for a limit too.
        if far and (coded[at] or count < SMALLEST_HEAP):
            return float(value), count
    return None


def _code_words(value: float, count: int) -> str:
    subject = "1 value is" if count == 1 else f"{count:,} values are"
    return f'{subject} {value:.12g}, far from the rest: probably a code for "missing"'


def refuse_codes(values: Floats, step: float) -> None:
    if code := _find_code(values):
        raise InputError(
            f"{_code_words(*code)}. If so, drop it (--missing {code[0]:.12g}). If it was measured, "
            f"say so by giving the resolution (--resolution {step:.4g})"
        )


def _towers(counts: Floats, lower: Floats, upper: Floats) -> Bools:
    """Whether each count is too large for a natural peak, beside the next cells above it."""
    towers, own, total = counts >= SMALLEST_HEAP, _NATURAL_PEAK * (upper - lower), np.cumsum(counts)
    for reach, by_chance in _REACHES.items():
        last = np.minimum(np.arange(len(counts) - 1) + reach, len(counts) - 1)
        share = own[:-1] / (own[:-1] + upper[last] - upper[:-1])
        towers[:-1] &= betainc(counts[:-1], total[last] - total[:-1], share) < by_chance
    return towers


def _heap_error(values: Floats, heap: float, count: int, heaps: int, step: float) -> InputError:
    under, over = values[values < heap], values[values > heap]
    if len(under) and len(over):
        place = f"and no other lies between {under.max():.8g} and {over.min():.8g}"
    else:
        place = f"and a gap parts them from {under.max() if len(under) else over.min():.8g}"
    side = "below" if len(under) < len(over) else "above"
    among = f" (the largest of {heaps} heaps)" if heaps > 1 else ""
    return InputError(
        f"{count:,} values equal {heap:.12g}{among}, {place}: a heap that rounding does not "
        f"explain. If it stands for values {side} a limit, censor at that limit (--censor-{side} "
        f"LIMIT). If it is a code, drop it (--missing {heap:.12g}). If it is real, say so "
        f"with the resolution (--resolution {step:.4g}, or the step that values were rounded to)"
    )


def refuse_heaps(values: Floats, grid: Grid | None) -> None:
    """A heap may stay only where it ends the sample's own grid."""
    lower, upper = grid.cells(values, halfway=1) if grid else (values, values)
    points = np.rint(grid.places(values)) if grid else values
    _, first, cell, counts = np.unique_all(points)
    if len(counts) < 2 or counts.max() < SMALLEST_HEAP:
        return
    low, high = lower[first], upper[first]
    low[0] = max(low[0], 2 * values.min() - high[-1])  # a logged cell may have no end
    widths = high - low
    with np.errstate(divide="ignore", invalid="ignore"):
        strides = np.diff(high) / widths[1:]
    if strides.sum() < _FEWEST_STEPS:
        return
    weights = counts.astype(float)
    upward = _towers(weights, low, high)
    downward = _towers(weights[::-1], -high[::-1], -low[::-1])[::-1]
    heaped, touching = upward & downward, strides < 1.5
    # A narrow group spills into the cell on each side, which a stand-in never does.
    heaped[1:-1] &= ~(downward[:-2] & touching[:-1] & upward[2:] & touching[1:])
    for end in (0, -1):
        if heaped[end] and np.median(strides) <= _LONGEST_STRIDE:
            heaped[end] = _is_apart(
                values[first[end]], values[cell != cell[first[end]]], widths[end]
            )
    if heaped.any():
        at = int(np.argmax(counts * heaped))
        members, repeats = np.unique(values[cell == at], return_counts=True)
        heap = float(members[repeats.argmax()])
        raise _heap_error(values, heap, int(repeats.max()), int(heaped.sum()), widths[at])


def end_notes(values: Floats) -> list[str]:
    """On a code that was let stay, or an end value far more common than the next."""
    distinct, counts = np.unique(values, return_counts=True)
    code = _find_code(values)
    notes = [f"{_code_words(*code)}."] if code else []
    for end, side, direction in (("smallest", "below", 1), ("largest", "above", -1)):
        if len(distinct) < 2 or (code and code[0] == distinct[::direction][0]):
            continue
        count, *neighbours = counts[::direction][: 1 + _NEIGHBOURS]
        if count >= max(SMALLEST_HEAP, 2 * max(neighbours) + 2):
            notes.append(
                f"{count} values equal the {end} value, {distinct[::direction][0]:.12g}: probably "
                f"a detection limit. If so, set censor_{side} (--censor-{side})."
            )
    return notes
