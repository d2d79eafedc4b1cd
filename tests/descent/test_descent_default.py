"""Descent at its defaults reaches the optimum, by its own steps."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from descent_data import POINTS, badly_scaled, plain, with_ones
from scipy.optimize import linprog

import fitline
from fitline import Counts, FitlineError, FitlineWarning, GradientDescent, Huber
from fitline.solvers import least_squares
from fitline.solvers.descent import surfaces

GOALS = {"mse": 1e-10, "huber": 1e-8, "mae": 1e-4, "quantile:0.9": 1e-4}
AMES = "SalePrice ~ `Gr Liv Area` + `Lot Area` + `Year Built` + Neighborhood + `Bldg Type`"


def assert_reaches(first, second, loss, solver="gd", **settings):
    """Both losses are worked out again from the rows, and Huber's at one scale."""
    model = fitline.fit(first, second, loss=loss, solver=solver, **settings)
    exact = fitline.fit(first, second, loss=loss, **settings)
    ranking = fitline.rank_weights(first, second, [model.coef], loss, **settings)
    assert model.history.status == "converged"
    assert ranking.tables[0].loss == pytest.approx(ranking.optimum.loss, rel=GOALS[loss], abs=0)
    assert model.train_loss == pytest.approx(exact.train_loss, rel=GOALS[loss], abs=0)
    assert (model.history.coef[-1] == model.coef).all()
    return model, exact


@pytest.mark.parametrize("loss", GOALS)
def test_ames_with_categories(shared, loss):
    assert_reaches(AMES, shared / "real" / "AmesHousing.csv", loss)


@pytest.mark.parametrize("loss", ["mse", "huber", "mae"])
def test_longley(shared, loss):
    assert_reaches("y", shared / "nist" / "longley.csv", loss)


@pytest.mark.parametrize("seed", range(60))
def test_mse_at_any_scale(seed):
    X, y = badly_scaled(seed)
    orthonormal = np.linalg.qr(with_ones((X - X.mean(axis=0)) / X.std(axis=0)))[0]
    centred = y - y.mean()
    least = np.mean((centred - orthonormal @ (orthonormal.T @ centred)) ** 2)
    model = fitline.fit(X, y, solver="gd")
    assert model.history.status == "converged"
    assert np.mean((y - model.predict(X)) ** 2) - least <= max(1e-10 * least, 1e-14 * y.var())


@pytest.mark.parametrize("seed", range(12))
def test_mae_at_any_scale(seed):
    X, y = badly_scaled(seed)
    design, unit = with_ones((X - X.mean(axis=0)) / X.std(axis=0)), y.std()
    dual = linprog((y.mean() - y) / unit, A_eq=design.T, b_eq=0 * design[0], bounds=(-1, 1))
    model = fitline.fit(X, y, loss="mae", solver="gd")
    assert model.history.status == "converged"
    assert np.abs(y - model.predict(X)).sum() / unit == pytest.approx(-dual.fun, rel=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_huber_at_any_scale(seed):
    assert_reaches(*badly_scaled(seed), "huber")


@pytest.mark.parametrize("loss", GOALS)
@pytest.mark.parametrize("kind", [lambda weights: 1e4 * weights, Counts])
@pytest.mark.parametrize("batch", [None, 16])
def test_row_weights(loss, kind, batch):
    weights = kind(np.random.default_rng(0).integers(1, 6, 60))
    assert_reaches(*plain(), loss, GradientDescent(batch=batch), weights=weights)


@pytest.mark.parametrize("loss", ["huber", "mae"])
def test_passes_over_a_source_take_the_same_steps_as_held_rows(monkeypatch, loss):
    def first_steps():
        with pytest.warns(FitlineWarning, match="not converged"):
            return fitline.fit(
                "price ~ size + building",
                fitline.example(),
                loss=loss,
                weights="rooms",
                solver=GradientDescent(steps=8),
            ).history.coef

    held = first_steps()
    monkeypatch.setattr(surfaces, "HELD_CELLS", 0)
    assert first_steps() == pytest.approx(held, rel=1e-7)


@pytest.mark.parametrize(
    "solver",
    [
        GradientDescent(scale=False),
        GradientDescent(start="random"),
        GradientDescent(start=[1e9, -1e9, 0, 5]),
        GradientDescent(batch=1),
    ],
)
@pytest.mark.parametrize("loss", ["mse", "huber"])
def test_other_ways_to_set_out(solver, loss):
    assert_reaches(*plain(), loss, solver)


def test_without_an_intercept():
    model, exact = assert_reaches(*badly_scaled(3), "mse", intercept=False)
    assert model.std_err == pytest.approx(exact.std_err, rel=1e-8)


@pytest.mark.parametrize("loss", GOALS)
def test_a_perfect_fit_and_a_constant_target(loss):
    for y, coef in ((POINTS["y"], [0, 1]), ([7] * 4, [7, 0]), ([0] * 4, [0, 0])):
        model = fitline.fit("y ~ x", POINTS | {"y": y}, loss=loss, solver="gd")
        assert (model.history.status, model.coef) == ("converged", pytest.approx(coef, abs=1e-9))


def test_a_dependent_column_is_dropped_as_in_the_exact_fit():
    houses = pl.read_csv(fitline.example()).with_columns(twice=2 * pl.col("size"))
    with pytest.warns(FitlineWarning, match="Dropped 'twice'"):
        exact, model = (
            fitline.fit("price ~ size + twice + lot", houses, solver=s) for s in ("exact", "gd")
        )
    assert model.coef == pytest.approx(exact.coef, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("loss", ["mse", "mae", Huber(scale=1.0)])
def test_the_exact_solution_never_steers(monkeypatch, loss):
    honest, solve = fitline.fit(*plain(), loss=loss, solver="gd"), least_squares.solve

    def misleading(*arguments):
        found = solve(*arguments)
        return replace(found, line=found.basis.moved(found.line, np.ones(4)))

    monkeypatch.setattr(least_squares, "solve", misleading)
    misled = fitline.fit(*plain(), loss=loss, solver="gd")
    np.testing.assert_array_equal(misled.history.coef, honest.history.coef)


def test_a_problem_that_is_too_hard_is_not_called_converged(shared):
    with pytest.warns(FitlineWarning, match="not converged"):
        model = fitline.fit("y ~ poly(x, 10)", shared / "nist" / "filip.csv", solver="gd")
    data = pl.read_csv(shared / "nist" / "filip.csv")
    errors = data["y"].to_numpy() - model.predict(data)
    assert model.train_loss == pytest.approx(np.mean(errors**2), rel=1e-6)


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_columns_whose_squares_leave_the_range_are_refused(size):
    X, y = plain()
    with pytest.raises(FitlineError, match="Change their units"):
        fitline.fit(X * size, y, solver="gd")


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_a_wild_outlier_does_not_excuse_rough_weights(loss):
    X, y = plain(61)
    y[0] = 1e9
    exact, model = (fitline.fit(X, y, loss=loss, solver=solver) for solver in ("exact", "gd"))
    assert model.coef == pytest.approx(exact.coef, abs=0.01)
