"""Plug-in methods for the tests. None needs a compiled kernel."""

import os
import signal
import time
from pathlib import Path

import numpy as np


def guess(y, prior, rng, pause=0.0):
    """A p(k) that depends on the sample and on the fit's stream, so that a mix-up shows."""
    time.sleep(pause)
    return rng.dirichlet(np.full(prior.k_max, 1 + abs(y[0])))


def logged(y, prior, rng, tag="", pause=0.0):
    """`guess`, with a line in the file FIT_LOG for each call."""
    with Path(os.environ["FIT_LOG"]).open("a") as log:
        log.write(f"{os.getpid()}\n")
    return guess(y, prior, rng, pause)


def faulty(y, prior, rng, fault, first_value):
    """`guess`, but for the one sample that starts with `first_value`."""
    if y[0] != first_value:
        return guess(y, prior, rng)
    if fault == "raises":
        raise ZeroDivisionError("no luck")
    if fault == "exits":
        raise SystemExit(3)
    if fault == "shape":
        return np.full((2, 2), 0.25)
    if fault == "hangs":
        sum(range(10**15))  # in C, holding the GIL
    if fault == "forks":
        if not os.fork():
            time.sleep(5)
        os._exit(7)
    marker = Path(os.environ["FIT_LOG"]).with_name(fault)
    if fault == "crashes" or not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return guess(y, prior, rng)


def chatty(y, prior, rng):
    print("noise on standard output")
    y[:] = 0
    threads = int(os.environ["OPENBLAS_NUM_THREADS"])
    return np.eye(prior.k_max)[threads - 1]


def unseeded(y, prior, rng):
    return guess(y, prior, np.random.default_rng())


def picky(y, prior, rng):
    """Fails on about a quarter of the samples."""
    if y[0] > 4:
        raise ValueError("too large a start")
    return guess(y, prior, rng)


def first_share(fit, sample):
    """A metric."""
    return fit.values["p_k"][0]


def ragged(n, rng, k, shift=0.0):
    """A generator with up to `k` components, and another truth in each replicate."""
    mean = shift + 5 * np.arange(rng.integers(1, k + 1)) + rng.random()
    labels = rng.integers(len(mean), size=n)
    return {"y": rng.normal(mean[labels]), "labels": labels, "mean": mean}


def counted(y, prior, rng, name="starts"):
    """`guess`, with an extra on some samples."""
    return {"p_k": guess(y, prior, rng), "extra": {name: y[0]} if y[0] > 1 else {}}
