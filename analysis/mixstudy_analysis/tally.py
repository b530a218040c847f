"""Average scores over replicates, with Monte Carlo standard errors (Morris et al. 2019)."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.blocks import Batch, batches, indices, read
from mixstudy_analysis.intervals import is_binomial
from mixstudy_analysis.layout import FAILED, TIMED_OUT, UNRELIABLE
from mixstudy_analysis.measures import Kind, Measure
from mixstudy_analysis.posteriors import Floats

COUNTS = ("n_used", "n_unreliable", "n_failed", "n_timed_out")


def _by_cell(values: NDArray[Any], runs: NDArray[np.intp]) -> NDArray[Any]:
    """Sums over each cell's run of fits, which lie along the last axis."""
    kind = np.int32 if values.dtype == bool else np.float64
    return np.add.reduceat(values, np.cumsum(runs) - runs, axis=-1, dtype=kind)


class _Moments:
    """Running moments for each score and cell, merged block by block (Chan et al. 1979)."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.used = np.zeros(shape, np.int32)
        self.unreliable = np.zeros(shape, np.int32)
        self.total = np.zeros(shape)
        self.squares = np.zeros(shape)  # of deviations from the mean

    def add(
        self, where: slice, scores: Floats, unreliable: NDArray[np.bool_], runs: NDArray[np.intp]
    ) -> None:
        present = ~np.isnan(scores)
        if not present.any():
            return
        count = _by_cell(present, runs)
        total = _by_cell(np.where(present, scores, 0), runs)
        mean = total / np.maximum(count, 1)
        deviations = np.where(present, scores - mean.repeat(runs, axis=-1), 0)
        self.squares[where] += _by_cell(deviations**2, runs)
        if (before := self.used[where]).any():
            shift = mean - self.total[where] / np.maximum(before, 1)
            self.squares[where] += shift**2 * before * (count / np.maximum(before + count, 1))
        self.total[where] += total
        self.used[where] += count
        if unreliable.any():
            self.unreliable[where] += _by_cell(present & unreliable, runs)

    def finish(self, where: slice, kind: Kind) -> None:
        """Turn these rows of `total` into estimates, and of `squares` into their errors."""
        used = self.used[where].astype(np.float64)
        estimate = self.total[where] / used
        mcse = np.sqrt(self.squares[where] / (used * (used - 1)))
        if kind == "share":  # a user's may also lie between 0 and 1, and is then a plain mean
            binomial = np.sqrt(self.squares[where] / (used * used))
            mcse = np.where(is_binomial(estimate, binomial, used), binomial, mcse)
        if kind == "root":
            estimate = np.sqrt(estimate)
            mcse = np.where(estimate > 0, mcse / (2 * estimate), 0)
        self.total[where] = estimate
        self.squares[where] = np.where(used > 1, mcse, np.nan)


def _names(sides: Sequence[Arms], measure: Measure) -> list[str]:
    if measure.axis is None:
        return [measure.name]
    return [f"{measure.name}[{x}]" for x in indices(sides, measure.needs[0], measure.axis)]


def _tally_batch(
    sides: Sequence[Arms], measures: Sequence[Measure], widths: Sequence[int], batch: Batch
) -> dict[str, NDArray[Any]]:
    places = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
    variables = {name for measure in measures for name in (*measure.needs, *measure.uses)}
    moments = _Moments((sum(widths), len(batch.cells)))
    finished, failed, timed_out = np.zeros((3, len(batch.cells)), np.int32)
    for block in batch.blocks:
        fits = read(sides, block, variables)
        status, runs = np.stack([each.status for each in fits]), fits[0].runs
        finished += _by_cell(np.all([each.finished for each in fits], axis=0), runs)
        failed += _by_cell((status == FAILED).any(0), runs)
        timed_out += _by_cell((status == TIMED_OUT).any(0), runs)
        unreliable = (status == UNRELIABLE).any(0)
        for measure, place in zip(measures, places, strict=True):
            scores = np.ascontiguousarray(np.atleast_2d(measure.score(*fits).T))
            moments.add(place, scores, unreliable, runs)
    for measure, place in zip(measures, places, strict=True):
        moments.finish(place, measure.kind)
    single = np.repeat([measure.axis is None for measure in measures], widths)
    all_lost = (finished == 0) & (failed + timed_out > 0)
    cell, code = np.nonzero((moments.used.T > 0) | (all_lost[:, None] & single))
    return {
        "cell": batch.cells.astype(np.int32)[cell],
        "measure": code.astype(np.int32),
        "estimate": moments.total[code, cell],
        "mcse": moments.squares[code, cell],
        "n_used": moments.used[code, cell],
        "n_unreliable": moments.unreliable[code, cell],
        "n_failed": failed[cell],
        "n_timed_out": timed_out[cell],
    }


def tally(sides: Sequence[Arms], measures: Sequence[Measure]) -> pd.DataFrame:
    """One row for each cell and measure. Views of one shape are read side by side, as pairs.

    A replicate is unreliable, failed or timed out if it is so in any of them. A measure that
    applies to none of a cell's finished fits has no row there.
    """
    first = sides[0]
    names = [_names(sides, measure) for measure in measures]
    widths = [len(each) for each in names]
    with np.errstate(divide="ignore", invalid="ignore"):
        parts = [_tally_batch(sides, measures, widths, batch) for batch in batches(first)]
    ranks = np.argsort(first.cells.sort_values(first.factors).index.to_numpy()).astype(np.int32)
    order = np.argsort(np.concatenate([ranks[part["cell"]] for part in parts]), kind="stable")
    results: dict[str, Any] = {
        column: np.concatenate([part.pop(column) for part in parts])[order]
        for column in list(parts[0])
    }
    labels = pd.Index([name for each in names for name in each])
    results["measure"] = pd.Categorical.from_codes(results["measure"], labels, validate=False)
    cell = results.pop("cell")
    factors = {str(name): column.values[cell] for name, column in first.cells.items()}
    return pd.DataFrame(factors | results, copy=False)


def factor_columns(table: pd.DataFrame) -> list[str]:
    """The factors and swept numbers of a summary, which stand before `measure`."""
    names = list(map(str, table.columns))
    return names[: names.index("measure")]


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Summaries one below another, with their labels still in the order of the study."""
    if len(tables) == 1:
        return tables[0]
    labels: dict[str, dict[Any, None]] = {}
    for table in tables:
        for name, column in table.select_dtypes("category").items():
            labels.setdefault(str(name), {}).update(dict.fromkeys(column.cat.categories))

    def aligned(table: pd.DataFrame, name: str) -> pd.Categorical:
        column = table[name] if name in table else pd.Series(np.nan, table.index)
        return pd.Categorical(column).set_categories(list(labels[name]))

    stacked = pd.concat(
        [table.assign(**{name: aligned(table, name) for name in labels}) for table in tables],
        ignore_index=True,
    )
    leading = [name for table in tables for name in factor_columns(table)]
    return stacked[list(dict.fromkeys([*leading, *stacked.columns]))]


def split_index(summary: pd.DataFrame, axis: str) -> pd.DataFrame:
    """The rows of measures such as `p_k[3]`, with the index moved to a column named `axis`.

    Where rows have a second index, it goes to a column named `dimension`, in which scalars have 1.
    """
    parts = [str(name).rstrip("]").partition("[") for name in summary["measure"].cat.categories]
    codes = summary["measure"].cat.codes.to_numpy()
    numbers = [[*each.split(","), ""][:2] for _, _, each in parts]
    index, coordinate = np.array(
        [[int(x) if x.isdigit() else 0 for x in each] for each in numbers]
    )[codes].T
    stems = pd.Categorical([stem for stem, _, _ in parts]).take(codes)
    second = {"dimension": np.maximum(coordinate, 1)} if coordinate.any() else {}
    return summary.assign(measure=stems, **{axis: index}, **second).iloc[np.flatnonzero(index)]


def index_columns(table: pd.DataFrame, axis: str) -> list[str]:
    """Those that `split_index` gave."""
    return [name for name in (axis, "dimension") if name in table]
