"""`mixstudy.examples`: replayed fits of single samples, ready to plot."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mixstudy.errors import InputError
from mixstudy.study.loading import load
from mixstudy.study.replay import Replayer
from mixstudy_analysis import Example
from mixstudy_analysis.examples import choose_examples

if TYPE_CHECKING:
    from mixstudy.fitting.result import Fit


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
    sample = next(iter(fits.values())).sample
    margin = np.ptp(sample.y) / 10
    ends = [sample.y.min() - margin, sample.y.max() + margin]
    if sample.mean is not None and sample.variance is not None:
        reach = 3.5 * np.sqrt(sample.variance)
        ends = [*sample.y, *(sample.mean - reach), *(sample.mean + reach)]
    x = np.linspace(min(ends), max(ends), 600)
    counts_filled = not all(fit.has_k for fit in fits.values())
    count, true_count = "p_k", sample.k
    if counts_filled:
        filled = next(iter(fits.values())).values.get("filled_true")
        count, true_count = "p_filled", None if filled is None else int(filled)
    return Example(
        cell=dict(cell),
        replicate=replicate,
        values=sample.y,
        x=x,
        true_density=sample.density(x) if sample.density else None,
        predictive={
            method: np.asarray(fit.predictive(x))
            for method, fit in fits.items()
            if fit.posterior.draws is not None
        },
        p_k={
            method: np.asarray(fit.values[count])
            for method, fit in fits.items()
            if count in fit.values and "k_known" not in fit.values
        },
        true_k=true_count,
        counts_filled=counts_filled,
    )
