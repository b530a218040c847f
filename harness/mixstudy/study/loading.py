"""`mixstudy.load`."""

import json
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any, overload

import xarray as xr

from mixstudy.design.builtin_generators import GENERATORS
from mixstudy.design.families import parse_family
from mixstudy.design.scenario import Scenario
from mixstudy.errors import InputError
from mixstudy.schema import unknown_name
from mixstudy.store.dataset import as_dataset
from mixstudy.store.failures import read_messages
from mixstudy.store.layout import label_order
from mixstudy.store.manifest import MAIN, Arm, Manifest
from mixstudy.store.names import MIXTURE_FACTORS
from mixstudy.store.reader import Snapshot, take_snapshot

# An arm's attributes list no more than this; `mixstudy status` counts every failure.
MAX_LISTED_FAILURES = 10_000
MAX_LISTED_DENSITIES = 500
MAX_LISTED_SURFACES = 60  # of those, the densities of vectors
MAX_LISTED_ARMS = 100  # or none, since each arm's attributes would list them all

Folder = str | os.PathLike[str]


@overload
def load(folder: Folder, arm: str) -> xr.Dataset: ...
@overload
def load(folder: Folder, arm: None = None) -> Any: ...
def load(folder: Folder, arm: str | None = None) -> xr.Dataset | xr.DataTree:
    """The cube in a results folder, as it stands now. Values are read when they are used.

    A study with arms gives a DataTree with a Dataset for each, unless `arm` names one. A fit counts
    only once it is stored whole, so this is safe during a run and after a crash.
    """
    snapshot = take_snapshot(Path(folder).expanduser(), arm)
    manifest = snapshot.manifest
    check_arm(manifest, arm, folder)
    for notice in snapshot.notices():
        warnings.warn(notice, stacklevel=2)
    troubles: defaultdict[tuple[str, bool], list[Any]] = defaultdict(list)
    for trouble in troubles_of(snapshot):
        listed = troubles[trouble.get("arm", MAIN), "metric" in trouble]
        listed += [trouble][: MAX_LISTED_FAILURES - len(listed)]

    def cube(name: str) -> xr.Dataset:
        def in_order(of_metrics: bool) -> list[dict[str, Any]]:
            return sorted(troubles[name, of_metrics], key=lambda each: label_order(each["message"]))

        attributes = {
            "study": _describe(manifest, name),
            "failures": in_order(False),
            "true_densities": [*islice(_true_densities(manifest.arms[name]), MAX_LISTED_DENSITIES)],
        } | ({"metric_errors": in_order(True)} if manifest.metrics else {})
        dataset = as_dataset(snapshot, name)
        dataset.attrs = {
            key: json.dumps(value, sort_keys=True) for key, value in attributes.items()
        }
        return dataset

    if arm is not None or not manifest.has_arms:
        return cube(arm or MAIN)
    tree = xr.DataTree()  # its constructor would copy each child
    tree.children = {grid.arm: xr.DataTree(cube(grid.arm)) for grid in snapshot.layout}
    return tree


def check_arm(manifest: Manifest, arm: str | None, folder: Folder) -> None:
    if not manifest.arms:
        raise InputError(f"{folder} holds no fits, and plans none")
    if arm is not None and arm not in manifest.arms:
        raise InputError(f"{folder}: {unknown_name('arm', arm, list(manifest.arms))}")


def troubles_of(snapshot: Snapshot) -> Iterator[dict[str, Any]]:
    """Each failed fit, and each metric that raised on a fit."""
    layout = snapshot.layout
    for (fit, metric), cause in read_messages(snapshot).items():
        grid, place = layout.grid_of(fit), layout.name_fit(fit)
        entry = ({"arm": grid.arm} if layout.has_arms else {}) | grid.labels_of(fit)
        if metric:
            entry["metric"], place = metric, f"metric {metric} of {place}"
        status = int(snapshot.status[fit])
        yield entry | {"status": status, "cause": cause, "message": f"{place}: {cause}"}


def _describe(manifest: Manifest, name: str) -> dict[str, Any]:
    """The resolved spec of one arm, with every level that any run has used."""
    arm = manifest.arms[name]
    design: dict[str, Any] = arm.design | {"n": sorted(arm.axes["n"])}
    if arm.generator:
        design["generator"] = arm.generator.value["callable"]
    methods = {
        label: manifest.methods[label].value
        | {
            "replicates": max((plan.replicates.get(label, 0) for plan in arm.plans), default=0),
            "told_true_k": manifest.methods[label].told_true_k,
        }
        for label in arm.axes["method"]
    }
    listed = manifest.has_arms and len(manifest.arms) <= MAX_LISTED_ARMS
    return {
        "name": manifest.name,
        "seed": manifest.seed,
        "replicates": arm.sizes["replicate"],
        "arm": name if manifest.has_arms else None,
        "design": design,
        "priors": {label: manifest.priors[label].value for label in arm.axes["prior"]},
        "methods": methods,
        "metrics": {label: metric.value for label, metric in manifest.metrics.items()},
        "labels": manifest.labels,
        "order": arm.order | ({"arm": list(manifest.arms)} if listed else {}),
        "runs": manifest.runs,
    }


def _true_densities(arm: Arm) -> Iterator[dict[str, Any]]:
    builtin = GENERATORS.get(arm.generator.value["callable"]) if arm.generator else None
    if arm.generator and not builtin:
        return
    factors = list(arm.keywords) if builtin else MIXTURE_FACTORS
    crosses = (
        islice(product(*(plan.labels[factor] for factor in factors)), MAX_LISTED_DENSITIES)
        for plan in arm.plans
    )
    surfaces = 0
    for labels in sorted({labels for cross in crosses for labels in cross}):
        cell = dict(zip(factors, labels, strict=True))
        levels = {factor: arm.design[factor][str(label)] for factor, label in cell.items()}
        if builtin:
            population = builtin(**{arm.keywords[key]: levels[key] for key in levels}).population()
        else:
            population = Scenario(family=parse_family(levels.pop("family")), **levels)
        if not isinstance(population, Scenario):  # its mixture differs in each replicate
            return
        if population.d > 1 and (surfaces := surfaces + 1) > MAX_LISTED_SURFACES:
            continue
        curve = population.picture()
        yield cell | ({"curve": curve} if builtin else curve)
