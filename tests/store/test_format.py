"""format_1.zip is a results folder as the first release wrote it. It is never made again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import mixstudy
from mixstudy.study.status import describe_status


@pytest.mark.filterwarnings("error:.*damaged")
def test_a_folder_of_format_1_still_opens(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    cube = mixstudy.load(tmp_path)
    assert "12 of 12 fits done" in describe_status(tmp_path)
    assert "the sample is constant" in cube.attrs["failures"]
    fits = cube.sel({"method": "rjmcmc", "recording": "exact"}).squeeze()
    np.testing.assert_allclose(fits["dic"], [173.876, 164.436, 164.295], atol=0.001)
    np.testing.assert_allclose(fits["p_k"].sum("k"), 1)
    assert len(mixstudy.summarize(cube))
