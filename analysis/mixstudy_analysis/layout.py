"""One arm of a cube: its factors, variables and record, read once from xarray's objects."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from mixstudy_analysis.errors import AnalysisError
from mixstudy_analysis.posteriors import Floats

NOT_RUN, OK, UNRELIABLE, FAILED, TIMED_OUT = range(5)
# After its fits' dimensions, a variable may have k, or component and then perhaps dimension.
AXES = ("k", "component", "dimension")
# Every arm's factors end so. Those before these make up its true distribution.
COMMON_FACTORS = ("recording", "n", "prior", "method")
NOT_A_CUBE = "expected a cube, as mixstudy.load returns it, with its `status` variable"
LOST_ATTRIBUTES = "this cube has lost its attributes; open it with mixstudy.load"

_LAST_DIMENSIONS = ("n", "prior", "estimator", "replicate")
_SWEPT_VALUES = re.compile(r"(?:(?:^|,? )[\w.\[\]-]+=[\w.+-]+)+$")
# Columns of our tables, which a generator's factor must not pose as.
_TAKEN = {"arm", "method", "measure", "estimate", "mcse", "lower", "upper", "baseline", "scenario"}
_TAKEN |= {"n_used", "n_unreliable", "n_failed", "n_timed_out", "parameter", "rate", "components"}
_TAKEN |= {"estimand", "truth", "conf_low", "conf_high", "se", "series", "x", "y"}


def stem(label: str) -> str:
    """A swept level's label without its numbers: `ladder` for `ladder spacing=2`."""
    return _SWEPT_VALUES.sub("", label)


@dataclass(frozen=True)
class Levels:
    """The levels of one factor that are in view."""

    dimension: str  # the cube's name for the factor
    labels: list[Any]
    positions: Sequence[int]  # along that dimension
    stored: int  # the dimension's length
    numbers: dict[str, Floats] = field(default_factory=dict)  # swept, one for each level

    def take(self, chosen: Sequence[int]) -> "Levels":
        return replace(
            self,
            labels=[self.labels[at] for at in chosen],
            positions=[self.positions[at] for at in chosen],
            numbers={name: values[list(chosen)] for name, values in self.numbers.items()},
        )

    def only(self, labels: Sequence[Any]) -> "Levels":
        place = {label: at for at, label in enumerate(self.labels)}
        return self.take([place[label] for label in labels])


