"""The names in a cube. Each is also a folder's name, on any file system."""

import re
from collections import Counter
from collections.abc import Iterable

from mixstudy.errors import InputError
from mixstudy.limits import MAX_OWN_VARIABLES
from mixstudy.store.manifest import Arm, Manifest, arm_place, digest
from mixstudy.variables import VARIABLES

# xarray reads sel(method=...) as an option of its own, and silently selects everything.
ESTIMATOR = "estimator"
CHECKS = "checks"

MIXTURE_FACTORS = ("means", "weights", "variances", "family")
RESERVED = frozenset(
    [
        *VARIABLES,
        *MIXTURE_FACTORS,
        *("arm", "recording", "n", "prior", "method", ESTIMATOR, "replicate", "planned", CHECKS),
        *("k", "component", "dimension", "dimension_2"),
        *("measure", "estimate", "mcse", "n_used"),  # columns of a summary
        *("metric", "cause", "message"),  # beside a fit's labels in the list of failures
        *("tolerance", "drop"),  # the other options of xarray's sel
    ]
)
NO_FOLDER_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|zarr\.json", re.IGNORECASE)


def dimension_of(factor: str) -> str:
    return ESTIMATOR if factor == "method" else factor


def coordinate_of(factor: str, key: str) -> str:
    """The name of a swept number."""
    return f"{factor}_{key}"


def fault_in_name(name: str) -> str | None:
    """Why a user's variable or factor cannot have this name."""
    if not re.fullmatch(r"[A-Za-z][\w.-]{0,99}(?<!\.)", name, re.ASCII):
        return "start it with a letter, and use only a to z, digits, '_', '-' and '.'"
    if NO_FOLDER_NAME.fullmatch(name):
        return "no folder may have that name on some systems"
    return "the cube already uses that name" if name.casefold() in RESERVED else None


def own_names(manifest: Manifest, arm: Arm) -> list[tuple[str, str]]:
    """Each name that the spec brings to an arm's cube, and what it names."""
    return [
        *((factor, "a factor") for factor in arm.keywords),
        *(
            (coordinate_of(factor, key), "a swept number")
            for factor, keys in arm.swept.items()
            for key in keys
        ),
        *((name, "a metric") for name in manifest.metrics),
    ]


def check_names(manifest: Manifest) -> None:
    for name, arm in manifest.arms.items():
        extras = manifest.extras_of(arm)
        if len(extras) + len(manifest.metrics) > MAX_OWN_VARIABLES:
            raise InputError(
                f"{arm_place(name)} has over {MAX_OWN_VARIABLES} metrics and extras of plug-ins"
            )
        seen: dict[str, str] = {}
        for each, kind in [*own_names(manifest, arm), *((e, "a plug-in's extra") for e in extras)]:
            this = f"{kind} named {each!r}"
            if fault := fault_in_name(each):
                raise InputError(f"{arm_place(name)} cannot have {this}: {fault}")
            if other := seen.get(each.casefold()):
                raise InputError(f"{arm_place(name)} has {other} and {this}; rename one")
            seen[each.casefold()] = this


def groups_of(arms: Iterable[str]) -> dict[str, str]:
    """Each arm's Zarr group: its own name, wherever that can be a folder's."""
    names = list(arms)
    counts = Counter(name.casefold() for name in names)

    def group(name: str) -> str:
        plain = re.fullmatch(r"[A-Za-z0-9][\w .=-]{0,99}(?<![ .])", name, re.ASCII)
        if plain and counts[name.casefold()] == 1 and not NO_FOLDER_NAME.fullmatch(name):
            return name
        return f"{re.sub('[^A-Za-z0-9]', '_', name)[:40].lstrip('_')}-{digest(name).hex()[:8]}"

    return {name: group(name) for name in names}
