"""Penalised fits and the estimator. Peers get our grid and our folds."""

import shutil
from functools import cache, partial

import numpy as np
import polars as pl

import fitline
from benchmarks.harness import Case, Timed, linear_data, process, scratch_file, shape
from fitline.numeric.folds import assign

GLMNET = """
suppressMessages(library(glmnet)); a <- commandArgs(TRUE)
n <- as.integer(a[2]); p <- as.integer(a[3])
file <- file(a[1], "rb"); read <- function(count) readBin(file, "double", count)
X <- matrix(read(n * p), n, byrow = TRUE); y <- read(n); folds <- read(n); grid <- read(100)
cat(system.time(cv.glmnet(X, y, lambda = grid, foldid = folds + 1))[["elapsed"]])
"""


@cache
def data(rows, features):
    """Columns of unit variance, so that peers which do not scale solve the same problem."""
    X, _ = linear_data(rows, features)
    X /= X.std(axis=0)
    random = np.random.default_rng(1)
    used = min(features // 2, 20)
    return X, X[:, :used] @ random.standard_normal(used) + random.standard_normal(rows)


@cache
def grid(size, penalty):
    return fitline.fit(*data(*size), penalty=penalty).path.strength


def ours(size, penalty):
    return fitline.fit(*data(*size), penalty=penalty).coef[1:]


@cache
def splits(rows):
    folds = assign(np.arange(rows), 10)
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(10)]


def scikit_learn(name, size, **settings):
    from sklearn import linear_model

    return getattr(linear_model, name)(**settings).fit(*data(*size)).coef_


def lasso_cv(size, n_jobs=None):
    alphas = grid(size, "lasso")
    return scikit_learn("LassoCV", size, alphas=alphas, cv=splits(size[0]), n_jobs=n_jobs)


def elastic_net_cv(size):
    alphas = grid(size, "elasticnet")
    return scikit_learn("ElasticNetCV", size, alphas=alphas, cv=splits(size[0]))


def ridge_cv(size):
    # Its default of three strengths, left one out, is its fastest; so it may choose another.
    return scikit_learn("RidgeCV", size)


def glmnet(size):
    def write(path):
        X, y = data(*size)
        np.concatenate((X.ravel(), y, assign(np.arange(len(y)), 10), grid(size, "lasso"))).tofile(
            path
        )

    path = scratch_file(f"glmnet-{size[0]}-{size[1]}.bin", write)
    script = scratch_file("glmnet.R", lambda path: path.write_text(GLMNET))
    return Timed(None, process(["Rscript", script, path, *size], float).answer)


def lasso_case(size, goal=""):
    peers = {"LassoCV": partial(lasso_cv, size), "LassoCV, 2 jobs": partial(lasso_cv, size, 2)}
    if shutil.which("Rscript"):
        peers["cv.glmnet"] = partial(glmnet, size)
    # Peers stop early and do not rescale each fold, so they may choose a neighbouring strength.
    return Case(f"lasso, 10 folds, {shape(*size)}", partial(ours, size, "lasso"), peers, goal, 0.02)


def estimator(size):
    from fitline.sklearn import LinearRegression

    return LinearRegression().fit(*data(*size)).coef_


def parquet_case(size):
    def write(path):
        X, y = data(*size)
        pl.DataFrame(X).with_columns(y=y).write_parquet(path)

    path = partial(scratch_file, f"penalties-{size[0]}-{size[1]}.parquet", write)

    def peer():
        from sklearn.linear_model import LassoCV

        table = pl.read_parquet(path())
        model = LassoCV(alphas=grid(size, "lasso"), cv=splits(size[0]))
        return model.fit(table.drop("y").to_numpy(), table["y"].to_numpy()).coef_

    return Case(
        f"lasso, 10 folds, Parquet, {shape(*size)}",
        lambda: fitline.fit("y", path(), penalty="lasso").coef[1:],
        {"Polars and LassoCV": peer},
        tolerance=0.02,
    )


def cases(large=(1_000_000, 20), square=(5_000, 500), wide=(200, 5_000), small=(500, 10)):
    yield lasso_case(large, "20x")
    yield Case(
        f"ridge, 10 folds, {shape(*large)}",
        partial(ours, large, "ridge"),
        {"RidgeCV": partial(ridge_cv, large)},
        "10x",
        0.02,
    )
    yield lasso_case(square, "1x")
    yield lasso_case(wide, "1x")
    yield lasso_case(small)
    yield parquet_case(large)
    yield Case(
        f"elastic net, 10 folds, {shape(*square)}",
        partial(ours, square, "elasticnet"),
        {"ElasticNetCV": partial(elastic_net_cv, square)},
        tolerance=0.02,
    )
    for size in (large, small):
        yield Case(
            f"estimator, {shape(*size)}",
            partial(estimator, size),
            {"scikit-learn": partial(scikit_learn, "LinearRegression", size)},
            "as fast as fit, which is the limit",
            limit=partial(ours, size, None),
        )
