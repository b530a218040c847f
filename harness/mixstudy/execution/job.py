"""What the driver, a worker and its fitting process say to one another."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from mixstudy.design.sources import Source
from mixstudy.design.spec import Study
from mixstudy.store.manifest import Manifest
from mixstudy.store.results import Results


@dataclass(frozen=True)
class Job:
    """All that is needed to compute any fit of a study, with no access to its folder."""

    study: Study
    sources: dict[str, Source]  # by method
    manifest: Manifest


class Outcome(NamedTuple):
    """The part of a batch that was done. The driver sends the rest out again."""

    results: Results
    seconds: float  # spent on those fits, start-up and compilation aside; 0 after a crash


class Notice(Enum):
    """Sent by a fitting process, which also sends a fit's time limit as it starts on it."""

    READY = auto()
    COMPILING = auto()
    COMPILED = auto()
