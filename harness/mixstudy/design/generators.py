"""A design's generator, and its factors."""

import keyword
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import JsonValue, TypeAdapter

from mixstudy.design.builtin_generators import GENERATORS, Builtin
from mixstudy.design.generated import check_generated
from mixstudy.design.levels import (
    LONE,
    Levels,
    check_distinct,
    is_lone_sweep,
    is_number,
    parsed,
    plain_number,
    read_levels,
    swept_numbers,
)
from mixstudy.design.scenario import Population
from mixstudy.errors import InputError
from mixstudy.limits import MAX_GENERATOR_FACTORS
from mixstudy.methods.functions import load_function
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats
from mixstudy.schema import fold_keyword, unknown_name
from mixstudy.store.names import fault_in_name

_as_json = TypeAdapter(JsonValue).validate_python


@dataclass(frozen=True)
class Generator:
    name: str  # a built-in one's, or "module:function"
    keywords: dict[str, str]  # by the name of each factor in the cube

    @property
    def builtin(self) -> type[Builtin] | None:
        return GENERATORS.get(self.name)

    def load(self) -> Callable[..., Any]:
        return load_function(self.name, ["n", "rng"], self.keywords.values())

    def population(self, factors: Mapping[str, Any]) -> Population:
        if self.builtin:
            return self.builtin.model_validate(factors).population()
        return _Generated(self.name, self.load(), factors)


def read_generator(
    name: Any, given: Mapping[str, Any], places: Mapping[str, str]
) -> tuple[Generator, dict[str, Levels[Any]]]:
    """The generator, and its factors by their names in the cube. `places` is by key of the spec."""
    place = places["generator"]
    if not isinstance(name, str) or not (":" in name or fold_keyword(name) in GENERATORS):
        cause = unknown_name("generator", name, list(GENERATORS))
        raise InputError(f'{place}: {cause}; your own is written "module:function"')
    if len(given) > MAX_GENERATOR_FACTORS:
        raise InputError(f"{place}: takes at most {MAX_GENERATOR_FACTORS} factors")
    keywords = {}
    for key in given:
        if not (key.isidentifier() and key.isascii()) or keyword.iskeyword(key) or key == "rng":
            raise InputError(f"{places[key]}: cannot be a keyword argument of the generator")
        factor = f"generator_{key}" if fault_in_name(key) else key
        if factor in keywords:
            raise InputError(f"{places[key]}: two factors would be named {factor!r}")
        keywords[factor] = key
    generator = Generator(
        name if ":" in name else fold_keyword(name), dict(sorted(keywords.items()))
    )
    if generator.builtin:
        _check_keys(generator.builtin, given, places)
    factors = {
        factor: _read_factor(given[key], places[key]) for factor, key in generator.keywords.items()
    }
    if builtin := generator.builtin:
        first = {key: next(iter(factors[name].values.values())) for name, key in keywords.items()}
        for factor, key in keywords.items():
            for value in factors[factor].values.values():
                parsed(builtin.model_validate, first | {key: value}, _table_of(places, key))
    return generator, factors


def _table_of(places: Mapping[str, str], key: str) -> str:
    return places[key].removesuffix(f".{key}")


def _check_keys(
    builtin: type[Builtin], given: Mapping[str, Any], places: Mapping[str, str]
) -> None:
    fields = builtin.model_fields
    for key in (key for key in given if key not in fields):
        cause = unknown_name("key", key, list(fields))
        raise InputError(f"{_table_of(places, key)}: {cause}")
    if missing := [key for key in fields if fields[key].is_required() and key not in given]:
        raise InputError(f"{places['generator']}: needs {' and '.join(missing)} beside it")


def _read_factor(given: Any, place: str) -> Levels[Any]:
    if is_lone_sweep(given):
        given = swept_numbers(given, place)
    if isinstance(given, Mapping):
        if "" in given:
            raise InputError(f"{place}: a label cannot be empty")
        return read_levels(given, place, _as_json)
    values = given if isinstance(given, list) else [given]
    if values and all(map(is_number, values)):
        labels: list[Any] = list(map(plain_number, values))
    elif values and all(isinstance(value, str | bool) for value in values):
        labels = [
            str(value).lower() if isinstance(value, bool) else value or LONE for value in values
        ]
    else:
        raise InputError(
            f"{place}: a factor is a list of finite numbers or of words, a table of label = value, "
            f"or one number or word, not {given!r}; to pass that whole, write {{ label = ... }}"
        )
    check_distinct(labels, place)
    return Levels(dict(zip(labels, values, strict=True)))


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _canonical(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_canonical, value))
    return plain_number(value) if is_number(value) else value


class _Generated:
    k = d = None

    def __init__(self, name: str, function: Callable[..., Any], factors: Mapping[str, Any]) -> None:
        self._name, self._function, self._factors = name, function, dict(factors)

    def values(self) -> list[Any]:
        return [self._name, _canonical(self._factors)]

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Floats, Truth]:
        return check_generated(self._function(n, rng, **deepcopy(self._factors)), n)
