"""Replayed fits of single samples, for the figure of predictive densities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from mixstudy_analysis.arms import Arms, Cube
from mixstudy_analysis.blocks import each_block
from mixstudy_analysis.layout import COMMON_FACTORS, Arm
from mixstudy_analysis.methods import true_k_methods, unknown_k_methods
from mixstudy_analysis.posteriors import Floats

MOST_EXAMPLES, MOST_ARMS = 4, 6
PAPER_N = 100

T = TypeVar("T")


@dataclass(frozen=True)
class Example:
    """One simulated sample, and what several methods made of it."""

    cell: Mapping[str, Any]  # the arm, if there are arms, and the label of each factor but `method`
    replicate: int
    values: Floats
    x: Floats
    true_density: Floats | None  # on x
    predictive: Mapping[str, Floats]  # by method, on x
    p_k: Mapping[str, Floats]  # by method, from k = 1; only methods with unknown k
    true_k: int | None = None
    # If some method has no k, `p_k` and `true_k` are of the filled components, for all methods.
    counts_filled: bool = False
    # For vectors, `values` holds the first two coordinates, and densities have a row for each y.
    y: Floats | None = None
    classes: Mapping[str, Any] = field(default_factory=dict)  # one method's partition of them


def _spaced(items: Sequence[T], most: int) -> list[T]:
    shown = min(len(items), most)
    return [items[round(step * (len(items) - 1) / max(shown - 1, 1))] for step in range(shown)]


def choose_examples(cube: Cube) -> Iterator[tuple[dict[str, Any], int, list[str]]]:
    """The cell, replicate and methods worth replaying, for a few arms and levels of the truth.

    The choice never looks at a result: it takes the first level of the other factors, the n
    nearest the paper's, and the first replicate that a known-k and an unknown-k method finished.
    """
    arms = Arms.of(cube)
    chosen = _spaced(arms.members, MOST_ARMS)
    for arm in chosen:
        alone = arms.having([arm])
        labels = {factor: alone.levels(factor) for factor in arm.factors if factor != "method"}
        base = {factor: each[0] for factor, each in labels.items()}
        base["n"] = min(labels["n"], key=lambda n: abs(n - PAPER_N))
        several = (x for x, each in labels.items() if x not in COMMON_FACTORS and len(each) > 1)
        along = next(several, "prior")
        levels = [base[along]] if along == "prior" else labels[along]
        for level in _spaced(levels, max(MOST_EXAMPLES // len(chosen), 1)):
            cell = base | {along: level}
            narrowed = arm.only({x: [cell[x]] for x in cell} | {"method": alone.levels("method")})
            if found := _first_finished(arms, narrowed):
                place = {arm.factors[factor].dimension: label for factor, label in cell.items()}
                yield ({"arm": arm.name} if arm.name else {}) | place, *found


def _first_finished(arms: Arms, cell: Arm) -> tuple[int, list[str]] | None:
    finished = np.zeros((len(cell.methods), len(cell.replicates.labels)), bool)
    has_true_k = np.zeros(len(cell.methods), bool)
    for _, [(_, box)], fits in each_block(arms.having([cell]), ["k_known", "k_true"]):
        right = fits["k_known"] == fits["k_true"]
        has_true_k[list(box[-2])] |= right.reshape(len(box[-2]), -1).any(1)
        finished[np.ix_(*box[-2:])] = fits.finished.reshape(len(box[-2]), -1)
    done = dict(zip(cell.methods, finished, strict=True))
    settings = cell.study.get("methods", {})
    # The paper's sampler goes first; it is also the quickest to replay.
    unknown = sorted(
        unknown_k_methods([cell]),
        key=lambda name: settings.get(name, {}).get("sampler") != "rjmcmc",
    )
    at_truth = [method for method, right in zip(cell.methods, has_true_k, strict=True) if right]
    fixed = [*true_k_methods([cell]), *at_truth, *sorted(set(cell.methods) - set(unknown))]
    methods = []
    for kind in (fixed, unknown):
        methods += [method for method in kind if done[method].any()][:1]
    together = np.all([done[method] for method in methods], axis=0)
    if not methods or not together.any():
        return None
    return cell.replicates.labels[together.argmax()], methods
