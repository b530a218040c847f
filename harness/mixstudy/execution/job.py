"""What a fit's number means. The processes that run fits know of a study only through this."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mixstudy.design.cell import Cell
from mixstudy.design.seeds import simulation_version
from mixstudy.design.sources import Source, importable
from mixstudy.design.spec import Study
from mixstudy.errors import InputError
from mixstudy.methods.plugin import Plugin, describe
from mixstudy.methods.settings import PluginCall
from mixstudy.numerics.arrays import Ints
from mixstudy.store.manifest import BLOCK_FITS, Manifest
from mixstudy.store.results import Results as Results
from mixstudy.variables import Status


@dataclass(frozen=True)
class Job:
    """All that is needed to compute any fit of a study, with no access to its folder."""

    study: Study
    sources: dict[str, Source]  # by method
    manifest: Manifest

    @contextmanager
    def entered(self) -> Iterator["Work"]:
        """Import the methods into a fitting process, or raise InputError."""
        if self.manifest.simulation_version != simulation_version():
            raise InputError(f"NumPy {np.__version__} simulates other samples than the driver's")
        with importable(self.sources.values()):
            for label, method in self.study.methods.items():
                if not isinstance(method.settings, PluginCall):
                    import_module(method.settings.module)
                    continue
                try:
                    Plugin(method.settings)
                except InputError as fault:
                    raise InputError(f"methods.{label}: {fault}") from None
            yield Work(self)


class Row(NamedTuple):
    """What one fit gave."""

    values: Mapping[str, Any]
    message: str = ""


class Work:
    """A job, as the process that has entered it sees it."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._cell = lru_cache(BLOCK_FITS)(self._build_cell)

    def time_limit(self, fit: int) -> float:
        return self._cell(fit // self._job.manifest.shape[-1])[1]

    def compute(self, fit: int) -> Row:
        """Whatever the method raises passes through, for the caller to judge who is to blame."""
        position, replicate = divmod(fit, self._job.manifest.shape[-1])
        return Row(self._cell(position)[0].fit(replicate).values)

    def failed(self, fit: int, fault: BaseException) -> Row:
        return Row({"status": Status.FAILED}, describe(fault) + self._place_in_plugin(fault))

    def pack(self, fits: Ints, rows: Sequence[Row]) -> Results:
        results = Results.from_rows(fits, [row.values for row in rows], self._job.manifest.sizes)
        results.messages = {
            fit: row.message for fit, row in zip(fits.tolist(), rows, strict=True) if row.message
        }
        return results

    def _build_cell(self, position: int) -> tuple[Cell, float]:
        study, manifest = self._job.study, self._job.manifest
        labels = manifest.labels_at(np.unravel_index(position, manifest.shape[:-1]))
        return Cell(study, labels), study.time_limit_for(labels["method"])

    def _place_in_plugin(self, fault: BaseException) -> str:
        sources = self._job.sources.values()
        files = {str(module.path) for source in sources for module in source.modules.values()}
        places = [
            f" ({Path(frame.f_code.co_filename).name}, line {line})"
            for frame, line in traceback.walk_tb(fault.__traceback__)
            if frame.f_code.co_filename in files
        ]
        return places[-1] if places else ""


def failure(fit: Ints, status: Status, message: str) -> Results:
    """The result of one fit whose process did not live to report it."""
    return Results(fit, {"status": np.array([status], float)}, {int(fit[0]): message})
