"""What repeated values say about how a sample was recorded."""

import math

import numpy as np

from mixstudy.numerics.arrays import Floats

_DIGITS = 13  # significant digits that are not floating-point noise
_ENOUGH_GAPS = 8  # fewer distinct values can share a larger step by chance
_SMALLEST_HEAP = 5
_NEIGHBOURS = 3


def find_resolution(values: Floats) -> float:
    """0 if no value repeats; else the step of the values' decimal grid, or their least gap."""
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    apart = gaps > 4 * np.spacing(np.abs(ordered[1:]))
    if apart.all():
        return 0.0
    distinct = ordered[np.append(True, apart)]
    largest = np.abs(distinct).max()
    if largest == 0:
        return 0.0
    first_place = -math.floor(math.log10(largest))
    for place in range(first_place, first_place + _DIGITS - 1):
        scaled = distinct * 10.0**place
        whole = np.rint(scaled)
        if np.abs(scaled - whole).max() <= 10.0 ** (place - first_place - _DIGITS - 1):
            steps = np.diff(whole) if len(whole) >= _ENOUGH_GAPS else whole
            return float(f"{np.gcd.reduce(steps.astype(np.int64))}e{-place}")
    return float(gaps[apart].min()) if apart.any() else 0.0


def find_heaps(values: Floats) -> list[tuple[str, float, int]]:
    """("smallest" or "largest", value, count) for an end value far more common than the next."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return []
    heaps = []
    for end, direction in (("smallest", 1), ("largest", -1)):
        count, *neighbours = counts[::direction][: 1 + _NEIGHBOURS]
        if count >= max(_SMALLEST_HEAP, 2 * max(neighbours) + 2):
            heaps.append((end, float(distinct[::direction][0]), int(count)))
    return heaps
