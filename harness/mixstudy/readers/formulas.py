"""Formulas that a program wrote into a workbook, and that no spreadsheet has calculated."""

import re
from pathlib import Path
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile


def _place(reference: str) -> tuple[int, int]:
    """Of a cell such as AB12: its row from 1, and its column from 0."""
    letters = reference.rstrip("0123456789")
    column = sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters)))
    return int(reference[len(letters) :]), column - 1


def uncalculated(path: Path, sheet: str) -> set[tuple[int, int]]:
    """Their results are absent; or all 0, in a workbook that asks to be calculated on opening."""
    with ZipFile(path) as archive:
        book = fromstring(archive.read("xl/workbook.xml"))
        (entry,) = (each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet)
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        keys = {value for key, value in entry.items() if key.endswith("}id")}
        (target,) = (link.attrib["Target"] for link in links if link.get("Id") in keys)
        part = target[1:] if target.startswith("/") else f"xl/{target}"
        if not re.search(rb"[<:]f[ />]", archive.read(part)):
            return set()
        results = {}
        for _, node in iterparse(archive.open(part)):
            if node.tag.endswith("}row"):
                for cell in node.iterfind("{*}c[@r]/{*}f/.."):
                    is_text = cell.get("t") == "str" and cell.find("{*}v") is not None
                    results[cell.attrib["r"]] = "text" if is_text else cell.findtext("{*}v", "")
                node.clear()
    stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    stand_ins = {"", "0"} if stale and {"", "0", "text"} >= set(results.values()) else {""}
    return {_place(cell) for cell, result in results.items() if result in stand_ins}
