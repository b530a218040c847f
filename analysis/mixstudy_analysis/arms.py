"""A cube, with or without arms, as one list of cells. Everything else reads it through this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import prod
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from mixstudy_analysis.errors import AnalysisError, listed, require
from mixstudy_analysis.layout import AXES, COMMON_FACTORS, NOT_A_CUBE, Arm, Levels, read_arm, stem

Selection = Mapping[str, Any]  # a factor or swept number, and one level of it or a list


@dataclass(frozen=True)
class Arms:
    """The arms in view, in the spec's order. In a tree, `arm` is one more factor."""

    members: Sequence[Arm]
    is_tree: bool
    # The arms as they were given, and their labels in the spec's order: a selection changes no
    # order or colour.
    whole: Sequence[Arm]
    order: dict[str, dict[Any, int]]

    @staticmethod
    def of(cube: "Cube", select: Selection | None = None) -> "Arms":
        if isinstance(cube, xr.Dataset):
            members = [read_arm(cube)]
        elif isinstance(cube, xr.DataTree):
            nodes = (node for node in cube.subtree if "status" in node.variables)
            members = [read_arm(node, node.name or "main") for node in nodes]
        elif isinstance(cube, Arms):
            return cube.select(select or {})
        else:
            members = []
        if not members:
            raise AnalysisError(NOT_A_CUBE)
        order = _order(members)
        members.sort(key=lambda arm: order["arm"][arm.name])
        return Arms(members, isinstance(cube, xr.DataTree), members, order).select(select or {})

    def __iter__(self) -> Iterator[Arm]:
        return iter(self.members)

    def having(self, members: Iterable[Arm]) -> "Arms":
        return replace(self, members=list(members))

    @cached_property
    def factors(self) -> list[str]:
        found = dict.fromkeys(name for arm in self for name in arm.factors)
        leading = [name for name in found if name not in COMMON_FACTORS]
        return ["arm"] * self.is_tree + leading + [name for name in COMMON_FACTORS if name in found]

    @cached_property
    def swept(self) -> dict[str, str]:
        """Each swept number's factor."""
        return {
            number: factor
            for arm in self
            for factor, levels in arm.factors.items()
            for number in levels.numbers
        }

    @cached_property
    def axis_of(self) -> dict[str, str | None]:
        """The variables that any arm holds, in view or not."""
        return {name: axis for arm in self.whole for name, axis in arm.axis_of.items()}

    @cached_property
    def widths(self) -> dict[str, int]:
        """The largest k, component and dimension."""
        return {axis: max(max(arm.axes.get(axis) or [0]) for arm in self) for axis in AXES}

    @cached_property
    def of_vectors(self) -> set[str]:
        """The variables that have a value for each coordinate, in some arm."""
        held = (each for arm in self.whole for each in arm.variables.items())
        return {name for name, variable in held if "dimension" in variable.dims}

    @cached_property
    def first_cells(self) -> list[int]:
        """Where each arm starts in `cells`, and then where the last one ends."""
        return list(accumulate((prod(arm.shape) for arm in self), initial=0))

    @property
    def study(self) -> dict[str, Any]:
        """The first arm's record, for what all of them share."""
        return self.members[0].study

    def levels(self, factor: str) -> list[Any]:
        """The labels in view: numbers by size, and others in the spec's order."""
        found = dict.fromkeys(label for arm in self for label in _labels(arm, factor) or ())
        if all(isinstance(label, Real) for label in found):
            return sorted(found)
        places = self.order.get(factor, {})
        return sorted(found, key=lambda label: places.get(label, len(places)))

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each cell, in the cube's order. What an arm lacks is missing."""
        columns: dict[str, Any] = {}
        for factor in self.factors:
            labels = self.levels(factor)
            code = {label: at for at, label in enumerate(labels)}
            codes = self._spread(
                factor,
                ([code[each] for each in _labels(arm, factor) or ()] or [-1] for arm in self),
            )
            if not self._is_numeric(factor, labels):
                columns[factor] = pd.Categorical.from_codes(codes, pd.Index(labels))
            else:
                columns[factor] = np.array([*labels, np.nan] if codes.min() < 0 else labels)[codes]
            for number in (name for name, owner in self.swept.items() if owner == factor):
                given = (
                    arm.factors[factor].numbers if factor in arm.factors else {} for arm in self
                )
                columns[number] = self._spread(factor, (x.get(number, [np.nan]) for x in given))
        return pd.DataFrame(columns, copy=False)

    def _is_numeric(self, factor: str, labels: Sequence[Any]) -> bool:
        generators = (arm.study.get("design", {}).get("generator") for arm in self)
        if factor == "density" and "marron-wand" in generators:
            return False  # its numbers only name the densities
        return all(isinstance(x, Real) and not isinstance(x, bool) for x in labels)

    def _spread(self, factor: str, by_level: Iterable[Any]) -> NDArray[Any]:
        """From each arm's value for each level of a factor, or its one value, to one a cell."""
        parts = []
        for arm, values in zip(self, by_level, strict=True):
            cells = prod(arm.shape)
            inner = prod(arm.shape[[*arm.factors, factor].index(factor) + 1 :])
            parts.append(np.asarray(values)[np.arange(cells) // inner % len(values)])
        return np.concatenate(parts)

    def select(self, selection: Selection) -> "Arms":
        """Keep these levels. An arm that lacks a factor, or a level that lacks a number, stays."""
        arms = self
        for given, chosen in selection.items():
            name = "method" if given == "estimator" else given
            require("factor", name, [*self.factors, *self.swept])
            many = isinstance(chosen, Iterable) and not isinstance(chosen, str)
            wanted = {_key(each): each for each in (chosen if many else [chosen])}
            present = self.cells[name].dropna().unique().tolist()
            known = {key for level in present for key in self._keys(name, level)}
            for key in wanted.keys() - known:
                raise AnalysisError(
                    f"no {name} {wanted[key]!r}; choose from {listed(present, 100)}"
                )
            narrowed = (self._narrow(arm, name, wanted) for arm in arms)
            arms = self.having(arm for arm in narrowed if arm)
            if not arms.members:
                raise AnalysisError(f"no cell has the chosen levels of {listed(selection)}")
        return arms

    def _keys(self, name: str, level: Any) -> set[Any]:
        """A swept level also answers to the name that it shares with the rest of its sweep."""
        return {_key(level), stem(level)} if name in self.swept.values() else {_key(level)}

    def _narrow(self, arm: Arm, name: str, wanted: Mapping[Any, Any]) -> Arm | None:
        if name == "arm":
            return arm if _key(arm.name) in wanted else None
        factor = self.swept.get(name, name)
        if factor not in arm.factors:
            return arm
        levels = arm.factors[factor]
        values = levels.labels if name == factor else levels.numbers.get(name)
        if values is None:
            return arm
        kept = [
            at
            for at, level in enumerate(values)
            if pd.isna(level) or not self._keys(name, level).isdisjoint(wanted)
        ]
        return arm.with_levels({factor: levels.take(kept)}) if kept else None


Cube: TypeAlias = xr.Dataset | xr.DataTree | Arms


def _key(level: Any) -> Any:
    """The same for a number and for that number as typed on a command line."""
    try:
        return str(float(level))
    except (TypeError, ValueError):
        return level


def _labels(arm: Arm, factor: str) -> list[Any] | None:
    if factor == "arm":
        return [arm.name]
    return arm.factors[factor].labels if factor in arm.factors else None


def _order(members: Sequence[Arm]) -> dict[str, dict[Any, int]]:
    order: dict[str, dict[Any, int]] = {}

    def add(factor: str, labels: Iterable[Any]) -> None:
        places = order.setdefault(factor, {})
        for label in labels:
            places.setdefault(label, len(places))

    add("arm", members[0].study.get("order", {}).get("arm", ()))
    add("arm", (arm.name for arm in members))
    # An arm that has every method knows their order best.
    count = len({method for arm in members for method in arm.methods})
    for arm in sorted(members, key=lambda x: (len(x.methods) < count, order["arm"][x.name])):
        spec = arm.study.get("order", {})
        for factor, levels in arm.factors.items():
            add(factor, spec.get(factor) or spec.get(levels.dimension, ()))
            add(factor, levels.labels)
    return order


def side_by_side(sides: Sequence[Arm], factor: str, labels: Sequence[str]) -> Arm:
    """The first side, with these names for what the sides' levels of a factor make together."""
    first, *others = (side.factors[factor] for side in sides)
    numbers = {
        name: np.where(
            np.all([other.numbers.get(name, np.nan) == values for other in others], axis=0),
            values,
            np.nan,
        )
        for name, values in first.numbers.items()
    }
    merged: Levels = replace(first, labels=list(labels), numbers=numbers)
    return sides[0].with_levels({factor: merged})
