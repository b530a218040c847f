"""A design's generator: its factors, and checks on what a user's function returns."""

import keyword
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import JsonValue, TypeAdapter

from mixstudy.design.builtin_generators import GENERATORS, Builtin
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
from mixstudy.limits import MAX_GENERATOR_FACTORS, MAX_K
from mixstudy.methods.functions import load_function
from mixstudy.model.columns import check_shape
from mixstudy.model.matrices import component_parameter, without_unit_axes
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats
from mixstudy.schema import fold_keyword, unknown_name
from mixstudy.store.names import fault_in_name

_PARAMETERS = ("weight", "mean", "variance")
_KEYS = ["y", "labels", "k", *_PARAMETERS, "density"]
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


def check_generated(returned: Any, n: int) -> tuple[Floats, Truth]:
    """The sample and truth that a generator's return value stands for, or else ValueError."""
    if (isinstance(returned, tuple) and len(returned) != n) or returned is None:
        raise ValueError(f"returned {type(returned).__name__}, not the sample or a dict with y")
    given = dict(returned) if isinstance(returned, Mapping) else {"y": returned}
    for key in given.keys() - set(_KEYS):
        raise ValueError(f"returned an {unknown_name('key', key, _KEYS)}")
    given = {key: value for key, value in given.items() if value is not None}
    if "y" not in given:
        raise ValueError("returned a dict without y, the sample")
    y = _numbers("y", given["y"])
    if y.ndim > 2 or len(y) != n or not y.size:
        raise ValueError(f"returned y of shape {y.shape}, not {n} numbers or {n} rows")
    check_shape(n, d := y[0].size)
    y = without_unit_axes(y.reshape(n, d), d)
    weight = _vector("weight", given["weight"]) if "weight" in given else None
    mean, variance = (_of_components(name, given, d) for name in _PARAMETERS[1:])
    parts = zip(_PARAMETERS, (weight, mean, variance), strict=True)
    counts = {name: len(part) for name, part in parts if part is not None}
    if "k" in given:
        counts["k"] = int(_whole("k", given["k"], 1)[0])
    if len(set(counts.values())) > 1:
        said = ", ".join(f"{count} in {name}" for name, count in counts.items())
        raise ValueError(f"returned different numbers of components: {said}")
    k = next(iter(counts.values()), None)
    if k is not None and not 1 <= k <= MAX_K:
        raise ValueError(f"returned {k} components; there may be from 1 to {MAX_K}")
    # Values of no component may take some of the weight.
    if weight is not None and (weight.min() <= 0 or weight.sum() > 1 + 1e-6):
        raise ValueError("returned weights that are not positive, or sum to more than 1")
    if variance is not None and d == 1 and variance.min() <= 0:
        raise ValueError("returned a variance that is not positive")
    labels = _whole("labels", given["labels"], n) if "labels" in given else None
    if labels is not None and not (labels.min() >= -1 and labels.max() < (k or MAX_K)):
        raise ValueError(
            f"returned labels from {labels.min()} to {labels.max()}; they count from 0 to "
            f"{(k or MAX_K) - 1}, with -1 for a value of no component"
        )
    if not callable(density := given.get("density")) and density is not None:
        raise ValueError("returned a density that is not a function")
    checked = density and partial(_density_at, density, d)
    return y, Truth(weight, mean, variance, labels, checked, k, checked if d == 2 else None)


def _numbers(name: str, given: Any) -> Floats:
    try:
        values = np.array(given, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"returned a {name} that is not an array of numbers") from None
    if not np.isfinite(values).all():
        raise ValueError(f"returned {name} with a NaN or infinite entry")
    return values


def _of_components(name: str, given: Mapping[str, Any], d: int) -> Floats | None:
    if name not in given:
        return None
    if d == 1 and np.ndim(given[name]) < 3:
        return _vector(name, given[name])
    values = _numbers(name, given[name])
    return component_parameter(name, values, values.shape[:1], d)


def _vector(name: str, given: Any, length: int | None = None) -> Floats:
    values = _numbers(name, given)
    if values.shape[1:] not in ((), (1,)) or len(values) != (length or len(values)):
        wanted = f"{length} numbers" if length else "a number for each component"
        raise ValueError(f"returned {name} of shape {values.shape}, not {wanted}")
    return values.ravel()


def _whole(name: str, given: Any, length: int) -> Any:
    values = _vector(name, given, length)
    if (values != np.rint(values)).any():
        raise ValueError(f"returned {name} with a fraction, where whole numbers belong")
    return values.astype(np.int64)


def _density_at(density: Callable[[Floats], Any], d: int, x: Floats) -> Floats:
    points = without_unit_axes(np.array(x, float).reshape(-1, d), d)
    values = np.asarray(density(points), float)
    if values.size != len(points) or not (values >= 0).all():
        raise ValueError("the generator's density must give a number from 0 for each x of an array")
    return values.reshape(np.shape(x)[: None if d == 1 else -1])
