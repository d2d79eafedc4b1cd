"""Arrays of other libraries against NumPy's. With a GPU, the same tests also run on it."""

import importlib.util

import array_api_strict
import numpy as np
import pytest

import fitline
from fitline import FitlineError, fit


def libraries():
    found = {"strict": array_api_strict.asarray}
    if importlib.util.find_spec("torch"):
        import torch

        found["torch"] = torch.tensor
        if torch.cuda.is_available():
            found["torch-cuda"] = lambda values: torch.tensor(values, device="cuda")
    if importlib.util.find_spec("cupy"):
        import cupy

        if cupy.is_available():
            found["cupy"] = cupy.asarray
    return found


LIBRARIES = libraries()


@pytest.fixture(params=LIBRARIES)
def move(request):
    return LIBRARIES[request.param]


def sample(rows=6000, dtype=np.float64):
    random = np.random.default_rng(0)
    X = 10 * random.standard_normal((rows, 4)) + 1000
    y = X @ [1, -2, 0.5, 0] + random.standard_normal(rows) * 5
    return X.astype(dtype), y.astype(dtype), random.integers(0, 4, rows)


def assert_same(ours, host):
    assert (ours.n_rows, ours.notes) == (host.n_rows, host.notes)
    np.testing.assert_allclose(ours.coef, host.coef, 1e-10)
    np.testing.assert_allclose(ours.std_err, host.std_err, 1e-10)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("intercept", [True, False])
def test_sums_are_in_float64(move, dtype, intercept):
    X, y, _ = sample(dtype=dtype)
    model = fit(move(X), move(y), intercept=intercept)
    design = np.column_stack([np.ones(len(X)), X])[:, 1 - intercept :]
    np.testing.assert_allclose(model.coef, np.linalg.lstsq(design, y.astype(float))[0], 1e-8)
    assert_same(model, fit(X, y, intercept=intercept))


SETTINGS = [
    *({"errors": kind} for kind in ("hc0", "hc1", "hc2", "hc3", "newey-west:4")),
    {"errors": fitline.Cluster(np.arange(6000) % 37)},
    *({"penalty": kind} for kind in ("ridge", "ridge:0.1", "lasso", "elasticnet:0.1")),
]


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: str(settings)[:30])
@pytest.mark.parametrize("weighted", [False, True])
def test_errors_and_penalties(move, settings, weighted):
    X, y, w = sample()
    ours = fit(move(X), move(y), weights=move(w) if weighted else None, **settings)
    assert_same(ours, fit(X, y, weights=w if weighted else None, **settings))


def test_more_features_than_rows(move):
    random = np.random.default_rng(0)
    X = random.standard_normal((30, 80))
    y = X[:, 0] + 0.1 * random.standard_normal(30)
    assert_same(fit(move(X), move(y), penalty="ridge:1"), fit(X, y, penalty="ridge:1"))


def test_clusters_may_be_on_the_device(move):
    X, y, _ = sample()
    firms = np.arange(len(y)) % 37
    ours = fit(move(X), move(y), errors=fitline.Cluster(move(firms)))
    assert_same(ours, fit(X, y, errors=fitline.Cluster(firms)))


def test_the_precise_pass(move):
    x = np.arange(21.0)
    X = x[:, None] ** np.arange(1, 6)
    np.testing.assert_allclose(fit(move(X), move(1 + X.sum(axis=1))).coef, 1.0, 1e-13)


@pytest.mark.parametrize("scale", [1.0, 1e200])
def test_gaps_counts_and_dependent_columns(move, scale):
    X, y, w = sample()
    X[:, 3] = X[:, 0] - X[:, 1]
    X[5, 1] = y[9] = np.nan
    ours = fit(move(X * scale), y, weights=fitline.Counts(w))
    assert_same(ours, fit(X * scale, y, weights=fitline.Counts(w)))


def test_predictions_stay_on_the_device(move):
    X, y, _ = sample(dtype=np.float32)
    model = fit(X, y)
    X[3, 0] = np.nan
    moved = move(X)
    found = model.predict(moved)
    assert (type(found), found.device) == (type(moved), moved.device)
    np.testing.assert_allclose(
        np.from_dlpack(found, device="cpu", copy=True), model.predict(X), 1e-12
    )


@pytest.mark.parametrize(
    "settings", [{"loss": "mae"}, {"loss": "huber"}, {"solver": "gd"}, {"missing": "fill"}], ids=str
)
def test_the_rest_asks_for_host_arrays(move, settings):
    X, y, _ = sample(50)
    X[0, 0] = np.nan
    with pytest.raises(FitlineError, match="host arrays"):
        fit(move(X), move(y), **settings)


def test_bad_input(move):
    X, y, _ = sample(50)
    with pytest.raises(FitlineError, match="one library"):
        fit(X, move(y))
    with pytest.raises(FitlineError, match="real numbers"):
        fit(move(X * 1j), move(y))
    X[7, 2] = np.inf
    with pytest.raises(FitlineError, match="'x3' is infinite at row 8"):
        fit(move(X), move(y))


def test_tensors_with_gradients_or_short_floats():
    torch = pytest.importorskip("torch")
    X, y, _ = sample(200)
    short = torch.tensor(X, dtype=torch.bfloat16, requires_grad=True)
    assert_same(fit(short, torch.tensor(y)), fit(short.detach().double().numpy(), y))
