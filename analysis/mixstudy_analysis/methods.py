"""What kind of method each of a cube's methods is, from the study's own record."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from mixstudy_analysis.layout import Arm

_FIXED_K = re.compile(r"(?:_k| k=)(\d+)(?= |$)")  # how a spec names the methods of several k


def _settings(arm: Arm) -> dict[str, dict[str, Any]]:
    """Each method's settings. A cube opened with plain xarray has only the names to go by."""
    if "methods" in arm.study:
        return dict(arm.study["methods"])
    named = ((method, _FIXED_K.search(method)) for method in arm.methods)
    return {method: {"name": _FIXED_K.sub("", method), "k": int(k[1])} for method, k in named if k}


def told_true_k(settings: dict[str, Any]) -> bool:
    return bool(settings.get("told_true_k"))


def _with_settings(arms: Iterable[Arm]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for arm in arms:
        settings = _settings(arm)
        found |= {method: settings.get(method, {}) for method in arm.methods}
    return found


def true_k_methods(arms: Iterable[Arm]) -> list[str]:
    """Methods that are told each sample's true k."""
    return [method for method, given in _with_settings(arms).items() if told_true_k(given)]


def unknown_k_methods(arms: Iterable[Arm]) -> list[str]:
    """Methods that are given no k."""
    settings = _with_settings(arms).items()
    return [method for method, given in settings if not told_true_k(given) and not given.get("k")]


def k_families(arm: Arm) -> dict[str, dict[int, str]]:
    """Groups of two or more methods that differ only in a fixed k: name, then k, then method."""
    settings = _settings(arm)
    taken = {*settings, *arm.methods}
    groups: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for method in arm.methods:
        given = settings.get(method, {})
        if given.get("k") and not told_true_k(given):
            shared = {**given, "k": None, "replicates": None, "time_limit": None}
            groups[repr(sorted(shared.items()))].setdefault(given["k"], method)
    families = {}
    for members in groups.values():
        stem, *others = {_FIXED_K.sub("", method) for method in members.values()}
        if len(members) > 1:
            name = " / ".join(members.values()) if others or stem in taken else stem
            taken.add(name)
            families[name] = dict(sorted(members.items()))
    return families
