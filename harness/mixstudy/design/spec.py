"""A study as its author states it, checked before any work."""

import os
import re
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from mixstudy.design.arms import Arm, Choices, read_arms
from mixstudy.design.levels import Levels, parsed, read_levels
from mixstudy.design.methods import prior_table, read_methods
from mixstudy.design.metrics import parse_metric
from mixstudy.errors import InputError, blaming
from mixstudy.methods.settings import Settings
from mixstudy.model.prior import Prior, laid_over
from mixstudy.schema import Count, Positive, Table, Whole, fold_keyword, plain_errors, read_toml
from mixstudy.store.layout import check_size
from mixstudy.store.manifest import MAIN
from mixstudy.store.names import fault_in_name

_Name = Annotated[str, Field(min_length=1)]


def _check_name(name: str) -> str:
    if not name.strip(". ") or len(name.encode()) > 200 or re.search(r"[/\\\x00-\x1f]", name):
        raise ValueError(f"{name!r} cannot name a folder; use a short name with no slash")
    return name


class _Outline(Table):
    name: Annotated[str, AfterValidator(_check_name)]
    seed: Annotated[Whole, Field(ge=0)]
    replicates: Count
    time_limit: Positive = 3600.0
    design: dict[str, Any] = Field(default={})
    arms: dict[str, dict[str, Any]] = Field(default={})
    priors: Any = Field(default={"default": {}})
    methods: dict[_Name, Any]
    metrics: dict[str, Any] = Field(default={})
    labels: dict[str, _Name] = Field(default={})


class _StatedPrior(NamedTuple):
    written: dict[str, Any]
    prior: Prior


def _parse_prior(given: Any) -> _StatedPrior:
    return _StatedPrior(prior_table(given), Prior.model_validate(given))


def _plain(value: Any) -> Any:
    """A spec from Python, in the types that a TOML file gives."""
    if isinstance(value, Prior):
        value = value.written()
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple | range) else value


class Study:
    """A validated spec. It takes the keys of a spec file, and raises InputError on a fault."""

    def __init__(self, /, **spec: Any) -> None:
        with plain_errors():
            outline = _Outline(**_plain(spec))
        self.name, self.seed, self._time_limit = outline.name, outline.seed, outline.time_limit
        self.folder = Path.cwd()  # where the user's functions are sought first

        priors = outline.priors
        if not isinstance(priors, Mapping):
            priors = {fold_keyword(priors) if isinstance(priors, str) else "": priors}
        self._priors = read_levels(priors, "priors", _parse_prior)
        methods, method_names = read_methods(outline.methods)
        self.arms = read_arms(
            outline.design,
            outline.arms,
            outline.replicates,
            Choices(self._priors, _names_of(self._priors)),
            Choices(methods, method_names),
        )
        check_size(sum(arm.size for arm in self.arms.values()))
        used = {label for arm in self.arms.values() for label in arm.factors["method"].values}
        self.methods = {label: each for label, each in methods.values.items() if label in used}
        self.metrics = {
            name: parsed(parse_metric, given, f"metrics.{name}")
            for name, given in outline.metrics.items()
        }
        for name in self.metrics:
            if fault := fault_in_name(name):
                raise InputError(f"metrics.{name}: cannot be a metric's name: {fault}")
        self.labels = outline.labels

        self._overlaid: dict[tuple[str, str], Prior] = {}
        most = max(outline.replicates, *(arm.replicates for arm in self.arms.values()))
        for label, method in self.methods.items():
            if (method.replicates or 0) > most:
                raise InputError(
                    f"methods.{label}.replicates is {method.replicates}, but the study has only "
                    f"{most}"
                )
        for name, arm in self.arms.items():
            self._check_methods(arm, "" if name == MAIN else f", in arm {name}")

    def prior_for(self, prior: str, method: str | None = None) -> Prior:
        """A prior of the study, with any of the method's own laid over it."""
        written, whole = self._priors.values[prior]
        if method is None or (own := self.methods[method].prior) is None:
            return whole
        if (prior, method) not in self._overlaid:
            place = f"methods.{method}.prior"
            both = laid_over(written, own)
            self._overlaid[prior, method] = parsed(Prior.model_validate, both, place)
        return self._overlaid[prior, method]

    def settings_for(self, method: str, k_true: int | None) -> Settings:
        settings = self.methods[method].settings
        told = self.methods[method].told_true_k
        return settings.model_copy(update={"k": k_true}) if told else settings

    def time_limit_for(self, method: str) -> float:
        return self.methods[method].time_limit or self._time_limit

    def _check_methods(self, arm: Arm, where: str) -> None:
        levels = {factor: each.values for factor, each in arm.factors.items()}
        coarsenings = {recording.coarsens for recording in levels["recording"].values()}
        true_ks: list[int | None] = [*arm.true_ks()] or [None]
        dimensions = list(arm.dimensions())  # a user's generator tells its d only with a sample
        for label, method in levels["method"].items():
            priors = {name: self.prior_for(name, label) for name in levels["prior"]}
            for (name, prior), d in product(priors.items(), dimensions):
                place = f"methods.{label}.prior" if method.prior else f"priors.{name}"
                prior.for_dimension(d, place)
            for k in true_ks if method.told_true_k else [None]:
                settings = self.settings_for(label, k)
                for n, prior, coarsened in product(levels["n"], priors.values(), coarsenings):
                    with blaming(f"methods.{label}{where}", faults=ValueError):
                        if not dimensions:
                            settings.check(n, prior, coarsened)
                        for d in dimensions:
                            settings.check_sample(n, d, prior, coarsened)


def _names_of(levels: Levels[Any]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for label in levels.values:
        names.setdefault(levels.stem(label), []).append(label)
    return names


Spec = Study | Mapping[str, Any] | str | os.PathLike[str]


def read_study(spec: Spec) -> Study:
    """The study in a TOML file or a dict. A file's study is named after it by default."""
    if isinstance(spec, Study):
        return spec
    if isinstance(spec, Mapping):
        return Study(**{str(key): value for key, value in spec.items()})
    path = Path(spec)
    table = {"name": path.stem} | read_toml(path)
    with blaming(path):
        study = Study(**table)
    study.folder = path.resolve().parent
    return study
