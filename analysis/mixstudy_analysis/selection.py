"""DIC and WAIC as selectors of k, among methods that differ only in a fixed k."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from mixstudy_analysis.arms import Arms, side_by_side
from mixstudy_analysis.blocks import Fits
from mixstudy_analysis.layout import Arm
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
        unit_scale=True,
    )
    bias = f"Bias of {choice}"
    yield Measure(f"{criterion}_k_bias", bias, "mean", needs, error, unit_scale=True, target=0)


SELECTION = {measure.name: measure for criterion in CRITERIA for measure in _measures(criterion)}


def _candidates(arms: Arms) -> Iterator[tuple[tuple[int, ...], list[Arms]]]:
    """For the families with the same values of k: those values, and a view of each k's members.

    In the first view, the families' names stand for the methods.
    """
    found: defaultdict[tuple[int, ...], list[list[Arm]]] = defaultdict(list)
    for arm in arms:
        alike: defaultdict[tuple[int, ...], dict[str, dict[int, str]]] = defaultdict(dict)
        for name, members in k_families(arm).items():
            alike[tuple(members)][name] = members
        for ks, families in alike.items():
            sides = [arm.only({"method": [each[k] for each in families.values()]}) for k in ks]
            found[ks].append([side_by_side(sides, "method", list(families)), *sides[1:]])
    for ks, by_arm in found.items():
        yield ks, [arms.having(side) for side in zip(*by_arm, strict=True)]


def selection_tables(arms: Arms, names: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Summaries in which a family's name stands in the `method` column."""
    measures = [
        SELECTION[name] for name in names if set(SELECTION[name].needs) <= set(arms.axis_of)
    ]
    if measures:
        for _, sides in _candidates(arms):
            yield tally(sides, measures)


def _excess(criterion: str, position: int, *candidates: Fits) -> Floats:
    values = np.stack([fits[criterion] for fits in candidates])
    return np.asarray(values[position] - values.min(0))


def criterion_curves(arms: Arms, criterion: str) -> Iterator[pd.DataFrame]:
    """For each family and k, how far the criterion lies above its smallest value in the sample."""
    for ks, sides in _candidates(arms):
        scores = {
            f"{criterion}_excess[{k}]": partial(_excess, criterion, at) for at, k in enumerate(ks)
        }
        yield tally(
            sides, [Measure(name, "", "mean", (criterion,), scores[name]) for name in scores]
        )
