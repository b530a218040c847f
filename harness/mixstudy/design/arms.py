"""A study's arms: each a full cross of its own factors, priors and methods."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from mixstudy.design.generators import Generator, read_generator
from mixstudy.design.levels import Levels, parsed
from mixstudy.design.mixtures import check_lengths, count_coordinates, read_factor
from mixstudy.design.scenario import Population, Scenario
from mixstudy.errors import InputError
from mixstudy.schema import Count, Table, fold_keyword, unknown_name
from mixstudy.store.manifest import MAIN, Label
from mixstudy.store.names import MIXTURE_FACTORS

_COMMON = ("recording", "n")
_OF_SAMPLES = [*MIXTURE_FACTORS, *_COMMON, "generator"]


class _ArmExtent(Table):
    replicates: Count | None = None
    priors: list[str] | None = Field(default=None, min_length=1)
    methods: list[str] | None = Field(default=None, min_length=1)


@dataclass(frozen=True)
class Choices:
    """A study's priors or methods, and the labels that each name in the spec stands for."""

    levels: Levels[Any]
    names: Mapping[str, list[str]]

    def chosen(self, names: list[str] | None, kind: str, place: str) -> Levels[Any]:
        if names is None:
            return self.levels
        for name in names:
            if name not in self.names and name not in self.levels.values:
                raise InputError(f"{place}.{kind}s: {unknown_name(kind, name, list(self.names))}")
        labels = (label for name in names for label in self.names.get(name, [name]))
        return self.levels.only(list(dict.fromkeys(labels)))


@dataclass(frozen=True)
class Arm:
    factors: dict[str, Levels[Any]]  # in the cube's order, ending with n, prior and method
    generator: Generator | None
    replicates: int

    @property
    def size(self) -> int:
        return self.replicates * math.prod(len(each.values) for each in self.factors.values())

    def level(self, factor: str, labels: Mapping[str, Label]) -> Any:
        return self.factors[factor].values[labels[factor]]

    def replicates_for(self, method: str) -> int:
        own: int | None = self.factors["method"].values[method].replicates
        return min(own or self.replicates, self.replicates)

    def true_ks(self) -> set[int]:
        """Those that are known before a sample is drawn."""
        if self.generator is None:
            return set(map(len, self.factors["means"].values.values()))
        return {population.k or 1 for _, _, population in self._builtin_populations()}

    def dimensions(self) -> dict[int, dict[str, list[Label]]]:
        """Each d that is known before a sample is drawn, and the labels that give it."""
        if self.generator is None:
            levels = self.factors["means"].values
            given = [("means", label, count_coordinates(levels[label])) for label in levels]
        else:
            every = [(name, label, x.d or 1) for name, label, x in self._builtin_populations()]
            deciding = {name for name, _, d in every if d != every[0][2]}
            given = [each for each in every if each[0] in deciding or not deciding]
        found: dict[int, dict[str, list[Label]]] = {}
        for factor, label, d in given:
            found.setdefault(d, {}).setdefault(factor, []).append(label)
        return found

    def _builtin_populations(self) -> Iterator[tuple[str, Label, Population]]:
        """For each level of each factor of a built-in generator, with the others at their first."""
        first = {factor: next(iter(each.values)) for factor, each in self.factors.items()}
        for factor in self.generator.keywords if self.generator and self.generator.builtin else ():
            for label in self.factors[factor].values:
                yield factor, label, self.population(first | {factor: label})

    def population(self, labels: Mapping[str, Label]) -> Population:
        if self.generator:
            return self.generator.population(self._generator_factors(labels))
        return Scenario(*(self.level(factor, labels) for factor in MIXTURE_FACTORS))

    def sample_factors(self, labels: Mapping[str, Label]) -> dict[str, Any]:
        """What a metric is told of a cell: labels, swept numbers, and a generator's arguments."""
        stated = _COMMON if self.generator else (*MIXTURE_FACTORS, *_COMMON)
        numbers = {
            f"{factor}_{key}": along.get(labels[factor], math.nan)
            for factor in stated
            for key, along in self.factors[factor].swept.items()
        }
        return (
            {factor: labels[factor] for factor in stated}
            | numbers
            | self._generator_factors(labels)
        )

    def _generator_factors(self, labels: Mapping[str, Label]) -> dict[str, Any]:
        keywords = self.generator.keywords if self.generator else {}
        return {key: self.level(factor, labels) for factor, key in keywords.items()}


