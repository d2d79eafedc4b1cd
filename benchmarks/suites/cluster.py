"""Parquet files on worker processes of one thread each, beside one worker and dask-ml.

A case's megabytes are the peak of its largest worker. The bytes that a task returns are printed
to standard error. FITLINE_BENCH_ROWS makes the data smaller.
"""

import os
import pickle
import resource
import sys
import time
from contextlib import contextmanager
from functools import cache, partial

import polars as pl

import fitline
from benchmarks.harness import SCRATCH, Case, Timed, linear_data, scratch_file, shape

ROWS, FEATURES, FILES = int(os.environ.get("FITLINE_BENCH_ROWS", 50_000_000)), 10, 20
NAMES = [f"x{at}" for at in range(FEATURES)]
LIMITS = "POLARS_MAX_THREADS FITLINE_THREADS NUMBA_NUM_THREADS OMP_NUM_THREADS OPENBLAS_NUM_THREADS"


def write_part(number, path):
    X, y = linear_data(ROWS // FILES, FEATURES, seed=number)
    y += X.sum(axis=1)
    pl.DataFrame(X, NAMES).with_columns(y=y).write_parquet(path)


@cache
def files():
    return [
        scratch_file(f"cluster-{ROWS}-{number:02}.parquet", partial(write_part, number))
        for number in range(FILES)
    ]


@contextmanager
def workers(count):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": SCRATCH}
    one_thread = dict.fromkeys(LIMITS.split(), "1")
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, env=one_thread, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def peak_megabytes():
    """Of this process alone: `ru_maxrss` would start from its parent's size."""
    try:
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024
    except OSError:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


@cache
def hold_to_one_core():
    """Even with one thread each, Polars reads while Python sums, which takes over one core."""
    core = min(os.sched_getaffinity(0))
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), {core})


def on_workers(count, job, share=1, prepare=None):
    """The best of three runs on a fresh cluster, after one that warms it. A slow job runs once."""
    paths, runs = files()[: FILES // share], []
    with workers(count) as client:
        if prepare:
            client.run(prepare)
        while len(runs) < 4 and sum(seconds for seconds, _ in runs) < 20:
            start = time.perf_counter()
            answer = job(client, paths)
            runs.append((time.perf_counter() - start, answer))
        peak = max(client.run(peak_megabytes).values())
    return Timed(answer, min(seconds for seconds, _ in runs), peak)


def ours(client, paths):
    return fitline.fit("y ~ .", paths, client=client).coef


def dask_ml(client, paths):
    import dask
    import dask.dataframe as dd
    from dask_ml.linear_model import LinearRegression

    frame = dd.read_parquet(paths)
    with dask.config.set({"optimization.tune.active": False}):  # Or X and y are cut differently.
        X, y = (frame[names].to_dask_array(lengths=True) for names in (NAMES, "y"))
    model = LinearRegression(solver="newton").fit(X, y)
    return [model.intercept_, *model.coef_]


def task_bytes():
    """The size of what one file's task returns on the first pass."""
    from fitline.api.settings import Settings
    from fitline.numeric.survey import Survey

    source = Settings.of().open("y ~ .", files()[0])
    survey = source.first_pass(Survey.of)
    return len(pickle.dumps((source.plan, source.tally, survey))), len(pickle.dumps(survey.moments))


@cache
def two_workers():
    whole, sums = task_bytes()
    print(f"A task returns {whole:,} bytes, of which the sums take {sums:,}.", file=sys.stderr)
    return on_workers(2, ours)


def cases():
    name = f"{shape(ROWS, FEATURES)} Parquet, two workers"
    for peer, contender in {
        "one worker": partial(on_workers, 1, ours),
        "one worker on one core": partial(on_workers, 1, ours, 1, hold_to_one_core),
        "local streaming": lambda: ours(None, files()),
    }.items():
        yield Case(f"{name}, against {peer}", None, two_workers, {peer: contender})
    yield Case(name, ROWS * FEATURES, two_workers, {"dask-ml": partial(on_workers, 2, dask_ml)})
    name = f"{shape(ROWS // 5, FEATURES)} Parquet, two workers"
    yield Case(name, None, partial(on_workers, 2, ours, 5))
