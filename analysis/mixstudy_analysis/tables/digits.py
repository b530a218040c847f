"""An estimate with no more digits than its standard error supports."""

import math


def _decimals(number: float, significant: int) -> int:
    """The decimal places that show this many significant digits, once rounding has carried."""
    exponent = int(f"{number:.{significant - 1}e}".partition("e")[2])
    return significant - 1 - exponent


def with_error(estimate: float, mcse: float) -> str:
    """Such as `0.46 (0.04)`: the error has one significant digit, or two if it starts with 1."""
    if math.isnan(estimate):
        return ""
    if not math.isfinite(estimate):
        return str(estimate)
    if mcse < 1e-14 * abs(estimate):
        mcse = 0  # equal scores, and only rounding in their mean
    if not 0 < mcse < math.inf:
        alone = f"{estimate:z.0f}" if 1000 <= abs(estimate) < 1e9 else f"{estimate:z.4g}"
        return f"{alone} (0)" if mcse == 0 else alone
    decimals = _decimals(mcse, 2 if f"{mcse:.1e}".startswith("1") else 1)
    if decimals > 6 or decimals < -6:
        # Plain digits would be a run of zeros; a float holds no more than about 15 others.
        digits = min(max(decimals - _decimals(estimate, 1), 0), 12) if estimate else 0
        return f"{estimate:z.{digits}e} ({mcse:.0e})"
    shown = [f"{round(number, decimals):z.{max(decimals, 0)}f}" for number in (estimate, mcse)]
    return f"{shown[0]} ({shown[1]})"
