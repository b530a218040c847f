"""A user's functions for studies of vectors."""

import numpy as np
from scipy import stats


def sides(y, prior, rng):
    """Needs no compiled kernel."""
    first = y.reshape(len(y), -1)[:, 0]
    return {"labels": first > first.mean(), "p_k": rng.dirichlet(np.ones(prior.k_max))}


def halves(y, prior, rng):
    """Noisy copies of the moments on each side of 3, with the labels in either order."""
    y = y.reshape(len(y), -1)
    parts = y[y[:, 0] < 3], y[y[:, 0] >= 3]
    mean = np.array([part.mean(axis=0) for part in parts])
    variance = np.array([np.atleast_2d(np.cov(part.T)) for part in parts])
    order = np.array([[0, 1], [1, 0]] * 20)
    noise = np.linspace(-0.5, 0.5, 40)[:, None, None]
    return {
        "weight": np.full((40, 2), 0.5),
        "mean": mean[order] + noise,
        "variance": variance[order],
    }


def blob(n, rng, d):
    law = stats.multivariate_normal(np.arange(d))
    y = np.arange(d) + rng.standard_normal((n, d))
    return {"y": y, "mean": [np.arange(d)], "variance": [1], "density": law.pdf}


def last_mean(fit, sample):
    return sample.mean.ravel()[-1] + sample.y.ndim
