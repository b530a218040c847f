"""An estimate with no more digits than its standard error supports."""

import math
from collections.abc import Sequence


def decimals_for(number: float, significant: int) -> int:
    """The decimal places that show this many significant digits, once rounding has carried."""
    exponent = int(f"{number:.{significant - 1}e}".partition("e")[2])
    return significant - 1 - exponent


def supported_decimals(mcse: float) -> int:
    """The error gets one significant digit, or two if it starts with 1."""
    return decimals_for(mcse, 2 if f"{mcse:.1e}".startswith("1") else 1)


def with_error(
    estimate: float, mcse: float, unit_scale: bool = False, decimals: int | None = None
) -> str:
    """Such as `0.46 (0.04)`, to the given decimals or to those that the error supports.

    Digits that no reader needs are cut, as in `1.000 (<0.001)`: past three decimals on a
    `unit_scale`, and otherwise past four significant digits and one decimal.
    """
    if math.isnan(estimate):
        return ""
    if not math.isfinite(estimate):
        return str(estimate)
    if not 1e-14 * abs(estimate) < mcse < math.inf:
        if 1000 <= abs(estimate) < 1e9:
            return f"{estimate:z.0f}"
        return f"{round(estimate, 3) if unit_scale else estimate:z.4g}"
    decimals = supported_decimals(mcse) if decimals is None else decimals
    most = 3 if unit_scale else max(decimals_for(estimate, 4), 1) if estimate else decimals
    decimals = min(decimals, most)
    tiny = round(mcse, decimals) == 0
    bound, error = ("<", 10.0**-decimals) if tiny else ("", mcse)
    if abs(decimals) > 6:
        # Plain digits would be a run of zeros.
        digits = min(max(decimals - decimals_for(estimate, 1), 0), 3) if estimate else 0
        return f"{estimate:z.{digits}e} ({bound}{error:.0e})"
    shown = [f"{round(number, decimals):z.{max(decimals, 0)}f}" for number in (estimate, error)]
    return f"{shown[0]} ({bound}{shown[1]})"


def to_spread(numbers: Sequence[float], spread: float) -> list[str]:
    """Down to the second significant digit of `spread`, in exponent form if that is shorter."""
    noise = 1e-14 * abs(numbers[0])
    if not noise < spread < math.inf:
        return [f"{0 if abs(number) < noise else number:z.4g}" for number in numbers]
    places = decimals_for(spread, 2)
    if abs(places) <= 7:
        return [f"{number:z.{max(places, 0)}f}" for number in numbers]
    sizes = (min(max(abs(number), spread), 1e308) for number in numbers)
    shown = (min(places - decimals_for(size, 1), 15) for size in sizes)
    return [f"{number:z.{digits}e}" for number, digits in zip(numbers, shown, strict=True)]
