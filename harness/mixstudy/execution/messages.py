"""What a fitting process says to its worker, and a worker to the driver."""

from enum import Enum, auto
from typing import NamedTuple

from mixstudy.store.results import Results


class BatchDone(NamedTuple):
    """The part of a batch that was done. The driver sends the rest out again."""

    results: Results
    seconds: float  # spent on those fits, start-up and compilation aside; 0 after a crash


class Notice(Enum):
    """Sent by a fitting process, which also sends each fit's place in the batch and time limit."""

    READY = auto()
    COMPILING = auto()
    COMPILED = auto()


class Handover(NamedTuple):
    """A process doubts its own health, and asks that a new one take up its batch from here."""

    progress: bytes  # which only a fitting process reads
