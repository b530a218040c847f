"""The fits of one sample, and what is reported of them."""

import sys
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from tqdm import tqdm

from mixstudy.errors import InputError
from mixstudy.fitting import api
from mixstudy.fitting.result import Fit
from mixstudy.methods.settings import Settings
from mixstudy.metrics.labels import PARAMETERS
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.readers.samples import Sample, blaming

LIKELY = 0.05  # the least posterior probability of a k whose components are reported
_MOST_K_SHOWN = 3
CRITERIA = ("dic", "waic", "mean_deviance")


@dataclass(frozen=True)
class Request:
    """What to fit to each sample."""

    method: Settings
    compared: list[Settings]  # known-k fits to set beside it
    prior: Prior
    seed: int = 1
    log: bool = False
    resolution: float | None = None
    censor_below: float | None = None
    censor_above: float | None = None

    def recording(self, sample: Sample) -> dict[str, Any]:
        names = ("resolution", "censor_below", "censor_above", "log")
        return {"censored": sample.sides} | {name: getattr(self, name) for name in names}

    def check(self, sample: Sample) -> None:
        """Refuse now whatever a fit would refuse later, naming the file's own rows."""
        with blaming(f"in {sample.name!r}", ", "):
            lifted = (sample.sides <= 0) & ((self.censor_below or 0) > 0)
            if self.log and len(bad := np.flatnonzero((sample.values <= 0) & ~lifted)):
                raise InputError(
                    f"row {sample.rows[bad[0]]}: {sample.values[bad[0]]:g} has no logarithm "
                    f"({len(bad):,} of {len(sample.values):,} values are not positive). Censor "
                    "them with a positive --censor-below, drop them with --missing, or omit --log"
                )
            observations = observe(sample.values, **self.recording(sample))
        for method in (self.method, *self.compared):
            try:
                method.check(len(observations), self.prior, observations.coarsened)
            except ValueError as fault:
                raise InputError(str(fault)) from None


def _parameters(mixtures: xr.Dataset) -> dict[str, Floats]:
    return {name: mixtures[f"component_{name}"].to_numpy() for name in PARAMETERS}


