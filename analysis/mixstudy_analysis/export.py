"""Each fit's estimates in long form, as R's rsimsum takes them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mixstudy_analysis.blocks import Fits, regions
from mixstudy_analysis.layout import DIMENSIONS, FAILED, levels, whole
from mixstudy_analysis.measures import PARAMETERS
from mixstudy_analysis.posteriors import Floats

STATUS_WORDS = ("not run", "ok", "unreliable", "failed", "timed out")
VALUES = ("estimate", "truth", "conf_low", "conf_high")  # rsimsum refuses "lower" and "upper"
INTERVAL_WIDTH = 2 * 1.959964  # of a 95% normal interval, in standard deviations
_COUNTS = {name: (f"p_{name}", f"{name}_true") for name in ("k", "filled")}
_PARAMETERS = {
    name: (
        f"component_{name}",
        f"true_{name}",
        f"component_{name}_lower",
        f"component_{name}_upper",
    )
    for name in PARAMETERS
}
_WITHOUT_TRUTH = ("label_switch_rate", "swap_rate", "dic", "waic", "kl", "hellinger", "seconds")


def _estimands(fits: Fits, components: list[int]) -> Iterator[tuple[str, list[Floats]]]:
    """Each estimand's name, with its arrays in the order of VALUES."""
    for name, (variable, truth) in _COUNTS.items():
        posterior = fits.posterior(variable, truth)
        yield name, [posterior.mode, fits[truth], *map(posterior.quantile, (0.025, 0.975))]
    for name, variables in _PARAMETERS.items():
        arrays = [fits[variable] for variable in variables]
        for position, component in enumerate(components):
            yield f"{name}[{component}]", [array[..., position] for array in arrays]
    nothing = np.full(fits.status.shape, np.nan)
    for name in _WITHOUT_TRUTH:
        yield name, [fits[name], nothing, nothing, nothing]
    yield "", [nothing] * len(VALUES)


def long_tables(cube: xr.Dataset) -> Iterator[pd.DataFrame]:
    """One row for each fit and estimand, a block of fits at a time.

    A fit that failed or timed out has one row, with no estimand.
    """
    cube = whole(cube)
    variables = set(_WITHOUT_TRUTH).union(*_COUNTS.values(), *_PARAMETERS.values())
    for region in regions(cube):
        fits = Fits(cube, region, variables)
        names, arrays = zip(*_estimands(fits, levels(cube, "component")), strict=True)
        values = [np.stack(column, axis=-1) for column in zip(*arrays, strict=True)]
        keep = ~np.isnan(values[0])
        keep[..., -1] = fits.status >= FAILED
        *place, estimand = np.nonzero(keep)
        table: dict[str, Any] = {
            dimension: pd.Categorical.from_codes(
                codes, pd.Index(levels(cube, dimension)[region[dimension]])
            )
            for dimension, codes in zip(DIMENSIONS, place, strict=True)
        }
        table |= {name: np.asarray(table[name]) for name in ("n", "replicate")}
        status = fits.status[tuple(place)].astype(int)
        rows = pd.DataFrame(
            table
            | {"status": pd.Categorical.from_codes(status, pd.Index(STATUS_WORDS))}
            | {"estimand": pd.Categorical.from_codes(estimand, pd.Index(names))}
            | {name: column[keep] for name, column in zip(VALUES, values, strict=True)}
        )
        # rsimsum gives no coverage without a standard error, even when it has the limits.
        yield rows.assign(se=(rows["conf_high"] - rows["conf_low"]) / INTERVAL_WIDTH)
