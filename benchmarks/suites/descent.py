"""Gradient descent beside scikit-learn's, on scaled columns. The answers are the losses reached."""

from functools import cache, partial

import numpy as np
import polars as pl

import fitline
from benchmarks.harness import Case, linear_data, scratch_file, shape
from fitline import GradientDescent

_data = cache(linear_data)
_PEER_GAP = 2e-2  # How far above the optimum the peer may stop.


def _ours(size, solver, loss="mse"):
    return fitline.fit(*_data(*size), loss=loss, solver=solver).train_loss


def _sgd(X, y, loss="mse"):
    from sklearn.linear_model import SGDRegressor
    from sklearn.preprocessing import StandardScaler

    absolute = {"loss": "epsilon_insensitive", "epsilon": 0.0} if loss == "mae" else {}
    scaled = StandardScaler().fit_transform(X)
    errors = y - SGDRegressor(penalty=None, random_state=0, **absolute).fit(scaled, y).predict(
        scaled
    )
    return np.mean(np.abs(errors) if absolute else errors**2)


def _case(title, size, solver, loss="mse"):
    peers = {"StandardScaler + SGDRegressor": lambda: _sgd(*_data(*size), loss)}
    ours = partial(_ours, size, solver, loss)
    return Case(f"{title}, {shape(*size)}", size[0] * size[1], ours, peers, _PEER_GAP)


def _file(size):
    def write(path):
        X, y = _data(*size)
        pl.DataFrame(X).with_columns(y=y).write_parquet(path)

    return scratch_file(f"descent-{size[0]}-{size[1]}.parquet", write)


def _sgd_from_file(size):
    frame = pl.read_parquet(_file(size))
    return _sgd(frame.drop("y").to_numpy(), frame["y"].to_numpy())


def cases(large=(1_000_000, 20)):
    # This tolerance stops mini-batches below the peer's loss, rather than at the optimum.
    batches = GradientDescent(batch=64, tolerance=3e-3)
    yield _case("descent", (1_000, 5), "gd")
    yield _case("descent", large, "gd")
    yield _case("mini-batch descent to the peer's loss", large, batches)
    yield _case("descent on MAE", large, "gd", loss="mae")
    yield Case(
        f"mini-batch descent from Parquet, {shape(*large)}",
        large[0] * large[1],
        lambda: fitline.fit("y", _file(large), solver=batches).train_loss,
        {"Polars + SGDRegressor": partial(_sgd_from_file, large)},
        tolerance=_PEER_GAP,
    )
