"""`mixstudy.examples`: replayed fits of single samples, ready to plot."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mixstudy.errors import InputError
from mixstudy.metrics.labels import as_reported
from mixstudy.numerics.arrays import Floats
from mixstudy.study.loading import load
from mixstudy.study.replay import Replayer
from mixstudy_analysis import Example
from mixstudy_analysis.examples import choose_examples

if TYPE_CHECKING:
    from mixstudy.fitting.result import Fit

_SIDE, _DRAWS = 120, 500  # points along each axis of a surface, and the draws behind it


def examples(
    folder: str | os.PathLike[str], cube: Any = None, refusals: list[str] | None = None
) -> list[Example]:
    """A few samples of a study with their fits replayed: what `plot.predictive` takes.

    `cube` is a selection of the study's cube to choose from. If `refusals` is a list, a sample that
    cannot be replayed is left out and the reason is added there; otherwise InputError is raised.
    """
    replayer, found = Replayer(Path(folder).expanduser()), []
    for cell, replicate, methods in choose_examples(load(folder) if cube is None else cube):
        try:
            fits = {
                method: replayer.replay(replayer.locate(replicate, {**cell, "method": method}))
                for method in methods
            }
        except InputError as refusal:
            if refusals is None:
                raise
            refusals.append(str(refusal))
        else:
            found.append(as_example(cell, replicate, fits))
    return found


def as_example(cell: Mapping[str, Any], replicate: int, fits: Mapping[str, "Fit"]) -> Example:
    first = next(iter(fits.values()))
    sample, drawn = (
        first.sample,
        {x: fit for x, fit in fits.items() if fit.posterior.draws is not None},
    )
    counts_filled = not all(fit.has_k for fit in fits.values())
    count, true_count = "p_k", sample.k
    if counts_filled:
        filled = first.values.get("filled_true")
        count, true_count = "p_filled", None if filled is None else int(filled)
    return Example(
        cell=dict(cell),
        replicate=replicate,
        **(_curves if first.observations.d == 1 else _surfaces)(first, drawn),
        p_k={
            method: np.asarray(fit.values[count])
            for method, fit in fits.items()
            if count in fit.values and "k_known" not in fit.values
        },
        true_k=true_count,
        counts_filled=counts_filled,
    )


def _ends(values: Floats, means: Floats | None, variances: Floats | None) -> tuple[Any, Any]:
    margin = np.ptp(values, axis=0) / 10
    ends = [values.min(axis=0) - margin, values.max(axis=0) + margin]
    if means is not None and variances is not None:
        reach = 3.5 * np.sqrt(as_reported(variances, 1))
        ends = [values.min(axis=0), values.max(axis=0), *(means - reach), *(means + reach)]
    return np.min(ends, axis=0), np.max(ends, axis=0)


def _curves(first: "Fit", fits: Mapping[str, "Fit"]) -> dict[str, Any]:
    sample = first.sample
    x = np.linspace(*_ends(sample.y, sample.mean, sample.variance), 600)
    return {
        "values": sample.y,
        "x": x,
        "true_density": sample.density(x) if sample.density else None,
        "predictive": {method: fit.predictive(x) for method, fit in fits.items()},
    }


def _surfaces(first: "Fit", fits: Mapping[str, "Fit"]) -> dict[str, Any]:
    """Of the first two coordinates."""
    assert first.truth
    sample, true = first.sample, first.truth.pair_density
    low, high = _ends(sample.y, sample.mean, sample.variance)
    margin = (high - low) / 4  # a small sample's predictive density is far wider than the truth
    x, y = np.linspace(low - margin, high + margin, _SIDE).T[:2]
    grid = np.stack(np.meshgrid(x, y), axis=-1)
    return {
        "values": sample.y[:, :2],
        "x": x,
        "y": y,
        "true_density": true(grid) if true else None,
        "predictive": {
            method: fit.predictive(grid, coordinates=(1, 2), draws=_DRAWS)
            for method, fit in fits.items()
        },
        "classes": {method: fits[method].partition() for method in list(fits)[-1:]},
    }
