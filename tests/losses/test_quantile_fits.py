import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hard_cases import CASES, hard_case, pinball
from r_answers import QUANTILE_SHAPE
from scipy.optimize import linprog

import fitline

R_LOSSES = json.loads(Path(__file__).with_name("r_answers.json").read_text())["quantile"]


def highs(X, y, weights, level, intercept=True):
    """The least mean loss, from the dual linear program."""
    design = np.column_stack([np.ones(len(y)), X - X.mean(axis=0)]) if intercept else X
    design = design / np.maximum(np.abs(design).max(axis=0), 1e-300)
    weights = np.ones(len(y)) if weights is None else weights
    unit = np.median(np.abs(y[y != 0]))
    bounds = np.outer(weights, [level - 1, level])
    found = linprog(-y / unit, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=bounds)
    return -found.fun * unit / weights.sum()


def reached(X, y, weights, level):
    model = fitline.fit(X, y, loss=fitline.Quantile(level), weights=weights)
    loss = pinball(X, y, weights, level, np.nan_to_num(model.coef))
    assert model.train_loss == pytest.approx(loss, rel=1e-9)
    return loss


def says_not_unique(model):
    return any("not unique" in note for note in model.notes)


@pytest.mark.parametrize("name", CASES)
def test_small_problems_reach_the_optimum_of_highs(name):
    for seed, shape in enumerate([(12, 1), (25, 8), (60, 2), (200, 3), (700, 7)]):
        case = hard_case(name, *shape, seed)
        assert reached(*case) <= highs(*case) * (1 + 1e-9)


@pytest.mark.parametrize("name", CASES)
def test_large_problems_reach_the_optimum_of_quantreg(name):
    assert reached(*hard_case(name, *QUANTILE_SHAPE)) <= R_LOSSES[name] * (1 + 1e-9)


def test_advertising(shared):
    model = fitline.fit(
        "Sales ~ TV + Radio + Newspaper", shared / "real/Advertising.csv", loss="mae"
    )
    expected = [3.411911369822, 0.043455676168, 0.197292753970, -0.003212026333]
    np.testing.assert_allclose(model.coef, expected, rtol=0, atol=1e-11)
    assert model.train_loss == pytest.approx(1.210993210907, abs=1e-11)
    assert "estimates the median" in " ".join(str(model).split())
    assert not says_not_unique(model)


@pytest.mark.parametrize("rows", [300, 20_000])
@pytest.mark.parametrize("unit", [1e-6, 1e-150, 1e150])
def test_units_change_nothing(rows, unit):
    X, y, _, _ = hard_case("plain", rows, 2)
    X = np.round(X * 1e5)
    plain, moved = fitline.fit(X, y, loss="mae"), fitline.fit(X + 1.7e9, y * unit, loss="mae")
    np.testing.assert_allclose(moved.coef[1:], plain.coef[1:] * unit, rtol=1e-9)
    np.testing.assert_allclose(moved.std_err[1:], plain.std_err[1:] * unit, rtol=1e-6)


@pytest.mark.parametrize("rows", [300, 20_000])
def test_the_size_of_an_outlier_changes_nothing(rows):
    X, y, _, _ = hard_case("plain", rows, 6)
    fits = [
        fitline.fit(X, np.where(np.arange(rows) % 97, y, size), loss="mae") for size in (1e3, 1e18)
    ]
    np.testing.assert_allclose(fits[1].coef, fits[0].coef, rtol=1e-10)
    np.testing.assert_allclose(fits[1].std_err, fits[0].std_err, rtol=1e-8)


def test_there_is_no_hidden_penalty():
    x = np.linspace(0, 0.1, 21)
    y = 3 * x + (np.arange(21) == 10)
    assert fitline.fit(x, y, loss="mae").coef.tolist() == pytest.approx([0, 3], abs=1e-13)


def test_row_weights_are_honoured():
    table = {"y": [1.0, 2.0, 3.0], "w": [5.0, 1.0, 1.0]}
    assert fitline.fit("y ~ 1", table, loss="mae", weights="w").coef[0] == pytest.approx(1)


@pytest.mark.parametrize("rows", [100, 20_000])
def test_a_level_optimum_is_reported(rows):
    random = np.random.default_rng(0)
    y = random.standard_normal(rows + 1)
    assert says_not_unique(fitline.fit("y ~ 1", {"y": y[1:]}, loss="mae"))
    assert not says_not_unique(fitline.fit("y ~ 1", {"y": y}, loss="mae"))
    assert says_not_unique(fitline.fit("y ~ 1", {"y": np.arange(rows) % 2}, loss="mae"))
    assert not says_not_unique(fitline.fit("y ~ 1", {"y": np.arange(rows) % 3}, loss="mae"))


@pytest.mark.parametrize("rows", [300, 20_000])
def test_a_mostly_zero_target_gives_exact_zeros(rows):
    X, y, _, _ = hard_case("zeros", rows, 2)
    model = fitline.fit(X[:, 1], y, loss="mae")
    assert model.coef.tolist() == [0, 0]
    assert any("lie exactly on the fit" in note for note in model.notes)


def test_dependent_columns_are_dropped():
    X, y, _, _ = hard_case("plain", 200, 2)
    model = fitline.fit(np.column_stack([X, X.sum(axis=1)]), y, loss="mae")
    np.testing.assert_allclose(model.coef, [*fitline.fit(X, y, loss="mae").coef, np.nan])


def test_without_an_intercept():
    X, y, _, _ = hard_case("plain", 150, 3)
    X[:20] = 0.0
    model = fitline.fit(X, y, loss="quantile:0.3", intercept=False)
    assert model.train_loss == pytest.approx(highs(X, y, None, 0.3, intercept=False), rel=1e-9)


def test_each_category_gets_its_own_quantile_from_a_file(tmp_path):
    random = np.random.default_rng(0)
    sizes = [3, 5, 3, 41, 10_001, 20_001]
    table = pl.DataFrame({"kind": np.repeat(list("abcdef"), sizes), "y": random.random(sum(sizes))})
    table.write_parquet(tmp_path / "rows.parquet", row_group_size=4000)
    model = fitline.fit("y ~ kind", tmp_path / "rows.parquet", loss="mae")
    medians = table.group_by("kind").median()
    np.testing.assert_allclose(model.predict(medians), medians["y"], rtol=1e-11)


@pytest.mark.parametrize("loss", ["mae", "quantile:0.8", "huber"])
def test_r_squared_is_that_of_the_fit_itself(loss):
    X, y, weights, _ = hard_case("weighted", 300, 3)
    model = fitline.fit(X, y, loss=loss, weights=weights)
    errors, about_mean = y - model.predict(X), y - np.average(y, weights=weights)
    assert model.r_squared == pytest.approx(1 - (weights @ errors**2) / (weights @ about_mean**2))


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_whole_numbers_in_many_categories_of_all_sizes(level):
    random = np.random.default_rng(1)
    codes = np.minimum(random.zipf(1.5, 30_000), 40)
    table = pl.DataFrame(
        {"kind": [f"k{code}" for code in codes], "y": random.poisson(1 + codes % 4)}
    )
    model = fitline.fit("y ~ kind", table, loss=fitline.Quantile(level))
    best = np.empty(len(codes))
    for code in np.unique(codes):
        values = table["y"].to_numpy()[codes == code]
        best[codes == code] = np.quantile(values, level, method="inverted_cdf")
    errors = table["y"].to_numpy() - best
    assert model.train_loss == pytest.approx(np.mean(errors * (level - (errors < 0))), rel=1e-11)
