"""The manual's own commands and code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mixstudy

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "results" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_tutorial_leads_to_a_figure(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, text in blocks(ROOT / "docs" / "tutorial.md"):
        if language == "toml":
            with (tmp_path / "study.toml").open("a") as spec:
                spec.write(text)
            continue
        program = {"sh": ["sh", "-e"], "python": [sys.executable]}[language]
        subprocess.run(
            [*program, "-c", text], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
        )
    assert (tmp_path / "accuracy.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "results" / "study" / "report" / "index.html").exists()
    assert mixstudy.load(tmp_path / "results" / "study").status.isin([1, 2]).sum() == 240


def test_the_readmes_python_runs():
    (code,) = [text for language, text in blocks(ROOT / "README.md") if language == "python"]
    names = {}
    exec(code, names)
    assert names["fit"].modal_k == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
