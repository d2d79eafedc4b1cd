"""Answers from worker processes against those from one machine."""

import json
import os
import socket
import subprocess
import sys
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import fitline
from fitline import FitlineError, FitlineWarning, fit

FORMULA = "y ~ a + b + city"
EDGES = (0, 0, 1, 700, 700, 701, 3000, 3100, 3200, 4000, 5900, 6000)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    options |= {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def frame():
    """Sorted, with gaps, a category in the last rows only, and decimals that begin late."""
    random, rows = np.random.default_rng(0), EDGES[-1]
    a = np.sort(random.standard_normal(rows)) + 1e6
    b = random.integers(0, 50, rows) + (np.arange(rows) >= 3000) * random.random(rows).round(2)
    city = random.choice(["Seoul", "Busan", "SEOUL"], rows)
    city[-50:] = "Asan"
    y = 3 * (a - 1e6) + b + (city == "Busan") + random.standard_t(4, rows)
    a[random.choice(rows, 40)] = np.nan
    extras = {"w": random.integers(0, 4, rows), "firm": random.integers(0, 30, rows)}
    return pl.DataFrame({"y": y, "a": a, "b": b, "city": city, **extras}, nan_to_null=True)


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for number, (start, stop) in enumerate(pairwise(EDGES)):
        part = frame[start:stop].cast({"b": pl.Int64} if stop <= 3000 else {})
        part.write_parquet(folder / f"{number:02}.parquet")
        part.write_csv(folder / f"{number:02}.csv")
    return folder


def partitioned(frame):
    whole = frame.to_pandas()
    parts = [dask.delayed(whole[start:stop]) for start, stop in pairwise(EDGES)]
    return dd.from_delayed(parts, meta=whole[:0])


def assert_same(ours, local, digits=10):
    assert (ours.names, ours.n_rows, ours.warnings) == (local.names, local.n_rows, local.warnings)
    np.testing.assert_allclose(ours.coef, local.coef, 10.0**-digits)
    np.testing.assert_allclose(ours.std_err, local.std_err, 10.0**-digits)
    assert ours.train_loss == pytest.approx(local.train_loss, rel=1e-10)


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_any_partitioning(client, frame, folder, form):
    data = partitioned(frame) if form == "frame" else folder / f"*.{form}"
    ours, local = fit(FORMULA, data, client=client), fit(FORMULA, frame)
    assert_same(ours, local)
    sampled = [model.evidence.sample.block.positions() for model in (ours, local)]
    np.testing.assert_array_equal(*sampled)


SETTINGS = [
    {"weights": "w"},
    {"weights": fitline.Counts("w")},
    {"missing": "fill"},
    {"errors": "hc1"},
    {"errors": "hc3"},
    {"errors": "cluster:firm"},
    {"errors": "newey-west:5"},
    {"loss": "huber"},
    {"solver": "gd"},
    {"penalty": "ridge"},
    {"penalty": "lasso"},
    {"penalty": "elasticnet:0.1"},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_settings(client, frame, folder, settings):
    ours = fit(FORMULA, folder / "*.parquet", client=client, **settings)
    assert_same(ours, fit(FORMULA, frame, **settings))


@pytest.mark.parametrize("loss", ["mae", "quantile:0.9"])
def test_quantile_fits_reach_the_same_objective(client, frame, folder, loss):
    ours = fit(FORMULA, folder / "*.parquet", loss=loss, client=client)
    assert ours.train_loss == pytest.approx(fit(FORMULA, frame, loss=loss).train_loss, rel=1e-10)


def test_descent_by_batches_is_refused(client, folder):
    with pytest.raises(FitlineError, match="cluster"):
        fit(FORMULA, folder / "*.parquet", solver=fitline.GradientDescent(batch=32), client=client)


@pytest.mark.parametrize(
    "settings",
    [{}, {"folds": "w"}, {"folds": 2, "missing": "fill"}, {"folds": "leave-one-out"}],
    ids=str,
)
def test_evaluate(client, frame, folder, settings):
    ours = fitline.evaluate(FORMULA, folder / "0[6-9].parquet", client=client, **settings)
    local = fitline.evaluate(FORMULA, frame[EDGES[6] : EDGES[10]], **settings)
    assert (ours.rmse, ours.mae) == pytest.approx((local.rmse, local.mae), rel=1e-10)


@pytest.mark.parametrize("form", ["csv", "frame"])
def test_groups(client, frame, folder, form):
    data = partitioned(frame) if form == "frame" else folder / "*.csv"
    ours = fitline.fit_groups("y ~ a + b", data, ["firm", "city"], client=client)
    local = fitline.fit_groups("y ~ a + b", frame, ["firm", "city"])
    assert ours.drop("coef", "std_err").equals(local.drop("coef", "std_err"))
    np.testing.assert_allclose(ours["coef", "std_err"], local["coef", "std_err"], 1e-10)


def test_a_parquet_frame_keeps_its_row_positions(client, frame, tmp_path):
    wide = frame.with_columns(pl.col("y").alias(f"unused{at}") for at in range(20))
    for number, part in enumerate(wide.iter_slices(500)):
        part.write_parquet(tmp_path / f"{number:02}.parquet")
    data = dd.read_parquet(tmp_path)
    ours = fitline.evaluate("y ~ b", data[data.w > 0])
    assert ours.mae == pytest.approx(
        fitline.evaluate("y ~ b", frame.filter(pl.col("w") > 0)).mae, rel=1e-10
    )
    model = fit(FORMULA, frame)
    np.testing.assert_allclose(data.assign(p=model.predict(data)).p.compute(), model.predict(frame))


@pytest.mark.parametrize(
    "option", ["plain", "weights", "fill", "clustered", "lasso", "unknown chunks"]
)
def test_arrays(client, frame, option):
    X, y, w, firm = (frame[name].to_numpy() for name in (["a", "b"], "y", "w", "firm"))
    settings = {
        "weights": {"weights": w},
        "fill": {"missing": "fill"},
        "clustered": {"errors": fitline.Cluster(firm)},
        "lasso": {"penalty": "lasso"},
    }.get(option, {})
    lazy = da.from_array(X, (tuple(np.diff(EDGES)), 1)), da.from_array(y, 2500)
    if option == "unknown chunks":
        lazy = partitioned(frame)[["a", "b"]].to_dask_array(), partitioned(frame).y
    assert_same(fit(*lazy, **settings), fit(X, y, **settings))


def test_a_quantile_fit_too_large_to_gather(client):
    random = np.random.default_rng(2)
    X = np.sort(random.standard_normal((300_000, 2)), axis=0) + random.random((300_000, 2))
    y = X.sum(axis=1) + random.standard_t(3, len(X))
    ours = fit(da.from_array(X, (80_000, 2)), da.from_array(y, 80_000), loss="mae")
    assert ours.train_loss == pytest.approx(fit(X, y, loss="mae").train_loss, rel=1e-10)


def test_nist_sets_keep_their_digits(client, shared):
    for name, certified in json.loads((shared / "nist" / "certified.json").read_text()).items():
        rows = pl.read_csv(shared / "nist" / f"{name}.csv", infer_schema_length=None)
        formula = "y ~ ." if name == "longley" else f"y ~ poly(x, {certified['degree']})"
        data = dd.from_pandas(rows.to_pandas(), npartitions=3)
        model = fit(formula, data, intercept=certified["intercept"])
        np.testing.assert_allclose(
            model.coef, np.array(certified["coef"], float), 1e-12, err_msg=name
        )


def test_predictions_are_lazy_and_in_order(client, frame):
    model = fit(FORMULA, frame)
    lazy = model.predict(partitioned(frame))
    assert isinstance(lazy, dd.Series)
    np.testing.assert_allclose(lazy.compute(), model.predict(frame), 1e-12)
    ranges, local = (
        model.predict_interval(partitioned(frame)).compute(),
        model.predict_interval(frame),
    )
    np.testing.assert_allclose(ranges["upper"], local["upper"], 1e-12)
    assert pl.from_pandas(ranges["note"]).equals(local["note"])

    X = frame["a", "b"].to_numpy()
    model, lazy = fit(X, frame["y"].to_numpy()), da.from_array(X, (2500, 1))
    np.testing.assert_allclose(model.predict(lazy).compute(), model.predict(X), 1e-12)
    lower = model.predict_interval(lazy).compute()["lower"]
    np.testing.assert_allclose(lower, model.predict_interval(X)["lower"], 1e-12)


@pytest.mark.parametrize("form", ["csv", "frame"])
def test_workers_write_predictions(client, frame, folder, tmp_path, form):
    model, output = fit(FORMULA, frame), tmp_path / "out.parquet"
    data = partitioned(frame) if form == "frame" else folder / "*.csv"
    with pytest.warns(FitlineWarning, match="40 rows"):
        model.write_predictions(data, output, client=client)
    written = pl.read_parquet(output / "*.parquet")
    assert written.columns == [*frame.columns, "prediction", "lower", "upper", "note"]
    np.testing.assert_allclose(written["prediction"], model.predict(frame), 1e-12)
    with pytest.raises(FitlineError, match="exists"):
        model.write_predictions(data, output, client=client)
    assert os.listdir(tmp_path) == ["out.parquet"]


def test_command_line(client, frame, folder):
    words = [
        "fit",
        folder / "*.parquet",
        FORMULA,
        "--json",
        "--scheduler",
        client.scheduler.address,
    ]
    done = subprocess.run([sys.executable, "-m", "fitline", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    coef = [term["coef"] for term in json.loads(done.stdout)["terms"]]
    np.testing.assert_allclose(coef, fit(FORMULA, frame).coef, 1e-10)
    assert "Traceback" not in done.stderr


def test_errors_name_their_place(client, frame, tmp_path):
    for name in "ab":
        frame.write_parquet(tmp_path / f"{name}.parquet")
    content = bytearray((tmp_path / "b.parquet").read_bytes())
    content[4:2000] = bytes(1996)  # The footer is whole, so only a worker finds out.
    (tmp_path / "b.parquet").write_bytes(content)
    with pytest.raises(FitlineError, match=r"Cannot read .*b\.parquet"):
        fit(FORMULA, tmp_path / "*.parquet", client=client)
    with pytest.raises(FitlineError, match="Dask could not finish"):
        fit(FORMULA, dd.read_parquet(tmp_path / "*.parquet"))
    infinite = frame.with_columns(frame["b"].scatter(3004, np.inf))
    with pytest.raises(FitlineError, match="'b' is infinite at row 5 of partition 6"):
        fit(FORMULA, partitioned(infinite))


def test_refusals(client, frame, tmp_path):
    with pytest.raises(FitlineError, match="on this machine only"):
        fit(FORMULA, frame, client=client)
    with pytest.raises(FitlineError, match="on this machine only"):
        fit(np.eye(3), np.ones(3), client=client)
    with pytest.raises(FitlineError, match="each of the 3 rows"):
        fit(da.eye(3), da.ones(4))
    with pytest.raises(FitlineError, match="fold by fold"):
        fitline.evaluate(da.eye(30, 2), da.ones(30), missing="fill")
    with pytest.raises(FitlineError, match="workers write"):
        fit(FORMULA, frame).write_predictions(partitioned(frame), "-")


def test_an_unreachable_scheduler_is_named(folder):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        closed.bind(("127.0.0.1", 0))  # Ours, and not listening.
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(FitlineError, match=f"Cannot reach a Dask scheduler at {address}"):
            fit(FORMULA, folder / "*.csv", client=address)


def test_a_worker_may_die_in_mid_fit(client, tmp_path):
    marker = tmp_path / "died"

    def die_once(chunk, block_id=None):
        if block_id == (6, 0) and not marker.exists():
            marker.touch()
            os._exit(1)
        return chunk

    random = np.random.default_rng(1)
    X, y = random.standard_normal((1200, 3)), random.standard_normal(1200)
    ours = fit(da.from_array(X, (100, 3)).map_blocks(die_once, meta=X[:0]), y)
    assert marker.exists()
    assert_same(ours, fit(X, y))
