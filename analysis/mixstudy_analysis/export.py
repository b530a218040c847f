"""Each fit's estimates in long form, as R's rsimsum takes them."""

from collections.abc import Iterator
from math import prod

import numpy as np
import pandas as pd

from mixstudy_analysis.arms import Arms, Cube, Selection
from mixstudy_analysis.blocks import Fits, each_block
from mixstudy_analysis.layout import FAILED
from mixstudy_analysis.measures import LABEL_RATES, PARAMETERS, own_measures
from mixstudy_analysis.posteriors import Floats

STATUS_WORDS = ("not run", "ok", "unreliable", "failed", "timed out")
VALUES = ("estimate", "truth", "conf_low", "conf_high")  # rsimsum refuses "lower" and "upper"
INTERVAL_WIDTH = 2 * 1.959964  # of a 95% normal interval, in standard deviations
MOST_ROWS = 500_000  # in one table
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
_WITHOUT_TRUTH = (*LABEL_RATES, "swap_rate", "ari", "vi", "misclassification")
_WITHOUT_TRUTH += ("dic", "waic", "kl", "hellinger", "seconds")


def _single_numbers(arms: Arms) -> dict[str, float]:
    """The variables that have only an estimate, and the truth of each: 0 for an error."""
    truths = dict.fromkeys(_WITHOUT_TRUTH, np.nan)
    for measure in own_measures(arms).values():
        truths[measure.needs[0]] = 0.0 if measure.kind == "root" else np.nan
    return truths


def _estimands(
    arms: Arms, fits: Fits, singles: dict[str, float]
) -> Iterator[tuple[str, list[Floats]]]:
    """Each estimand's name, with its arrays in the order of VALUES."""
    nothing = np.full(len(fits.status), np.nan)
    for name, (variable, truth) in _COUNTS.items():
        if arms.axis_of.get(variable) == "k":
            posterior = fits.posterior(variable, truth)
            yield name, [posterior.mode, fits[truth], *map(posterior.quantile, (0.025, 0.975))]
            for k, mass in enumerate(posterior.probabilities().T, 1):
                # Past its own limit a fit's mass is 0 by construction, and no estimate.
                limit = np.fmax(fits["k_max"], fits["k_known"])
                yield f"{variable}[{k}]", [np.where(k > limit, np.nan, mass), *[nothing] * 3]
    for name, variables in _PARAMETERS.items():
        if arms.axis_of.get(variables[0]) == "component":
            for at, index in enumerate(fits.columns[variables[0]]):
                held = (fits[x][:, at] if x in arms.axis_of else nothing for x in variables)
                yield f"{name}[{index}]", list(held)
    for name, true in singles.items():
        estimand = f"metric_{name}" if name in _COUNTS else name
        yield estimand, [fits[name], np.full_like(nothing, true), nothing, nothing]
    yield "", [nothing] * len(VALUES)


def long_tables(cube: Cube, select: Selection | None = None) -> Iterator[pd.DataFrame]:
    """One row for each fit and estimand, some thousands of fits at a time.

    A fit that failed or timed out has one row, with no estimand.
    """
    arms = Arms.of(cube, select)
    singles = _single_numbers(arms)
    variables = {"k_max", "k_known", "point_estimate", *singles}
    variables = variables.union(*_COUNTS.values(), *_PARAMETERS.values())
    for batch, block, fits in each_block(arms, variables):
        cells = batch.cells.repeat(fits.runs)
        replicates = np.concatenate(
            [
                np.tile(np.take(arms.members[at].replicates.labels, last), prod(map(len, box)))
                for at, (*box, last) in block
            ]
        )
        names, arrays = zip(*_estimands(arms, fits, singles), strict=True)
        step = max(MOST_ROWS // len(names), 1)
        for part in (slice(start, start + step) for start in range(0, len(cells), step)):
            values = [
                np.stack([x[part] for x in column], -1) for column in zip(*arrays, strict=True)
            ]
            keep = ~np.isnan(values[0])
            keep[:, -1] = fits.status[part] >= FAILED
            fit, estimand = np.nonzero(keep)
            status = fits.status[part][fit].astype(int)
            rows = (
                arms.cells.take(cells[part][fit])
                .reset_index(drop=True)
                .assign(
                    replicate=replicates[part][fit],
                    status=pd.Categorical.from_codes(status, pd.Index(STATUS_WORDS)),
                    estimand=pd.Categorical.from_codes(estimand, pd.Index(names)),
                    **{name: column[keep] for name, column in zip(VALUES, values, strict=True)},
                )
            )
            # rsimsum gives no coverage without a standard error, even when it has the limits.
            yield rows.assign(se=(rows["conf_high"] - rows["conf_low"]) / INTERVAL_WIDTH)
