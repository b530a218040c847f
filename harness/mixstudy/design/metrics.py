"""The entries of a spec's [metrics] table: a user's own measures of each fit."""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, JsonValue

from mixstudy.design.levels import is_sweep
from mixstudy.methods.functions import load_function
from mixstudy.schema import Table, fold_keyword, misspelling


class Metric(Table):
    callable: str
    kind: Annotated[Literal["mean", "share", "error"], BeforeValidator(fold_keyword)] = "mean"
    options: dict[str, JsonValue] = {}  # noqa: RUF012

    def load(self) -> Callable[..., Any]:
        return load_function(self.callable, ["fit", "sample"], self.options)

    def checked(self, returned: Any) -> float:
        """The number that the function's return value stands for. NaN means "does not apply"."""
        value = np.asarray(returned)
        if value.size != 1 or value.dtype.kind not in "biuf":
            what = f"{value.size} values" if value.size != 1 else type(returned).__name__
            raise ValueError(f"returned {what}, not one number")
        number = float(value.ravel()[0])
        if math.isinf(number):
            raise ValueError(f"returned {number}")
        if self.kind == "share" and (number < 0 or number > 1):
            raise ValueError("returned a number outside 0 to 1, though its kind is share")
        return number


def parse_metric(given: Any) -> Metric:
    if isinstance(given, str):
        given = {"callable": given}
    if not isinstance(given, Mapping) or "callable" not in given:
        keys = given if isinstance(given, Mapping) else ()
        missing = 'needs a callable, such as callable = "mine:error"'
        raise ValueError(misspelling(keys, ["callable"]) or missing)
    options = dict(given)
    if any(map(is_sweep, options.values())):
        raise ValueError("a metric cannot be swept; write one for each value")
    named = {key: options.pop(key) for key in ("callable", "kind") if key in options}
    return Metric(**named, options=options)
