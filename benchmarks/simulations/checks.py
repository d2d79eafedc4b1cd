"""How often each check speaks, with its fault and without.

Run: python -m benchmarks.simulations.checks
"""

import sys
from collections import Counter

import numpy as np
from scipy.signal import lfilter

import fitline


def sound(random, rows):
    X = random.standard_normal((rows, 4))
    return X, 3 + X @ [2, 1, -1, 0.5] + random.standard_normal(rows)


def sound_with_skewed_columns(random, rows):
    X = np.column_stack(
        [random.lognormal(size=rows), random.random(rows), random.random(rows) < 0.1]
    )
    return X, X @ [1, 2, 3] + random.standard_normal(rows)


def sound_with_many_columns(random, rows):
    X = random.standard_normal((rows, 20))
    return X, X.sum(axis=1) + 2 * random.standard_normal(rows)


def curved(random, rows):
    X, y = sound(random, rows)
    return X, y + 0.7 * X[:, 1] ** 2


def uneven(random, rows):
    X = random.uniform(1, 10, (rows, 2))
    return X, X @ [3, 0.5] + 0.5 * X[:, 0] * random.standard_normal(rows)


def collinear(random, rows):
    X, _ = sound(random, rows)
    X[:, 3] = X[:, 0] + 0.1 * X[:, 3]
    return X, X.sum(axis=1) + random.standard_normal(rows)


def mistyped_feature(random, rows):
    X, y = sound(random, rows)
    X[random.integers(rows), 0] = rows**0.5
    return X, y


def mistyped_target(random, rows):
    X, y = sound(random, rows)
    y[random.integers(rows)] += 3 * rows**0.5
    return X, y


def with_memory(random, rows):
    X, _ = sound(random, rows)
    return X, X.sum(axis=1) + lfilter([1], [1, -0.6], random.standard_normal(rows))


def heavy_tailed(random, rows):
    X, _ = sound(random, rows)
    return X, X.sum(axis=1) + random.standard_t(2, rows)


def leaky(random, rows):
    X, y = sound(random, rows)
    return np.column_stack([X, 1.1 * y + 0.05 * random.standard_normal(rows)]), y


SOUND = (sound, sound_with_skewed_columns, sound_with_many_columns)
FAULTS = {
    curved: "Curvature",
    uneven: "Uneven spread",
    collinear: "Collinearity",
    mistyped_feature: "Influential row",
    mistyped_target: "Influential row",
    with_memory: "Serial correlation",
    heavy_tailed: "Heavy tails",
    leaky: "Possible leak",
}


def topics(make, rows, runs):
    """For each run, what its notes are about."""
    fits = (fitline.fit(*make(np.random.default_rng(seed), rows)) for seed in range(runs))
    return [{note.partition(":")[0].replace("rows", "row") for note in fit.notes} for fit in fits]


def main(effort=1.0):
    for rows, runs in ((100, round(400 * effort)), (100_000, round(60 * effort))):
        print(f"{rows:,} rows, {runs} runs")
        for make in (*SOUND, *FAULTS):
            found = topics(make, rows, runs)
            hits = [FAULTS[make] in run if make in FAULTS else bool(run) for run in found]
            others = Counter(topic for run in found for topic in run if topic != FAULTS.get(make))
            print(f"  {make.__name__:26} {np.mean(hits):6.1%}  {dict(others) or ''}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
