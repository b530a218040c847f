"""An estimate with no more digits than its standard error supports."""

import math


def _decimals(number: float, significant: int) -> int:
    """The decimal places that show this many significant digits, once rounding has carried."""
    exponent = int(f"{number:.{significant - 1}e}".partition("e")[2])
    return significant - 1 - exponent


def with_error(estimate: float, mcse: float, unit_scale: bool = False) -> str:
    """Such as `0.46 (0.04)`: the error has one significant digit, or two if it starts with 1.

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
    decimals = _decimals(mcse, 2 if f"{mcse:.1e}".startswith("1") else 1)
    most = 3 if unit_scale else max(_decimals(estimate, 4), 1) if estimate else decimals
    decimals = min(decimals, most)
    tiny = round(mcse, decimals) == 0
    bound, error = ("<", 10.0**-decimals) if tiny else ("", mcse)
    if abs(decimals) > 6:
        # Plain digits would be a run of zeros.
        digits = min(max(decimals - _decimals(estimate, 1), 0), 3) if estimate else 0
        return f"{estimate:z.{digits}e} ({bound}{error:.0e})"
    shown = [f"{round(number, decimals):z.{max(decimals, 0)}f}" for number in (estimate, error)]
    return f"{shown[0]} ({bound}{shown[1]})"
