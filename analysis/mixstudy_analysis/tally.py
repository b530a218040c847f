"""Average scores over replicates, with Monte Carlo standard errors (Morris et al. 2019)."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from mixstudy_analysis.blocks import Fits, regions
from mixstudy_analysis.layout import FACTORS, FAILED, NOT_RUN, TIMED_OUT, UNRELIABLE, levels
from mixstudy_analysis.measures import Kind, Measure
from mixstudy_analysis.posteriors import Floats

COUNTS = ("n_used", "n_unreliable", "n_failed", "n_timed_out")
REPLICATE = len(FACTORS)  # its position among an array's axes


class _Moments:
    """Running moments for each cell and score, merged block by block (Chan et al. 1979)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.used = np.zeros(shape, np.int32)
        self.unreliable = np.zeros(shape, np.int32)
        self.total = np.zeros(shape)
        self.squares = np.zeros(shape)  # of deviations from the mean

    def add(self, where: tuple[slice, ...], scores: Floats, unreliable: NDArray[np.bool_]) -> None:
        present = ~np.isnan(scores)
        count = present.sum(REPLICATE)
        total = np.where(present, scores, 0).sum(REPLICATE)
        mean = total / np.maximum(count, 1)
        deviations = np.where(present, scores - np.expand_dims(mean, REPLICATE), 0)
        before = self.used[where]
        shift = mean - self.total[where] / np.maximum(before, 1)
        between = shift**2 * (before * count / np.maximum(before + count, 1))
        self.squares[where] += (deviations**2).sum(REPLICATE) + between
        self.total[where] += total
        self.used[where] += count
        self.unreliable[where] += (present & unreliable[..., None]).sum(REPLICATE)

    def finish(self, columns: slice, kind: Kind) -> None:
        """Turn these columns of `total` into estimates, and of `squares` into their errors."""
        used = self.used[..., columns].astype(np.float64)
        estimate = self.total[..., columns] / used
        if kind == "share":
            mcse = np.sqrt(estimate * (1 - estimate) / used)
        else:
            mcse = np.sqrt(self.squares[..., columns] / (used * (used - 1)))
        if kind == "root":
            estimate = np.sqrt(estimate)
            mcse = np.where(estimate > 0, mcse / (2 * estimate), 0)
        self.total[..., columns] = estimate
        self.squares[..., columns] = np.where(used > 1, mcse, np.nan)


def _names(cube: xr.Dataset, measure: Measure) -> list[str]:
    if measure.axis is None:
        return [measure.name]
    return [f"{measure.name}[{index}]" for index in levels(cube, measure.axis)]


def _factor_columns(cube: xr.Dataset, rows: NDArray[np.integer]) -> Iterator[tuple[str, Any]]:
    """Each factor's label for `rows[c]` rows of each cell c."""
    for axis, factor in enumerate(FACTORS):
        labels = levels(cube, factor)
        along = [-1 if other == axis else 1 for other in range(len(FACTORS))]
        positions = np.arange(len(labels), dtype=np.min_scalar_type(-len(labels))).reshape(along)
        codes = np.broadcast_to(positions, rows.shape).ravel().repeat(rows.ravel())
        if factor == "n":
            yield factor, np.array(labels)[codes]
        else:
            yield factor, pd.Categorical.from_codes(codes, pd.Index(labels))


def tally(
    cubes: Sequence[xr.Dataset], measures: Sequence[Measure], keep_unused: bool = False
) -> pd.DataFrame:
    """One row for each cell and measure. Cubes of one shape are read side by side, as pairs.

    A replicate is unreliable, failed or timed out if it is so in any of them. A measure that
    applies to none of a cell's finished fits has no row there, unless `keep_unused`.
    """
    first = cubes[0]
    cells = tuple(first.sizes[factor] for factor in FACTORS)
    names = [_names(first, measure) for measure in measures]
    ends = list(accumulate(map(len, names), initial=0))
    columns = [slice(start, end) for start, end in pairwise(ends)]
    variables = {variable for measure in measures for variable in measure.needs}
    moments = _Moments((*cells, ends[-1]))
    begun, finished, failed, timed_out = np.zeros((4, *cells), np.int32)

    with np.errstate(divide="ignore", invalid="ignore"):
        for region in regions(first):
            blocks = [Fits(cube, region, variables) for cube in cubes]
            status = np.stack([block.status for block in blocks])
            where = tuple(region[factor] for factor in FACTORS)
            begun[where] += (status > NOT_RUN).any(0).sum(-1)
            finished[where] += np.all([block.finished for block in blocks], axis=0).sum(-1)
            failed[where] += (status == FAILED).any(0).sum(-1)
            timed_out[where] += (status == TIMED_OUT).any(0).sum(-1)
            unreliable = (status == UNRELIABLE).any(0)
            for measure, column in zip(measures, columns, strict=True):
                scores = measure.score(*blocks)
                scores = scores if measure.axis else scores[..., None]
                moments.add((*where, column), scores, unreliable)
        for measure, column in zip(measures, columns, strict=True):
            moments.finish(column, measure.kind)

    single = np.repeat([measure.axis is None for measure in measures], np.diff(ends))
    shown_anyway = begun > 0 if keep_unused else (finished == 0) & (failed + timed_out > 0)
    keep = (moments.used > 0) | (shown_anyway[..., None] & single)
    rows = keep.sum(-1)
    codes = np.broadcast_to(np.arange(ends[-1], dtype=np.int16), keep.shape)[keep]
    results = {
        "measure": pd.Categorical.from_codes(codes, pd.Index([n for each in names for n in each])),
        "estimate": moments.total[keep],
        "mcse": moments.squares[keep],
        "n_used": moments.used[keep],
        "n_unreliable": moments.unreliable[keep],
        "n_failed": failed.ravel().repeat(rows.ravel()),
        "n_timed_out": timed_out.ravel().repeat(rows.ravel()),
    }
    del moments
    return pd.DataFrame(dict(_factor_columns(first, rows)) | results, copy=False)


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables one below another, with their labels still in the order of the study."""
    if len(tables) == 1:
        return tables[0]
    labels = {
        str(name): pd.CategoricalDtype(
            list(dict.fromkeys(label for each in tables for label in each[name].cat.categories))
        )
        for name in tables[0].select_dtypes("category")
    }
    aligned = [
        table.assign(
            **{
                name: table[name].cat.set_categories(each.categories)
                for name, each in labels.items()
            }
        )
        for table in tables
    ]
    return pd.concat(aligned, ignore_index=True)
