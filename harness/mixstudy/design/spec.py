"""A study as its author states it, checked before any work."""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from mixstudy.design.design import Design, Levels
from mixstudy.design.methods import Methods
from mixstudy.errors import InputError
from mixstudy.limits import MAX_FITS
from mixstudy.methods.settings import PluginCall, Settings
from mixstudy.model.prior import Prior
from mixstudy.schema import Count, Positive, Table, Whole, plain_errors
from mixstudy.store.factors import FACTORS


def _check_name(name: str) -> str:
    if not name.strip(". ") or len(name.encode()) > 200 or re.search(r"[/\\\x00-\x1f]", name):
        raise ValueError(f"{name!r} cannot name a folder; use a short name with no slash")
    return name


class Study(Table):
    """A validated spec. It takes the keys of a spec file, and raises InputError on a fault."""

    name: Annotated[str, AfterValidator(_check_name)]
    seed: Annotated[Whole, Field(ge=0)]
    replicates: Count
    time_limit: Positive = 3600.0
    design: Design
    priors: Levels[Prior] = Field(default_factory=lambda: {"default": Prior.model_validate({})})
    methods: Methods

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    def __init__(self, /, **spec: Any) -> None:
        with plain_errors():
            super().__init__(**spec)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        for label, method in self.methods.items():
            if (method.replicates or 0) > self.replicates:
                raise ValueError(
                    f"methods.{label}.replicates is {method.replicates}, but the study has only "
                    f"{self.replicates}"
                )
        check_cube_size(math.prod(map(len, self.labels().values())), self.replicates)
        return self

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        true_ks = {len(means) for means in self.design.means.values()}
        coarsenings = {recording.coarsens for recording in self.design.recording.values()}
        for label, k in product(self.methods, true_ks):
            settings = self.settings_for(label, k)
            if isinstance(settings, PluginCall):
                continue
            for n, prior, coarsened in product(self.design.n, self.priors.values(), coarsenings):
                try:
                    settings.check(n, prior, coarsened)
                except ValueError as fault:
                    raise ValueError(f"methods.{label}: {fault}") from None
        return self

    @property
    def folder(self) -> Path:
        """Where plug-ins are sought first: the spec file's folder, or else the working folder."""
        return self._folder

    def labels(self) -> dict[str, list[Any]]:
        levels: dict[str, Any] = dict(self.design) | {"prior": self.priors, "method": self.methods}
        return {factor: list(levels[factor]) for factor in FACTORS}

    def settings_for(self, method: str, k_true: int) -> Settings | PluginCall:
        settings = self.methods[method].settings
        if settings.needs_k and settings.known_k is None:
            return settings.model_copy(update={"k": k_true})
        return settings

    def replicates_for(self, method: str) -> int:
        return self.methods[method].replicates or self.replicates

    def time_limit_for(self, method: str) -> float:
        return self.methods[method].time_limit or self.time_limit


Spec = Study | Mapping[str, Any] | str | os.PathLike[str]


def check_cube_size(cells: int, replicates: int) -> None:
    if cells * replicates > MAX_FITS:
        raise InputError(
            f"{cells:,} cells of {replicates:,} replicates make {cells * replicates:,} fits, and "
            f"one study holds at most {MAX_FITS:,}; split it into several"
        )


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as fault:
        raise InputError(f"{path}: {fault.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as fault:
        raise InputError(f"{path}: not valid TOML: {fault}") from None


def read_study(spec: Spec) -> Study:
    """The study in a TOML file or a dict. A file's study is named after it by default."""
    if isinstance(spec, Study):
        return spec
    if isinstance(spec, Mapping):
        return Study(**{str(key): value for key, value in spec.items()})
    path = Path(spec)
    table = {"name": path.stem} | read_toml(path)
    try:
        study = Study(**table)
    except InputError as fault:
        raise InputError(f"{path}: {fault}") from None
    study._folder = path.resolve().parent
    return study
