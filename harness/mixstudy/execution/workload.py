"""What a fit's number means. The processes that run fits know of a study only through this."""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import deepcopy
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mixstudy.design.cell import Cell, Cells
from mixstudy.design.description import Sources
from mixstudy.design.importing import importable
from mixstudy.design.seeds import simulation_version
from mixstudy.design.spec import Study
from mixstudy.design.watching import Watcher
from mixstudy.errors import InputError, blaming
from mixstudy.methods.functions import describe
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.store.layout import BLOCK_FITS, Layout
from mixstudy.store.manifest import LoadedFile, Manifest, Place
from mixstudy.store.names import fault_in_name, own_names
from mixstudy.store.results import About, Measured, Results
from mixstudy.variables import VARIABLES, Status

if TYPE_CHECKING:
    from mixstudy.fitting.result import Fit


class Workload:
    """All that is needed to compute any fit of a study, with no access to its folder."""

    def __init__(self, study: Study, sources: Sources, manifest: Manifest) -> None:
        self.study, self.sources, self.layout = study, sources, Layout(manifest)
        self.simulation_version = manifest.simulation_version
        self.names = {
            name: {each.casefold(): kind for each, kind in own_names(manifest, manifest.arms[name])}
            for name in study.arms
        }

    @contextmanager
    def entered(self) -> Iterator["Work"]:
        """Import the samplers and the user's code into a fitting process, or raise InputError."""
        if self.simulation_version != simulation_version():
            raise InputError(f"NumPy {np.__version__} simulates other samples than the driver's")
        for method in self.study.methods.values():
            import_module(method.settings.module)
        watcher = Watcher(self.sources, self._settings)
        with importable(self.sources.values()), closing(watcher):
            yield Work(self, watcher)

    def _settings(self, place: Place) -> Any:
        """What the spec passes to a function."""
        if place.table == "arms":
            arm = self.study.arms[place.name]
            assert arm.generator
            return [arm.factors[factor].values for factor in arm.generator.keywords]
        return getattr(self.study, place.table)[place.name]


class FitRow(NamedTuple):
    """What one fit gave."""

    values: Mapping[str, Any]
    messages: Mapping[str, str]  # by metric, or under "" if the fit failed
    loaded: Mapping[Place, dict[str, LoadedFile]]


