"""CSV in which users' text stays text when a spreadsheet opens it."""

import re
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def not_a_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(table: pd.DataFrame, target: Path | TextIO, header: bool = True) -> None:
    """Write the table without its index, as UTF-8, with every digit of its numbers."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].map(not_a_formula, na_action="ignore")
    safe.rename(columns=not_a_formula).to_csv(
        target, index=False, header=header, lineterminator="\n"
    )
