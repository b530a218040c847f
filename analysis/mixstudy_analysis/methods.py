"""What kind of method each of a cube's methods is, from the study's own record."""

import re
from collections import defaultdict
from typing import Any

import xarray as xr

from mixstudy_analysis.layout import levels, study

_FIXED_K = re.compile(r"(.*)_k(\d+)$")  # how a spec names the methods of a list of k


def _settings(cube: xr.Dataset) -> dict[str, dict[str, Any]]:
    """Each method's settings. A cube opened with plain xarray has only the names to go by."""
    named = (_FIXED_K.fullmatch(method) for method in levels(cube, "method"))
    from_names = {each[0]: {"name": each[1], "k": int(each[2])} for each in named if each}
    return dict(study(cube).get("methods", from_names))


def true_k_methods(cube: xr.Dataset) -> list[str]:
    """Methods that are told each scenario's true k."""
    settings = _settings(cube)
    return [
        method
        for method in levels(cube, "method")
        if settings.get(method, {}).get("sampler") == "gibbs" and not settings[method].get("k")
    ]


def unknown_k_methods(cube: xr.Dataset) -> list[str]:
    """Methods that are given no k. Plug-ins count among them."""
    settings, told = _settings(cube), true_k_methods(cube)
    return [
        method
        for method in levels(cube, "method")
        if method not in told and not settings.get(method, {}).get("k")
    ]


def k_families(cube: xr.Dataset) -> dict[str, dict[int, str]]:
    """Groups of two or more methods that differ only in a fixed k: name, then k, then method."""
    settings, present = _settings(cube), levels(cube, "method")
    groups: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for method in present:
        if k := settings.get(method, {}).get("k"):
            shared = {**settings[method], "k": None, "replicates": None, "time_limit": None}
            groups[repr(sorted(shared.items()))].setdefault(k, method)
    families = {}
    for members in groups.values():
        stem, *others = {_FIXED_K.sub(r"\1", method) for method in members.values()}
        if len(members) > 1:
            name = " / ".join(members.values()) if others or stem in (*settings, *present) else stem
            families[name] = dict(sorted(members.items()))
    return families
