"""Arrays and frames in memory."""

import importlib.util
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from polars_ds import lin_reg
from polars_ds.linear_models import LR
from sklearn.linear_model import LinearRegression, Ridge

import fitline
from benchmarks.harness import Case, linear_data, shape

SIZES = [
    (100, 3),
    (10_000, 10),
    (10_000_000, 1),
    (2_000_000, 10),
    (1_000_000, 50),
    (200_000, 200),
    (50_000, 1_000),
]
BETWEEN = [(60_000, 12), (300_000, 5), (500_000, 27), (100_000, 110), (60_000, 400)]


def slopes(model):
    model.std_err  # noqa: B018  (Part of the timed work.)
    return model.coef[1:]


def fast_peers(X, y):
    def doubles():  # Given float32, they would work in it, and lose half of the digits.
        return X.astype(np.float64) if getattr(X, "dtype", None) == np.float32 else X

    peers = {"Ridge(0)": lambda: Ridge(0, solver="cholesky").fit(doubles(), y).coef_}
    if importlib.util.find_spec("sklearnex"):
        from sklearnex.linear_model import LinearRegression as Intel

        peers["intelex"] = lambda: Intel().fit(doubles(), y).coef_
    return peers


def bare(X):
    """The arithmetic of a wide fit, or one read of a narrow X."""
    return partial(np.matmul, X.T, X) if X.shape[1] >= 100 else partial(np.vdot, X, X)


def polars_ds(frame):
    features = frame.columns[:-1]
    fit = lin_reg(*features, target=frame.columns[-1], add_bias=True, singular_x_tol=0)
    return frame.select(fit).item().to_numpy()[:-1]


def all_peers(X, y):
    frame = pl.DataFrame(X, orient="row").with_columns(y=y)
    glum = GeneralizedLinearRegressor(family="normal", alpha=0)
    return fast_peers(X, y) | {
        "scikit-learn": lambda: LinearRegression().fit(X, y).coef_,
        "polars-ds": lambda: polars_ds(frame),
        "polars-ds arrays": lambda: LR(has_bias=True).fit(X, y).coeffs(),
        "glum": lambda: glum.fit(X, y).coef_,
        "statsmodels": lambda: sm.OLS(y, sm.add_constant(X)).fit().params[1:],
    }


def cases():
    for size in SIZES + BETWEEN:
        X, y = linear_data(*size)
        peers = (all_peers if size in SIZES else fast_peers)(X, y)
        yield Case(shape(*size), X.size, lambda: slopes(fitline.fit(X, y)), peers, limit=bare(X))
    yield from layouts()
    yield from formulas()


def layouts():
    for size in [(2_000_000, 10), (1_000_000, 50), (50_000, 1_000)]:
        X, y = linear_data(*size)
        frame = pl.DataFrame(X, orient="row").with_columns(y=y)
        inputs = {
            "column-major": (np.asfortranarray(X), y),
            "float32": (X.astype(np.float32), y),
            "Polars": ("y", frame),
            "pandas": ("y", frame.to_pandas()),
        }
        for name, (first, second) in inputs.items():
            peers = fast_peers(second[frame.columns[:-1]] if isinstance(first, str) else first, y)
            if name == "Polars":
                peers["polars-ds"] = lambda: polars_ds(frame)
            ours = lambda: slopes(fitline.fit(first, second))  # noqa: E731
            yield Case(f"{shape(*size)}, {name}", X.size, ours, peers, limit=bare(X))


def formulas():
    import pyfixest
    import statsmodels.formula.api as smf

    X, y = linear_data(1_000_000, 16)
    awkward = {
        "strided view": X[:, ::2],
        "integers": np.round(X * 100).astype(np.int64),
        "a dependent column": np.c_[X, X[:, 0] + X[:, 1]],
    }
    for name, given in awkward.items():
        ours = lambda: fitline.fit(given, y).coef[3:8]  # noqa: E731
        peers = {peer: lambda run=run: run()[2:7] for peer, run in fast_peers(given, y).items()}
        yield Case(f"{shape(*given.shape)}, {name}", given.size, ours, peers)

    random = np.random.default_rng(1)
    for rows in (300, 1_000_000):
        table = pd.DataFrame(
            {"a": X[:rows, 0], "b": np.exp(X[:rows, 1]), "c": X[:rows, 2], "y": y[:rows]}
        )
        table["region"] = random.choice(["north", "south", "east", "west"], rows)
        table.loc[random.random(rows) < 0.03, "c"] = np.nan
        formula = "y ~ a + log(b) + c * region"
        peers = {
            "statsmodels": lambda: (
                smf.ols(formula.replace("log", "np.log"), table).fit().params["a"]
            ),
            "pyfixest": lambda: pyfixest.feols(formula, table, lean=True).coef()["a"],
        }
        name = f"{rows:,} pandas rows: gaps, a log, an interaction"
        yield Case(name, table.size, lambda: fitline.fit(formula, table).coef[1], peers)

    table["store"] = pd.Categorical(random.integers(0, 2000, rows).astype(str))
    peers = {"pyfixest": lambda: pyfixest.feols("y ~ a + b | store", table, lean=True).coef()["a"]}
    ours = lambda: fitline.fit("y ~ a + b + store", table).coef[1]  # noqa: E731
    yield Case("1M rows, a 2,000-level label", table.size, ours, peers)
