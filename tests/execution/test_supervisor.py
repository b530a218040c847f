import pickle
from contextlib import closing

import numpy as np

from mixstudy import Study
from mixstudy.execution.supervisor import Supervisor
from mixstudy.study.preparation import Request
from study_kit import GUESS, small_spec


def test_a_batch_that_meets_slow_fits_comes_back_unfinished(tmp_path):
    study = Study(**small_spec(methods={"fast": GUESS, "slow": GUESS | {"pause": 0.3}}))
    request = Request(study)
    workload = request.workload(request.extension(tmp_path))
    fast_then_slow = np.arange(12)
    with closing(Supervisor(pickle.dumps(workload))) as supervisor:
        whole = supervisor.fit_batch(fast_then_slow[:7], budget=600)
        part = supervisor.fit_batch(fast_then_slow[6:], budget=0.2)
    assert whole.results.fits.tolist() == [0, 1, 2, 3, 4, 5, 6]
    assert part.results.fits.tolist() == [6]
    assert part.seconds >= 0.3
