"""Numbers with no more digits than their posterior's spread supports."""

import math
from collections.abc import Sequence

from mixstudy_analysis.tables.digits import _decimals as decimals


def to_spread(numbers: Sequence[float], spread: float) -> list[str]:
    """Down to the second significant digit of `spread`, in exponent form if that is shorter."""
    if not 1e-14 * abs(numbers[0]) < spread < math.inf:
        return [f"{number:z.4g}" for number in numbers]
    places = decimals(spread, 2)
    if abs(places) <= 7:
        return [f"{number:z.{max(places, 0)}f}" for number in numbers]
    sizes = (min(max(abs(number), spread), 1e308) for number in numbers)
    shown = (min(places - decimals(size, 1), 15) for size in sizes)
    return [f"{number:z.{digits}e}" for number, digits in zip(numbers, shown, strict=True)]
