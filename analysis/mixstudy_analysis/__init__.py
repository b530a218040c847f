"""Summaries, figures, tables and the report: a cube in, nothing of the harness imported."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mixstudy_analysis.differences import contrast
from mixstudy_analysis.errors import AnalysisError
from mixstudy_analysis.examples import Example
from mixstudy_analysis.export import long_tables
from mixstudy_analysis.summary import summarize
from mixstudy_analysis.tables.by_method import tabulate

if TYPE_CHECKING:
    from mixstudy_analysis import plot
    from mixstudy_analysis.report.writer import write_report

__all__ = [
    "AnalysisError",
    "Example",
    "contrast",
    "long_tables",
    "plot",
    "summarize",
    "tabulate",
    "write_report",
]


def __getattr__(name: str) -> Any:
    # Drawing libraries take a second to import, which a summary should not wait for.
    if name == "plot":
        return import_module("mixstudy_analysis.plot")
    if name == "write_report":
        return import_module("mixstudy_analysis.report.writer").write_report
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
