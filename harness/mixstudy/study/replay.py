"""`mixstudy.replay`: one stored fit, computed again with its draws."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mixstudy.design.cell import Cells
from mixstudy.design.description import Sources, find_sources, manifest_of, written_prior
from mixstudy.design.importing import importable
from mixstudy.design.spec import Study
from mixstudy.errors import InputError
from mixstudy.schema import unknown_name
from mixstudy.store.changes import find_changes, find_edits, listed
from mixstudy.store.cube import Cube
from mixstudy.store.failures import read_messages
from mixstudy.store.layout import Grid, Layout, label_order
from mixstudy.store.manifest import ALGORITHM, MAIN, SOURCE, Label, Manifest
from mixstudy.store.manifest_file import read_manifest
from mixstudy.store.names import ESTIMATOR, coordinate_of
from mixstudy.store.reader import take_snapshot
from mixstudy.store.results import About, Results, disagreements
from mixstudy.study.loading import check_arm
from mixstudy.variables import VARIABLES, Status

if TYPE_CHECKING:
    from mixstudy.fitting.result import Fit

MOST_CHOICES = 20


class ReplayMismatch(InputError):
    """A fit computed again differs from the stored one."""


def replay(folder: str | os.PathLike[str], /, replicate: int = 0, **levels: Any) -> "Fit":
    """Compute one fit again, check it against the cube, and return it with its draws.

    `levels` gives the `arm` and each factor's label, or a swept number such as `means_spacing`.
    Whatever has only one level may be left out.
    """
    replayer = Replayer(Path(folder).expanduser())
    return replayer.replay(replayer.locate(replicate, levels))


class Replayer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        self.layout = Layout(self.manifest)

    def locate(self, replicate: int, levels: Mapping[str, Any]) -> int:
        given = {"method" if key == ESTIMATOR else key: _item(levels[key]) for key in levels}
        check_arm(self.manifest, None, self.folder)
        arms = list(self.manifest.arms)
        grid = self.layout.grids[_choose("arm", arms, given.pop("arm", None))]
        arm = self.manifest.arms[grid.arm]
        # A generator's factor answers to its name in the spec too.
        for factor, key in arm.keywords.items():
            if key in given and key not in grid.axes:
                given[factor] = given.pop(key)
        numbers = {
            coordinate_of(factor, key): (factor, along)
            for factor, keys in arm.swept.items()
            for key, along in keys.items()
        }
        for name in given.keys() - grid.axes.keys() - numbers.keys():
            raise InputError(unknown_name("factor", name, [*grid.axes, *numbers]))
        axes = dict(grid.axes)
        for name in given.keys() & numbers.keys():
            factor, along = numbers[name]
            number = _choose(name, sorted(set(along.values())), given[name])
            axes[factor] = [label for label in axes[factor] if along.get(label) == number]
        labels = {factor: _choose(factor, axes[factor], given.get(factor)) for factor in axes}
        if (replicate := _item(replicate)) not in range(grid.shape[-1]):
            raise InputError(f"replicates run from 0 to {grid.shape[-1] - 1}, not {replicate!r}")
        return grid.fit_of(labels | {"replicate": replicate})

    def replay(self, number: int) -> "Fit":
        grid, name = self.layout.grid_of(number), self.layout.name_fit(number)
        labels, cube = grid.labels_of(number), Cube(self.folder, self.manifest, grid)
        study = _study_of_one_cell(self.manifest, grid, labels)
        sources = find_sources(study, self.manifest)
        if changes := self._changes(study, sources):
            raise InputError(
                f"cannot replay {name}: {listed(changes)}. Go back to the code that made it, or "
                "run the study with --recompute"
            )
        stored = cube.read(np.array([number]))
        if not len(stored.fits):
            raise InputError(f"{name} has not been run")
        if stored.status[0] >= Status.FAILED:
            message = read_messages(take_snapshot(self.folder, grid.arm)).get(About(number))
            raise InputError(f"{name} has no result to replay: {message}")
        with importable(sources.values()):
            cell = Cells(study).at(labels, grid.arm)
            fit = cell.fit(labels["replicate"])
        fit.sample = cell.sample_of(fit)

        again = cube.fitted(Results.from_rows(stored.fits, [fit.values]))
        lenient, exempt = self._allowances(labels["method"], stored)
        for variable in sorted(disagreements(stored, again, lenient).keys() - exempt):
            now, was = (each.values.get(variable, [np.nan])[0] for each in (again, stored))
            raise ReplayMismatch(
                f"replaying {name} gave {variable} = {now}, but the cube has {was}. Compare "
                "this machine's versions with those in the manifest; a plug-in or generator "
                "must take all its randomness from `rng`"
            )
        return fit

    def _allowances(self, method: str, stored: Results) -> tuple[set[str], set[str]]:
        """The variables that either fit may lack, and those that may differ."""
        changed = self.manifest.redefined(method)
        if all(np.isnan(stored.values.get(name, np.nan)).all() for name in changed):
            return self.manifest.predated(method), changed
        # A release that measures these draws otherwise may also diagnose them otherwise.
        return set(VARIABLES), changed | {"status"}

    def _changes(self, study: Study, sources: Sources) -> list[str]:
        now = manifest_of(study, sources)
        now.priors = {}  # the study has the method's own prior in their place
        for label, method in now.methods.items():
            if prior := self.manifest.methods[label].value.get("prior"):
                method.value["prior"] = prior
        changes = [*find_changes(self.manifest, now, {}), *find_edits(self.manifest, now)]
        return [change.description for change in changes]


def _item(value: Any) -> Any:
    """A label may come straight from a cube's coordinate."""
    return value.item() if hasattr(value, "item") else value


def _choose(factor: str, labels: list[Label], given: Any) -> Label:
    if given is None and len(labels) == 1:
        return labels[0]
    for label in labels if given is not None else ():
        if str(label) == str(given) or (not isinstance(label, str) and label == _number(given)):
            return label
    names = list(map(str, sorted(labels, key=label_order)))
    choices = ", ".join(names[:MOST_CHOICES]) + " and others" * (len(names) > MOST_CHOICES)
    if given is None:
        raise InputError(f"say which {factor} to replay: {choices}")
    raise InputError(f"no {factor} {str(given)!r} in this study; it has {choices}")


def _number(given: Any) -> float | None:
    try:
        return float(given)
    except (TypeError, ValueError):
        return None


def _study_of_one_cell(manifest: Manifest, grid: Grid, labels: Mapping[str, Label]) -> Study:
    arm, method = manifest.arms[grid.arm], manifest.methods[labels["method"]]
    design: dict[str, Any] = {"n": labels["n"]}
    if arm.generator:
        design["generator"] = arm.generator.value["callable"]
    for factor, levels in arm.design.items():
        label = labels[factor]
        level = {label: levels[label]} if isinstance(label, str) else [levels[str(label)]]
        design[arm.keywords.get(factor, factor)] = level
    prior = method.priors.get(labels["prior"]) or manifest.priors[labels["prior"]]
    settings = {
        key: method.value[key] for key in method.value.keys() - {ALGORITHM, SOURCE, "prior"}
    }
    study = Study(
        name=manifest.name,
        seed=manifest.seed,
        replicates=1,
        priors={labels["prior"]: written_prior(prior)},
        methods={labels["method"]: settings},
        **({"design": design} if grid.arm == MAIN else {"arms": {grid.arm: design}}),
    )
    for factor, numbers in arm.swept.items():
        study.arms[grid.arm].factors[factor].swept = numbers
    return study
