import pytest


@pytest.fixture
def fit_log(tmp_path, monkeypatch):
    """The file in which the plug-in `logged` notes each fit."""
    monkeypatch.setenv("FIT_LOG", str(tmp_path / "fits.log"))
    return tmp_path / "fits.log"
