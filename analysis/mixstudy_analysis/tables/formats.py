"""A table as plain text, Markdown or LaTeX. Users' labels stay text in each."""

import re
from collections.abc import Iterator
from pathlib import Path

from pylatexenc.latexencode import unicode_to_latex

from mixstudy_analysis.tables.contents import TextTable

LONGEST_TABULAR = 45  # rows that fit one page
# Type sizes for tables wider than so many characters.
SMALLER_TYPE = {100: "scriptsize", 85: "footnotesize", 70: "small"}
LONGEST_CELL = 35  # characters; a last column of longer settings is wrapped


def one_line(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def _aligned(rows: list[list[str]], label_columns: int) -> Iterator[list[str]]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield [
            cell.ljust(width) if position < label_columns else cell.rjust(width)
            for position, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]


def _left_out(table: TextTable) -> str:
    return f"{table.left_out:,} more rows are left out; the CSV summary has them all."


def as_plain_text(table: TextTable) -> str:
    rows = [[one_line(cell) for cell in row] for row in (table.header, *table.rows)]
    lines = ["  ".join(row).rstrip() for row in _aligned(rows, table.label_columns)]
    return "\n".join([*lines, _left_out(table)] if table.left_out else lines)


def as_markdown(table: TextTable) -> str:
    def escape(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", one_line(cell))

    width = table.label_columns
    rule = [":--"] * width + ["--:"] * (len(table.header) - width)
    body = [
        [*map(escape, row[:width]), *(x.replace("<", r"\<") for x in row[width:])]
        for row in table.rows
    ]
    rows = _aligned([list(map(escape, table.header)), rule, *body], width)
    text = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{text}\n{_left_out(table)}\n" if table.left_out else text


def latex_text(text: str) -> str:
    encoded: str = unicode_to_latex(
        one_line(text), unknown_char_policy="unihex", unknown_char_warning=False
    )
    # Braces break ligatures, and keep a row's first [ or * from the \\ before it.
    encoded = re.sub(r"[\[*]|(?<=-)-|(?<!\\)`", r"{\g<0>}", encoded)
    return encoded.replace("|", r"\textbar{}")


def _latex_number(text: str) -> str:
    return re.sub(r"^-|<", r"$\g<0>$", text)


def _type_size(table: TextTable) -> str | None:
    longest = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    length = sum(min(each, LONGEST_CELL) + 2 for each in longest)
    return next((size for least, size in SMALLER_TYPE.items() if length > least), None)


def as_latex(table: TextTable) -> str:
    """A booktabs `tabular`, or a `longtable` if it would overrun a page."""
    width = table.label_columns
    body = [[*map(latex_text, row[:width]), *map(_latex_number, row[width:])] for row in table.rows]
    header, *rows = (
        " & ".join(row) + r" \\"
        for row in _aligned([list(map(latex_text, table.header)), *body], width)
    )
    if table.left_out:
        rows.append(rf"\multicolumn{{{len(table.header)}}}{{l}}{{{_left_out(table)}}} \\")
    long = len(rows) > LONGEST_TABULAR
    environment = "longtable" if long else "tabular"
    columns = "l" * width + "r" * (len(table.header) - width)
    if any(len(row[-1]) > LONGEST_CELL for row in table.rows):
        columns = columns[:-1] + r"p{0.35\linewidth}"
    lines = [rf"\begin{{{environment}}}{{{columns}}}", r"\toprule", header, r"\midrule"]
    lines += [r"\endhead"] if long else []
    lines += [*rows, r"\bottomrule", rf"\end{{{environment}}}"]
    if size := _type_size(table):
        # Centred, so that what is still too wide spreads over both margins.
        either_way = r"\LTleft=0pt plus 1fil minus 1fil \LTright=\LTleft"
        lines = [either_way, *lines] if long else [r"\centerline{%", *lines, "}"]
        lines = [rf"\begingroup\{size}\setlength{{\tabcolsep}}{{3pt}}%", *lines, r"\endgroup"]
    return "\n".join([*lines, ""])


def save_table(table: TextTable, folder: Path) -> None:
    """As Markdown and as LaTeX, under its name."""
    (folder / f"{table.name}.md").write_text(as_markdown(table), encoding="utf-8")
    (folder / f"{table.name}.tex").write_text(as_latex(table), encoding="utf-8")
