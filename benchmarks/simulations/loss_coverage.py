"""How often 95% intervals of quantile and Huber fits cover the truth, under uneven spread.

python -m benchmarks.simulations.loss_coverage [RUNS]
"""

import sys
from statistics import NormalDist

import numpy as np

import fitline

LEVELS = {"mae": 0.5, "quantile:0.9": 0.9, "huber": 0.5}
MEAN = np.array([1.0, 2.0, -1.0])
SPREAD = np.array([0.5, 0.5, 0.0])  # The standard deviation grows fivefold along the first column.


def coverage(loss, rows, runs):
    """The share of runs in which each coefficient's interval holds its true value."""
    truth = MEAN + NormalDist().inv_cdf(LEVELS[loss]) * SPREAD
    covered = np.zeros(len(truth))
    for run in range(runs):
        random = np.random.default_rng([rows, run])
        X = np.column_stack([random.uniform(0, 4, rows), random.standard_normal(rows)])
        design = np.column_stack([np.ones(rows), X])
        y = design @ MEAN + design @ SPREAD * random.standard_normal(rows)
        lower, upper = fitline.fit(X, y, loss=loss).fitted.interval()
        covered += (lower <= truth) & (truth <= upper)
    return covered / runs


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print("| loss | rows | intercept | x1 | x2 |\n" + "| --- " * 5 + "|")
    for rows in (200, 5000):
        for loss in LEVELS:
            shares = " | ".join(f"{share:.1%}" for share in coverage(loss, rows, runs))
            print(f"| {loss} | {rows:,} | {shares} |", flush=True)
