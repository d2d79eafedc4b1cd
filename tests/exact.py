"""Least squares in rational arithmetic: the oracle that has no rounding."""

import math
from fractions import Fraction

import numpy as np


def exact_fit(X, y, weights=None, intercept=True):
    """The coefficients and standard errors for these very doubles."""
    rows = [[1] * intercept + [Fraction(float(cell)) for cell in row] for row in np.c_[X, y]]
    weights = [1] * len(rows) if weights is None else [Fraction(float(w)) for w in weights]
    size = len(rows[0])
    table = [
        [
            sum(Fraction(w) * r[i] * r[j] for w, r in zip(weights, rows, strict=True))
            for j in range(size)
        ]
        for i in range(size)
    ]
    for k in range(size - 1):  # The sweep operator leaves the inverse, the answer and the RSS.
        pivot = table[k][k]
        table[k] = [cell / pivot for cell in table[k]]
        for i in set(range(size)) - {k}:
            factor = table[i][k]
            table[i] = [a - factor * b for a, b in zip(table[i], table[k], strict=True)]
            table[i][k] = -factor / pivot
        table[k][k] = 1 / pivot
    variance = table[-1][-1] / (len(rows) - size + 1)
    coef = [float(table[k][-1]) for k in range(size - 1)]
    return np.array(coef), np.array([math.sqrt(variance * table[k][k]) for k in range(size - 1)])


def digits(found, right):
    """Correct digits in the worst entry; the error is absolute where the right value is 0."""
    right = np.array(right, dtype=float)
    errors = np.abs(found - right) / np.where(right == 0, 1, np.abs(right))
    return -np.log10(max(errors.max(), 1e-17))
