"""What the command is asked to fit to each sample, and the running of those fits."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from mixstudy.errors import InputError, blaming
from mixstudy.fitting.engine import fit_observations
from mixstudy.fitting.result import Fit
from mixstudy.methods.settings import Settings
from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.readers.samples import FileSample


@dataclass(frozen=True)
class FitRequest:
    method: Settings
    compared: list[Settings]  # known-k fits to set beside it
    prior: Prior
    seed: int
    log: bool
    resolution: float | tuple[float, ...] | None
    censor_below: float | None
    censor_above: float | None
    groups: int | None
    plug_in: bool
    labels: Sequence[str]

    def observe(self, sample: FileSample) -> Observations:
        """Refuse now whatever a fit would refuse later, naming the file's own rows."""
        limits = self.censor_below, self.censor_above
        if sample.coordinates:
            for name, values, sides in zip(
                sample.coordinates, sample.values.T, sample.sides.T, strict=True
            ):
                with blaming(f"in {name!r}", ", "):
                    self._check_coordinate(values, sides, sample.rows)
            table = pd.DataFrame(sample.values, columns=sample.coordinates)
            observations = observe(table, self.resolution, *limits, log=self.log)
        else:
            with blaming(f"in {sample.name!r}", ", "):
                lifted = (sample.sides <= 0) & ((self.censor_below or 0) > 0)
                advice = "Censor them with a positive --censor-below, drop them with --missing"
                self._check_logarithms(np.where(lifted, 1, sample.values), sample.rows, advice)
                observations = observe(
                    sample.values, self.resolution, *limits, sample.sides, self.log
                )
        for method in (self.method, *self.compared):
            with blaming(faults=ValueError):
                method.check_sample(
                    len(observations), observations.d, self.prior, observations.coarsened
                )
        return observations

    def _check_logarithms(self, values: Floats, rows: Ints, advice: str) -> None:
        if self.log and len(bad := np.flatnonzero(values <= 0)):
            raise InputError(
                f"row {rows[bad[0]]}: {values[bad[0]]:g} has no logarithm ({len(bad):,} of "
                f"{len(values):,} values are not positive). {advice}, or omit --log"
            )

    def _check_coordinate(self, values: Floats, sides: Ints, rows: Ints) -> None:
        if len(censored := np.flatnonzero(sides)):
            raise InputError(
                f"row {rows[censored[0]]}: the value is censored ({len(censored):,} of "
                f"{len(values):,} are), and a coordinate of a vector cannot be. Leave this column "
                "out, or fit the columns one at a time, without --joint"
            )
        self._check_logarithms(values, rows, "Drop them with --missing")

    def fit(self, name: str, observations: Observations, method: Settings) -> Fit:
        with tqdm(
            desc=f"Fitting {name!r}, k {f'= {method.known_k}' if method.known_k else 'unknown'}",
            bar_format="{desc}: {percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}",
            mininterval=0.1 if sys.stderr.isatty() else 10,
            miniters=0,
        ) as bar:

            def show(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            rng = np.random.default_rng(self.seed)
            return fit_observations(observations, method, self.prior, rng, progress=show)
