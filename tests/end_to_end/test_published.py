"""The committed results are those of the committed specs and samplers."""

from pathlib import Path

import pytest

from mixstudy.design.description import manifest_of
from mixstudy.design.spec import read_study
from mixstudy.store.changes import find_changes
from mixstudy.store.manifest_file import read_manifest

ROOT = Path(__file__).parents[2]
STUDIES = sorted({spec.stem for spec in ROOT.glob("experiments/*.toml")} - {"quickstart"})


@pytest.mark.parametrize("name", STUDIES)
def test_the_published_manifest_is_that_of_the_spec(name):
    fresh = manifest_of(read_study(ROOT / "experiments" / f"{name}.toml"), {})
    published = read_manifest(ROOT / "results" / "published" / name)
    held = dict.fromkeys(published.methods, frozenset(fresh.variables))
    assert [change.description for change in find_changes(published, fresh, held)] == []
    plans = [{name: arm.plans for name, arm in each.arms.items()} for each in (published, fresh)]
    assert plans[0] == plans[1]
