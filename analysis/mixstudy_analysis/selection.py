"""DIC and WAIC as selectors of k, among methods that differ only in a fixed k."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from mixstudy_analysis.blocks import Fits
from mixstudy_analysis.measures import Measure, is_zero
from mixstudy_analysis.methods import k_families
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.tally import tally

CRITERIA = {"dic": "DIC", "waic": "WAIC"}


def _error(criterion: str, *candidates: Fits) -> Floats:
    """The chosen k less the true k. Candidates come in order of k, so ties go to the smaller."""
    values = np.stack([fits[criterion] for fits in candidates])
    errors = np.stack([fits["k_known"] - fits["k_true"] for fits in candidates])
    chosen = np.take_along_axis(errors, values.argmin(0)[None], axis=0)[0]
    return np.where(np.isnan(values).any(0), np.nan, chosen)


def _measures(criterion: str) -> Iterator[Measure]:
    needs, error = (criterion, "k_known", "k_true"), partial(_error, criterion)
    choice = f"the k chosen by {CRITERIA[criterion]}"
    yield Measure(
        f"{criterion}_accuracy",
        f"Accuracy of {choice}",
        "share",
        needs,
        lambda *f: is_zero(error(*f)),
    )
    yield Measure(f"{criterion}_k_bias", f"Bias of {choice}", "mean", needs, error)


SELECTION = {measure.name: measure for criterion in CRITERIA for measure in _measures(criterion)}


def _side_by_side(cube: xr.Dataset, family: str, members: dict[int, str]) -> list[xr.Dataset]:
    return [
        cube.sel({"method": [each]}).assign_coords(method=[family]) for each in members.values()
    ]


def selection_tables(cube: xr.Dataset, names: Sequence[str]) -> Iterator[pd.DataFrame]:
    """One table for each family of methods, whose name stands in the `method` column."""
    measures = [SELECTION[name] for name in names if set(SELECTION[name].needs) <= set(cube)]
    if measures:
        for family, members in k_families(cube).items():
            yield tally(_side_by_side(cube, family, members), measures)


def _excess(criterion: str, position: int, *candidates: Fits) -> Floats:
    values = np.stack([fits[criterion] for fits in candidates])
    return np.asarray(values[position] - values.min(0))


def criterion_curves(cube: xr.Dataset, criterion: str) -> Iterator[pd.DataFrame]:
    """For each family and k, how far the criterion lies above its smallest value in the sample."""
    for family, members in k_families(cube).items():
        measures = [
            Measure(
                f"{criterion}_excess[{k}]",
                "",
                "mean",
                (criterion,),
                partial(_excess, criterion, at),
            )
            for at, k in enumerate(members)
        ]
        yield tally(_side_by_side(cube, family, members), measures)