def read_arms(
    design: dict[str, Any],
    arms: dict[str, dict[str, Any]],
    replicates: int,
    priors: Choices,
    methods: Choices,
) -> dict[str, Arm]:
    read = {}
    for name, own in _tables(design, arms):
        place = "design" if own is None else f"arms.{name}"
        own = dict(own or {})
        limits = {key: own.pop(key) for key in _ArmExtent.model_fields if key in own}
        limits |= {
            key: [limits[key]] for key in ("priors", "methods") if type(limits.get(key)) is str
        }
        extent = parsed(_ArmExtent.model_validate, limits, place)
        table = _inherited(design, own) | own
        places = {
            key: f"{place if key in own else 'design'}.{key}" for key in [*table, *_OF_SAMPLES]
        }
        generator, factors = _factors_of_samples(table, places, place)
        factors["prior"] = priors.chosen(extent.priors, "prior", place)
        factors["method"] = methods.chosen(extent.methods, "method", place)
        read[name] = Arm(factors, generator, extent.replicates or replicates)
        _check_dimensions(read[name], places)
    return read


def _check_dimensions(arm: Arm, places: Mapping[str, str]) -> None:
    for d in arm.dimensions():
        if (n := min(arm.factors["n"].values)) <= d:
            raise InputError(f"{places['n']}: {d} coordinates need at least {d + 1} rows, not {n}")
        for label, recording in arm.factors["recording"].values.items():
            if fault := recording.fault_for(d):
                raise InputError(f"{places['recording']}.{label}: {fault}")


def _tables(
    design: dict[str, Any], arms: dict[str, dict[str, Any]]
) -> Iterator[tuple[str, dict[str, Any] | None]]:
    """Each arm's own table; None for the one that is [design] itself."""
    for key in design.keys() & _ArmExtent.model_fields:
        raise InputError(f"design.{key}: belongs at the top of the spec, or in an arm")
    for_generators = "means" not in design and any("generator" in arm for arm in arms.values())
    if "generator" not in design and not for_generators:
        _refuse_unknown_keys(design, "design", _OF_SAMPLES)
    if not arms or ("n" in design and design.keys() & {"means", "generator"}):
        if MAIN in arms:
            raise InputError(f"arms.{MAIN}: [design] is complete, and so runs as the arm {MAIN}")
        yield MAIN, None
    for name, arm in arms.items():
        if not name.strip(". ") or "/" in name or not name.isprintable():
            raise InputError(f"arms: {name!r} cannot name an arm; use a plain name with no slash")
        yield name, arm


def _inherited(design: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """The keys of [design] that suit an arm's way of making samples."""
    if "generator" in design:
        same = fold_keyword(own.get("generator")) == fold_keyword(design["generator"])
        whole = same if "generator" in own else "means" not in own
        return design if whole else {key: design[key] for key in _COMMON if key in design}
    if "generator" in own:
        return {key: value for key, value in design.items() if key not in MIXTURE_FACTORS}
    return {key: value for key, value in design.items() if key in _OF_SAMPLES}


def _refuse_unknown_keys(table: Mapping[str, Any], place: str, known: list[str]) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"{place}: {unknown_name('key', key, known)}")


def _factors_of_samples(
    table: dict[str, Any], places: Mapping[str, str], place: str
) -> tuple[Generator | None, dict[str, Levels[Any]]]:
    generator = None
    if "generator" in table:
        own = {key: table[key] for key in table if key not in (*_COMMON, "generator")}
        generator, factors = read_generator(table["generator"], own, places)
    else:
        _refuse_unknown_keys(table, place, [*_OF_SAMPLES, *_ArmExtent.model_fields])
        if table.get("means") is None:
            raise InputError(f"{place}: needs means, or a generator")
        factors = {key: read_factor(key, table.get(key), places[key]) for key in MIXTURE_FACTORS}
        check_lengths(factors, place)
    if "n" not in table:
        raise InputError(f"{place}: needs n, the sample's size")
    return generator, factors | {
        key: read_factor(key, table.get(key), places[key]) for key in _COMMON
    }
