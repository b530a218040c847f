"""What the source imports is declared, with a lowest release that `make test-lowest` can try."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
REQUIRED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def imported_modules():
    for folder in ("harness", "analysis"):
        for file in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module


def plain(name):
    return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")


def test_every_import_is_declared():
    declared, providers = set(map(plain, REQUIRED)), packages_distributions()
    packages = {module.partition(".")[0] for module in imported_modules()}
    others = packages - sys.stdlib_module_names - {"mixstudy", "mixstudy_analysis"}
    assert not {name for name in others if not declared & set(map(plain, providers[name]))}


def test_every_dependency_has_a_lowest_release():
    assert not [line for line in REQUIRED if ">=" not in line]


def test_the_source_mocks_nothing():
    assert not [module for module in imported_modules() if module.startswith("unittest")]
