"""Large inputs take compiled, threaded code. It must agree with plain linear algebra."""

import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from threadpoolctl import threadpool_info

import fitline


def problem(rows, width):
    random = np.random.default_rng(width)
    X = random.integers(0, 100, (rows, width)).astype(float)
    return X, X @ random.standard_normal(width) + 50 * random.standard_normal(rows)


def reference(X, y, weights=1.0):
    root = np.sqrt(weights * np.ones(len(y)))
    return np.linalg.lstsq(np.c_[root, X * root[:, None]], y * root)[0]


LAYOUTS = {
    "row-major": lambda X: X,
    "column-major": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "int64": lambda X: X.astype(np.int64),
    "int32": lambda X: X.astype(np.int32),
    "int16": lambda X: X.astype(np.int16),
    "uint8": lambda X: X.astype(np.uint8),
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "pandas": pd.DataFrame,
}


@pytest.fixture(scope="module", params=[(150_001, 7), (30_003, 41), (4_001, 300)], ids=str)
def solved(request):
    X, y = problem(*request.param)
    return X, y, reference(X, y)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_type(solved, layout):
    X, y, coef = solved
    given = LAYOUTS[layout](X)
    model = fitline.fit(given, y)
    assert_allclose(model.coef, coef, rtol=1e-8, atol=1e-10)
    assert_allclose(model.predict(given), coef[0] + X @ coef[1:], atol=1e-7)


def test_weights_labels_and_interactions():
    X, y = problem(300_000, 2)
    random = np.random.default_rng(1)
    g, h, weights = (
        random.integers(0, 3, len(y)),
        random.integers(0, 2, len(y)),
        random.random(len(y)),
    )
    frame = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "g": g, "h": h, "y": y})
    model = fitline.fit("y ~ a + b + C(g) + C(h) + a:C(g)", frame, weights=weights)
    dummies = np.eye(3)[g][:, 1:]
    assert_allclose(
        model.coef, reference(np.c_[X, dummies, h, dummies * X[:, :1]], y, weights), rtol=1e-8
    )


def test_a_late_gap_or_infinity_is_found():
    X, y = problem(150_000, 7)
    X[-2, 5] = np.nan
    assert fitline.fit(X, y).n_rows == len(y) - 1
    X[-2, 5] = -np.inf
    with pytest.raises(fitline.FitlineError, match="'x6' is infinite at row 149,999"):
        fitline.fit(X, y)


@pytest.mark.parametrize("layout", ["row-major", "column-major", "float32", "int16", "strided"])
def test_x_is_not_copied(layout):
    X, y = problem(400_000, 10)
    X = LAYOUTS[layout](X)
    fitline.fit(X, y)
    tracemalloc.start()
    fitline.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size


def test_calls_from_threads_agree_and_leave_blas_alone():
    X, y = problem(4_000, 300)
    alone = fitline.fit(X, y).coef
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        for coef in pool.map(lambda _: fitline.fit(X, y).coef, range(6)):
            assert_allclose(coef, alone, rtol=1e-9)
    assert [library["num_threads"] for library in threadpool_info()] == before


def coefficients(X, y):
    return fitline.fit(X, y).coef


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_can_fit():
    X, y = problem(150_000, 7)
    in_parent = coefficients(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(coefficients, (X, y)).get(120), in_parent)


def test_a_small_job_loads_nothing_heavy():
    script = (
        "import sys, fitline; model = fitline.fit('price', fitline.example()); str(model);"
        "model.predict_interval(fitline.example());"
        "print(*{'numba', 'pandas', 'matplotlib', 'sklearn', 'dask'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize("layout", ["row-major", "float32", "polars"])
def test_many_ranges_match_the_textbook_and_name_each_stray_value(layout):
    X, y = problem(500, 6)
    model = fitline.fit(X, y)
    new = problem(60_001, 6)[0]
    new[[7, 60_000], [5, 0]], new[9, 2] = (140, -30), np.nan
    given = pl.DataFrame(new, model.names[1:]) if layout == "polars" else LAYOUTS[layout](new)
    with pytest.warns(UserWarning, match="1 row"):
        found = model.predict_interval(given, kind="mean")

    design, rows = (np.c_[np.ones(len(part)), part] for part in (X, new))
    leverage = np.vecdot(rows @ np.linalg.inv(design.T @ design), rows)
    scale = np.linalg.norm(y - design @ reference(X, y)) / np.sqrt(493)
    reach = stats.t.ppf(0.975, 493) * scale * np.sqrt(leverage)
    assert_allclose((found["upper"] - found["prediction"]).to_numpy(), reach, rtol=1e-8)
    notes = dict(found.select("note").with_row_index().drop_nulls().rows())
    strays = {row: note for row, note in notes.items() if "training range" in note}
    assert {row: note.split("'")[1] for row, note in strays.items()} == {7: "x6", 60_000: "x1"}
    assert notes[9].startswith("Not predicted")


def test_a_pandas_category_of_gaps_alone():
    table = pd.DataFrame({"y": [1.0, 3, 2, 6], "g": pd.Categorical(["a", "b", "a", "b"])})
    with pytest.warns(UserWarning, match="'u': it is empty"):
        model = fitline.fit("y ~ .", table.assign(u=pd.Categorical([None] * 4)))
    assert_allclose(model.coef, [1.5, 3])
    with pytest.warns(UserWarning, match="has a gap"):
        assert np.isnan(model.predict(table.assign(g=table["g"].where(table["y"] > 9)))).all()