@dataclass(frozen=True)
class Arm:
    """A full cross of factors. Narrowing it to some levels reads nothing."""

    name: str | None
    factors: dict[str, Levels]
    replicates: Levels
    axes: dict[str, list[int]]  # the labels of k, component and dimension
    variables: dict[str, xr.Variable]
    axis_of: dict[str, str | None]  # for each of the variables
    attrs: Mapping[Any, Any]
    study: dict[str, Any]  # the resolved spec and the runs; empty if the attributes are lost

    @property
    def dimensions(self) -> list[Levels]:
        return [*self.factors.values(), self.replicates]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of its cells."""
        return tuple(len(levels.labels) for levels in self.factors.values())

    @property
    def methods(self) -> list[str]:
        return self.factors["method"].labels

    def with_levels(self, changed: Mapping[str, Levels]) -> "Arm":
        return replace(self, factors=self.factors | dict(changed))

    def only(self, labels: Mapping[str, Sequence[Any]]) -> "Arm":
        return self.with_levels({name: self.factors[name].only(labels[name]) for name in labels})

    def source(self) -> str:
        """What decides its samples, apart from its factors."""
        return json.dumps([self.study.get("seed"), self.study.get("design", {}).get("generator")])

    def meanings(self) -> dict[str, dict[Any, str]]:
        """What each level of the design stands for: two arms may use one label for two things."""
        meanings = {}
        for factor, levels in self.factors.items():
            if factor not in ("prior", "method"):
                given = self.study.get("design", {}).get(levels.dimension)
                values = given if isinstance(given, dict) else {}
                meanings[factor] = {
                    label: _meaning(levels.dimension, values.get(str(label), label))
                    for label in levels.labels
                }
        return meanings

    def records(self, attribute: str) -> Iterator[dict[str, Any]]:
        """The entries of `failures` or `true_densities` in view, under our names for factors."""
        names = {levels.dimension: name for name, levels in self.factors.items()}
        in_view = {name: set(levels.labels) for name, levels in self.factors.items()}
        in_view["replicate"] = set(self.replicates.labels)
        for given in json.loads(self.attrs.get(attribute, "[]")):
            entry = {names.get(key, key): value for key, value in given.items()}
            if all(entry[name] in labels for name, labels in in_view.items() if name in entry):
                yield entry


def _meaning(factor: str, level: Any) -> str:
    """One text for every way to write a level that leads to the same samples."""

    def shares(weights: Sequence[float]) -> list[float]:
        return [weight / math.fsum(weights) for weight in weights]

    def number(text: str) -> float:
        value = float(text)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value

    if factor == "weights" and isinstance(level, list):
        equal = shares([1 / len(level)] * len(level))
        level = "equal" if shares(level) == equal else shares(level)
    elif factor == "variances" and isinstance(level, list):
        if np.ndim(level) == 3:
            numbers = np.array(level)[:, :1, :1]
            if np.array_equal(level, numbers * np.eye(len(level[0]))):
                level = numbers.ravel().tolist()
        if np.ndim(level) == 1 and len(set(level)) == 1:
            level = level[0]
    return json.dumps(json.loads(json.dumps(level), parse_float=number), sort_keys=True)


def read_arm(node: xr.Dataset | xr.DataTree, name: str | None = None) -> Arm:
    """A dimension that a selection reduced to one label still counts as a factor."""
    variables = {str(key): variable for key, variable in node.variables.items()}
    if "status" not in variables:
        raise AnalysisError(NOT_A_CUBE)
    study = json.loads(node.attrs.get("study", "{}"))
    spanned = [str(dimension) for dimension in variables["status"].dims]
    coordinates = [str(key) for key in node.coords]
    scalars = [key for key in coordinates if not variables[key].ndim and key not in AXES]
    lost = [key for key in scalars if key != "planned" and not _owner(key, scalars, study)]
    if lost or tuple(spanned[-len(_LAST_DIMENSIONS) :]) != _LAST_DIMENSIONS:
        leading = [key for key in coordinates if key in (*spanned, *lost)]
        dimensions = [*(key for key in leading if key not in _LAST_DIMENSIONS), *_LAST_DIMENSIONS]
    else:
        dimensions = spanned
    for dimension in (*dimensions, *spanned):
        if dimension not in variables:
            raise AnalysisError(
                f"the cube has no labels for {dimension!r}; open it with mixstudy.load, and "
                "select without drop=True"
            )
    numbers: dict[str, dict[str, Floats]] = {dimension: {} for dimension in dimensions}
    for key in coordinates:
        along = variables[key].dims
        owner = str(along[0]) if len(along) == 1 else None if along else _owner(key, scalars, study)
        if owner in numbers and key != owner and variables[key].dtype.kind in "iuf":
            numbers[owner][key] = np.asarray(variables[key], np.float64).ravel()
    *factors, replicates = (_levels(each, variables[each], numbers[each]) for each in dimensions)
    axes = {axis: _labels(variables[axis]) for axis in AXES if axis in node.dims}
    if "k" in axes and axes["k"] != list(range(1, len(axes["k"]) + 1)):
        del axes["k"]  # a posterior with gaps cannot be scored
    fits = frozenset(spanned)
    allowed = {fits: None} | {fits | {axis}: axis for axis in axes.keys() - {"dimension"}}
    allowed[fits | {"component", "dimension"}] = "component"
    axis_of = {
        key: allowed[over]
        for key, variable in variables.items()
        if (over := frozenset(map(str, variable.dims))) in allowed and key not in numbers
    }
    return Arm(
        name=study.get("arm") or name,
        factors={column_of(levels.dimension): levels for levels in factors},
        replicates=replicates,
        axes=axes,
        variables={key: variables[key] for key in axis_of},
        axis_of=axis_of,
        attrs=node.attrs,
        study=study,
    )


def column_of(dimension: str) -> str:
    """The name in tables and figures of one of the cube's dimensions."""
    if dimension == "estimator":
        return "method"
    return f"generator_{dimension}" if dimension in _TAKEN else dimension


def _owner(name: str, scalars: Sequence[str], study: Mapping[str, Any]) -> str | None:
    """The factor of a swept number, once a selection has parted it from its dimension."""
    if name in study.get("design", ()):
        return None
    for factor in scalars:
        if name.startswith("method_" if factor == "estimator" else f"{factor}_"):
            return factor
    return None


def _labels(coordinate: xr.Variable) -> list[Any]:
    if isinstance(coordinate, xr.IndexVariable):  # by its index, which is quicker
        return list(coordinate.to_index().tolist())
    return list(coordinate.values.ravel().tolist())


def _levels(dimension: str, coordinate: xr.Variable, numbers: dict[str, Floats]) -> Levels:
    labels = _labels(coordinate)
    if not labels:
        raise AnalysisError(f"the selection leaves no level of {dimension!r}")
    return Levels(dimension, labels, range(len(labels)), len(labels), numbers)
