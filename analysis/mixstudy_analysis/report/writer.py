"""Write the report's files."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from os import PathLike
from pathlib import Path

import pandas as pd
import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined

from mixstudy_analysis.csvfile import write_csv
from mixstudy_analysis.examples import Example
from mixstudy_analysis.layout import DIMENSIONS, records, study, whole
from mixstudy_analysis.plot.arrangement import NothingToDrawError
from mixstudy_analysis.plot.estimates import dic_pairs
from mixstudy_analysis.progress import progress
from mixstudy_analysis.report.description import (
    DESCRIPTION_NAMES,
    description_tables,
    failure_table,
    version_table,
)
from mixstudy_analysis.report.figures import FIGURE_NAMES, draw_figures
from mixstudy_analysis.summary import summarize
from mixstudy_analysis.tables.contents import (
    LEGEND,
    TABLE_NAMES,
    Table,
    label_columns,
    measure_table,
    measure_tables,
)
from mixstudy_analysis.tables.formats import as_latex, as_markdown
from mixstudy_analysis.theme import save

MOST_ROWS = 1000  # of a table; summary.csv has no limit
OPEN_ROWS = 40  # a longer table starts folded


def _remove_earlier(folder: Path) -> None:
    """An earlier report's figure may no longer apply. Files of other names are the user's."""
    for subfolder, names, endings in (
        ("figures", FIGURE_NAMES, r"(-\d+)?\.(png|pdf|csv)"),
        ("tables", (*TABLE_NAMES, *DESCRIPTION_NAMES), r"\.(tex|md)"),
    ):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
        for path in (folder / subfolder).iterdir():
            if re.fullmatch(f"({'|'.join(names)}){endings}", path.name):
                path.unlink()


def _measure_tables(cube: xr.Dataset, summary: pd.DataFrame) -> Iterator[Table]:
    labels = label_columns(cube)
    yield from measure_tables(summary, labels, MOST_ROWS)
    with suppress(NothingToDrawError):
        pairs, baseline = dic_pairs(cube, None, None)
        title = f"DIC minus DIC of {baseline}, on the same samples"
        table = measure_table(
            "dic_difference", title, pairs, {"dic": "Difference"}, labels, MOST_ROWS
        )
        if table.rows:
            yield table


def write_report(
    cube: xr.Dataset,
    folder: str | PathLike[str],
    examples: Sequence[Example] = (),
    notes: Sequence[str] = (),
) -> Path:
    """Write index.html, summary.csv, failures.csv, figures/ and tables/; return the page's path.

    `examples` are replayed samples for the predictive densities. `notes` head the figures.
    """
    cube, folder, remarks = whole(cube), Path(folder), list(notes)
    if not study(cube):
        raise ValueError("this cube has lost its attributes; open it with mixstudy.load")
    summary = summarize(cube)
    _remove_earlier(folder)
    write_csv(summary, folder / "summary.csv")
    failures = pd.DataFrame(records(cube, "failures"), columns=[*DIMENSIONS, "status", "cause"])
    write_csv(failures, folder / "failures.csv")
    description, measures = list(description_tables(cube)), list(_measure_tables(cube, summary))
    for table in (*description, *measures):
        (folder / "tables" / f"{table.name}.tex").write_text(as_latex(table), encoding="utf-8")
        (folder / "tables" / f"{table.name}.md").write_text(as_markdown(table), encoding="utf-8")
    figures = [
        {
            "name": name,
            "title": title,
            "caption": chart.caption,
            "inches": chart.get_figwidth(),
            "png": b64encode(save(chart, folder / "figures", name).read_bytes()).decode(),
        }
        for name, title, chart in draw_figures(cube, examples, remarks)
    ]
    templates = Environment(
        loader=PackageLoader("mixstudy_analysis.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("page.html").render(
        study=study(cube),
        progress=progress(cube),
        description=description,
        figures=figures,
        notes=remarks,
        measures=measures,
        legend=LEGEND,
        open_rows=OPEN_ROWS,
        listed=len(failures),
        failures=failure_table(cube),
        versions=version_table(cube),
        version=version("mixstudy"),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"
