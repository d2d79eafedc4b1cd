"""Whole processes, from start-up to the printed answer."""

import json
import sys
import tempfile
from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness import FITLINE, Case, linear_data, process, scratch_file, script

POLARS_DS = """
import sys, polars as pl, polars_ds as pds
frame = (pl.read_parquet if sys.argv[1].endswith("parquet") else pl.read_csv)(sys.argv[1], {})
frame = frame.to_dummies("city", drop_first=True)
features = [name for name in frame.columns if name != "y"]
print(frame.select(pds.lin_reg(*features, target="y", add_bias=True, singular_x_tol=0)).item()[0])
"""
STATSMODELS = """
import sys, pandas as pd, statsmodels.formula.api as smf
table = pd.{}(sys.argv[1], {})
model = smf.ols("y ~ " + " + ".join(table.columns.drop("y")), table).fit()
model.summary().as_text()
print(model.params["x1"])
"""
LARGE_FIT = """
import numpy as np, fitline
X = np.random.default_rng(0).random((1_000_000, 11))
fitline.fit(X[:, :10], X[:, 10])
"""
THEIR_LARGE_FIT = """
import numpy as np, sklearn.linear_model
X = np.random.default_rng(0).random((1_000_000, 11))
sklearn.linear_model.Ridge(0).fit(X[:, :10], X[:, 10])
"""
READING = """
import sys, polars as pl
scan = (pl.scan_parquet if sys.argv[1].endswith("parquet") else pl.scan_csv)(sys.argv[1])
for batch in scan.collect_batches(): pass
"""


def sales(rows, town="city"):
    X, y = linear_data(rows, 9)
    codes = np.random.default_rng(1).integers(0, 30, rows)
    frame = pl.DataFrame(X.round(6), [f"x{number}" for number in range(1, 10)], orient="row")
    city = pl.Series([f"{town}{number:02}" for number in range(30)]).gather(codes)
    return frame.with_columns(city=city, y=(y + codes).round(6))


def ours(path, prefix=()):
    words = [*prefix, *FITLINE, "fit", path, "y", "--json"]
    return process(words, lambda output: json.loads(output)["terms"][1]["coef"])


def write(frame, path):
    if path.suffix == ".parquet":
        frame.lazy().sink_parquet(path)
    elif path.suffix == ".csv":
        frame.lazy().sink_csv(path)
    else:
        frame.write_excel(path)


def table_file(rows, suffix):
    def make(path):
        parts = [sales(min(rows, 5_000_000))] * max(rows // 5_000_000, 1)
        write(pl.concat(parts, rechunk=False), path)

    return scratch_file(f"sales-{rows}.{suffix}", make)


def empty_cache():
    with tempfile.TemporaryDirectory() as empty:
        return process(["env", f"NUMBA_CACHE_DIR={empty}", sys.executable, "-c", LARGE_FIT])


def no_cache():
    """Numba finds nowhere to write: its only locator is one for notebooks."""
    locator = "NUMBA_CACHE_LOCATOR_CLASSES=IPythonCacheLocator"
    return process(["env", locator, sys.executable, "-c", LARGE_FIT])


def european(path):
    sales(5_000_000).write_csv(path, separator=";", decimal_comma=True)


def windows(path):
    path.write_bytes(sales(5_000_000, "cité").write_csv().encode("cp1252"))


def cases():
    for rows, suffix, reader in [
        (200, "csv", ("read_csv", "")),
        (200, "parquet", ("read_parquet", "")),
        (200, "xlsx", ("read_excel", "engine='calamine'")),
        (100_000, "xlsx", ("read_excel", "engine='calamine'")),
    ]:
        path = table_file(rows, suffix)
        peers = {"pandas + statsmodels": partial(script, STATSMODELS.format(*reader), path)}
        yield Case(f"{rows:,} rows, {suffix}", 11 * rows, partial(ours, path), peers)
    for name, path, options in [
        ("csv", table_file(5_000_000, "csv"), ""),
        ("parquet", table_file(5_000_000, "parquet"), ""),
        (
            "semicolons, decimal commas",
            scratch_file("european.csv", european),
            "separator=';', decimal_comma=True",
        ),
        ("Windows-1252", scratch_file("windows.csv", windows), "encoding='cp1252'"),
    ]:
        peers = {"Polars + polars-ds": partial(script, POLARS_DS.format(options), path)}
        limit = None if options else partial(script, READING, path)
        yield Case(f"5M rows, {name}", 55_000_000, partial(ours, path), peers, limit=limit)
    peers = {"scikit-learn": partial(script, THEIR_LARGE_FIT)}
    for name, run in {
        "nothing compiled yet": empty_cache,
        "a read-only install": no_cache,
        "later runs": partial(script, LARGE_FIT),
    }.items():
        yield Case(f"a script that fits 1M x 10, {name}", None, run, peers)
