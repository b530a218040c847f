"""The manual's own commands and code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mixstudy

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "results" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def execute(language, text, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    program = {"sh": ["sh", "-e"], "python": [sys.executable]}[language]
    subprocess.run([*program, "-c", text], cwd=folder, env=os.environ | {"PATH": path}, check=True)


def test_the_tutorial_leads_to_a_figure(tmp_path):
    for language, text in blocks(ROOT / "docs" / "tutorial.md"):
        if language == "toml":
            with (tmp_path / "study.toml").open("a") as spec:
                spec.write(text)
        else:
            execute(language, text, tmp_path)
    assert (tmp_path / "accuracy.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "results" / "study" / "report" / "index.html").exists()
    assert mixstudy.load(tmp_path / "results" / "study").status.isin([1, 2]).sum() == 240


def test_the_whole_paper_runs_from_one_short_spec_and_one_short_module(tmp_path):
    (_, spec), (_, module), *steps = blocks(ROOT / "docs" / "paper.md")
    assert (len(spec.splitlines()) < 60, len(module.splitlines()) < 30) == (True, True)
    brief = re.sub("sampler = .*", r"\g<0>\nburn = 50\nsweeps = 100", spec)
    (tmp_path / "paper.toml").write_text(brief.replace("replicates = 200", "replicates = 1"))
    (tmp_path / "mine.py").write_text(module)
    for language, text in steps:
        execute(language, text, tmp_path)
    assert (tmp_path / "accuracy.pdf").read_bytes().startswith(b"%PDF")
    table = pd.read_csv(tmp_path / "table.csv")
    assert (table["measure"] == "q95_coverage").sum() == (3 * 6 + 1 + 2) * 2 * 2
    assert table["estimate"].notna().all()

    # Against a replay, and by another route: sums of the densities.
    cell = {"prior": "dirichlet weight_concentration=1", "estimator": "known_k"}
    fit = mixstudy.replay(tmp_path / "results/paper", arm="outliers", **cell)
    x = np.linspace(-80, 80, 16_001)
    ours, true = (
        x[np.searchsorted(np.cumsum(f(x)) / 100, 0.95)]
        for f in (fit.predictive, fit.sample.density)
    )
    stored = mixstudy.load(tmp_path / "results/paper", arm="outliers")["q95"].sel(cell)
    assert stored.values.item() == pytest.approx(ours - true, abs=0.03)


@pytest.mark.parametrize("page", ["README.md", "docs/vectors.md"])
def test_a_pages_python_runs(page):
    (code,) = [text for language, text in blocks(ROOT / page) if language == "python"]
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
