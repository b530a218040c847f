"""`mixstudy.drop`: the one way to make a results folder forget planned fits."""

import os
from pathlib import Path

from mixstudy.errors import InputError
from mixstudy.schema import unknown_name
from mixstudy.store.adoption import Kept, adopt
from mixstudy.store.files import claimed
from mixstudy.store.layout import Layout
from mixstudy.store.manifest import Arm, Manifest
from mixstudy.store.manifest_file import manifest_text
from mixstudy.store.reader import damage_notice, take_snapshot
from mixstudy.store.union import union
from mixstudy.terminal import say


def drop(
    folder: str | os.PathLike[str],
    *,
    method: str | None = None,
    arm: str | None = None,
    metric: str | None = None,
) -> int:
    """Delete one method, arm or metric from a results folder. Returns how many fits went."""
    given = {"method": method, "arm": arm, "metric": metric}
    chosen = [(kind, name) for kind, name in given.items() if name is not None]
    if len(chosen) != 1:
        raise InputError("name one method, one arm or one metric to drop")
    ((kind, name),), path = chosen, Path(folder).expanduser()
    manifest_text(path)  # so that no folder is made for a mistyped path
    with claimed(path) as claim:
        stored = take_snapshot(path)
        manifest = stored.manifest.model_copy(deep=True)
        if name not in (known := getattr(manifest, f"{kind}s")):
            cause = unknown_name(kind, name, list(known)) if known else f"it has no {kind}s"
            raise InputError(f"{path}: {cause}")
        del known[name]
        _prune(manifest)
        manifest = union(manifest, manifest)  # which sorts the labels of format 1
        layout, have = Layout(manifest), stored.status != 0
        kept = stored.layout.carried(layout.carried(have, stored.layout), layout)
        if lost := sum(stored.lost.values()):
            say(damage_notice(lost))
        adopt(claim, manifest, Kept(stored, kept, frozenset(manifest.metrics)))
    return int((have & ~kept).sum())


def _prune(manifest: Manifest) -> None:
    """Remove every mention of what is no longer defined, and all that nothing else uses."""
    for arm in manifest.arms.values():
        for plan in arm.plans:
            plan.replicates = {k: v for k, v in plan.replicates.items() if k in manifest.methods}
            plan.metrics = [name for name in plan.metrics if name in manifest.metrics]
        arm.plans = [plan for plan in arm.plans if plan.replicates]
    manifest.arms = {name: _as_planned(arm) for name, arm in manifest.arms.items() if arm.plans}
    for factor in ("prior", "method"):
        used = {label for arm in manifest.arms.values() for label in arm.axes[factor]}
        table = getattr(manifest, f"{factor}s")
        for label in table.keys() - used:
            del table[label]
    for method in manifest.methods.values():
        method.priors = {k: v for k, v in method.priors.items() if k in manifest.priors}


def _as_planned(arm: Arm) -> Arm:
    for factor in arm.axes:
        crosses = (plan.labels.get(factor, plan.replicates) for plan in arm.plans)
        used = {label for labels in crosses for label in labels}
        texts = set(map(str, used))
        for labels in (arm.axes, arm.order):
            labels[factor] = [label for label in labels[factor] if label in used]
        if factor in arm.design:
            arm.design[factor] = {k: v for k, v in arm.design[factor].items() if k in texts}
        for key, numbers in list(arm.swept.get(factor, {}).items()):
            arm.swept[factor][key] = {k: v for k, v in numbers.items() if k in texts}
            if not arm.swept[factor][key]:
                del arm.swept[factor][key]
    arm.sizes["replicate"] = max(max(plan.replicates.values()) for plan in arm.plans)
    return arm
