"""The names that mean one thing in a results folder, and another in a spec or a second folder."""

import json
from collections.abc import Iterator, Mapping, Set
from itertools import repeat
from typing import Any, NamedTuple

from mixstudy.errors import abridged
from mixstudy.store.code import edited_files
from mixstudy.store.layout import Block, Grid, Layout
from mixstudy.store.manifest import (
    ALGORITHM,
    FROM_PRESET,
    SOURCE,
    Arm,
    Definition,
    Label,
    Manifest,
    Method,
    Place,
    arm_place,
)

Held = Mapping[str, Set[str]]  # the variables that each method's fits hold
MOST_NAMED = 6


class Change(NamedTuple):
    description: str
    place: Place | None = None  # the definition that has changed, if it is one
    arm: str | None = None  # None touches every arm
    labels: Mapping[str, Label] = {}  # of the fits that it touches
    aged: bool = False  # only mixstudy has changed, so the stored numbers stand as they are

    def regions(self, layout: Layout) -> Iterator[tuple[Grid, Block]]:
        for grid in layout if self.arm is None else [layout.grids[self.arm]]:
            yield grid, grid.region(self.labels)


def listed(descriptions: list[str]) -> str:
    return abridged(list(dict.fromkeys(descriptions)), MOST_NAMED, "; ")


def _factors(arm: Arm) -> str:
    """With their kinds, since numbers and text do not mix on one axis."""
    numeric = {factor: not isinstance(arm.axes[factor][0], str) for factor in arm.design}
    return ", ".join(
        f"{arm.keywords.get(factor, factor)} ({'numbers' if each else 'labels'})"
        for factor, each in numeric.items()
    )


def same_factors(one: Arm, other: Arm) -> bool:
    return list(one.design) == list(other.design) and _factors(one) == _factors(other)


def find_changes(was: Manifest, now: Manifest, held: Held) -> Iterator[Change]:
    if was.seed != now.seed:
        yield Change(f"seed was {was.seed} and is now {now.seed}")
    if was.simulation_version != now.simulation_version:
        yield Change("this version of mixstudy or NumPy simulates other samples from the same seed")
    for name, arm in now.arms.items():
        if name in was.arms:
            yield from _changes_of_design(name, was.arms[name], arm)
    for place, new in now.definitions():
        if old := was.definition(place):
            yield from (
                _change(place, text) for text in _differences(place, old, new, was.has_vectors)
            )
            if isinstance(old, Method) and isinstance(new, Method):
                yield from _changes_of_own_prior(place, was, now)
                for text in _ages(place, was, now, held.get(place.name, set())):
                    yield _change(place, text)._replace(aged=True)


def find_edits(was: Manifest, now: Manifest, recompute: bool = False) -> Iterator[Change]:
    """Changes to files that the spec's functions loaded when they last ran."""
    for place, new in now.definitions():
        if old := was.definition(place):
            for path in edited_files(old, new.folder, recompute):
                yield _change(place, f"{path}, which {place} loads, has changed")


def _change(place: Place, description: str) -> Change:
    if place.table in ("priors", "methods"):
        return Change(description, place, labels={place.table.removesuffix("s"): place.name})
    return Change(description, place, place.name if place.table == "arms" else None)


def _changes_of_design(name: str, was: Arm, now: Arm) -> Iterator[Change]:
    place = arm_place(name)
    if not same_factors(was, now):
        text = f"{place} had the factors {_factors(was)} and now has {_factors(now)}"
        yield Change(text, arm=name)
        return
    for factor, levels in now.design.items():
        for label, value in levels.items():
            if not same(old := was.design[factor].get(label, value), value):
                text = _was_and_is(f"{place}.{factor}.{label}", old, value)
                yield Change(text, arm=name, labels={factor: label})


def _differences(place: Place, was: Definition, now: Definition, vectors: bool) -> Iterator[str]:
    old, new = was.value, now.value
    # A setting that one release lacks, and that is at its default in the other, changes nothing.
    unshared = (set(was.implied) - new.keys()) | (set(now.implied) - old.keys())
    # A sampler's version is judged apart, and a metric's kind changes no number.
    ignored = {"methods": {ALGORITHM}, "metrics": {"kind"}}.get(place.table, set())
    if place.table == "priors" and not vectors:
        ignored = {FROM_PRESET}
    keys = [key for key in old | new if key not in unshared | ignored]
    if any(old.get(key) != new.get(key) for key in ("sampler", "callable")):
        keys = ["sampler", "callable"]
    for key in keys:
        # A function gets its options as they are written, and a plug-in's stream follows them.
        typed = "callable" in new and key != "prior"
        if not same(old.get(key), new.get(key), typed) or (key in old) != (key in new):
            if key == SOURCE:
                yield f"the source code of {place} has changed"
            else:
                yield _was_and_is(f"{place}.{key}", old.get(key), new.get(key))
    for name in sorted(was.loaded.keys() & now.loaded.keys()):
        if was.loaded[name].digest != now.loaded[name].digest:
            yield f"{now.loaded[name].path}, which {place} loads, has changed"


def _changes_of_own_prior(place: Place, was: Manifest, now: Manifest) -> Iterator[Change]:
    """Two ways of writing one prior can differ once a method's prior is laid over them."""
    old, new = was.methods[place.name], now.methods[place.name]
    for label in old.priors.keys() & new.priors.keys():
        prior = Place("priors", label)
        if not any(_differences(prior, was.priors[label], now.priors[label], was.has_vectors)):
            for text in _differences(prior, old.priors[label], new.priors[label], was.has_vectors):
                yield _change(place, f"for {place}, {text}")


def _ages(place: Place, was: Manifest, now: Manifest, held: Set[str]) -> Iterator[str]:
    old, new = was.methods[place.name], now.methods[place.name]
    first, second = old.value.get(ALGORITHM), new.value.get(ALGORITHM)
    if first != second and first and second:
        yield f"{place} was run with algorithm version {first}, and now has version {second}"
    before, after = was.releases[old.releases[-1]], now.releases[new.releases[-1]]
    shared = held & before.keys() & after.keys()
    if names := sorted(name for name in shared if before[name] != after[name]):
        yield f"{place} holds {', '.join(names)} of another version of mixstudy"


def same(one: Any, other: Any, typed: bool = False) -> bool:
    """Unlike in Python, true is not 1 and NaN is NaN. If `typed`, 1 is not 1.0 either."""
    if repr(one) == repr(other):
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[k], other[k], typed) for k in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other, repeat(typed)))
    return not typed and one == other and isinstance(one, bool) == isinstance(other, bool)


def _was_and_is(place: str, was: Any, now: Any) -> str:
    was, now = ("not set" if value is None else json.dumps(value) for value in (was, now))
    return f"{place} was {was} and is now {now}"
