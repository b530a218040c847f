import pytest

from mixstudy.store import adoption, layout


@pytest.fixture
def small_blocks(monkeypatch):
    """Blocks of a few fits, so that a small study has many."""
    for module in (layout, adoption):
        monkeypatch.setattr(module, "BLOCK_FITS", 100)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder for the user's own modules."""
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return folder
