"""One regression per group, with standard errors, beside polars-ds."""

from functools import cache, partial

import numpy as np
import polars as pl

import fitline
from benchmarks.harness import Case, linear_data, scratch_file, shape


@cache
def table(rows, features, groups):
    X, y = linear_data(rows, features)
    keys = np.random.default_rng(1).permutation(rows) % groups
    columns = {f"x{at}": np.ascontiguousarray(column) for at, column in enumerate(X.T)}
    return pl.DataFrame({"g": keys, "y": y, **columns})


@cache
def named_table(*size):
    return table(*size).with_columns(g="store " + pl.col("g").cast(pl.String).str.zfill(6))


def parquet(*size):
    return scratch_file("groups-{}-{}-{}.parquet".format(*size), table(*size).write_parquet)


def ours(data, size):
    fits = fitline.fit_groups("y ~ .", data(*size), by="g")
    return lambda: fits.filter(term="x0").select("coef", "std_err").to_numpy()


def polars_ds(data, size):
    import polars_ds

    given = data(*size)
    frame = given.lazy() if isinstance(given, pl.DataFrame) else pl.scan_parquet(given)
    features = [f"x{at}" for at in range(size[1])]
    report = polars_ds.lin_reg_report(*features, target="y", add_bias=True).alias("fit")
    fits = frame.group_by("g").agg(report).explode("fit").unnest("fit").collect()
    return lambda: fits.filter(features="x0").sort("g").select("beta", "std_err").to_numpy()


def polars_ds_slopes(data, size):
    """Less work than ours: it finds no standard errors."""
    import polars_ds

    given = data(*size)
    frame = given.lazy() if isinstance(given, pl.DataFrame) else pl.scan_parquet(given)
    features = [f"x{at}" for at in range(size[1])]
    frame.group_by("g").agg(polars_ds.lin_reg(*features, target="y", add_bias=True)).collect()


def cases():
    for data, size, remark in [
        (table, (2_000, 3, 20), ""),
        (table, (10**6, 5, 10_000), ""),
        (table, (10**6, 2, 200_000), ""),
        (named_table, (10**6, 5, 10_000), ", text keys"),
        (parquet, (10**6, 5, 10_000), ", Parquet"),
    ]:
        name = f"{shape(*size[:2])} in {size[2]:,} groups{remark}"
        peers = {"polars-ds, slopes only": partial(polars_ds_slopes, data, size)}
        if size[2] <= 10_000:  # Beyond that, its reports take twenty seconds.
            peers["polars-ds"] = partial(polars_ds, data, size)
        yield Case(name, size[0] * size[1], partial(ours, data, size), peers)
