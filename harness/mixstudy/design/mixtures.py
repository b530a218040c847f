"""The factors of a design that states its mixtures, and the two that every design has."""

import math
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cache
from itertools import chain, product
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field, TypeAdapter

from mixstudy.design.families import parse_family
from mixstudy.design.levels import (
    Levels,
    check_distinct,
    is_lone_sweep,
    is_sweep,
    parsed,
    read_levels,
    swept_numbers,
)
from mixstudy.design.recording import Recording, parse_recording
from mixstudy.errors import InputError
from mixstudy.limits import MAX_K, MAX_N
from mixstudy.schema import Count, Positive, Real, Table, Whole, fold_keyword

_Means = Annotated[tuple[Real, ...], Field(min_length=1, max_length=MAX_K)]
_Sizes = Annotated[list[Annotated[Whole, Field(ge=2, le=MAX_N)]], Field(min_length=1)]


@cache
def _checker(kind: Any) -> Callable[[Any], Any]:
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False)).validate_python


class _Spaced(Table):
    k: Annotated[Count, Field(le=MAX_K)]
    spacing: Positive


def _means(given: Any) -> Any:
    if isinstance(given, Mapping):
        spaced = _Spaced.model_validate(given)
        given = [step * spaced.spacing for step in range(spaced.k)]
    return _checker(_Means)(given)


def _weights(given: Any) -> Any:
    if not isinstance(given, list):
        if fold_keyword(given) != "equal":
            raise ValueError(f'should be "equal" or a list that sums to 1, not {given!r}')
        return "equal"
    weights = _checker(tuple[Positive, ...])(given)
    if not math.isclose(total := math.fsum(weights), 1, abs_tol=1e-6):
        raise ValueError(f"the weights sum to {total:.8g}, not 1")
    return weights


def _variances(given: Any) -> Any:
    return _checker(tuple[Positive, ...] if isinstance(given, list) else Positive)(given)


class _Factor(NamedTuple):
    parse: Callable[[Any], Any]
    default: dict[str, Any] | None = None
    keys: frozenset[str] = frozenset()  # of a level that is a table


_FACTORS = {
    "means": _Factor(_means, keys=frozenset(_Spaced.model_fields)),
    "weights": _Factor(_weights, {"equal": "equal"}),
    "variances": _Factor(_variances, {"unit": 1.0}),
    "family": _Factor(parse_family, {"normal": "normal"}, frozenset(["student_t", "skew_normal"])),
    "recording": _Factor(parse_recording, {"exact": "exact"}, frozenset(Recording.model_fields)),
}
_SWEPT_FORMS = {
    "means": "write { k = 2, spacing = { sweep = [2, 3] } }, or { near = [0, 2], far = [0, 5] }",
    "weights": "give each set a label, as in { even = [0.5, 0.5], uneven = [0.7, 0.3] }",
}


def read_factor(factor: str, given: Any, place: str) -> Levels[Any]:
    """`given` is None where the spec leaves the factor out."""
    if factor == "n":
        sizes = swept_numbers(given, place) if is_sweep(given) else given
        sizes = parsed(_checker(_Sizes), sizes if isinstance(sizes, list) else [sizes], place)
        check_distinct(sizes, place)
        return Levels({n: n for n in sizes})
    parse, default, keys = _FACTORS[factor]
    given = default if given is None else given
    if factor in _SWEPT_FORMS and is_lone_sweep(given):
        raise InputError(f"{place}: a sweep stands for one number; {_SWEPT_FORMS[factor]}")
    if not isinstance(given, Mapping) or _is_one_level(factor, given, keys):
        given = {fold_keyword(given) if isinstance(given, str) else "": given}
    elif "" in given:
        raise InputError(f"{place}: a label cannot be empty")
    return read_levels(given, place, parse)


def _is_one_level(factor: str, given: Mapping[str, Any], keys: frozenset[str]) -> bool:
    """Whether a table is a level without a label, rather than labels with their levels."""
    if factor == "variances":
        return is_lone_sweep(given)
    if factor == "means":
        # Lists under `k` and a misspelt `spacing` were not meant as two sets of means.
        spelt = (get_close_matches(key.lower(), keys, 1, 0.8) for key in given)
        if keys <= given.keys() or (len(given) == 2 and set(chain(*spelt)) == keys):
            return True
    # Under a label, a number is no level of these factors, and a list is one of means alone.
    kinds = (int, float) if factor == "means" else (int, float, list)
    numbers = [key for key, each in given.items() if type(each) in kinds or is_sweep(each)]
    return not keys.isdisjoint(numbers)


def check_lengths(factors: Mapping[str, Levels[Any]], place: str) -> None:
    lengths = {len(means): label for label, means in factors["means"].values.items()}
    for factor in ("weights", "variances"):
        for (label, level), k in product(factors[factor].values.items(), lengths):
            if isinstance(level, tuple) and len(level) != k:
                ways = "each k can have an arm of its own" if len(lengths) > 1 else ""
                if factor == "variances" and not ways:
                    ways = f"to try each number in turn, write {{ sweep = {list(level)} }}"
                raise InputError(
                    f"{place}: {factor}.{label} has {len(level)} entries, but means.{lengths[k]} "
                    f"has {k}{ways and '; '}{ways}"
                )


def written(factor: str, level: Any) -> Any:
    """A level as a spec would state it in full."""
    if factor in ("family", "recording"):
        return level.model_dump(exclude_defaults=True) or {"family": "normal"}.get(factor, "exact")
    return list(level) if isinstance(level, tuple) else level
