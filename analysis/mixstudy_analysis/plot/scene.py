"""What every figure starts from: the cube in view, and how it is to look and be worded."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Real
from typing import Any, TypedDict

import pandas as pd

from mixstudy_analysis.arms import Arms, Cube, Selection
from mixstudy_analysis.columns import is_numeric, ordered
from mixstudy_analysis.layout import Arm, stem
from mixstudy_analysis.methods import k_families
from mixstudy_analysis.names import Names
from mixstudy_analysis.theme import INK, PALETTE, Look, Style

MOST_PANELS = 60
_SAMPLER_ORDER = ("gibbs", "rjmcmc", "telescoping", "fu-wang", "em")


class Options(TypedDict, total=False):
    """The keywords that every figure, and the report, takes."""

    select: Selection | None
    labels: Mapping[str, str] | None
    width: float | None
    grey: bool
    font: str
    font_size: float
    most_panels: int


def style_of(options: Options) -> Style:
    given: dict[str, Any] = {
        x: y for x, y in options.items() if x not in ("select", "labels", "most_panels")
    }
    return Style(**given)


@dataclass(frozen=True)
class Scene:
    arms: Arms
    style: Style
    names: Names
    most_panels: int = MOST_PANELS

    @staticmethod
    def of(cube: Cube, options: Options) -> "Scene":
        arms = Arms.of(cube, options.get("select"))
        names = Names.of(arms, options.get("labels"))
        return Scene(arms, style_of(options), names, options.get("most_panels", MOST_PANELS))

    def context(self, fixed: Mapping[str, Any]) -> str:
        """Words for a figure's fixed numbers, and for its fixed labels where there are others."""
        if not self.arms.is_tree:
            fixed = {"arm": self.arms.members[0].name, **fixed}
        worded = []
        for name, level in fixed.items():
            if name == "method":
                worded.append(f"method: {self.names.level(level)}")
            elif name == "arm" or isinstance(level, Real) or self._has_others(name, level):
                worded += self.names.describe_all([(name, level)])
        return "; ".join(worded)

    def _has_others(self, factor: str, level: Any) -> bool:
        """A sweep that is drawn whole is no choice among its levels."""
        for arm in self.arms:
            planned = [str(label) for label in _planned_levels(arm, factor)]
            if len(planned) > 1 and any(stem(label) != level for label in planned):
                return True
        return False

    def series_looks(self, table: pd.DataFrame, hue: str | None) -> dict[Any, Look]:
        """The look of each level of `hue`. With no hue, the one series has the key None."""
        if hue is not None and hue != "method":
            shown = ordered(table, hue)
            looks = self.style.level_looks(len(shown), is_numeric(table, hue))
            return dict(zip(shown, looks, strict=True))
        methods = ordered(table, "method") if "method" in table else []
        by_method = method_looks(self.arms, self.style, methods)
        if hue == "method":
            return by_method
        plain = len(methods) != 1 or self.style.grey
        return {None: Look(INK, "o", "-") if plain else by_method[methods[0]]}


def _planned_levels(arm: Arm, factor: str) -> Iterable[Any]:
    """Those of the arm's record, which a selection of the cube leaves whole."""
    if factor not in arm.factors:
        return ()
    given = arm.study.get("design", {}) | {"prior": arm.study.get("priors", ())}
    labels: Iterable[Any] = given.get(arm.factors[factor].dimension, ())
    return labels


def method_looks(arms: Arms | None, style: Style, shown: Sequence[str]) -> dict[str, Look]:
    """A method's look follows from the whole study, whichever other methods are shown.

    The first method of each built-in sampler has the same look in every study. Where a study
    has so many that two of those shown would share a colour, they get the first looks instead.
    """
    places: dict[str, int] = {}
    if arms is not None:
        settings = {
            x: given for arm in arms.whole for x, given in arm.study.get("methods", {}).items()
        }
        in_study = list(arms.order["method"])
        for place, sampler in enumerate(_SAMPLER_ORDER):
            for method in in_study:
                given = settings.get(method, {})
                if given.get("sampler") == sampler and not given.get("k"):
                    places[method] = place
                    break
        reserved = set(places.values())
        free = (place for place in count() if place not in reserved)
        families = [family for arm in arms for family in k_families(arm)]
        for method in (*in_study, *settings, *families):
            if method not in places:
                places[method] = next(free)
        # A sweep drawn as one series takes the look of its first level.
        places = {stem(method): places[method] for method in reversed(in_study)} | places
        places |= {method: next(free) for method in shown if method not in places}
    own = [places.get(method, position) for position, method in enumerate(shown)]
    chosen = (
        own if len({place % len(PALETTE) for place in own}) == len(shown) else range(len(shown))
    )
    return {method: style.look(place) for method, place in zip(shown, chosen, strict=True)}
