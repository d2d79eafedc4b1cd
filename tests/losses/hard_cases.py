"""Seeded data that defeats sampling, for the tests, R's answers and the benchmarks."""

import numpy as np

CASES = (
    "plain",
    "integers",
    "zeros",
    "grid",
    "sorted",
    "rare",
    "low",
    "high",
    "cauchy",
    "fan",
    "units",
    "weighted",
    "leverage",
    "outliers",
)


def hard_case(name, rows, features, seed=0):
    """X, y, the row weights and the quantile's level."""
    random = np.random.default_rng([seed, CASES.index(name)])
    X, noise = random.standard_normal((rows, features)), random.standard_normal(rows)
    slopes, weights = random.standard_normal(features), None
    level = {"low": 0.01, "high": 0.99, "fan": 0.9, "grid": 0.75}.get(name, 0.5)
    if name == "grid":
        X, slopes = random.integers(0, 4, X.shape).astype(float), np.round(2 * slopes)
        noise = np.round(noise)
    elif name == "rare":
        for column, group in enumerate(random.choice(rows, (min(3, features), 3), replace=False)):
            X[:, column] = np.isin(np.arange(rows), group)
    elif name == "cauchy":
        noise = random.standard_cauchy(rows)
    elif name == "fan":
        X[:, 0] = random.uniform(0, 10, rows)
        noise *= X[:, 0]
    elif name == "weighted":
        weights = random.lognormal(0, 2, rows)
    elif name == "leverage":
        X = random.standard_t(1.5, X.shape)
    elif name == "outliers":
        noise[:: rows // 5] = 1e9
    y = 1 + X @ slopes + noise
    if name == "integers":
        y = random.poisson(np.exp(1 + 0.05 * X[:, 0])).astype(float)
    elif name == "zeros":
        y = np.where(X[:, 0] + 2 * noise > 1.5, np.exp(noise), 0.0)
    elif name == "sorted":
        X, y = X[y.argsort()], np.sort(y)
    elif name == "units":
        X[:, 0], y = 1.7e9 + np.round(1e6 * X[:, 0]), y * 1e-6
    return X, y, weights, level


def pinball(X, y, weights, level, coef):
    """The mean loss, in extended precision."""
    errors = y - coef[0] - X.astype(np.longdouble) @ coef[1:]
    return float(np.average(errors * (level - (errors < 0)), weights=weights))
