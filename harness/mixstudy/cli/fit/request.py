"""What the command is asked to fit to each sample, and the running of those fits."""

import sys
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from mixstudy.errors import InputError
from mixstudy.fitting.engine import fit_observations
from mixstudy.fitting.result import Fit
from mixstudy.methods.settings import Settings
from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.readers.samples import Sample, blaming


@dataclass(frozen=True)
class Request:
    method: Settings
    compared: list[Settings]  # known-k fits to set beside it
    prior: Prior
    seed: int
    log: bool
    resolution: float | None
    censor_below: float | None
    censor_above: float | None
    groups: int | None
    plug_in: bool
    label: str | None

    def observe(self, sample: Sample) -> Observations:
        """Refuse now whatever a fit would refuse later, naming the file's own rows."""
        with blaming(f"in {sample.name!r}", ", "):
            lifted = (sample.sides <= 0) & ((self.censor_below or 0) > 0)
            if self.log and len(bad := np.flatnonzero((sample.values <= 0) & ~lifted)):
                raise InputError(
                    f"row {sample.rows[bad[0]]}: {sample.values[bad[0]]:g} has no logarithm "
                    f"({len(bad):,} of {len(sample.values):,} values are not positive). Censor "
                    "them with a positive --censor-below, drop them with --missing, or omit --log"
                )
            limits = self.censor_below, self.censor_above
            observations = observe(sample.values, self.resolution, *limits, sample.sides, self.log)
        for method in (self.method, *self.compared):
            try:
                method.check_sample(
                    len(observations), observations.d, self.prior, observations.coarsened
                )
            except ValueError as fault:
                raise InputError(str(fault)) from None
        return observations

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
