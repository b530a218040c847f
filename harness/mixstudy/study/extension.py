"""Fitting a spec into a results folder: what is new, and what has changed its meaning."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixstudy.design.seeds import simulation_version
from mixstudy.design.sources import Source, find_source
from mixstudy.design.spec import Study, check_cube_size
from mixstudy.errors import InputError
from mixstudy.methods.settings import PluginCall
from mixstudy.numerics.arrays import Bools
from mixstudy.store.arrays import STORE
from mixstudy.store.factors import FACTORS
from mixstudy.store.manifest import MANIFEST, Manifest, Plan, choose_chunks, label_order
from mixstudy.store.reader import Snapshot, take_snapshot

ALGORITHM, SOURCE = "algorithm_version", "source_fingerprint"
_LABELLED = [factor for factor in FACTORS if factor != "n"]


class Change(NamedTuple):
    """A name whose meaning differs from the stored one. With no factor, it touches every fit."""

    description: str
    factor: str | None = None
    label: str | None = None


def find_sources(study: Study, *folders: Path) -> dict[str, Source]:
    sources = {}
    for label, method in study.methods.items():
        if isinstance(method.settings, PluginCall):
            try:
                places = [*folders, study.folder, Path.cwd()]
                sources[label] = find_source(method.settings.callable, places)
            except InputError as fault:
                raise InputError(f"methods.{label}: {fault}") from None
    return sources


def resolve(study: Study, sources: dict[str, Source], brief: bool = False) -> dict[str, Any]:
    """The spec as the manifest records it; `brief` leaves out settings at their defaults."""
    resolved = study.model_dump(mode="json", include={"name", "seed", "replicates", "design"})
    resolved["priors"] = {
        label: prior.model_dump(mode="json", exclude_defaults=brief)
        for label, prior in study.priors.items()
    }
    resolved["methods"] = {
        label: method.definition(exclude_defaults=brief)
        | (
            {SOURCE: sources[label].fingerprint}
            if isinstance(method.settings, PluginCall)
            else {ALGORITHM: method.settings.version}
        )
        for label, method in study.methods.items()
    }
    return resolved


def levels_of(resolved: dict[str, Any], factor: str) -> dict[str, Any]:
    levels: dict[str, Any] = resolved.get(f"{factor}s") or resolved["design"][factor]
    return levels


def find_changes(stored: Manifest, study: Study, sources: dict[str, Source]) -> Iterator[Change]:
    if stored.study["seed"] != study.seed:
        yield Change(f"seed was {stored.study['seed']} and is now {study.seed}")
    if stored.simulation_version != simulation_version():
        yield Change("this version of mixstudy or NumPy simulates other samples from the same seed")
    full, brief = resolve(study, sources), resolve(study, sources, brief=True)
    for factor in _LABELLED:
        before = levels_of(stored.study, factor)
        for label, now in levels_of(full, factor).items():
            was = before.get(label, now)
            if factor in ("prior", "method"):
                # A setting that did not exist then, and is at its default now, changes nothing.
                keys = dict.fromkeys([*was, *levels_of(brief, factor)[label]])
                keys.pop("replicates", None)
                if any(was.get(key) != now.get(key) for key in ("sampler", "callable")):
                    keys = dict.fromkeys(["sampler", "callable"])
                place = f"{factor}s.{label}"
                found = [_difference(place, key, was.get(key), now.get(key)) for key in keys]
            else:
                found = [_difference(f"design.{factor}", label, was, now)]
            yield from (Change(text, factor, label) for text in found if text)


def _difference(place: str, key: str, was: Any, now: Any) -> str:
    if was == now:
        return ""
    if key == SOURCE:
        return f"the source code of {place} has changed"
    if key == ALGORITHM:
        return f"{place} was run with algorithm version {was}, and this mixstudy has version {now}"
    was, now = ("not set" if value is None else json.dumps(value) for value in (was, now))
    return f"{place}.{key} was {was} and is now {now}"


@dataclass(frozen=True)
class Extension:
    """A results folder as it stands, and as it will be once it takes in a spec."""

    stored: Snapshot | None
    outdated: Bools  # stored fits whose meaning the spec changes, in the stored shape
    manifest: Manifest
    status: NDArray[np.int8]  # in the new shape, without the outdated fits
    asked: Bools


def extend(folder: Path, study: Study, sources: dict[str, Source], recompute: bool) -> Extension:
    """Work out the folder's next state, writing nothing."""
    stored = take_snapshot(folder) if (folder / MANIFEST).exists() else None
    if stored is None and (folder / STORE).exists():
        raise InputError(
            f"{folder} has a {STORE} but no {MANIFEST}; restore it, or use another --out"
        )
    changes = list(find_changes(stored.manifest, study, sources)) if stored else []
    before = stored.status if stored else np.zeros((0,) * (len(FACTORS) + 1), np.int8)
    outdated = np.zeros(before.shape, bool)
    harmful = []
    for change in changes:
        assert stored
        touched = tuple(
            stored.manifest.axes[factor].index(change.label)
            if factor == change.factor
            else slice(None)
            for factor in FACTORS
        )
        outdated[touched] = before[touched] != 0
        if outdated[touched].any():
            harmful.append(change.description)
    if harmful and not recompute:
        raise InputError(
            f"{folder} holds results that this spec would mix with others: {'; '.join(harmful)}. "
            f"Run with --recompute (in Python, recompute=True) to discard those {outdated.sum():,} "
            "fits and compute them again. To keep them, use a new label, "
            "leave that level out of the spec, or use another --out"
        )

    manifest = _next_manifest(stored.manifest if stored else None, study, sources, changes)
    manifest.plugin_folders |= {
        label: os.path.relpath(source.root, folder.resolve())
        for label, source in sources.items()
        if source.modules
    }
    status = np.zeros(manifest.shape, np.int8)
    status[tuple(map(slice, before.shape))] = np.where(outdated, 0, before)
    return Extension(stored, outdated, manifest, status, manifest.asked_by(_plan_of(study)))


