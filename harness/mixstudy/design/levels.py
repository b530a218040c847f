"""A factor's levels, with each `{ sweep = [...] }` spelt out."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from mixstudy.errors import InputError
from mixstudy.limits import MAX_SWEPT_LEVELS
from mixstudy.schema import plain_errors
from mixstudy.store.manifest import Label

T = TypeVar("T")
Path = tuple[str | int, ...]  # of a number within a level

LONE = "default"  # the label of a level that is given none


@dataclass
class Levels(Generic[T]):
    values: dict[Label, T] = field(default_factory=dict)
    swept: dict[str, dict[str, float]] = field(default_factory=dict)  # by key, then label
    stems: dict[str, str] = field(default_factory=dict)  # the label that a spelt-out level had

    def stem(self, label: str) -> str:
        return self.stems.get(label, label)

    def only(self, labels: list[str]) -> "Levels[T]":
        swept = {
            key: {label: numbers[label] for label in labels if label in numbers}
            for key, numbers in self.swept.items()
        }
        return Levels(
            {label: self.values[label] for label in labels},
            {key: numbers for key, numbers in swept.items() if numbers},
            {label: self.stems[label] for label in labels if label in self.stems},
        )


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def is_sweep(value: Any) -> bool:
    return isinstance(value, Mapping) and value.keys() == {"sweep"}


def is_lone_sweep(given: Any) -> bool:
    """A table of levels may have one labelled `sweep`, so only a list counts."""
    return is_sweep(given) and isinstance(given["sweep"], list)


def plain_number(number: float) -> float:
    """2 and 2.0 are one level."""
    return int(number) if number == int(number) and abs(number) < 2**53 else number


def swept_numbers(given: Mapping[str, Any], place: str) -> list[float]:
    numbers = given["sweep"]
    if not (isinstance(numbers, list) and numbers and all(map(is_number, numbers))):
        raise InputError(
            f"{place}: a sweep is a list of numbers, as in {{ sweep = [1, 2, 4] }}, not {given!r}"
        )
    check_distinct(numbers, place)
    return numbers


def check_distinct(values: list[Any], place: str) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise InputError(f"{place}: {value!r} is given twice")
        seen.add(value)


def parsed(parse: Callable[[Any], T], given: Any, place: str) -> T:
    """`parse(given)`, with any fault as an InputError that names its place."""
    try:
        return parse(given)
    except ValidationError:
        with plain_errors(place, sweeps=True):
            raise
    except ValueError as fault:
        raise InputError(f"{place}: {fault}") from None


def read_levels(given: Mapping[str, Any], place: str, parse: Callable[[Any], T]) -> Levels[T]:
    """The label "" stands for a lone level that has none."""
    if not given:
        raise InputError(f"{place}: needs at least one entry")
    levels: Levels[T] = Levels()
    for stem, level in given.items():
        here = f"{place}.{stem}" if stem else place
        sweeps = dict(sorted(_sweeps_in(level, (), here), key=lambda each: _key(each[0])))
        if len(levels.values) + math.prod(map(len, sweeps.values())) > MAX_SWEPT_LEVELS:
            raise InputError(f"{here}: its sweeps pass the limit of {MAX_SWEPT_LEVELS:,} levels")
        keys = list(map(_key, sweeps))
        check_distinct(keys, f"{here}: among its swept numbers' names")
        for numbers in product(*sweeps.values()):
            words = (f"{key}={plain_number(each)}" for key, each in zip(keys, numbers, strict=True))
            label = " ".join([stem, *words] if stem else words) or LONE
            if label in levels.values:
                raise InputError(f"{place}: two entries are named {label!r}")
            value = level
            for path, key, number in zip(sweeps, keys, numbers, strict=True):
                value = _with(value, path, number)
                levels.swept.setdefault(key, {})[label] = float(number)
                levels.stems[label] = stem
            levels.values[label] = parsed(parse, value, here)
    return levels


def _key(path: Path) -> str:
    steps = (f"entry{step + 1}" if isinstance(step, int) else step for step in path)
    return "_".join(steps) or "value"


def _sweeps_in(value: Any, path: Path, place: str) -> Iterator[tuple[Path, list[float]]]:
    if is_sweep(value):
        yield path, swept_numbers(value, ".".join([place, *map(str, path)]))
    elif isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _sweeps_in(inner, (*path, step), place)


def _with(value: Any, path: Path, number: float) -> Any:
    if not path:
        return number
    copy = value.copy()
    copy[path[0]] = _with(value[path[0]], path[1:], number)
    return copy
