"""What ten times the rows cost: in memory, and as whole processes that stream a file."""

from functools import partial

import numpy as np
import polars as pl

import fitline
from benchmarks.harness import FITLINE, SCRATCH, Tenfold, linear_data, process, scratch_file
from benchmarks.suites.files import table_file

FEATURES = 10


def frame(rows, seed=0):
    X, y = linear_data(rows, FEATURES)
    random = np.random.default_rng(seed)
    y, group = y + random.laplace(size=rows), random.integers(0, 1000, rows)
    return pl.from_numpy(X).with_columns(y=y, group=group)


def in_memory(job, rows, **settings):
    return partial(job, "y ~ . - group", frame(rows), **settings)


def predicting(rows):
    new = frame(rows)
    return partial(fitline.fit("y ~ . - group", new.head(5000)).predict_interval, new)


def parquet(rows):
    def write(path):
        pl.concat([frame(rows // 20, seed).lazy() for seed in range(20)]).sink_parquet(path)

    return scratch_file(f"scaling-{rows}.parquet", write)


def streamed(command, options, rows):
    return partial(process, [*FITLINE, command, parquet(rows), "y ~ . - group", *options.split()])


def streamed_with_label(suffix, rows):
    return partial(process, [*FITLINE, "fit", table_file(rows, suffix), "y"])


def streamed_prediction(rows):
    model = scratch_file("scaling.json", fitline.fit("y ~ . - group", frame(5000)).save)
    words = [*FITLINE, "predict", model, parquet(rows), "-o", SCRATCH / "predicted.parquet"]
    return partial(process, words)


def cases(held=1_000_000, from_file=5_000_000):
    for name, job in {
        "least squares": partial(in_memory, fitline.fit),
        "clustered errors": partial(in_memory, fitline.fit, errors="cluster:group"),
        "median": partial(in_memory, fitline.fit, loss="mae"),
        "Huber": partial(in_memory, fitline.fit, loss="huber"),
        "descent": partial(in_memory, fitline.fit, solver="gd"),
        "lasso": partial(in_memory, fitline.fit, penalty="lasso"),
        "groups": partial(in_memory, fitline.fit_groups, by="group"),
        "validation": partial(in_memory, fitline.evaluate),
        "ranges": predicting,
    }.items():
        yield Tenfold(f"{name}, frame", held, job)
    for name, job in {
        "least squares with a label, CSV": partial(streamed_with_label, "csv"),
        "least squares with a label, Parquet": partial(streamed_with_label, "parquet"),
        "HC3, Parquet": partial(streamed, "fit", "--errors hc3"),
        "median, Parquet": partial(streamed, "fit", "--loss mae"),
        "groups, Parquet": partial(streamed, "fit", "--by group"),
        "validation, Parquet": partial(streamed, "evaluate", ""),
        "ranges, Parquet to Parquet": streamed_prediction,
    }.items():
        yield Tenfold(name, from_file, job)
