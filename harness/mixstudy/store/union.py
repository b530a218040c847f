"""The manifest that holds all that two others hold."""

from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from mixstudy.store.changes import same, same_factors
from mixstudy.store.layout import label_order
from mixstudy.store.manifest import (
    FROM_PRESET,
    Arm,
    Definition,
    Label,
    Manifest,
    Method,
    Place,
    Plan,
)
from mixstudy.store.names import check_names

D = TypeVar("D", bound=Definition)


def union(
    was: Manifest, now: Manifest, renewed: Collection[Place] = (), aged: Collection[Place] = ()
) -> Manifest:
    """Where they differ, `now` decides.

    A definition that is not `renewed` keeps the edition under which its fits are stored, and one
    that is `aged` keeps its versions too.
    """
    releases = was.releases | now.releases

    def joined(place: Place, old: D | None, new: D | None) -> D:
        if old is None or new is None or place in renewed:
            either = new or old
            assert either
            update: dict[str, Any] = {"loaded": dict(either.loaded)}
            old = either
        else:
            update = {"folder": new.folder, "loaded": new.loaded | old.loaded}
            if place.table == "metrics":
                update["value"] = new.value  # its kind may change at no cost
            if place.table == "priors" and FROM_PRESET in new.value:  # as may this, for scalars
                update["value"] = old.value | {FROM_PRESET: new.value[FROM_PRESET]}
            if isinstance(old, Method) and isinstance(new, Method):
                made_by = dict.fromkeys([*old.releases, *([] if place in aged else new.releases)])
                update["releases"] = sorted(made_by, key=lambda each: sum(releases[each].values()))
                update["extras"] = sorted({*old.extras, *new.extras})
        if isinstance(old, Method):
            kept = {k: v for k, v in old.priors.items() if Place("priors", k) not in renewed}
            update["priors"] = kept | (new.priors if isinstance(new, Method) else {})
        return old.model_copy(update=update)

    def table(name: Any) -> dict[str, Any]:
        old, new = getattr(was, name), getattr(now, name)
        return {key: joined(Place(name, key), old.get(key), new.get(key)) for key in old | new}

    arms = {}
    for name in _in_order(was.arms, now.arms):
        old, new = was.arms.get(name), now.arms.get(name)
        old = old if old and (new is None or same_factors(old, new)) else None
        arms[name] = _arm(*filter(None, (old, new)))
        if arms[name].generator:
            generators = (each.generator if each else None for each in (old, new))
            arms[name].generator = joined(Place("arms", name), *generators)
    # A spec speaks for the display names of what it holds, and leaves the rest as they were.
    elsewhere = _names(was) - _names(now) if was.labels else set()
    manifest = Manifest(
        name=now.name,
        seed=now.seed,
        simulation_version=now.simulation_version,
        priors=table("priors"),
        methods=table("methods"),
        metrics=table("metrics"),
        labels={key: text for key, text in was.labels.items() if key in elsewhere} | now.labels,
        arms=arms,
        variables=was.variables | now.variables,
        runs=[*was.runs, *(run for run in now.runs if run not in was.runs)],
    )
    manifest.releases = {
        key: releases[key] for m in manifest.methods.values() for key in m.releases
    }
    check_names(manifest)
    return manifest


def _names(manifest: Manifest) -> set[str]:
    axes = (labels for arm in manifest.arms.values() for labels in arm.axes.values())
    return {*manifest.arms, *manifest.metrics, *(str(label) for each in axes for label in each)}


def _in_order(was: Iterable[Label], now: Iterable[Label]) -> list[Label]:
    """The newer order if it has every label, and otherwise the older with the new at its end."""
    both, newer = list(dict.fromkeys([*was, *now])), list(now)
    return newer if len(newer) == len(both) else both


def _arm(*versions: Arm) -> Arm:
    was, now = versions[0], versions[-1]
    order = {factor: _in_order(was.order[factor], now.order[factor]) for factor in now.axes}
    design = {}
    for factor, levels in now.design.items():
        # An equal value stays as it is written, since its text is part of the checksums.
        old = was.design[factor]
        design[factor] = old | {
            k: v for k, v in levels.items() if not (k in old and same(old[k], v))
        }
    swept: dict[str, dict[str, dict[str, float]]] = {}
    for arm in versions:
        for factor, keys in arm.swept.items():
            for key, numbers in keys.items():
                swept.setdefault(factor, {}).setdefault(key, {}).update(numbers)
    return Arm.model_construct(
        axes={factor: sorted(labels, key=label_order) for factor, labels in order.items()},
        order=order,
        design=design,
        swept=swept,
        generator=now.generator,
        keywords=now.keywords,
        sizes={
            axis: max(arm.sizes.get(axis, 0) for arm in versions) for axis in was.sizes | now.sizes
        },
        plans=fewest_plans([plan for arm in versions for plan in arm.plans]),
    )


def fewest_plans(plans: Iterable[Plan]) -> list[Plan]:
    kept: list[Plan] = []
    for plan in plans:
        if not any(each.covers(plan) for each in kept):
            kept = [*(each for each in kept if not plan.covers(each)), plan]
    return kept
