"""Validation against fitting each fold by hand."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fitline
from fitline import Counts, FitlineError, TimeOrder
from fitline.apps.cli import main
from fitline.numeric.folds import assign


@pytest.fixture(scope="module")
def houses():
    number = pl.int_range(pl.len())
    return pl.read_csv(fitline.example()).with_columns(
        fold=number % 3,
        gappy=pl.when(number % 7 > 0).then("basement"),
        # The reference category is in one fold alone.
        kind=pl.when(number % 900 == 0).then(pl.lit("0 rare")).otherwise("building"),
    )


def scores(actual, predicted, weights):
    errors = actual - predicted
    squares = np.average(errors**2, weights=weights)
    total = np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights)
    return np.sqrt(squares), np.average(np.abs(errors), weights=weights), 1 - squares / total


def by_hand(formula, splits, **settings):
    parts, weights = (
        [],
        pl.col(settings["weights"]) if "weights" in settings else pl.col("price") * 0 + 1,
    )
    for train, test in splits:
        ranges = fitline.fit(formula, train, **settings).predict_interval(test)
        mean = train.select((pl.col("price") * weights).sum() / weights.sum()).item()
        parts.append(test.select("price", weight=weights, mean=mean).hstack(ranges.drop("note")))
    return pl.concat(parts)


def assert_agrees(found, rows):
    scored = rows.drop_nulls("prediction")
    assert (found.n_rows, found.unseen_rows) == (len(scored), len(rows) - len(scored))
    actual, weights = scored["price"].to_numpy(), scored["weight"].to_numpy()
    for ours, column in ((found, "prediction"), (found.baseline, "mean")):
        expected = scores(actual, scored[column].to_numpy(), weights)
        assert_allclose([ours.rmse, ours.mae, ours.r_squared], expected, 1e-8)


@pytest.mark.parametrize(
    ("formula", "settings"),
    [
        ("price ~ size + neighborhood", {}),
        ("log(price) ~ poly(size, 2) * building + kind", {"weights": "rooms"}),
        ("price ~ 0 + kind + size", {}),
        ("price ~ size:kind", {}),
        ("scale(price) ~ 0 + center(size)", {}),
        ("price ~ gappy + size", {"missing": "fill"}),
        ("price ~ size + kind", {"loss": "mae"}),
        ("log(price) ~ size + rooms + kind", {"penalty": "ridge:0.5"}),
    ],
)
def test_folds_by_a_column_equal_separate_fits(houses, formula, settings):
    found = fitline.evaluate(formula, houses, folds="fold", **settings)
    fold = pl.col("fold")
    splits = [(houses.filter(fold != at), houses.filter(fold == at)) for at in range(3)]
    rows = by_hand(formula, splits, **settings)
    assert_agrees(found, rows)
    ordered = rows.drop_nulls("prediction").sort("prediction", maintain_order=True)
    covered = ordered["price"].is_between(ordered["lower"], ordered["upper"]).to_numpy()
    expected = [band.mean() for band in np.array_split(covered, 5)]
    assert_allclose([band.covered for band in found.coverage], expected, atol=0.006)


@pytest.mark.parametrize("formula", ["price ~ size + neighborhood", "price ~ center(size)"])
def test_time_order_learns_only_from_the_past(houses, formula):
    found = fitline.evaluate(formula, houses, folds=TimeOrder(50, by="sold"))
    sold = pl.col("sold")
    splits = [(houses.filter(sold < at), houses.filter(sold == at)) for at in range(2007, 2011)]
    assert_agrees(found, by_hand(formula, splits))
    found = fitline.evaluate(formula, houses[:300], folds="time-order:2")
    splits = [(houses[:at], houses[at : at + 100]) for at in (100, 200)]
    assert_agrees(found, by_hand(formula, splits))


@pytest.mark.parametrize(
    ("target", "settings"), [("price", {}), ("log(price)", {"weights": "rooms"})]
)
def test_leave_one_out_is_exact(houses, target, settings):
    few, formula = houses[:40], f"{target} ~ size + kind"
    splits = [(pl.concat([few[:at], few[at + 1 :]]), few[at]) for at in range(40)]
    found = fitline.evaluate(formula, few, folds="leave-one-out", **settings)
    assert found.unseen_rows
    assert_agrees(found, by_hand(formula, splits, **settings))


@pytest.mark.parametrize("folds", ["fold", "leave-one-out"])
def test_counts_equal_repeated_rows(houses, folds):
    repeated = houses[np.repeat(np.arange(300), houses["garage"][:300] % 3)]
    counted = houses[:300].with_columns(n=pl.col("garage") % 3)
    first = fitline.evaluate("price ~ size + kind", counted, folds, weights=Counts("n"))
    second = fitline.evaluate("price ~ size + kind", repeated, folds)
    assert (first.n_rows, first.unseen_rows) == (second.n_rows, second.unseen_rows)
    assert_allclose([first.rmse, first.baseline.mae], [second.rmse, second.baseline.mae], 1e-9)


def test_shuffled_folds_depend_on_the_seed_but_not_the_source(houses, tmp_path):
    for number, part in enumerate(houses.iter_slices(997)):
        part.write_csv(tmp_path / f"part{number}.csv")
    formula = "price ~ size + gappy + neighborhood"
    whole = fitline.evaluate(formula, houses, seed=3)
    files = fitline.evaluate(formula, str(tmp_path / "*.csv"), seed=3)
    assert files.rmse == pytest.approx(whole.rmse, rel=1e-10)
    assert [band.covered for band in files.coverage] == [band.covered for band in whole.coverage]
    assert fitline.evaluate(formula, houses, seed=4).rmse != whole.rmse


@pytest.mark.parametrize("folds", [2, 7, 10, 300])
def test_folds_are_balanced_and_independent_of_blocks(folds):
    whole = assign(np.arange(40_000), folds, seed=1)
    for rows in (folds, 2 * folds + 1, 40_000):
        assert np.ptp(np.bincount(whole[:rows], minlength=folds)) <= 1
    some = np.array([5, 6, 700, 39_999])
    assert_allclose(assign(some, folds, seed=1), whole[some])
    assert_allclose(assign(some[:2], folds, seed=1), whole[some[:2]])


@pytest.mark.parametrize(
    ("formula", "settings"),
    [
        ("price ~ . + kind:column_2", {}),
        ("price ~ . - kind", {}),
        ("price ~ . - kind", {"weights": "column_3"}),
    ],
)
def test_a_compiled_job_equals_separate_fits(formula, settings):
    random = np.random.default_rng(0)
    X, rows = random.normal(size=(90_000, 12)), np.arange(90_000)
    X[:, 0] += 1.7e9
    X[:, 3] **= 2
    X[:, 4] *= rows % 2  # Constant in one fold.
    table = pl.from_numpy(X).with_columns(
        price=X[:, 1] + random.normal(size=90_000), kind=pl.Series(rows % 7).cast(str)
    )
    splits = [(table.filter(rows % 2 != at), table.filter(rows % 2 == at)) for at in range(2)]
    found = fitline.evaluate(formula, table, folds=rows % 2, **settings)
    assert_agrees(found, by_hand(formula, splits, **settings))


@pytest.mark.parametrize("settings", [{}, {"missing": "fill"}, {"loss": "huber"}])
def test_arrays_equal_a_table(houses, settings):
    X, y = houses.select("size", "gappy").to_numpy(), houses["price"].to_numpy()
    table = fitline.evaluate("price ~ size + gappy", houses, folds=3, **settings)
    assert fitline.evaluate(X, y, folds=3, **settings).rmse == pytest.approx(table.rmse, rel=1e-8)


@pytest.mark.parametrize("folds", [4, "leave-one-out"])
@pytest.mark.parametrize("library", ["array_api_strict", "torch"])
def test_other_array_libraries(houses, library, folds):
    xp = pytest.importorskip(library)
    X, y = houses.select("size", "rooms").to_numpy() * 1.0, houses["price"].to_numpy() * 1.0
    found = fitline.evaluate(xp.asarray(X), xp.asarray(y), folds)
    expected = fitline.evaluate(X, y, folds)
    assert found.mae == pytest.approx(expected.mae)
    assert found.coverage[0].covered == expected.coverage[0].covered


@pytest.mark.parametrize("unit", [1e160, 1e-170])
def test_extreme_units(houses, unit):
    X, y = houses["size"].to_numpy(), houses["price"].to_numpy()
    found, expected = fitline.evaluate(X, y * unit), fitline.evaluate(X, y)
    assert_allclose([found.rmse / unit, found.r_squared], [expected.rmse, expected.r_squared])


def test_ill_conditioned_folds_use_the_precise_solver():
    x = np.arange(1000.0, 1060.0)
    found = fitline.evaluate("y ~ poly(x, 5)", {"x": x, "y": (x - 1030) ** 5}, folds=5)
    assert found.rmse < 1e-6 * found.baseline.rmse


def test_unseen_rows_are_reported_and_the_result_pickles(houses):
    with pytest.warns(fitline.FitlineWarning, match="4 held-out rows with a category unseen"):
        found = fitline.evaluate("price ~ kind", houses, folds="fold")
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_markup_stays_text(houses):
    table = houses.rename({"size": "<b>x", "fold": "<i>"})
    page = fitline.evaluate("price ~ `<b>x`", table, folds="<i>")._repr_html_()
    assert "<b>" not in page
    assert "&lt;i&gt;" in page


def test_command(capsys):
    words = ["evaluate", str(fitline.example()), "price ~ size", "--folds", "5", "--seed", "2"]
    assert main([*words, "--json"]) == 0
    expected = fitline.evaluate("price ~ size", fitline.example(), 5, 2)
    assert json.loads(capsys.readouterr().out)["rmse"] == expected.rmse
    assert main(words) == 0
    assert capsys.readouterr().out == f"{expected}\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 1}, "whole number from 2"),
        ({"folds": 2.5}, "whole number from 2"),
        ({"folds": "flod"}, "Did you mean 'fold'"),
        ({"folds": "price"}, "over 1,000 fold labels"),
        ({"folds": "building"}, "each has a category"),
        ({"folds": np.ones(2930)}, "only one fold label"),
        ({"folds": TimeOrder(by="kind")}, "numbers or dates"),
        ({"folds": "leave-one-out", "loss": "mae"}, "plain least squares"),
        ({"folds": "fold", "seed": 1}, "seed"),
        ({"seed": -1}, "seed"),
        ({"fold": 3}, "no setting 'fold'"),
    ],
)
def test_refusals(houses, settings, message):
    with pytest.raises(FitlineError, match=message):
        fitline.evaluate("price ~ building", houses, **settings)
