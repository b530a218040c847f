"""What a fit found, as plain tables and arrays, and the tables that follow from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mixstudy_analysis.measures import PARAMETERS
from mixstudy_analysis.posteriors import Floats

CRITERIA = ("dic", "waic", "mean_deviance")
SIDES = ("below", "no", "above")  # of censoring
_MOST_K_SHOWN = 3
_NEGLIGIBLE = 0.0005


@dataclass(eq=False)
class Findings:
    """Datasets are as `mixstudy.Fit` gives them, on the fitted scale."""

    name: str
    label: str  # of the figures' axes
    log: bool
    # row, [column], value, and censored (one of SIDES); then, as fitted, x between lower and upper.
    # Vectors have row, value_NAME for each coordinate, and x, the first as fitted.
    sample: pd.DataFrame
    dropped: int
    notes: Sequence[str]  # on how the values were recorded, and what was fitted
    known_k: int | None
    modal_k: int
    common_variance: bool
    prior_k: Floats
    summary: xr.Dataset
    problems: Sequence[str]
    remarks: list[str]  # on k
    plug_in: bool  # whether values are classified at the posterior means
    criterion: str | None = None  # that chooses k, if the method is maximum likelihood
    has_k: bool = True  # if not, every k here is a number of filled components
    # Of vectors: each coordinate's name and label, and the (n, d) sample as fitted.
    coordinates: Sequence[str] = ()
    labels: Sequence[str] = ()
    vectors: Floats = field(default_factory=lambda: np.empty((0, 0)))
    is_correlated: bool = False  # whether the model lets coordinates covary
    # The rest is empty for a method that gives no draws.
    components: dict[int, xr.Dataset] = field(default_factory=dict)  # of each likely k
    points: dict[tuple[int, str], xr.Dataset] = field(default_factory=dict)  # "mode" and "mle"
    probabilities: Floats = field(default_factory=lambda: np.empty((0, 0)))  # at the modal k
    groups: xr.Dataset | None = None
    groups_asked: int | None = None
    group_remarks: list[str] = field(default_factory=list)
    compared: dict[int, xr.Dataset] = field(default_factory=dict)  # known-k fits' summaries

    @property
    def is_point(self) -> bool:
        return self.criterion is not None

    @property
    def count(self) -> str:
        """The name of what is counted, among the draws' variables."""
        return "k" if self.has_k else "filled"

    def condition(self, *ks: int) -> str:
        listed = ", ".join(map(str, ks))
        return f"k = {listed}" if self.has_k else f"{listed} filled component{'s' * (ks != (1,))}"

    @property
    def answer(self) -> "pd.Series[float]":
        """The posterior of what is counted."""
        return self.k_table.set_index("k")[f"p_{self.count}"]

    @property
    def scale_name(self) -> str:
        return f"log({self.name})" if self.log else self.name

    def original(self, fitted: Floats) -> Floats:
        return np.exp(np.clip(fitted, -700, 700)) if self.log else fitted

    @property
    def censored(self) -> dict[str, int]:
        sides = self.sample.get("censored", pd.Series())
        return {side: int((sides == side).sum()) for side in SIDES[::2]}

    @cached_property
    def k_table(self) -> pd.DataFrame:
        """Every k's probabilities; the prior and posterior are NaN unless k is estimated."""
        names = ("p_k", "p_k_se", "p_filled", "p_filled_se")
        found = {name: self.summary[name].to_numpy() for name in names}
        prior = np.nan if self.known_k or not self.has_k else self.prior_k
        return pd.DataFrame({"k": self.summary["k"].to_numpy(), "prior": prior, **found})

    @cached_property
    def criteria_table(self) -> pd.DataFrame:
        """BIC and ICL of each k up to the last that has an optimum; NaN where one has none."""
        table = self.summary[["bic", "icl"]].to_dataframe()
        return table.loc[self.known_k : table["bic"].last_valid_index()].reset_index()

    @property
    def visible_k(self) -> pd.DataFrame:
        """The table of k without its negligible ends, or the columns that do not apply."""
        table = self.k_table.dropna(axis="columns", how="all")
        visible = table["k"][table.filter(["p_k", "p_filled"]).max(axis="columns") >= _NEGLIGIBLE]
        # A short range is shown whole, since a k that is ruled out is a finding too.
        return table if len(table) <= 6 else table[table["k"].between(visible.min(), visible.max())]

    @property
    def shown_k(self) -> list[int]:
        """The likeliest of the likely k, which are printed and drawn."""
        most = 1 if self.coordinates else _MOST_K_SHOWN
        return sorted(sorted(self.components, key=lambda k: -self.answer[k])[:most])

    def _parameters(self, mixtures: xr.Dataset) -> Iterator[tuple[dict[str, Any], Floats]]:
        """What names each parameter, and its values, whose last axis runs over the components."""
        weight, mean, variance = (mixtures[f"component_{name}"].to_numpy() for name in PARAMETERS)
        if not self.coordinates:
            found = {"weight": weight, "mean": mean, "variance": variance, "sd": np.sqrt(variance)}
            yield from (({"parameter": name}, values) for name, values in found.items())
            return

        def named(parameter: str, *places: int) -> dict[str, Any]:
            first, second, *_ = *(self.coordinates[at] for at in places), None, None
            return {"parameter": parameter, "coordinate": first, "coordinate_2": second}

        places, variances = range(len(self.coordinates)), variance.diagonal(axis1=-2, axis2=-1)
        sds = np.sqrt(variances)
        yield named("weight"), weight
        for name, values in (("mean", mean), ("variance", variances), ("sd", sds)):
            yield from ((named(name, at), values[..., at]) for at in places)
        for a, b in combinations(places if self.is_correlated else (), 2):
            yield named("correlation", a, b), variance[..., a, b] / (sds[..., a] * sds[..., b])

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each likely k, parameter and component."""
        rows = []
        for k, draws in self.components.items():
            for names, values in self._parameters(draws):
                lower, median, upper = np.quantile(values, (0.025, 0.5, 0.975), axis=0)
                place = {"k": k, **names, "component": np.arange(1, k + 1)}
                moments = {"mean": values.mean(axis=0), "sd": values.std(axis=0)}
                quantiles = {"median": median, "lower": lower, "upper": upper}
                spreads = dict.fromkeys(("sd", "lower", "upper") if self.is_point else (), np.nan)
                rows.append(pd.DataFrame(place | moments | quantiles | spreads))
        return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()

    @cached_property
    def best_points(self) -> pd.DataFrame:
        """The mode and the approximate MLE of each likely k, each in the order of its means."""
        rows = []
        for (k, name), point in self.points.items():
            place = {"k": k, "point": name, "component": np.arange(1, k + 1)}
            found = [each for each in self._parameters(point) if each[0]["parameter"] != "sd"]
            if self.coordinates:  # a row for each number
                parts = [names | {"value": values} for names, values in found]
            else:
                parts = [{names["parameter"]: values for names, values in found}]
            rows += [
                pd.DataFrame(place | x | {"deviance": float(point["deviance"])}) for x in parts
            ]
        return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()

    @cached_property
    def geometric_means(self) -> pd.DataFrame:
        """Under `log`, exp of each mean's posterior mean and of its interval's ends."""
        if not self.log or self.estimates.empty:
            return pd.DataFrame()
        means = self.estimates[self.estimates["parameter"] == "mean"]
        levels = {
            name: self.original(means[name].to_numpy()) for name in ("mean", "lower", "upper")
        }
        table = means.filter(["k", "coordinate", "component"]).assign(**levels)
        return table.rename(columns={"mean": "geometric_mean"}).reset_index(drop=True)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The criteria of the main fit, whose k is NaN if unknown, and of those compared."""
        summaries = [self.summary, *self.compared.values()]
        names = (*CRITERIA, "dic_se", "waic_se")
        return pd.DataFrame(
            {
                "k": pd.array([self.known_k, *self.compared], "Int64"),
                **{name: [float(each[name]) for each in summaries] for name in names},
                "reliable": [not each.attrs["problems"] for each in summaries],
            }
        )

    @cached_property
    def classification(self) -> pd.DataFrame:
        """Each value's row in the file, its likeliest group and component, and why."""
        table = self.sample.drop(columns=["x", "lower", "upper"], errors="ignore")
        if self.groups is not None:
            chances = self.groups["probability"].to_numpy()
            table = table.assign(
                group=chances.argmax(axis=1) + 1, group_probability=chances.max(axis=1)
            )
        each = {f"p_{j}": column for j, column in enumerate(self.probabilities.T, 1)}
        return table.assign(component=self.probabilities.argmax(axis=1) + 1, **each)

    @cached_property
    def group_table(self) -> pd.DataFrame:
        """Each group's size and share, and the cut-off above it in the original units."""
        if self.groups is None:
            return pd.DataFrame()
        groups, ends = self.groups, ("", "_lower", "_upper")
        counts = np.bincount(self.classification["group"] - 1, minlength=groups.sizes["group"])
        shares = {f"share{end}": groups[f"share{end}"].to_numpy() for end in ends}
        cuts = {f"cut{end}": self.original(groups[f"cut{end}"].to_numpy()) for end in ends}
        table = pd.DataFrame({"group": groups["group"].to_numpy(), "count": counts} | shares)
        return table.join(pd.DataFrame(cuts | {"presence": groups["presence"].to_numpy()}))

    @cached_property
    def class_counts(self) -> pd.DataFrame:
        classified = self.classification.assign(p=self.probabilities.max(axis=1))
        ends: dict[str, Any] = {"smallest": ("value", "min"), "largest": ("value", "max")}
        counts: pd.DataFrame = classified.groupby("component").agg(
            count=("p", "size"),
            **({} if self.coordinates else ends),
            mean_probability=("p", "mean"),
        )
        counts = counts.reindex(pd.RangeIndex(1, self.modal_k + 1, name="component"))
        return counts.fillna({"count": 0}).astype({"count": int}).reset_index()


def across_samples(several: Sequence[Findings]) -> pd.DataFrame | None:
    """The geometric means at each sample's modal k, if there are several samples' to show."""
    if len(several) == 1 or several[0].geometric_means.empty:
        return None
    return pd.concat(
        means[means["k"] == each.modal_k].assign(column=each.name)[["column", *means.columns]]
        for each in several
        for means in [each.geometric_means]
    )
