"""What a results folder holds: its arms, factors and variables, and the meaning of each label.

A spec is described by the same model, so extending a folder and merging two are one operation.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializationInfo,
    ValidationInfo,
    field_serializer,
    field_validator,
)

from mixstudy.variables import VARIABLES

FORMAT_VERSION = 2
MAIN = "main"  # the arm of a spec's own [design]
ALGORITHM, SOURCE = "algorithm_version", "source_fingerprint"
FROM_PRESET = "from_preset"  # a prior's keys whose values are for scalars, and grow with d

Label = Any  # text or a number; as a key of a table it is always text


def digest(*values: Any) -> bytes:
    return blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=16).digest()


def new_token() -> str:
    return uuid4().hex


def portable_path(path: str | Path, start: str | Path) -> str:
    """Relative to `start`, so that the two can move together, unless it is on another drive."""
    with suppress(ValueError):
        path = os.path.relpath(path, start)
    return Path(path).as_posix()


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="constants")


class Column(Record):
    """A variable of the cube."""

    definition: str
    axes: list[str] = []  # after the replicate; an arm that lacks one of them leaves it out
    zero_padded: bool = False
    kind: str | None = None  # how to summarise a user's own variable


class LoadedFile(Record):
    """A module of the user's that a function was seen to load as it ran."""

    digest: str
    path: str  # from the folder of the function's own module
    absolute: str | None = None  # None if only the workers could see it
    disputed: bool = False  # the last run found other code under its name, and stopped


class Definition(Record):
    """What a prior, a method, a generator or a metric means."""

    value: dict[str, Any]
    implied: list[str] = []  # keys of `value` at their defaults, which another release may lack
    # Renewed with the meaning, and part of each checksum, so no older number passes as this one's.
    edition: str = Field(default_factory=new_token)
    folder: str | None = None  # of the user's code; absolute here, and relative in the file
    loaded: dict[str, LoadedFile] = {}

    @field_validator("folder")
    @classmethod
    def _absolute(cls, folder: str | None, info: ValidationInfo) -> str | None:
        return os.path.normpath(info.context / folder) if folder and info.context else folder

    @field_serializer("folder")
    def _relative(self, folder: str | None, info: SerializationInfo) -> str | None:
        return portable_path(folder, info.context) if folder and info.context else folder


class Method(Definition):
    told_true_k: bool = False
    priors: dict[str, Definition] = {}  # what its own `prior` makes of each prior of the study
    releases: list[str] = []  # those that made its fits, with the newest last
    extras: list[str] = []


class Plan(Record):
    """What one spec asked for: the cross of `labels`, with each method's number of replicates."""

    labels: dict[str, list[Label]]
    replicates: dict[str, int]
    metrics: list[str] = []

    def covers(self, other: "Plan") -> bool:
        return (
            all(count <= self.replicates.get(name, 0) for name, count in other.replicates.items())
            and all(set(each) <= set(self.labels[name]) for name, each in other.labels.items())
            and set(other.metrics) <= set(self.metrics)
        )


class Storage(Record):
    """Where an arm's chunks lie. A rewrite fills the other slot, and then the manifest turns."""

    group: str = ""
    slot: Literal["default", "v2"] = "default"  # Zarr's two ways of naming a chunk's file
    chunks: dict[str, int] = {}
    fits: int = 0  # at least so many are stored: finding fewer shows that files were lost


class Arm(Record):
    """A full cross of factors, whose last two are `prior` and `method`."""

    axes: dict[str, list[Label]]  # each factor's labels in stored order
    order: dict[str, list[Label]]  # and in the spec's
    design: dict[str, dict[str, Any]]  # the value of each label, but for n, priors and methods
    swept: dict[str, dict[str, dict[str, float]]] = {}  # by factor, key and label
    generator: Definition | None = None
    keywords: dict[str, str] = {}  # the name under which the generator takes each factor
    sizes: dict[str, int]  # of the replicate axis, and of the variables' own axes
    plans: list[Plan]
    storage: Storage = Field(default_factory=Storage)


class Place(NamedTuple):
    """The table of a spec that holds a definition. A generator's is that of its arm."""

    table: Literal["priors", "methods", "metrics", "arms"]
    name: str

    def __str__(self) -> str:
        if self.table != "arms":
            return f"{self.table}.{self.name}"
        return f"{arm_place(self.name)}.generator"


def arm_place(arm: str) -> str:
    return "design" if arm == MAIN else f"arms.{arm}"


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    name: str
    seed: int
    simulation_version: str
    priors: dict[str, Definition] = {}
    methods: dict[str, Method] = {}
    metrics: dict[str, Definition] = {}
    labels: dict[str, str] = {}
    arms: dict[str, Arm] = {}
    variables: dict[str, Column] = {}  # the built-in ones
    releases: dict[str, dict[str, int]] = {}  # the versions of the built-in variables in each
    runs: list[dict[str, Any]] = []
    # Renewed whenever a reader that goes by the last manifest could misread the chunks.
    generation: str = Field(default_factory=new_token)

    @property
    def has_arms(self) -> bool:
        return any(name != MAIN for name in self.arms)

    @property
    def has_vectors(self) -> bool:
        """Or may have: a user's generator need not tell of its coordinates."""
        return any(
            "dimension" in arm.sizes or (arm.generator and SOURCE in arm.generator.value)
            for arm in self.arms.values()
        )

    def definitions(self) -> Iterator[tuple[Place, Definition]]:
        for table in ("priors", "methods", "metrics"):
            yield from ((Place(table, name), each) for name, each in getattr(self, table).items())
        for name, arm in self.arms.items():
            if arm.generator:
                yield Place("arms", name), arm.generator

    def definition(self, place: Place) -> Definition | None:
        found: Definition | Arm | None = getattr(self, place.table).get(place.name)
        return found.generator if isinstance(found, Arm) else found

    def extras_of(self, arm: Arm) -> list[str]:
        return sorted({name for label in arm.axes["method"] for name in self.methods[label].extras})

    def columns_of(self, arm: Arm) -> dict[str, Column]:
        extra = Column(definition="Returned by a plug-in as an extra", kind="mean")
        metrics = {
            name: Column(definition=f"Given by {each.value['callable']}", kind=each.value["kind"])
            for name, each in sorted(self.metrics.items())
        }
        return self.variables | dict.fromkeys(self.extras_of(arm), extra) | metrics

    def redefined(self, method: str) -> set[str]:
        """The variables that the release behind a method's fits computed in another way."""
        versions = self.releases[self.methods[method].releases[-1]]
        return {
            name
            for name, variable in VARIABLES.items()
            if versions.get(name, variable.version) != variable.version
        }

    def predated(self, method: str) -> set[str]:
        """The variables that some fits of a method may lack only because they are older."""
        releases = [self.releases[each] for each in self.methods[method].releases]
        return {
            name
            for name, variable in VARIABLES.items()
            if any(release.get(name) != variable.version for release in releases)
        }


def builtin_columns() -> dict[str, Column]:
    return {
        name: Column(
            definition=variable.definition,
            axes=list(variable.axes),
            zero_padded=variable.zero_padded,
        )
        for name, variable in VARIABLES.items()
    }


def release_of(versions: Iterable[tuple[str, int]]) -> dict[str, dict[str, int]]:
    """An entry for `Manifest.releases`."""
    table = dict(versions)
    return {digest(table).hex()[:12]: table}
