"""`mixstudy.load`."""

import json
import os
import warnings
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mixstudy.design.families import parse_family
from mixstudy.design.scenario import Scenario
from mixstudy.store.dataset import as_dataset
from mixstudy.store.failures import read_failures
from mixstudy.store.manifest import Manifest, label_order, name_fit
from mixstudy.store.reader import Snapshot, take_snapshot

# The attributes list no more than this; `mixstudy status` counts every failure.
MAX_LISTED_FAILURES = 10_000
MAX_LISTED_DENSITIES = 500

_SCENARIO = ("means", "weights", "variances", "family")


def load(folder: str | os.PathLike[str]) -> xr.Dataset:
    """The cube in a results folder, as it stands now. Values are read when they are used.

    A fit counts only once it is stored whole, so this is safe during a run and after a crash.
    """
    snapshot = take_snapshot(Path(folder))
    if damaged := int(snapshot.damaged.sum()):
        warnings.warn(damage_notice(damaged), stacklevel=2)
    return cube_of(snapshot)


def damage_notice(count: int) -> str:
    return f"{count:,} stored fits are damaged and count as not run; running the study redoes them"


def cube_of(snapshot: Snapshot) -> xr.Dataset:
    manifest = snapshot.manifest
    attributes = {
        "study": manifest.study | {"runs": manifest.runs},
        "failures": sorted(
            islice(failures_of(snapshot), MAX_LISTED_FAILURES),
            key=lambda failure: label_order(failure["message"]),
        ),
        "true_densities": list(islice(_true_densities(manifest), MAX_LISTED_DENSITIES)),
    }
    texts = {name: json.dumps(value, sort_keys=True) for name, value in attributes.items()}
    return as_dataset(snapshot).assign_attrs(texts)


def failures_of(snapshot: Snapshot) -> Iterator[dict[str, Any]]:
    for fit, cause in read_failures(snapshot.arrays.folder, snapshot.status).items():
        index = np.unravel_index(fit, snapshot.status.shape)
        labels = snapshot.manifest.labels_at(index)
        status = int(snapshot.status[index])
        yield labels | {"status": status, "cause": cause, "message": f"{name_fit(labels)}: {cause}"}


def _true_densities(manifest: Manifest) -> Iterator[dict[str, Any]]:
    design = manifest.study["design"]
    crosses = (product(*(plan.labels[factor] for factor in _SCENARIO)) for plan in manifest.plans)
    for labels in sorted({labels for cross in crosses for labels in cross}):
        cell = dict(zip(_SCENARIO, labels, strict=True))
        means, weights, variances, family = (design[key][label] for key, label in cell.items())
        scenario = Scenario(means, weights, variances, parse_family(family))
        x = scenario.grid()
        yield cell | {"x": x.tolist(), "density": scenario.density(x).tolist()}
