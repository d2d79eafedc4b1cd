import numpy as np
import polars as pl
import pytest
from hard_cases import hard_case

import fitline
from fitline.numeric import selection
from fitline.numeric.block import Block
from fitline.numeric.sampling import Sample
from fitline.numeric.source import Blocks

LOSSES = ["mae", "quantile:0.9", "huber"]


@pytest.mark.parametrize("rows", [80, 3000, 12_000])
@pytest.mark.parametrize("loss", LOSSES)
def test_counts_equal_repeating_the_rows(loss, rows):
    X, y, _, _ = hard_case("fan", rows, 2)
    counts = np.random.default_rng(0).integers(0, 5, rows)
    counted = fitline.fit(X, y, loss=loss, weights=fitline.Counts(counts))
    repeated = fitline.fit(X.repeat(counts, axis=0), y.repeat(counts), loss=loss)
    np.testing.assert_allclose(counted.coef, repeated.coef, rtol=1e-8)
    np.testing.assert_allclose(counted.std_err, repeated.std_err, rtol=1e-7)
    assert counted.train_loss == pytest.approx(repeated.train_loss)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_unit_of_row_weights_changes_nothing(loss):
    X, y, weights, _ = hard_case("weighted", 300, 2)
    first, second = (fitline.fit(X, y, loss=loss, weights=weights * unit) for unit in (1, 1e-12))
    np.testing.assert_allclose(second.coef, first.coef, rtol=1e-8)
    np.testing.assert_allclose(second.std_err, first.std_err, rtol=1e-7)


# The large-sample variances under normal errors, compared with that of least squares.
@pytest.mark.parametrize(
    ("loss", "variance"), [("mae", np.pi / 2), ("quantile:0.9", 2.922), ("huber", 1 / 0.95)]
)
def test_errors_match_theory(loss, variance):
    X, y, _, _ = hard_case("plain", 100_000, 2)
    errors = fitline.fit(X, y, loss=loss).std_err
    np.testing.assert_allclose(errors, np.sqrt(variance / len(y)), rtol=0.1)


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_a_category_of_three_rows_has_the_error_of_three_rows(loss):
    X, y, _, _ = hard_case("rare", 30_000, 4)
    errors = fitline.fit(X, y, loss=loss).std_err
    assert ((errors[1:4] > 0.25) & (errors[1:4] < 3)).all()
    assert errors[4] < 0.01


@pytest.mark.parametrize("loss", LOSSES)
def test_prediction_ranges_cover_held_out_sales(loss):
    houses = pl.read_csv(fitline.example()).drop_nulls().sample(fraction=1.0, shuffle=True, seed=0)
    folds, covered = np.arange(len(houses)) % 3, []
    for fold in range(3):
        train, test = houses.filter(folds != fold), houses.filter(folds == fold)
        model = fitline.fit("price ~ size + built + garage + building", train, loss=loss)
        ranges = model.predict_interval(test)
        covered += list((ranges["lower"] <= test["price"]) & (test["price"] <= ranges["upper"]))
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize("loss", LOSSES)
def test_a_saved_model_says_the_same(loss, tmp_path):
    model = fitline.fit("price ~ size + neighborhood", fitline.example(), loss=loss)
    model.save(tmp_path / "model.json")
    assert str(fitline.load(tmp_path / "model.json")) == str(model)


@pytest.mark.parametrize("decimals", [0, 15])
@pytest.mark.parametrize("bias", [1e-9, 1.0, 1e9])
def test_a_median_is_exact_even_with_little_memory_and_a_misleading_sample(
    monkeypatch, decimals, bias
):
    monkeypatch.setattr(selection, "MOST_HELD", 20)
    values = np.random.default_rng(0).lognormal(0, 2, 5000).round(decimals)
    whole = Block.of(np.empty((len(values), 0)), values)
    source = Blocks([whole.take(slice(start, start + 700)) for start in range(0, 6000, 700)])
    sample = Sample.of(Block.of(whole.dense[0], values * bias), 100)
    assert selection.quantile(source, lambda block: block.y, 0.5, sample) == np.median(values)
