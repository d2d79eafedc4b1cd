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
mix <- as.numeric(a[4])
run <- function() cv.glmnet(X, y, lambda = grid, foldid = folds + 1, alpha = mix)
cat(system.time(run())[["elapsed"]])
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


def searched(name, size, penalty, **settings):
    alphas = grid(size, penalty) * (size[0] if penalty == "ridge" else 1)
    return scikit_learn(name, size, alphas=alphas, cv=splits(size[0]), **settings)


def glmnet(size, penalty):
    def write(path):
        X, y = data(*size)
        folds = assign(np.arange(len(y)), 10)
        np.concatenate((X.ravel(), y, folds, grid(size, penalty))).tofile(path)

    path = scratch_file(f"glmnet-{penalty}-{size[0]}-{size[1]}.bin", write)
    script = scratch_file("cv-glmnet.R", lambda path: path.write_text(GLMNET))
    mix = {"ridge": 0, "elasticnet": 0.5, "lasso": 1}[penalty]
    return Timed(None, process(["Rscript", script, path, *size, mix], float).answer)


def penalty_case(penalty, size):
    name = {"ridge": "RidgeCV", "elasticnet": "ElasticNetCV", "lasso": "LassoCV"}[penalty]
    peers = {name: partial(searched, name, size, penalty)}
    if penalty != "ridge":
        peers[f"{name}, 2 jobs"] = partial(searched, name, size, penalty, n_jobs=2)
    elif size[0] >= 10**6:  # A thousand fits would take minutes, so it is given less work.
        peers = {"RidgeCV, 3 strengths, no folds": partial(scikit_learn, name, size)}
    if shutil.which("Rscript"):
        peers["cv.glmnet"] = partial(glmnet, size, penalty)
    title = f"{penalty.replace('net', ' net')}, 10 folds, {shape(*size)}"
    # Peers stop early and do not rescale each fold, so they may choose a neighbouring strength.
    return Case(title, size[0] * size[1], partial(ours, size, penalty), peers, 0.02)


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
        size[0] * size[1],
        lambda: fitline.fit("y", path(), penalty="lasso").coef[1:],
        {"Polars and LassoCV": peer},
        tolerance=0.02,
    )


def cases(large=(1_000_000, 20), square=(5_000, 500), wide=(200, 5_000), small=(500, 10)):
    for penalty, sizes in {
        "lasso": (small, large, square, wide),
        "ridge": (small, large, wide),
        "elasticnet": (small, large, square),
    }.items():
        for size in sizes:
            yield penalty_case(penalty, size)
    yield parquet_case(large)
    for size in (small, large):
        peers = {"scikit-learn": partial(scikit_learn, "LinearRegression", size)}
        yield Case(f"estimator, {shape(*size)}", size[0] * size[1], partial(estimator, size), peers)
