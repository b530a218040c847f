"""The factors of a design that states its mixtures, and the two that every design has."""

import math
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from itertools import chain, product
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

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
from mixstudy.limits import MAX_D, MAX_K, MAX_N
from mixstudy.model.component_prior import parse_matrix
from mixstudy.schema import Count, Positive, Real, Table, Whole, checker, fold_keyword

_Means = Annotated[tuple[Real, ...], Field(min_length=1, max_length=MAX_K)]
_Vector = Annotated[tuple[Real, ...], Field(min_length=1, max_length=MAX_D)]
_Vectors = Annotated[tuple[_Vector, ...], Field(max_length=MAX_K)]
_Sizes = Annotated[list[Annotated[Whole, Field(ge=2, le=MAX_N)]], Field(min_length=1)]


class _Spaced(Table):
    k: Annotated[Count, Field(le=MAX_K)]
    spacing: Positive
    d: Annotated[Count, Field(le=MAX_D)] = 1


def _is_nested(given: Any) -> bool:
    return isinstance(given, list) and any(isinstance(each, list) for each in given)


def _means(given: Any) -> Any:
    if isinstance(given, Mapping):
        spaced = _Spaced.model_validate(given)
        given = [[step * spaced.spacing, *[0] * (spaced.d - 1)] for step in range(spaced.k)]
    if not _is_nested(given):
        return checker(_Means)(given)
    vectors = checker(_Vectors)(given)
    if len(lengths := sorted(set(map(len, vectors)))) > 1:
        raise ValueError(f"one mean has {lengths[0]} coordinates, and another {lengths[-1]}")
    return vectors if lengths[0] > 1 else tuple(chain(*vectors))


def count_coordinates(means: Any) -> int:
    return int(np.size(means[0]))


def _weights(given: Any) -> Any:
    if not isinstance(given, list):
        if fold_keyword(given) != "equal":
            raise ValueError(f'should be "equal" or a list that sums to 1, not {given!r}')
        return "equal"
    weights = checker(tuple[Positive, ...])(given)
    if not math.isclose(total := math.fsum(weights), 1, abs_tol=1e-6):
        raise ValueError(f"the weights sum to {total:.8g}, not 1")
    return weights


def _variances(given: Any) -> Any:
    if not _is_nested(given):
        return checker(tuple[Positive, ...] if isinstance(given, list) else Positive)(given)
    if not all(map(_is_nested, given)):
        raise ValueError(
            "should be a number, a number for each component, or a matrix for each, such as "
            "[[[1, 0], [0, 1]], [[2, 0.5], [0.5, 1]]] for two"
        )
    matrices = tuple(parsed(parse_matrix, x, f"component {j}") for j, x in enumerate(given, 1))
    if len(sizes := set(map(len, matrices))) > 1:
        raise ValueError("the matrices differ in size")
    return matrices if sizes != {1} else tuple(matrix[0][0] for matrix in matrices)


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
        sizes = parsed(checker(_Sizes), sizes if isinstance(sizes, list) else [sizes], place)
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
        needed = keys - {"d"}
        spelt = [get_close_matches(key.lower(), keys, 1, 0.8) for key in given]
        if needed <= given.keys() or (all(spelt) and set(chain(*spelt)) >= needed):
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
    dimensions = {
        count_coordinates(means): label for label, means in factors["means"].values.items()
    }
    for (label, level), d in product(factors["variances"].values.items(), dimensions):
        if np.ndim(level) == 3 and len(level[0]) != d:
            raise InputError(
                f"{place}: the matrices of variances.{label} have {len(level[0])} rows, but d is "
                f"{d} in means.{dimensions[d]}"
            )


def written(factor: str, level: Any) -> Any:
    """A level as a spec would state it in full."""
    if factor in ("family", "recording"):
        stated = level.model_dump(mode="json", exclude_defaults=True)
        return stated or {"family": "normal"}.get(factor, "exact")
    return [written(factor, each) for each in level] if isinstance(level, tuple) else level
