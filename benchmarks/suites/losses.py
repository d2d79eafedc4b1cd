"""Median, quantile and Huber fits, beside R's quantreg and scikit-learn."""

import runpy
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import fitline
from benchmarks.harness import Case, Timed, linear_data, shape

# The cases that are timed are those that are tested.
_TESTED = runpy.run_path(str(Path(__file__).parents[2] / "tests/losses/hard_cases.py"))
CASES, hard_case, pinball = (_TESTED[name] for name in ("CASES", "hard_case", "pinball"))

# Prints the least of a few timings, then the coefficients. R's start and input are not timed.
R_SCRIPT = """
cells <- matrix(readBin('{path}', 'double', {cells}), {rows}, byrow = TRUE)
y <- cells[, 1]; x <- cells[, -1]; set.seed(1); library(quantreg); seconds <- c()
while (sum(seconds) < 0.3) {{
  started <- Sys.time()
  fit <- suppressWarnings(rq.fit(x, y, {level}, method = '{method}'))
  seconds <- c(seconds, as.numeric(Sys.time() - started, units = 'secs'))
}}
cat(sprintf('%.17g', c(min(seconds), fit$coefficients)))
"""


@cache
def _data(name, rows, features):
    _data.cache_clear()
    return hard_case(name, rows, features)


def _ours(data):
    X, y, weights, level = data()
    # A large fit works out its standard errors at once. A small one, like R's, does not.
    return fitline.fit(X, y, loss=fitline.Quantile(level), weights=weights).train_loss


def _quantreg(method, data):
    """A method that crashes, hangs or misses the optimum loses."""
    X, y, weights, level = data()
    cells = np.column_stack([y, np.ones(len(y)), X]) * (1 if weights is None else weights[:, None])
    with tempfile.NamedTemporaryFile() as file:
        cells.tofile(file.name)
        script = R_SCRIPT.format(
            path=file.name, cells=cells.size, rows=len(y), level=level, method=method
        )
        try:
            output = subprocess.run(
                ["Rscript", "-"],
                input=script,
                text=True,
                capture_output=True,
                timeout=3 + cells.size / 5e5,
            ).stdout
            seconds, *coef = map(float, output.split())
        except (subprocess.TimeoutExpired, ValueError):
            return Timed(None, np.inf)
    loss = pinball(X, y, weights, level, np.array(coef))
    is_right = loss <= _ours(data) * (1 + 1e-6)
    return Timed(loss, seconds, is_best=True) if is_right else Timed(None, np.inf)


def _quantile_case(name, rows, features):
    data = partial(_data, name, rows, features)
    methods = ("fn", "pfn", "pfnb") if rows >= 100_000 else ("fn",)
    peers = {f"R {method}": partial(_quantreg, method, data) for method in methods}
    return Case(
        f"quantile, {name}, {shape(rows, features)}", rows * features, partial(_ours, data), peers
    )


def _huber_case(rows, features):
    data = cache(partial(linear_data, rows, features))

    def scikit_learn():
        from sklearn.linear_model import HuberRegressor

        return HuberRegressor(epsilon=1.345, alpha=0).fit(*data()).coef_

    return Case(
        f"Huber, {shape(rows, features)}",
        rows * features,
        lambda: fitline.fit(*data(), loss="huber").coef[1:],
        {"scikit-learn": scikit_learn},
        tolerance=0.02,  # It estimates the scale in another way.
    )


def cases():
    for rows, features in ((200, 3), (5000, 10), (100_000, 10), (1_000_000, 10), (200_000, 50)):
        yield _quantile_case("plain", rows, features)
    for name in CASES[1:]:
        yield _quantile_case(name, 100_000, 10)
    yield _huber_case(2000, 3)
    yield _huber_case(1_000_000, 20)
