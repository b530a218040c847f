"""Find the fits of two methods, priors or recordings that saw the same samples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from mixstudy_analysis.arms import Arms, side_by_side
from mixstudy_analysis.layout import Arm
from mixstudy_analysis.measures import MEASURES
from mixstudy_analysis.tally import tally

# The levels of these factors all start from the same sample.
PAIRED_FACTORS = ("method", "prior", "recording")

Pair = tuple[Arm, Arm]


def paired(arms: Arms, factor: str, a: Sequence[str], b: str) -> list[Arms]:
    """Two views whose fits match one to one, or none. The first keeps the labels of `a`."""
    pairs = list(_pairs(arms, factor, a, b))
    if factor == "method":
        pairs = _across_priors(arms, pairs)
    return [arms.having(side) for side in zip(*pairs, strict=True)]


def _pairs(arms: Arms, factor: str, a: Sequence[str], b: str) -> Iterator[Pair]:
    wanted = set(a)
    apart, holding = [], []
    for arm in (arm for arm in arms if factor in arm.factors):
        labels = arm.factors[factor].labels
        chosen = [label for label in labels if label in wanted]
        if b in labels:
            holding.append(arm)
            if chosen:
                yield arm.only({factor: chosen}), arm.only({factor: [b] * len(chosen)})
        elif chosen:
            apart.append(arm.only({factor: chosen}))
    if apart and holding:
        yield from _across_arms(apart, holding, factor, b)


def _samples(arm: Arm, paired_factor: str) -> Iterator[tuple[Any, ...]]:
    """A key for each sample's stream. Without the record, nothing shows that two arms share any."""
    if arm.study:
        meanings = {name: each for name, each in arm.meanings().items() if name != paired_factor}
        names = sorted(meanings)
        yield from product(
            [arm.source()], [tuple(names)], *(meanings[name].values() for name in names)
        )


def _across_arms(apart: list[Arm], holding: list[Arm], factor: str, b: str) -> Iterator[Pair]:
    owners: defaultdict[tuple[Any, ...], list[int]] = defaultdict(list)
    for position, arm in enumerate(holding):
        for key in _samples(arm, factor):
            owners[key].append(position)
    for arm in apart:
        for position in sorted({at for key in _samples(arm, factor) for at in owners.get(key, ())}):
            other = holding[position].only({factor: [b] * len(arm.factors[factor].labels)})
            yield from _aligned(arm, other, factor)


def _aligned(left: Arm, right: Arm, paired_factor: str) -> Iterator[Pair]:
    """Two arms cut down to the levels and replicates that they share, if they share any."""
    ours, theirs = left.meanings(), right.meanings()
    left_labels, right_labels = {}, {}
    for factor in left.factors.keys() - {paired_factor}:
        if factor in ours:
            label_of = {meaning: label for label, meaning in theirs[factor].items()}
            shared = {
                x: label_of[meaning] for x, meaning in ours[factor].items() if meaning in label_of
            }
        elif factor == "prior" and paired_factor == "method":
            continue  # `_across_priors` matches these
        else:
            shared = {
                x: x for x in left.factors[factor].labels if x in right.factors[factor].labels
            }
        left_labels[factor], right_labels[factor] = list(shared), list(shared.values())
    replicates = sorted(set(left.replicates.labels) & set(right.replicates.labels))
    if replicates and all(left_labels.values()):
        left, right = (
            replace(arm.only(labels), replicates=arm.replicates.only(replicates))
            for arm, labels in ((left, left_labels), (right, right_labels))
        )
        in_order = {factor: right.factors[factor] for factor in left.factors}
        yield replace(left, name=f"{left.name} - {right.name}"), replace(right, factors=in_order)


def _across_priors(arms: Arms, pairs: list[Pair]) -> list[Pair]:
    """Methods pair under the same prior. Two that were never run under one pair across theirs."""
    priors = [[side.factors["prior"].labels for side in pair] for pair in pairs]
    if all(len(left) == 1 and left == right for left, right in priors):
        return pairs
    tried: defaultdict[tuple[Any, str], dict[str, None]] = defaultdict(dict)
    cells = tally([arms], [MEASURES["failure_rate"]])
    if not arms.is_tree:
        cells["arm"] = arms.members[0].name
    for arm, method, prior in cells[["arm", "method", "prior"]].drop_duplicates().to_numpy():
        tried[arm, method][prior] = None
    # A pair across arms has a new name, so each side is known by its variables.
    name_of = {id(arm.variables): arm.name for arm in arms}
    matched = []
    for left, right in pairs:
        theirs = tried[name_of[id(right.variables)], right.methods[0]]
        groups: defaultdict[tuple[tuple[str, str], ...], list[str]] = defaultdict(list)
        for method in left.methods:
            ours = tried[name_of[id(left.variables)], method]
            same = [(prior, prior) for prior in ours if prior in theirs]
            groups[tuple(same or product(ours, theirs))].append(method)
        for matches, methods in groups.items():
            if matches:
                sides = [
                    left.only({"prior": [each for each, _ in matches], "method": methods}),
                    right.only(
                        {
                            "prior": [each for _, each in matches],
                            "method": right.methods[: len(methods)],
                        }
                    ),
                ]
                labels = [x if x == y else f"{x} - {y}" for x, y in matches]
                matched.append((side_by_side(sides, "prior", labels), sides[1]))
    return matched
