"""The words that figures and tables use for factors, levels and measures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.layout import stem
from mixstudy_analysis.measures import Measure, find_measures
from mixstudy_analysis.selection import SELECTION

_TITLES = {
    "means": "Component means",
    "family": "Component family",
    "n": "Sample size",
    "components": "True number of components",
    "component": "True component",
    "dimension": "Coordinate",
    "k": "Number of components, k",
}
_SELF_EXPLAINING = ("method", "parameter", "rate")


@dataclass(frozen=True)
class Names:
    labels: Mapping[str, str]  # the user's display names
    swept: Mapping[str, str]  # each swept number's factor

    @staticmethod
    def of(arms: Arms | None, labels: Mapping[str, str] | None = None) -> "Names":
        """The spec's `[labels]`, with these laid over them."""
        given = {x: text for arm in arms or () for x, text in arm.study.get("labels", {}).items()}
        return Names(given | dict(labels or {}), arms.swept if arms else {})

    def level(self, level: Any) -> str:
        """A display name for a sweep, or a list of k, serves all its levels."""
        if pd.isna(level):
            return ""
        if not isinstance(level, str):
            return f"{level:.10g}" if isinstance(level, float) else str(level)
        if level in self.labels:
            return self.labels[level]
        shared = stem(level)
        family, fixed, k = shared.rpartition("_k")
        if shared in self.labels:
            return self.labels[shared] + level.removeprefix(shared)
        if fixed and k.isdigit() and family in self.labels:
            return f"{self.labels[family]}, k = {k}" + level.removeprefix(shared)
        return level

    def column(self, name: str) -> str:
        """At the head of a table."""
        return self._short(name) if name in self.swept else self.labels.get(name, name)

    def title(self, name: str) -> str:
        """Along an axis, or above a legend."""
        words = name.replace("_", " ")
        return self.labels.get(name) or _TITLES.get(name) or words[0].upper() + words[1:]

    def _short(self, name: str) -> str:
        if name in self.labels:
            return self.labels[name]
        key = name.removeprefix(f"{self.swept[name]}_") if name in self.swept else name
        ambiguous = key == "k" or sum(other.endswith(f"_{key}") for other in self.swept) > 1
        return "true k" if name == "components" else (name if ambiguous else key).replace("_", " ")

    def describe(self, name: str, level: Any) -> str:
        """Such as `n = 100` or `weights: equal`; empty for a level that is missing."""
        shown = self.level(level)
        if not shown or name in _SELF_EXPLAINING:
            return shown
        if not isinstance(level, str):
            return f"{self._short(name)} = {shown}"
        speaks = level in self.labels or (name in self.swept.values() and not stem(level))
        return shown if speaks else f"{self._short(name)}: {shown}"

    def describe_all(self, levels: Iterable[tuple[str, Any]]) -> list[str]:
        return [text for name, level in levels if (text := self.describe(name, level))]

    def measure(self, arms: Arms, name: str) -> Measure:
        """Any measure of `summarize`, in the user's words where there are some."""
        found = SELECTION.get(name) or find_measures(arms, [name], self.labels)[0]
        return replace(found, words=self.labels.get(name, found.words))
