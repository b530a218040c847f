"""`mixstudy.replay`: one stored fit, computed again with its draws."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mixstudy.design.cell import Cell
from mixstudy.design.sources import importable
from mixstudy.design.spec import Study
from mixstudy.errors import InputError
from mixstudy.schema import unknown_name
from mixstudy.store.arrays import Arrays
from mixstudy.store.factors import FACTORS
from mixstudy.store.failures import read_failures
from mixstudy.store.manifest import Manifest, label_order, name_fit
from mixstudy.store.reader import scan
from mixstudy.store.results import Results, pad
from mixstudy.study.extension import ALGORITHM, SOURCE, find_changes, find_sources, levels_of
from mixstudy.variables import VARIABLES, Status

if TYPE_CHECKING:
    from mixstudy.fitting.result import Fit
    from mixstudy_analysis import Example

TOLERANCE = 1e-9


class ReplayMismatch(InputError):
    """A fit computed again differs from the stored one."""


def replay(folder: str | os.PathLike[str], /, replicate: int = 0, **levels: Any) -> "Fit":
    """Compute one fit again, check it against the cube, and return it with its draws.

    `levels` gives each factor's label; a factor with one level may be left out.
    """
    folder = Path(folder)
    manifest = Manifest.read(folder)
    index = _locate(manifest, replicate, levels)
    labels = manifest.labels_at(index)
    study = _study_of_one_cell(manifest, labels)
    recorded = manifest.plugin_folders.get(labels["method"])
    sources = find_sources(study, *([(folder / recorded).resolve()] if recorded else []))
    if changes := [change.description for change in find_changes(manifest, study, sources)]:
        raise InputError(
            f"cannot replay {name_fit(labels)}: {'; '.join(changes)}. Go back to the code that "
            "made it, or run the study with --recompute"
        )
    stored = _stored_values(Arrays(folder, manifest), index)
    with importable(sources.values()):
        fit = Cell(study, labels).fit(index[-1])
    again = Results.from_rows(np.zeros(1, np.int64), [fit.values], manifest.sizes).values
    for name in VARIABLES.keys() - {"seconds"}:
        now = again[name][0] if name in again else np.nan
        if not np.allclose(now, stored[name], rtol=TOLERANCE, atol=1e-12, equal_nan=True):
            raise ReplayMismatch(
                f"replaying {name_fit(labels)} gave {name} = {now}, but the cube has "
                f"{stored[name]}. Compare this machine's versions with those in the manifest; "
                "a plug-in must take all its randomness from `rng`"
            )
    return fit


def example(
    folder: str | os.PathLike[str], cell: Mapping[str, Any], replicate: int, methods: Sequence[str]
) -> "Example":
    """Several methods' replayed fits of one sample, ready to plot."""
    fits = {method: replay(folder, replicate, **cell, method=method) for method in methods}
    return _as_example(cell, replicate, fits)


def show_replay(
    folder: Path, replicate: int, levels: Mapping[str, Any], figure: Path | None
) -> str:
    """Replay a fit, save its figure, and describe it."""
    from mixstudy_analysis import plot

    fit = replay(folder, replicate, **levels)
    manifest = Manifest.read(folder)
    index = _locate(manifest, replicate, levels)
    labels = manifest.labels_at(index)
    cell = {factor: labels[factor] for factor in FACTORS if factor != "method"}
    figure = figure or folder / "report" / f"replay-{'-'.join(map(str, index))}.png"
    figure.parent.mkdir(parents=True, exist_ok=True)
    drawn = plot.predictive([_as_example(cell, replicate, {labels["method"]: fit})])
    try:
        drawn.savefig(figure, dpi=150)
    except ValueError as fault:
        raise InputError(f"{figure}: {fault}") from None
    lines = [f"Replayed {name_fit(labels)}. It matches the cube.", ""]
    for name in (name for name in VARIABLES if name in fit.values):
        numbers = np.atleast_1d(fit.values[name])
        shown = np.trim_zeros(numbers, "b") if VARIABLES[name].zero_padded else numbers
        lines.append(f"{name:26}{' '.join(f'{number:.6g}' for number in shown)}")
    lines += [f"Unreliable: {problem}" for problem in fit.problems]
    return "\n".join([*lines, "", f"The figure is {figure}."])


def _as_example(cell: Mapping[str, Any], replicate: int, fits: Mapping[str, "Fit"]) -> "Example":
    from mixstudy_analysis import Example

    first = next(iter(fits.values()))
    values, truth = first.observations.values, first.truth
    assert truth is not None
    reach = 3.5 * np.sqrt(truth.variances)
    ends = np.concatenate([values, truth.means - reach, truth.means + reach])
    x = np.linspace(ends.min(), ends.max(), 600)
    return Example(
        cell=dict(cell),
        replicate=replicate,
        values=values,
        x=x,
        true_density=truth.density(x),
        predictive={
            method: np.asarray(fit.predictive(x))
            for method, fit in fits.items()
            if fit.posterior.draws is not None
        },
        p_k={
            method: np.asarray(fit.values["p_k"])
            for method, fit in fits.items()
            if "p_k" in fit.values
        },
    )


def _locate(manifest: Manifest, replicate: int, levels: Mapping[str, Any]) -> list[int]:
    for factor in levels.keys() - set(FACTORS):
        raise InputError(unknown_name("factor", factor, list(FACTORS)))
    index = []
    for factor in FACTORS:
        labels = [str(label) for label in manifest.axes[factor]]
        choices = sorted(labels, key=label_order)
        if factor not in levels and len(labels) > 1:
            raise InputError(f"say which {factor} to replay: {', '.join(choices)}")
        if (label := str(levels.get(factor, labels[0]))) not in labels:
            raise InputError(f"no {factor} {label!r} in this study; it has {', '.join(choices)}")
        index.append(labels.index(label))
    if replicate not in range(manifest.shape[-1]):
        raise InputError(f"replicates run from 0 to {manifest.shape[-1] - 1}, not {replicate!r}")
    return [*index, int(replicate)]


def _study_of_one_cell(manifest: Manifest, labels: Mapping[str, Any]) -> Study:
    chosen = {
        factor: {labels[factor]: levels_of(manifest.study, factor)[labels[factor]]}
        for factor in FACTORS
        if factor != "n"
    }
    ((label, method),) = chosen.pop("method").items()
    settings = {key: method[key] for key in method.keys() - {ALGORITHM, SOURCE, "replicates"}}
    return Study(
        name=manifest.study["name"],
        seed=manifest.study["seed"],
        replicates=1,
        priors=chosen.pop("prior"),
        methods={label: settings},
        design=chosen | {"n": labels["n"]},
    )


def _stored_values(arrays: Arrays, index: list[int]) -> dict[str, Any]:
    manifest = arrays.manifest
    block = manifest.block_at(index)
    status = scan(arrays, [block]).status
    fit = name_fit(manifest.labels_at(index))
    if status[tuple(index)] == Status.NOT_RUN:
        raise InputError(f"{fit} has not been run")
    if status[tuple(index)] >= Status.FAILED:
        message = read_failures(arrays.folder, status)[
            int(np.ravel_multi_index(index, status.shape))
        ]
        raise InputError(f"{fit} has no result to replay: {message}")
    within = tuple(at - part.start for at, part in zip(index, block, strict=True))
    return {name: pad(name, arrays.read(name, block)[within]) for name in VARIABLES}
