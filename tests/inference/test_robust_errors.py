"""Robust errors do not depend on where rows live, how they are split, or their units."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fitline
from fitline import Cluster, Counts, FitlineError, NeweyWest

KINDS = ["hc0", "hc1", "hc2", "hc3", "cluster", "newey-west:0", "newey-west:3"]


def sample(rows, features=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(4, 1, (rows, features))
    y = X.sum(axis=1) + X[:, 0] * random.normal(size=rows)
    return X, y, random.integers(1, 8, rows).astype(float), random.integers(0, 25, rows)


def chosen(kind, groups):
    return Cluster(groups) if kind == "cluster" else kind


def textbook(X, y, w, kind, groups):
    """For X with its column of ones, and precision weights."""
    X, y = X * np.sqrt(w)[:, None], y * np.sqrt(w)
    (rows, rank), bread = X.shape, np.linalg.inv(X.T @ X)
    scores = X * (y - X @ (bread @ (X.T @ y)))[:, None]
    if kind == "cluster":
        scores = pd.DataFrame(scores).groupby(groups).sum().to_numpy()
        scores = scores * np.sqrt(len(scores) / (len(scores) - 1) * (rows - 1) / (rows - rank))
    spare = 1 - ((X @ bread) * X).sum(axis=1, keepdims=True)
    scores = scores / np.sqrt({"hc1": 1 - rank / rows, "hc2": spare, "hc3": spare**2}.get(kind, 1))
    meat, lags = scores.T @ scores, int(kind.partition(":")[2] or 0)
    for lag in range(1, lags + 1):
        across = scores[lag:].T @ scores[:-lag]
        meat += (1 - lag / (lags + 1)) * (across + across.T)
    return np.sqrt(np.diag(bread @ meat @ bread))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "intercept"), [(60, False), (90_001, True)])
def test_small_and_compiled_jobs_match_the_textbook(kind, rows, intercept):
    X, y, w, groups = sample(rows, features=12)
    design = np.column_stack([np.ones(rows)] * intercept + [X])
    for weights in (None, w):
        errors = chosen(kind, groups)
        model = fitline.fit(X, y, errors=errors, weights=weights, intercept=intercept)
        expected = textbook(design, y, np.ones(rows) if weights is None else w, kind, groups)
        assert_allclose(model.std_err, expected, 1e-9)


@pytest.mark.parametrize("kind", ["classical", *KINDS])
@pytest.mark.parametrize("rows", [50, 90_001])
def test_counts_equal_repeated_rows(kind, rows):
    X, y, w, groups = sample(rows, features=12)
    again = np.repeat(np.arange(rows), w.astype(int))
    counted = fitline.fit(X, y, weights=Counts(w), errors=chosen(kind, groups))
    repeated = fitline.fit(X[again], y[again], errors=chosen(kind, groups[again]))
    assert_allclose(counted.std_err, repeated.std_err, 1e-9)
    assert_allclose(counted.test("x1 = x2").p_value, repeated.test("x1 = x2").p_value, 1e-8)


@pytest.mark.parametrize("errors", ["hc3", "cluster:firm", "newey-west:7"])
def test_uneven_files_give_the_answer_of_one_table(tmp_path, errors):
    X, y, w, groups = sample(200)
    table = pl.DataFrame({"y": y, "x": X[:, 0], "kind": [f"k{v:.0f}" for v in w], "w": X[:, 1]})
    table = table.with_columns(firm=pl.Series([f"firm {group}" for group in groups]))
    for number, (start, size) in enumerate([(0, 2), (2, 3), (5, 120), (125, 1), (126, 74)]):
        table.slice(start, size).write_parquet(tmp_path / f"part{number}.parquet")
    model = fitline.fit("y ~ x * kind", str(tmp_path / "*.parquet"), errors=errors, weights="w")
    dummies = (w[:, None] == np.arange(2, 8)).astype(float)
    design = np.column_stack([np.ones(200), X[:, 0], dummies, dummies * X[:, :1]])
    expected = textbook(design, y, X[:, 1], errors.replace(":firm", ""), groups)
    assert_allclose(model.std_err, expected, 1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("library", ["array_api_strict", "torch"])
def test_other_array_libraries(kind, library):
    xp = pytest.importorskip(library)
    X, y, w, groups = sample(80)
    X[:, 2] = np.arange(80) == 5
    errors = chosen(kind, groups)
    model = fitline.fit(xp.asarray(X), xp.asarray(y), weights=xp.asarray(w), errors=errors)
    assert_allclose(model.std_err, fitline.fit(X, y, weights=w, errors=errors).std_err, 1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_units_and_offsets_change_no_t_value(kind):
    X, y, _, groups = sample(80)
    X, errors = np.round(X * 64), chosen(kind, groups)
    expected = fitline.fit(X, y, errors=errors).t_value[1:]
    for features, target in ((X * [1e160, 1, 1e-160], y), (X + 1.7e12, y * 1e120)):
        assert_allclose(fitline.fit(features, target, errors=errors).t_value[1:], expected, 1e-9)


def test_a_row_of_leverage_one_in_a_compiled_job():
    X, y, _, _ = sample(90_001, features=12)
    X[:, -1] = np.arange(len(y)) == 0
    found = fitline.fit(X, y, errors="hc3").std_err
    assert np.isnan(found[-1])
    assert_allclose(found[:-1], fitline.fit(X[1:, :-1], y[1:], errors="hc3").std_err, 1e-9)


def test_cluster_labels_of_any_kind():
    X, y, _, groups = sample(100)
    expected = fitline.fit(X[1:], y[1:], errors=Cluster(groups[1:])).std_err
    names = [None, *(f"firm {group}" for group in groups[1:])]
    untidy = [name and (f" {name.upper()}" if at % 2 else name) for at, name in enumerate(names)]
    for labels in (
        untidy,
        np.array(names, dtype=object),
        pd.Series(names),
        pd.Categorical(names),
        pl.Series(names, dtype=pl.Categorical),
        np.append(np.nan, groups[1:] / 7),
        [None, *(2**60 + groups[1:]).tolist()],
        np.append(np.datetime64("NaT", "D"), groups[1:].astype("datetime64[D]")),
    ):
        assert_allclose(fitline.fit(X, y, errors=Cluster(labels)).std_err, expected, 1e-10)
        table = {"y": y} | {f"x{at}": X[:, at] for at in range(3)}
        assert_allclose(fitline.fit("y", table, errors=Cluster(labels)).std_err, expected, 1e-10)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_cluster_numbers_stay_apart(tmp_path, suffix):
    X, y, _, groups = sample(100, features=1)
    path = tmp_path / f"ids.{suffix}"
    table = pl.DataFrame({"y": y, "x": X[:, 0], "id": 2**60 + groups})
    getattr(table, f"write_{suffix}")(path)
    expected = fitline.fit(X, y, errors=Cluster(groups)).std_err
    assert_allclose(fitline.fit("y ~ x", path, errors="cluster:id").std_err, expected, 1e-10)


def test_errors_that_clusters_cannot_measure_are_withheld():
    _, y, w, _ = sample(100)
    model = fitline.fit("y ~ C(g)", {"y": y, "g": w}, errors="cluster:g")
    assert np.isnan(model.std_err).all()
    assert any("cancel within each cluster" in note for note in model.notes)


@pytest.mark.parametrize("kind", KINDS)
def test_exact_fits(kind):
    x, errors = np.arange(6.0), chosen(kind, np.arange(6) % 3)
    assert (fitline.fit(x, 2 * x + 1, errors=errors).std_err == 0).all()
    assert np.isnan(fitline.fit(np.eye(6)[:, 1:], x**2, errors=errors).std_err).all()


def test_lags_are_chosen_from_the_number_of_rows():
    X, y, _, _ = sample(1000)
    assert "6 lags" in str(fitline.fit(X, y, errors=NeweyWest()))


@pytest.mark.parametrize(
    ("errors", "message"),
    [
        (lambda: "hc4", "Unknown errors"),
        (lambda: "cluster:", "Unknown errors"),
        (lambda: NeweyWest(-1), "whole number"),
        (lambda: NeweyWest(30), "fewer than the 30 rows"),
        (lambda: Cluster(["firm", "year"]), "one column"),
        (lambda: Cluster(np.ones(30)), "only one cluster"),
        (lambda: Cluster(np.arange(29)), "29 values"),
        (lambda: Cluster(np.ones((30, 2))), "one number or text label"),
    ],
)
def test_refusals(errors, message):
    X, y, _, _ = sample(30)
    with pytest.raises(FitlineError, match=message):
        fitline.fit(X, y, errors=errors())
