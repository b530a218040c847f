"""What kind of method each of a cube's methods is, from the study's own record."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from mixstudy_analysis.layout import Arm

_FIXED_K = re.compile(r"(?:_k| k=)(\d+)(?= |$)")  # how a spec names the methods of several k
_WITHOUT_K = ("sparse", "dirichlet-process")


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


def has_k(prior: Mapping[str, Any]) -> bool:
    """`prior` may be a method's own, whose words stand as they were typed."""
    word = re.sub("[ _]", "-", str(prior.get("weight_prior")).strip().lower())
    return word not in _WITHOUT_K


def methods_without_k(arms: Iterable[Arm]) -> list[str]:
    """Methods that are a sparse mixture or a Dirichlet process under some prior in view."""
    found: dict[str, None] = {}
    for arm in arms:
        stated, settings = arm.study.get("priors", {}), _settings(arm)
        priors = [stated.get(label, {}) for label in arm.factors["prior"].labels]
        for method in unknown_k_methods([arm]):
            given = settings.get(method, {})
            own = given.get("prior") or {}
            if given.get("sampler") != "em" and not all(has_k(each | own) for each in priors):
                found[method] = None
    return list(found)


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
