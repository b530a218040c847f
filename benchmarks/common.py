"""Fresh samples, timers and tables."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mixstudy.numerics.arrays import Floats

DESIGNS = {"heterogeneous": [-3.0, 0, 4, 11, 16], "homogeneous": [0.0, 2, 4, 6, 8]}
WEIGHTS, VARIANCES = [0.21, 0.51, 0.23, 0.03, 0.02], [0.22, 1.95, 0.92, 0.74, 1.13]
Result = TypeVar("Result")


def paper_sample(design: str, n: int, rng: np.random.Generator) -> Floats:
    component = rng.choice(len(WEIGHTS), n, p=WEIGHTS)
    return rng.normal(np.take(DESIGNS[design], component), np.sqrt(VARIANCES)[component])


def cpu_timed(call: Callable[..., Result], *given: Any, **named: Any) -> tuple[Result, float]:
    started = time.process_time()
    return call(*given, **named), time.process_time() - started


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values.astype(float)).mean()))


def show(title: str, table: pd.DataFrame) -> None:
    def digits(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    print(f"\n{title}\n{table.to_string(float_format=digits, na_rep='-')}", flush=True)
