"""Fresh samples, timers and tables."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mixstudy.numerics.arrays import Floats

DESIGNS = {"heterogeneous": [-3.0, 0, 4, 11, 16], "homogeneous": [0.0, 2, 4, 6, 8]}
WEIGHTS, VARIANCES = [0.21, 0.51, 0.23, 0.03, 0.02], [0.22, 1.95, 0.92, 0.74, 1.13]
TRUE_K = {1: 5, 2: 3, 5: 4, 10: 4}  # by d
# Miller and Harrison's design: each component's weight, mean and covariance.
_PAIRS = (
    (0.45, (4, 4), ((1, 0), (0, 1))),
    (0.3, (7, 4), ((1.35, 1.15), (1.15, 1.35))),
    (0.25, (6, 2), ((3, 0), (0, 0.1))),
)
Result = TypeVar("Result")


def paper_sample(design: str, n: int, rng: np.random.Generator) -> Floats:
    component = rng.choice(len(WEIGHTS), n, p=WEIGHTS)
    return rng.normal(np.take(DESIGNS[design], component), np.sqrt(VARIANCES)[component])


def vector_sample(d: int, n: int, rng: np.random.Generator) -> Floats:
    """Miller and Harrison's design if d is 2; else unit normals, each pair 4 apart."""
    noise = rng.normal(size=(n, d))
    if d > 2:
        return noise + np.sqrt(8) * np.eye(d)[rng.integers(TRUE_K[d], size=n)]
    weights, means, covariances = map(np.array, zip(*_PAIRS, strict=True))
    component = rng.choice(len(weights), n, p=weights)
    roots = np.linalg.cholesky(covariances)[component]
    return means[component] + np.einsum("iab,ib->ia", roots, noise)


def cpu_timed(call: Callable[..., Result], *given: Any, **named: Any) -> tuple[Result, float]:
    started = time.process_time()
    return call(*given, **named), time.process_time() - started


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values.astype(float)).mean()))


def show(title: str, table: pd.DataFrame) -> None:
    def digits(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    print(f"\n{title}\n{table.to_string(float_format=digits, na_rep='-')}", flush=True)


def show_ratios(title: str, rows: pd.DataFrame) -> None:
    """Geometric means for each case, each level of the first label, and all, of a row a sample."""
    labels, cases = rows.index.names, rows.groupby(rows.index.names, sort=False)
    table, blank = cases.agg(geometric_mean), [""] * (len(labels) - 2)
    table["worst sample"], table["compared"] = cases["ratio"].min(), cases["ratio"].count()
    for level, part in [*rows.groupby(labels[0], sort=False), ("all", rows)]:
        extras = part["ratio"].min(), part["ratio"].count()
        table.loc[(level, "all", *blank), :] = [*part.agg(geometric_mean), *extras]
    show(f"{title}; geometric means", table.rename(columns={"ratio": "times faster"}))