@dataclass(eq=False)
class Analysis:
    sample: Sample
    request: Request
    fit: Fit
    known_k: dict[int, xr.Dataset] = field(default_factory=dict)  # the compared fits' summaries
    best_known: Fit | None = None  # the one of them with the lowest DIC

    @property
    def scale_name(self) -> str:
        return f"log({self.sample.name})" if self.request.log else self.sample.name

    @property
    def has_draws(self) -> bool:
        return self.fit.posterior.draws is not None

    @cached_property
    def sides(self) -> Ints:
        """-1 and 1 for the values censored below and above, by their cells or by the options."""
        sides, values, request = self.sample.sides, self.sample.values, self.request
        floor = -np.inf if request.censor_below is None else request.censor_below
        below = (sides < 0) | ((sides == 0) & (values <= floor))
        return np.where(below, -1, np.isposinf(self.fit.observations.upper)).astype(np.int64)

    @cached_property
    def k_table(self) -> pd.DataFrame:
        """Every k's probabilities; the prior and posterior are NaN if k is known."""
        summary, known = self.fit.summary, self.request.method.known_k
        return pd.DataFrame(
            {
                "k": summary["k"].to_numpy(),
                "prior": np.nan if known else np.exp(self.fit.prior.log_k_probabilities()),
                **{name: summary[name].to_numpy() for name in ("p_k", "p_k_se", "p_filled")},
            }
        )

    @cached_property
    def components(self) -> dict[int, xr.Dataset]:
        """The relabelled draws of each likely k."""
        if not self.has_draws:
            return {}
        likely = {self.fit.modal_k, *self.k_table["k"][self.k_table["p_k"] >= LIKELY]}
        drawn = likely.intersection(np.unique(self.fit.sampled.draws.k).tolist())
        return {int(k): self.fit.components(int(k)) for k in sorted(drawn)}

    @property
    def shown_k(self) -> list[int]:
        """The likeliest of the likely k, which are printed and drawn."""
        p_k = self.k_table.set_index("k")["p_k"]
        return sorted(sorted(self.components, key=lambda k: -p_k[k])[:_MOST_K_SHOWN])

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each likely k, parameter and component."""
        rows = []
        for k, draws in self.components.items():
            parameters = _parameters(draws)
            for name, values in (parameters | {"sd": np.sqrt(parameters["variance"])}).items():
                lower, median, upper = np.quantile(values, (0.025, 0.5, 0.975), axis=0)
                place = {"k": k, "parameter": name, "component": np.arange(1, k + 1)}
                moments = {"mean": values.mean(axis=0), "sd": values.std(axis=0)}
                quantiles = {"median": median, "lower": lower, "upper": upper}
                rows.append(pd.DataFrame(place | moments | quantiles))
        return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()

    @cached_property
    def best_points(self) -> pd.DataFrame:
        """The mode and the approximate MLE of each likely k, each in the order of its means."""
        rows = [
            pd.DataFrame(
                {"k": k, "point": name, "component": np.arange(1, k + 1)}
                | _parameters(point)
                | {"deviance": float(point["deviance"])}
            )
            for k in self.components
            for name, point in (("mode", self.fit.mode(k)), ("mle", self.fit.mle(k)))
        ]
        return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()

    @cached_property
    def geometric_means(self) -> pd.DataFrame:
        """Under `log`, exp of each mean's posterior mean and of its interval's ends."""
        if not self.request.log or self.estimates.empty:
            return pd.DataFrame()
        means = self.estimates[self.estimates["parameter"] == "mean"]
        with np.errstate(over="ignore"):
            levels = {name: np.exp(means[name]) for name in ("mean", "lower", "upper")}
        table = means[["k", "component"]].assign(**levels)
        return table.rename(columns={"mean": "geometric_mean"}).reset_index(drop=True)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The criteria of the main fit, whose k is NaN if unknown, and of those compared."""
        summaries = [self.fit.summary, *self.known_k.values()]
        return pd.DataFrame(
            {
                "k": pd.array([self.request.method.known_k, *self.known_k], "Int64"),
                **{name: [float(each[name]) for each in summaries] for name in CRITERIA},
                "reliable": [not each.attrs["problems"] for each in summaries],
            }
        )

    @cached_property
    def classification(self) -> pd.DataFrame:
        """Each value's row in the file, its likeliest component at the modal k, and why."""
        sample, probabilities = self.sample, self.fit.classify().to_numpy()
        return pd.DataFrame(
            {
                "row": sample.rows,
                **({"column": sample.columns} if sample.columns else {}),
                "value": sample.values,
                "censored": pd.Categorical.from_codes(
                    self.sides + 1, pd.Index(["below", "no", "above"])
                ),
                "component": probabilities.argmax(axis=1) + 1,
                **{f"p_{j}": column for j, column in enumerate(probabilities.T, 1)},
            }
        )


def _fit(sample: Sample, request: Request, method: Settings) -> Fit:
    title = f"{sample.name!r}, k {f'= {method.known_k}' if method.known_k else 'unknown'}"
    at_terminal = sys.stderr.isatty()
    with tqdm(
        desc=f"Fitting {title}",
        bar_format="{desc}: {percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}",
        mininterval=0.1 if at_terminal else 10,
        miniters=0,
    ) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        settings = method.model_dump() | request.recording(sample)
        return api.fit(
            sample.values, prior=request.prior, seed=request.seed, progress=show, **settings
        )


def analyse(sample: Sample, request: Request) -> Analysis:
    analysis = Analysis(sample, request, _fit(sample, request, request.method))
    for method in request.compared:
        fit = _fit(sample, request, method)
        analysis.known_k[fit.modal_k] = fit.summary
        if not analysis.best_known or fit.values["dic"] < analysis.best_known.values["dic"]:
            analysis.best_known = fit
    return analysis