def _plan_of(study: Study) -> Plan:
    labels = {factor: sorted(each, key=label_order) for factor, each in study.labels().items()}
    methods = labels.pop("method")
    return Plan(labels=labels, replicates={label: study.replicates_for(label) for label in methods})


def _next_manifest(
    stored: Manifest | None, study: Study, sources: dict[str, Source], changes: list[Change]
) -> Manifest:
    resolved, labels = resolve(study, sources), study.labels()
    k_true = max(map(len, study.design.means.values()))
    known_ks = [method.settings.known_k or 0 for method in study.methods.values()]
    sizes = {
        "replicate": study.replicates,
        "k": max(k_true, *known_ks, *(prior.k_max for prior in study.priors.values())),
        "component": k_true,
    }
    if stored is None:
        axes: dict[str, list[Any]] = {factor: [] for factor in FACTORS}
        chunks = choose_chunks(labels, sizes)
        manifest = Manifest(
            study=resolved, simulation_version="", axes=axes, sizes=sizes, chunks=chunks
        )
    else:
        manifest = (stored.renewed() if changes else stored).model_copy(deep=True)

    for factor in FACTORS:
        new = set(labels[factor]).difference(manifest.axes[factor])
        manifest.axes[factor] += sorted(new, key=label_order)
    manifest.sizes = {axis: max(size, manifest.sizes[axis]) for axis, size in sizes.items()}
    check_cube_size(int(np.prod(manifest.shape[:-1], dtype=object)), manifest.shape[-1])

    manifest.plans = _plans_without(manifest.plans, changes)
    if (plan := _plan_of(study)) not in manifest.plans:
        manifest.plans.append(plan)
    manifest.simulation_version = simulation_version()
    for factor in _LABELLED:
        levels_of(manifest.study, factor).update(levels_of(resolved, factor))
    for label, method in manifest.study["methods"].items():
        method["replicates"] = max(each.replicates.get(label, 0) for each in manifest.plans)
    manifest.study["design"]["n"] = sorted(manifest.axes["n"])
    manifest.study.update(name=study.name, seed=study.seed, replicates=manifest.shape[-1])
    return manifest


def _plans_without(plans: list[Plan], changes: list[Change]) -> list[Plan]:
    """Earlier specs asked for the old meanings, which nobody can run any more."""
    for change in changes:
        if change.factor is None:
            return []
        for plan in plans:
            if change.factor == "method":
                plan.replicates.pop(str(change.label), None)
            elif change.label in plan.labels[change.factor]:
                plan.labels[change.factor].remove(change.label)
    return plans


def results_folder(study: Study, out: str | os.PathLike[str] | None) -> Path:
    return Path("results", study.name) if out is None else Path(out).expanduser()
