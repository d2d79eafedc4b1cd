"""Robust standard errors and cross-validation."""

import json
from functools import cache, partial

import numpy as np
import polars as pl

import fitline
from benchmarks.harness import FITLINE, Case, linear_data, process, scratch_file, script, shape
from fitline.numeric.folds import assign

FEATURES = 20
POLARS_DS = """
import sys, polars as pl, polars_ds as pds
frame = pl.read_parquet(sys.argv[1])
report = pds.lin_reg_report(*frame.columns[:-2], target="y", add_bias=True, std_err="hc3")
print(frame.select(report.alias("r")).unnest("r")["hc3_se"][0])
"""


@cache
def arrays(rows):
    X, y = linear_data(rows, FEATURES)
    return X, y, np.random.default_rng(1).integers(0, max(min(rows // 20, 1_000), 2), rows)


@cache
def frame(rows):
    X, y, firm = arrays(rows)
    return pl.from_numpy(X, [f"x{at}" for at in range(FEATURES)]).with_columns(y=y, firm=firm)


@cache
def pandas_frame(rows):
    return frame(rows).to_pandas()


@cache
def with_ones(rows):
    return np.column_stack([np.ones(rows), arrays(rows)[0]])


FORMULA = "y ~ " + " + ".join(f"x{at}" for at in range(FEATURES))


def ours(rows, errors):
    return fitline.fit(FORMULA, frame(rows), errors=errors).std_err


def ours_on_arrays(rows, errors):
    return fitline.fit(*arrays(rows)[:2], errors=errors).std_err


def polars_ds(rows):
    import polars_ds

    names = frame(rows).columns[:FEATURES]
    report = polars_ds.lin_reg_report(*names, target="y", add_bias=True, std_err="hc3")
    return np.roll(frame(rows).select(report.alias("r")).unnest("r")["hc3_se"].to_numpy(), 1)


def pyfixest(rows):
    import pyfixest

    options = {"vcov": {"CRV1": "firm"}, "lean": True, "copy_data": False, "store_data": False}
    return pyfixest.feols(FORMULA, pandas_frame(rows), **options).se().to_numpy()


def statsmodels(rows, kind, **options):
    from statsmodels.api import OLS

    return OLS(arrays(rows)[1], with_ones(rows)).fit(cov_type=kind, cov_kwds=options or None).bse


def our_validation(rows, with_ranges=False):
    found = fitline.evaluate(*arrays(rows)[:2])
    if with_ranges:
        str(found)
    return found.rmse, found.mae


def scikit_learn(rows, name):
    from sklearn import linear_model
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    X, y, _ = arrays(rows)
    # Ridge's Cholesky solver is scikit-learn's fastest way to least squares.
    model = linear_model.Ridge(0.0) if name == "Ridge" else linear_model.LinearRegression()
    same_folds = PredefinedSplit(assign(np.arange(rows), 10, seed=1))
    errors = y - cross_val_predict(model, X, y, cv=same_folds)
    return np.sqrt(np.mean(errors**2)), np.mean(np.abs(errors))


def file_case(rows):
    path = scratch_file(f"inference-{rows}.parquet", lambda to: frame(rows).write_parquet(to))
    words = [*FITLINE, "fit", path, "y ~ . - firm", "--errors", "hc3", "--json"]
    return Case(
        f"HC3, Parquet {shape(rows, FEATURES)}, whole process",
        rows * FEATURES,
        lambda: process(words, lambda output: json.loads(output)["terms"][1]["std_err"]),
        {"Polars + polars-ds": partial(script, POLARS_DS, path)},
    )


def cases(large=1_000_000, small=1_000):
    for rows in (small, large):
        size, cells = shape(rows, FEATURES), rows * FEATURES
        peers = {
            "polars-ds": partial(polars_ds, rows),
            "statsmodels": partial(statsmodels, rows, "HC3"),
        }
        yield Case(f"HC3, frame {size}", cells, partial(ours, rows, "hc3"), peers)
        yield Case(
            f"clustered errors, frame {size}",
            cells,
            partial(ours, rows, "cluster:firm"),
            {"pyfixest": partial(pyfixest, rows)},
        )
        yield Case(
            f"Newey-West with 4 lags, {size}",
            cells,
            partial(ours_on_arrays, rows, "newey-west:4"),
            {"statsmodels": partial(statsmodels, rows, "HAC", maxlags=4, use_correction=False)},
        )
        peers = {
            f"scikit-learn {name}": partial(scikit_learn, rows, name)
            for name in ("LinearRegression", "Ridge")
        }
        yield Case(f"10-fold validation, {size}", cells, partial(our_validation, rows), peers)
        ours_in_full = partial(our_validation, rows, True)
        yield Case(
            f"10-fold validation with the ranges' coverage, {size}", cells, ours_in_full, peers
        )
    yield file_case(large)
