"""Loss tables, step tables, their exports, and models made from given weights."""

import json

import numpy as np
import polars as pl
import pytest
from descent_data import POINTS, POINTS_CSV, plain, with_ones, written

import fitline
from fitline import Counts, FitlineError, FitlineWarning, GradientDescent
from fitline.api import lessons


@pytest.mark.parametrize("loss", ["mse", "mae", "quantile:0.8", "huber", "huber:2:0.3"])
@pytest.mark.parametrize("weights", [None, np.arange(1, 61), Counts(np.arange(1, 61))])
def test_gradients_agree_with_finite_differences(loss, weights):
    X, y = plain()
    at, nudges = np.array([0.3, -1, 0.7, 2]), 1e-6 * np.eye(4)
    tables = lessons.rank_weights(
        X, y, [at, *(at + nudges), *(at - nudges)], loss, weights=weights
    ).tables
    above, below = np.reshape([table.loss for table in tables[1:]], (2, 4))
    assert tables[0].gradient == pytest.approx((above - below) / 2e-6, abs=1e-7)

    solver = GradientDescent(rate=0.1, start=at, steps=0)
    model = fitline.fit(X, y, loss=tables[0].criterion, weights=weights, solver=solver)
    assert model.history.gradient[0] == pytest.approx(tables[0].gradient)
    assert model.train_loss == pytest.approx(tables[0].loss)


def test_a_loss_table_shows_the_sum_and_the_division():
    table = fitline.loss_table("y ~ 0 + x", POINTS, at=0.5)
    assert table.rows.row(3, named=True) == {"x": 4, "y": 4, "prediction": 2, "error": 2, "loss": 4}
    assert "MSE = 7.5 / 4 = 1.875" in str(table)


def test_candidates_are_ranked_beside_the_optimum(command, tmp_path):
    ranking = lessons.rank_weights("y ~ 0 + x", POINTS, [2, 0.5])
    assert ranking.rows.rows() == [
        ("optimum", 1, 0, 0),
        ("2", 0.5, 1.875, 1.875),
        ("1", 2, 7.5, 7.5),
    ]
    words = ("loss", written(tmp_path, POINTS_CSV), "y ~ 0 + x", "--at", "2", "--at", "0.5")
    assert str(ranking) in command(*words)[1]
    assert json.loads(command(*words, "--json")[1])["ranking"] == ["optimum", "2", "1"]


def test_a_users_column_never_replaces_one_of_ours():
    rows = fitline.loss_table("loss ~ error", {"error": [1, 2], "loss": [5, 7]}, [0, 1]).rows
    assert rows.columns == ["error_", "loss_", "prediction", "error", "loss"]
    assert rows.row(0) == (1, 5, 1, 4, 16)


def test_names_stay_text_in_every_export(tmp_path):
    name = "=<b>a|b</b>_$&\\"
    table = fitline.loss_table("y", {name: [1, 2], "y": [1, 3]}, at=[0, 1])
    for suffix in ("csv", "md", "tex"):
        table.save(tmp_path / f"table.{suffix}")
    assert pl.read_csv(tmp_path / "table.csv").columns[0] == "'" + name
    assert (tmp_path / "table.md").read_text().startswith(r"| =\<b\>a\|b\</b\>\_\$\&\\ | y |")
    assert r"\_\$\&\textbackslash{} & y & prediction" in (tmp_path / "table.tex").read_text()
    assert "<b>" not in table._repr_html_()
    with pytest.raises(FitlineError, match=r"\.csv, \.md or \.tex"):
        table.save(tmp_path / "table.pdf")


def test_a_long_table_prints_short_and_exports_whole():
    table = fitline.loss_table("price ~ size", fitline.example(), at=[0, 100])
    assert len(str(table).splitlines()) < 45
    assert len(table.to_markdown().splitlines()) > table.rows.height == 2930


def test_the_step_table_moves_against_the_gradient(command, tmp_path):
    data, output = written(tmp_path, POINTS_CSV), tmp_path / "steps.csv"
    _, _, errors = command("descend", data, "y ~ x", "--rate", 0.05, "--steps", 3, "-o", output)
    steps = pl.read_csv(output)
    assert steps["move x"][:3].to_list() == pytest.approx(
        (-0.05 * steps["gradient x"][:3]).to_list()
    )
    assert steps["loss"][1] == pytest.approx(0.21875)
    assert "has not converged" in errors
    with pytest.raises(FitlineError, match="no steps"):
        lessons.step_table(fitline.fit(*plain()))


@pytest.mark.parametrize("words", [("loss", "--at", "0,1"), ("descend",)])
def test_an_export_never_replaces_the_data(command, tmp_path, words):
    data = written(tmp_path, POINTS_CSV)
    assert command(*words, data, "y ~ x", "-o", data)[0] == 1
    assert data.read_text() == POINTS_CSV


def test_steps_with_many_weights_still_fit_a_screen():
    table = lessons.step_table(fitline.fit("price", fitline.example(), solver="gd"))
    assert max(map(len, str(table).splitlines())) <= 80
    assert "gradient size" in table.to_markdown()


def test_mistakes_are_explained():
    with pytest.raises(FitlineError, match="intercept and x"):
        fitline.loss_table("y ~ x", POINTS, at=[0.5])
    with pytest.raises(FitlineError, match="scale is zero"):
        fitline.loss_table("y ~ x", POINTS, at=[0, 0.5], loss="huber")
    with pytest.raises(FitlineError, match="penalty"):
        fitline.from_weights("y ~ x", POINTS, [0, 1], penalty="ridge")


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
def test_a_model_from_weights_predicts_scores_and_saves(tmp_path, loss):
    X, y = plain()
    coef = [1, 0, -1, 2]
    fitline.from_weights(X, y, coef, loss).save(tmp_path / "model.json")
    model, errors = fitline.load(tmp_path / "model.json"), y - with_ones(X) @ coef
    assert y - model.predict(X) == pytest.approx(errors)
    assert model.r_squared == pytest.approx(1 - np.mean(errors**2) / y.var())
    assert model.train_loss == pytest.approx(fitline.loss_table(X, y, coef, loss).loss)
    assert np.isnan(model.std_err).all()
    assert "were given" in str(model)


def test_design_and_breakdown():
    data = {"x": [1, 2, 4], "city": ["a", "b", "b"], "y": [1, 2, 3]}
    model = fitline.from_weights("y ~ I(x^2) + city", data, [10, 2, -3])
    assert model.design(data).rows() == [(1, 1, 0), (1, 4, 1), (1, 16, 1)]
    assert model.design(data).columns == model.names
    parts = model.breakdown({"x": 3, "city": "b"})
    assert parts["product"].to_list() == [10, 18, -3]

    with pytest.warns(FitlineWarning, match="no category 'c'"):
        assert model.design({"x": [1, 1], "city": ["c", "a"]}).rows() == [(None,) * 3, (1, 1, 0)]
    with pytest.raises(FitlineError, match="no category 'c'"):
        model.breakdown({"x": 3, "city": "c"})
    with pytest.raises(FitlineError, match="one row"):
        model.breakdown(data)


def test_a_breakdown_of_an_array_adds_up_to_its_prediction():
    X, y = plain()
    model = fitline.fit(X, y)
    assert model.breakdown(X[0])["product"].sum() == pytest.approx(model.predict(X)[0])
