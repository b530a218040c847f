"""A study in the store's terms: the manifest of a folder that held nothing else."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from mixstudy.design.arms import Arm
from mixstudy.design.mixtures import written
from mixstudy.design.seeds import simulation_version
from mixstudy.design.sources import Source, find_source
from mixstudy.design.spec import Study
from mixstudy.errors import blaming
from mixstudy.methods.settings import PluginCall
from mixstudy.model.prior import DEFAULT_PRESET, Prior
from mixstudy.store import manifest as stored
from mixstudy.store.layout import label_order
from mixstudy.store.manifest import (
    ALGORITHM,
    FROM_PRESET,
    SOURCE,
    Definition,
    Manifest,
    Place,
    Plan,
)
from mixstudy.variables import VARIABLES

Sources = dict[Place, Source]


def functions_of(study: Study) -> Iterator[tuple[Place, str]]:
    """Each place where the spec names a function of the user's."""
    for name, arm in study.arms.items():
        if arm.generator and not arm.generator.builtin:
            yield Place("arms", name), arm.generator.name
    for label, method in study.methods.items():
        if isinstance(method.settings, PluginCall):
            yield Place("methods", label), method.settings.callable
    for name, metric in study.metrics.items():
        yield Place("metrics", name), metric.callable


def find_sources(study: Study, recorded: Manifest | None = None) -> Sources:
    """Each is sought where `recorded` had it, beside the spec, and in the working folder."""

    @cache
    def find(target: str, first: str | None) -> Source:
        return find_source(target, [*([Path(first)] if first else []), study.folder, Path.cwd()])

    sources = {}
    for place, target in functions_of(study):
        definition = recorded.definition(place) if recorded else None
        with blaming(place):
            sources[place] = find(target, definition.folder if definition else None)
    return sources


def manifest_of(study: Study, sources: Sources) -> Manifest:
    releases = stored.release_of((name, each.version) for name, each in VARIABLES.items())
    priors: dict[str, dict[str, None]] = {label: {} for label in study.methods}
    for arm in study.arms.values():
        for label in arm.factors["method"].values:
            priors[label] |= dict.fromkeys(arm.factors["prior"].values)

    def method(label: str) -> stored.Method:
        each = study.methods[label]
        value, brief = each.definition(), each.definition(exclude_defaults=True)
        version = {ALGORITHM: each.settings.version} if each.settings.version else {}
        laid_over = priors[label] if each.prior else {}
        return stored.Method(
            **_code(value | version, sources.get(Place("methods", label))),
            implied=[key for key in value if key not in brief],
            told_true_k=each.told_true_k,
            priors={prior: _prior(study.prior_for(prior, label)) for prior in laid_over},
            releases=list(releases),
        )

    used = dict.fromkeys(
        label for arm in study.arms.values() for label in arm.factors["prior"].values
    )
    return Manifest(
        name=study.name,
        seed=study.seed,
        simulation_version=simulation_version(),
        priors={label: _prior(study.prior_for(label)) for label in used},
        methods={label: method(label) for label in study.methods},
        metrics={
            name: Definition(
                **_code(
                    {"callable": each.callable, "kind": each.kind, **each.options},
                    sources[Place("metrics", name)],
                )
            )
            for name, each in study.metrics.items()
        },
        labels=study.labels,
        arms={
            name: _arm(study, arm, sources.get(Place("arms", name)))
            for name, arm in study.arms.items()
        },
        variables=stored.builtin_columns(),
        releases=releases,
    )


def _code(value: dict[str, Any], source: Source | None) -> dict[str, Any]:
    if source is None:
        return {"value": value}
    folder = str(source.root) if source.modules else None
    return {"value": value | {SOURCE: source.fingerprint}, "folder": folder}


def _prior(prior: Prior) -> Definition:
    value, brief = prior.model_dump(mode="json"), prior.model_dump(exclude_defaults=True)
    implied = [key for key in value if key not in brief]
    return Definition(value=value | {FROM_PRESET: prior.from_preset}, implied=implied)


def written_prior(definition: Definition) -> dict[str, Any]:
    """The table that a stored prior came from."""
    inherited = definition.value.get(FROM_PRESET, {})
    stated = definition.value.keys() - {FROM_PRESET, *inherited}
    preset = {"preset": next(iter(inherited.values()), DEFAULT_PRESET)}
    return preset | {key: definition.value[key] for key in stated}


def _arm(study: Study, arm: Arm, source: Source | None) -> stored.Arm:
    order = {factor: list(levels.values) for factor, levels in arm.factors.items()}
    axes = {factor: sorted(labels, key=label_order) for factor, labels in order.items()}
    *of_samples, _, _, _ = arm.factors
    generator = None
    if arm.generator:
        version = {ALGORITHM: arm.generator.builtin.version} if arm.generator.builtin else {}
        generator = Definition(**_code({"callable": arm.generator.name} | version, source))
    replicates = {label: arm.replicates_for(label) for label in axes["method"]}
    k_true = max(arm.true_ks(), default=1)
    d = max(arm.dimensions(), default=1)
    ks = (
        max(study.methods[label].settings.known_k or 0, study.prior_for(prior, label).k_max)
        for label in axes["method"]
        for prior in axes["prior"]
    )
    return stored.Arm.model_construct(
        axes=axes,
        order=order,
        design={
            factor: {
                str(label): written(factor, level)
                for label, level in arm.factors[factor].values.items()
            }
            for factor in of_samples
        },
        swept={factor: levels.swept for factor, levels in arm.factors.items() if levels.swept},
        generator=generator,
        keywords=arm.generator.keywords if arm.generator else {},
        sizes={"replicate": arm.replicates, "k": max(k_true, *ks), "component": k_true}
        | ({"dimension": d} if d > 1 else {}),
        plans=[
            Plan(
                labels={factor: axes[factor] for factor in axes if factor != "method"},
                replicates=replicates,
                metrics=sorted(study.metrics),
            )
        ],
    )
