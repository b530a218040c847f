import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of others' real samples, which are not part of the project."""
    folder = os.environ.get("MIXSTUDY_SHARED")
    if not folder:
        pytest.skip("set MIXSTUDY_SHARED to the folder of reference data")
    return Path(folder).resolve()
