"""The manifest of format 1, which had one arm, fixed factors and no versions of variables."""

from pathlib import Path
from typing import Any

from mixstudy.store.layout import STORE, label_order
from mixstudy.store.manifest import (
    MAIN,
    Arm,
    Definition,
    Manifest,
    Method,
    Plan,
    Storage,
    builtin_columns,
    release_of,
)

_DESIGN = ("means", "weights", "variances", "family", "recording")
_FACTORS = (*_DESIGN, "n", "prior", "method")


def from_format_1(stored: dict[str, Any], folder: Path) -> Manifest:
    """Every key is looked up, so that a damaged one raises here and not later."""
    study, variables = stored["study"], builtin_columns()
    axes = {factor: stored["axes"][factor] for factor in _FACTORS}
    sizes = {axis: stored["sizes"][axis] for axis in ("replicate", "k", "component")}
    releases = release_of((name, 1) for name in variables if (folder / STORE / name).is_dir())

    def method(label: str) -> Method:
        value = dict(study["methods"][label])
        del value["replicates"]
        kind = value.get("callable") or value["sampler"]
        fields = {
            "value": value,
            "told_true_k": kind == "gibbs" and not value["k"],
            "releases": list(releases),
            "folder": stored["plugin_folders"].get(label),
        }
        return Method.model_validate(fields, context=folder)

    arm = Arm(
        axes=axes,
        order={factor: sorted(labels, key=label_order) for factor, labels in axes.items()},
        design={
            factor: {label: study["design"][factor][label] for label in axes[factor]}
            for factor in _DESIGN
        },
        sizes=sizes,
        plans=[
            Plan(
                labels={factor: plan["labels"][factor] for factor in _FACTORS[:-1]},
                replicates=plan["replicates"],
            )
            for plan in stored["plans"]
        ],
        storage=Storage(chunks={axis: stored["chunks"][axis] for axis in (*axes, *sizes)}),
    )
    return Manifest(
        format_version=1,
        name=study["name"],
        seed=study["seed"],
        simulation_version=stored["simulation_version"],
        priors={label: Definition(value=study["priors"][label]) for label in axes["prior"]},
        methods={label: method(label) for label in axes["method"]},
        arms={MAIN: arm},
        variables=variables,
        releases=releases,
        runs=[
            {key: run[key] for key in ("started", "fits_to_do", "platform", "python", "versions")}
            for run in stored["runs"]
        ],
        generation=stored["generation"],
    )
