"""Write the report's files."""

import re
from base64 import b64encode
from collections.abc import Sequence
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Unpack

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from mixstudy_analysis.arms import Cube
from mixstudy_analysis.csvfile import write_csv
from mixstudy_analysis.errors import AnalysisError, require
from mixstudy_analysis.examples import Example
from mixstudy_analysis.layout import LOST_ATTRIBUTES
from mixstudy_analysis.limit import limit_notice
from mixstudy_analysis.plot.scene import Options, Scene
from mixstudy_analysis.progress import progress
from mixstudy_analysis.report.comparisons import COMPARED, ENDINGS, comparison_tables
from mixstudy_analysis.report.description import (
    DESCRIPTION_NAMES,
    description_tables,
    failure_table,
    failures_of,
    metric_error_table,
    version_table,
)
from mixstudy_analysis.report.figures import FIGURE_NAMES, OWN_PREFIX, draw_figures
from mixstudy_analysis.summary import summarize
from mixstudy_analysis.tables.contents import LEGEND
from mixstudy_analysis.tables.formats import save_table
from mixstudy_analysis.tables.topics import TABLE_NAMES, measure_tables
from mixstudy_analysis.theme import save

MOST_ROWS = 1000  # of a table; summary.csv has no limit
OPEN_ROWS = 40  # a longer table starts folded


def _remove_earlier(folder: Path) -> None:
    """An earlier report's figure may no longer apply. Files of other names are the user's."""
    own = f"{OWN_PREFIX}[a-z0-9_]+"
    compared = [name + ending for name in (*COMPARED, own) for ending in ENDINGS]
    for subfolder, names, endings in (
        ("figures", (*FIGURE_NAMES, own), r"(-\d+)?\.(png|pdf|csv)"),
        ("tables", (*TABLE_NAMES, *DESCRIPTION_NAMES, *compared), r"(-\d+)?\.(tex|md)"),
    ):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
        for path in (folder / subfolder).iterdir():
            if re.fullmatch(f"({'|'.join(names)}){endings}", path.name):
                path.unlink()


def write_report(
    cube: Cube,
    folder: str | PathLike[str],
    examples: Sequence[Example] = (),
    notes: Sequence[str] = (),
    baseline: str | None = None,
    **options: Unpack[Options],
) -> Path:
    """Write index.html, summary.csv, failures.csv, figures/ and tables/; return the page's path.

    `examples` are replayed samples for the predictive densities. `notes` head the figures.
    `baseline` is the method that others are compared with. The options are those of the figures.
    """
    scene, folder, remarks = Scene.of(cube, options), Path(folder), list(notes)
    arms, names = scene.arms, scene.names
    selection = options.pop("select", None) or {}
    if not arms.study:
        raise AnalysisError(LOST_ATTRIBUTES)
    if baseline is not None:
        require("method", baseline, arms.levels("method"))
    summary = summarize(arms)
    _remove_earlier(folder)
    write_csv(summary, folder / "summary.csv")
    failures = failures_of(arms)
    columns = [*arms.factors, "replicate", "status", "cause"]
    write_csv(pd.DataFrame(failures, columns=columns), folder / "failures.csv")
    description = list(description_tables(arms, names))
    comparisons = list(comparison_tables(arms, summary, names, baseline, MOST_ROWS))
    measures = list(measure_tables(arms, summary, names, MOST_ROWS))
    for table in (*description, *comparisons, *measures):
        save_table(table, folder / "tables")
    figures = [
        {
            "name": name,
            "title": title,
            "caption": chart.caption,
            "inches": chart.get_figwidth(),
            "png": b64encode(save(chart, folder / "figures", name).read_bytes()).decode(),
        }
        for name, title, chart in draw_figures(arms, summary, examples, remarks, options)
    ]
    templates = Environment(
        loader=PackageLoader("mixstudy_analysis.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("page.html").render(
        study=arms.study,
        selection=selection,
        progress=progress(arms),
        limit=limit_notice(arms, summary),
        comparisons=comparisons,
        description=description,
        figures=figures,
        notes=list(dict.fromkeys(remarks)),
        measures=measures,
        legend=LEGEND,
        open_rows=OPEN_ROWS,
        listed=len(failures),
        failures=failure_table(arms, failures),
        metric_errors=metric_error_table(arms),
        versions=version_table(arms),
        version=version("mixstudy"),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"
