import sys
from pathlib import Path

import numpy as np
import pytest

from mixstudy import InputError
from mixstudy.design.importing import importable
from mixstudy.design.methods import parse_method
from mixstudy.design.sources import find_source
from mixstudy.methods.job import Job
from mixstudy.methods.plugin import check_returned
from mixstudy.model.observations import observe
from mixstudy.model.prior import Prior

NAN = float("nan")
DRAWS = {
    "weight": [[1, NAN, NAN], [0.4, 0.6, NAN]],
    "mean": [[0, NAN, NAN], [-1, 1, NAN]],
    "variance": [[2, NAN, NAN], [1, 1, NAN]],
}
MODULE = """\
import numpy as np
from helper import SHARE

SCALE = 2

def spread(y):
    return SCALE * np.std(y)

def fit(y, prior, rng):
    return [SHARE, 1 - SHARE] if spread(y) else [1]
"""


def test_draws_get_their_k_from_the_padding():
    draws = check_returned(DRAWS, k_max=4).draws
    assert draws.k.tolist() == [[1, 2]]
    np.testing.assert_array_equal(draws.mean, [[[0, NAN], [-1, 1]]])


def test_a_bare_list_is_p_k():
    assert check_returned([0.25, 0.75], k_max=4).values["p_k"].tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "returned NoneType"),
        (3, "returned int"),
        ({}, "neither p_k nor draws"),
        ({"pk": [1]}, "did you mean 'p_k'"),
        ([[0.5, 0.5]], r"shape \(1, 2\)"),
        ([0.2] * 5, "at most k_max = 4"),
        ([0.5, 0.4], "sums to 0.9"),
        ([1.5, -0.5], "negative or NaN"),
        ([NAN, 1], "negative or NaN"),
        ([[1], [0, 1]], "not a rectangular array"),
        ({"weight": [1], "mean": [0]}, "no variance"),
        (DRAWS | {"mean": [[0, 1]]}, r"mean of shape \(1, 2\), where \(2, 3\) belongs"),
        (DRAWS | {"mean": [[0, NAN, NAN], [NAN, 1, NAN]]}, "NaN in a draw"),
        (DRAWS | {"variance": [[0, NAN, NAN], [1, 1, NAN]]}, "not positive"),
        (DRAWS | {"weight": [[1, NAN, NAN], [0.4, 0.5, NAN]]}, "do not sum to 1"),
        ({"weight": [0.2] * 5, "mean": [0] * 5, "variance": [1] * 5}, "5 components"),
    ],
)
def test_a_wrong_return_value_is_explained(returned, message):
    with pytest.raises(ValueError, match=message):
        check_returned(returned, k_max=4)


def test_a_given_k_must_be_kept():
    with pytest.raises(ValueError, match="other than the given 2"):
        check_returned(DRAWS, k_max=4, known_k=2)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "helper.py").write_text("SHARE = 0.25\n")
    return tmp_path


def call(project, target, values=(1.0, 2.0, 4.0), **settings):
    observations = observe(list(values), resolution=0.0, censor_above=3.0)
    with importable([find_source(target, [project])]):
        plugin = parse_method({"callable": target, **settings}).settings.load()
        return plugin(Job(observations, Prior.model_validate({}), np.random.default_rng(0)))


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("mine.py", "1 - SHARE]", "1.0 - SHARE]", True),
        ("mine.py", "np.std", "np.var", True),
        ("mine.py", "SCALE = 2", "SCALE = 3", True),
        ("mine.py", "SCALE = 2", "SCALE = 2\nnp.seterr(all='raise')", True),
        ("helper.py", "0.25", "0.5", True),
        ("mine.py", "\n", "\r\n", False),
        ("mine.py", "SCALE = 2", "# a note\nimport json\nSCALE = 2\ndef other(): json", False),
    ],
)
def test_the_fingerprint_follows_what_the_function_depends_on(project, file, old, new, changed):
    before = find_source("mine:fit", [project]).fingerprint
    (project / file).write_bytes((project / file).read_text().replace(old, new).encode())
    assert (find_source("mine:fit", [project]).fingerprint != before) == changed


def test_the_fingerprinted_code_runs_even_where_its_files_are_gone(project):
    source = find_source("mine:fit", [project])
    for module in source.modules.values():
        module.path.unlink()
    with importable([source]):
        assert __import__("mine").fit([1, 2], None, None) == [0.25, 0.75]
    assert "mine" not in sys.modules


def test_a_package_with_relative_imports_is_followed(project):
    (project / "lab").mkdir()
    (project / "lab/__init__.py").touch()
    (project / "lab/shares.py").write_text("SHARE = 0.5\n")
    (project / "lab/methods.py").write_text(MODULE.replace("helper", ".shares"))
    assert set(find_source("lab.methods:fit", [project]).modules) == {
        "lab",
        "lab.methods",
        "lab.shares",
    }
    assert call(project, "lab.methods:fit").values["p_k"].tolist() == [0.5, 0.5]


def test_a_function_gets_the_resolved_prior_its_settings_and_the_bounds_it_names(project):
    (project / "mine.py").write_text(
        "def fit(y, prior, rng, upper, label):\n"
        "    return {'p_k': [1], 'problems': f'{y} {upper} {prior.mean_center} {label}'}"
    )
    assert call(project, "mine:fit", label="x").problems == ("[1. 2. 3.] [ 1.  2. inf] 2.0 x",)


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("mine.fit", {}, 'the form "module:function"'),
        ("mine.py:fit", {}, "leave out .py"),
        ("absent:fit", {}, "no module 'absent'"),
        ("__main__:fit", {}, "put fit in a module"),
        ("mine:fitt", {}, "cannot load mine:fitt: AttributeError"),
        ("mine:fit", {"replicate": 3}, "unexpected keyword argument 'replicate'"),
        ("broken:fit", {}, "broken.py, line 1"),
    ],
)
def test_a_plugin_that_cannot_be_called_is_refused(project, target, settings, message):
    Path(project, "broken.py").write_text("def fit(:\n")
    with pytest.raises(InputError, match=message):
        call(project, target, **settings)
