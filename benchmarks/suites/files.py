"""Whole processes, from start-up to the printed answer."""

import json
import sys
import tempfile

import numpy as np
import polars as pl

from benchmarks.harness import FITLINE, Case, linear_data, process, scratch_file

POLARS_DS = """
import sys, polars as pl, polars_ds as pds
frame = (pl.read_parquet if sys.argv[1].endswith("parquet") else pl.read_csv)(sys.argv[1])
frame = frame.to_dummies("city", drop_first=True)
features = [name for name in frame.columns if name != "y"]
print(frame.select(pds.lin_reg(*features, target="y", add_bias=True, singular_x_tol=0)).item()[0])
"""
STATSMODELS = """
import sys, pandas as pd, statsmodels.formula.api as smf
table = (pd.read_excel if sys.argv[1].endswith("xlsx") else pd.read_csv)(sys.argv[1], {})
model = smf.ols("y ~ " + " + ".join(table.columns.drop("y")), table).fit()
model.summary().as_text()
print(model.params["x1"])
"""
LARGE_FIT = """
import numpy as np, fitline
X = np.random.default_rng(0).random((1_000_000, 11))
fitline.fit(X[:, :10], X[:, 10])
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


def script(code, path):
    return process([sys.executable, "-c", code, path], lambda output: float(output or "nan"))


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


def cases():
    for rows, suffix, goal in [(200, "csv", "3"), (200, "xlsx", ""), (100_000, "xlsx", "2")]:
        path = table_file(rows, suffix)
        code = STATSMODELS.format("engine='calamine'" if suffix == "xlsx" else "")
        peers = {"pandas + statsmodels": lambda: script(code, path)}
        yield Case(f"{rows:,} rows, {suffix}", lambda: ours(path), peers, goal)
    for suffix in ("csv", "parquet"):
        path = table_file(5_000_000, suffix)
        peers = {"Polars + polars-ds": lambda: script(POLARS_DS, path)}
        yield Case(
            f"5M rows, {suffix}",
            lambda: ours(path),
            peers,
            "3",
            limit=lambda: script(READING, path),
        )
        yield Case(
            f"50M rows, {suffix}", lambda: ours(table_file(50_000_000, suffix)), goal="600 MB"
        )

    def european(path):
        sales(5_000_000).write_csv(path, separator=";", decimal_comma=True)

    def windows(path):
        path.write_bytes(sales(5_000_000, "cité").write_csv().encode("cp1252"))

    clean = table_file(5_000_000, "csv")
    peers = {"our clean file": lambda: ours(clean)}
    for name, make in {"semicolons, decimal commas": european, "Windows-1252": windows}.items():
        path = scratch_file(f"{make.__name__}.csv", make)
        yield Case(f"5M rows, {name}", lambda: ours(path), peers, "0.67")
    for name, prepare in {
        "nothing compiled yet": empty_cache,
        "a read-only install": no_cache,
    }.items():
        peers = {"our later runs": lambda: process([sys.executable, "-c", LARGE_FIT])}
        yield Case(f"a script that fits 1M x 10, {name}", prepare, peers)