class Work:
    """A workload, as the process that has entered it sees it."""

    def __init__(self, workload: Workload, watcher: Watcher) -> None:
        self._workload, self._study = workload, workload.study
        self._cells = Cells(workload.study)
        self._cell = lru_cache(BLOCK_FITS)(self._build_cell)
        self._watcher = watcher
        self._despite_metric: FitRow | None = None
        self._functions: dict[Place, Callable[..., Any]] = {}
        for place in workload.sources:
            self._watcher.running = place
            with blaming(place):
                self._functions[place] = self._load(place)

    def time_limit(self, fit: int) -> float:
        return self._study.time_limit_for(self._at(fit)[1].labels["method"])

    def compute(self, fit: int) -> FitRow:
        """Whatever the method raises passes through, for the caller to judge who is to blame."""
        arm, cell, replicate = self._at(fit)
        self._despite_metric, self._watcher.running = None, Place("arms", arm)
        simulated = self._simulate(arm, cell, replicate)
        self._watcher.running = Place("methods", cell.labels["method"])
        fitted = cell.fit(replicate, simulated)
        for name in fitted.values.keys() - VARIABLES.keys():
            taken = self._workload.names[arm].get(name.casefold())
            if fault := fault_in_name(name) or (taken and f"{taken} has that name"):
                raise ValueError(f"returned an extra named {name!r}: {fault}")
        if self._study.metrics:
            return self._measured(arm, cell, fitted)
        return self._row(arm, cell, fitted.values, {})

    def failed(self, fit: int, fault: BaseException) -> FitRow:
        if self._despite_metric:
            return self._despite_metric
        arm, cell, _ = self._at(fit)
        simulating = self._watcher.running == Place("arms", arm)
        message = "its generator failed: " * simulating + self._describe(fault)
        return self._row(arm, cell, {"status": Status.FAILED}, {"": message})

    def pack(self, fits: Ints, rows: Sequence[FitRow]) -> Results:
        results, metrics = (
            Results.from_rows(fits, [row.values for row in rows]),
            self._study.metrics,
        )
        results.measured = {name: np.full(len(rows), Measured.DONE, np.int8) for name in metrics}
        for position, (fit, row) in enumerate(zip(fits.tolist(), rows, strict=True)):
            if extras := row.values.keys() - VARIABLES.keys() - metrics.keys():
                method = self._at(fit)[1].labels["method"]
                results.extras.setdefault(method, set()).update(extras)
            for name, message in row.messages.items():
                results.messages[About(fit, name)] = message
                for metric in [name] if name else metrics:
                    results.measured[metric][position] = Measured.RAISED if name else 0
            for place, files in row.loaded.items():
                results.loaded.setdefault(place, {}).update(files)
        return results

    def _row(
        self, arm: str, cell: Cell, values: Mapping[str, Any], messages: dict[str, str]
    ) -> FitRow:
        places = [Place("arms", arm), Place("methods", cell.labels["method"])]
        places += (Place("metrics", name) for name in self._study.metrics)
        return FitRow(values, messages, self._watcher.loaded_by(places))

    def _load(self, place: Place) -> Callable[..., Any]:
        if place.table == "methods":
            return self._study.methods[place.name].settings.load()
        if place.table == "metrics":
            return self._study.metrics[place.name].load()
        generator = self._study.arms[place.name].generator
        assert generator
        return generator.load()

    def _at(self, fit: int) -> tuple[str, Cell, int]:
        grid = self._workload.layout.grid_of(fit)
        replicate = (fit - grid.start) % grid.shape[-1]
        return grid.arm, self._cell(fit - replicate), replicate

    def _build_cell(self, first_fit: int) -> Cell:
        grid = self._workload.layout.grid_of(first_fit)
        return self._cells.at(grid.labels_of(first_fit), grid.arm)

    def _simulate(self, arm: str, cell: Cell, replicate: int) -> tuple[Floats, Truth]:
        simulated = cell.simulate(replicate)
        # Otherwise the methods would see different samples, and still be compared as pairs. Every
        # sample is checked, since the stray randomness may serve only a rare outlier.
        is_own = Place("arms", arm) in self._functions
        if is_own and not np.array_equal(simulated[0], cell.simulate(replicate)[0]):
            raise ValueError("it gave two samples from one stream; take all randomness from rng")
        return simulated

    def _measured(self, arm: str, cell: Cell, fit: "Fit") -> FitRow:
        values, messages, doubtful = dict(fit.values), {}, None
        assert fit.truth
        density = fit.truth.density
        for name, metric in self._study.metrics.items():
            place = self._watcher.running = Place("metrics", name)
            try:
                # What one metric changes in place must not reach the next. Functions are shared.
                own = deepcopy(fit, {id(density): density})
                own.sample = cell.sample_of(fit)
                returned = self._functions[place](own, own.sample, **deepcopy(metric.options))
                values[name] = metric.checked(returned)
            except (Exception, SystemExit) as fault:
                values[name], messages[name] = np.nan, self._describe(fault)
                doubtful = fault if isinstance(fault, MemoryError | OSError) else doubtful
        row = self._row(arm, cell, values, messages)
        if doubtful:  # it may be this process's trouble, which is for the caller to judge
            self._despite_metric = row
            raise doubtful
        return row

    def _describe(self, fault: BaseException) -> str:
        sources = self._workload.sources.values()
        files = {str(module.path) for source in sources for module in source.modules.values()}
        places = [
            f" ({Path(frame.f_code.co_filename).name}, line {line})"
            for frame, line in traceback.walk_tb(fault.__traceback__)
            if frame.f_code.co_filename in files
        ]
        return describe(fault) + "".join(places[-1:])


def failure(fit: Ints, status: Status, message: str) -> Results:
    """The result of one fit whose process did not live to report it."""
    return Results(fit, {"status": np.array([status], float)}, {About(int(fit[0])): message})
