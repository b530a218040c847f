"""The committed results are those of the committed specs and samplers."""

import json
from pathlib import Path

import pytest

from mixstudy.design.spec import read_study
from mixstudy.study.extension import extend

ROOT = Path(__file__).parents[2]
STUDIES = sorted({spec.stem for spec in ROOT.glob("experiments/*.toml")} - {"quickstart"})


@pytest.mark.parametrize("name", STUDIES)
def test_the_published_manifest_is_that_of_the_spec(name, tmp_path):
    fresh = extend(tmp_path, read_study(ROOT / "experiments" / f"{name}.toml"), {}, recompute=False)
    published = json.loads((ROOT / "results" / "published" / name / "manifest.json").read_text())
    assert published["study"] == json.loads(json.dumps(fresh.manifest.study))
