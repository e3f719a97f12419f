"""The sign test, which stays exact when only a few segments differ."""

import math

import numpy as np


def sign_test(worse: int, better: int) -> float:
    """The two-sided p-value: how often fair coin tosses split at least this unevenly. Ties are not counted."""
    tosses, fewer = worse + better, min(worse, better)
    heads = np.arange(1, fewer + 1)
    # In logarithms, because the binomial coefficients of a large test set overflow a float.
    log_coefficients = np.concatenate([[0.0], np.cumsum(np.log((tosses - heads + 1) / heads))])
    return min(1.0, 2 * float(np.exp(log_coefficients - tosses * math.log(2)).sum()))
