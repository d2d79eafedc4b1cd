"""Importance, VIF, hypotheses, comparison and influence against direct refits."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fitline
from fitline import Counts, FitlineError


@pytest.fixture(scope="module")
def houses():
    return pl.read_csv(fitline.example())


@pytest.mark.parametrize(("start", "weights"), [("1", None), ("1", "rooms"), ("0", None)])
def test_shares_average_over_all_orders(houses, start, weights):
    terms = ["size", "poly(built, 2)", "garage", *(["building"] if start == "1" else [])]

    def model(some):
        return fitline.fit(f"price ~ {' + '.join([start, *some])}", houses, weights=weights)

    explained, gains = {frozenset(): 0.0}, {term: [] for term in terms}
    for order in permutations(terms):
        for at, term in enumerate(order):
            if (entered := frozenset(order[: at + 1])) not in explained:
                explained[entered] = model(entered).r_squared
            gains[term].append(explained[entered] - explained[entered - {term}])
    expected = {term: np.mean(found) for term, found in gains.items()}
    assert model(terms).importance() == pytest.approx(expected, rel=1e-8)


def test_sampled_shares_are_seeded_and_near_the_exact_ones(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 16)) + random.normal(size=(300, 1))
    table = {f"c{at}": column for at, column in enumerate(X.T)}
    table["y"] = X @ random.uniform(0, 1, 16) + random.normal(size=300)
    model = fitline.fit("y", table)
    shares = model.importance()
    assert sum(shares.values()) == pytest.approx(model.r_squared, rel=1e-10)
    assert fitline.fit("y", dict(reversed(table.items()))).importance() == pytest.approx(shares)
    assert model.importance(seed=1) != shares
    monkeypatch.setattr("fitline.inference.shapley.MOST_EXACT", 16)
    assert model.importance() == pytest.approx(shares, abs=2e-3)


def test_a_saved_model_keeps_its_importance_and_tests(houses, tmp_path):
    model = fitline.fit("price ~ size + rooms + building", houses, errors="cluster:neighborhood")
    model.save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    assert loaded.importance() == pytest.approx(model.importance())
    assert loaded.vif == pytest.approx(model.vif)
    assert loaded.test("building").statistic == pytest.approx(model.test("building").statistic)


def test_shares_of_an_unfinished_fit_are_those_of_least_squares(houses):
    descent = fitline.fit("price ~ size + rooms", houses, solver=fitline.GradientDescent(steps=1))
    exact = fitline.fit("price ~ size + rooms", houses)
    assert descent.importance() == pytest.approx(exact.importance())


def test_vif_without_an_intercept(houses):
    columns = houses.select("size", "rooms", "built")
    expected = np.diag(np.linalg.inv(np.corrcoef(columns.to_numpy().T)))
    vif = fitline.fit("price ~ 0 + size + rooms + built", houses).vif
    assert_allclose(list(vif.values()), expected, 1e-8)
    full = fitline.fit("price ~ 0 + size + building", houses).vif
    assert full.pop("size") == pytest.approx(
        fitline.fit("price ~ size + building", houses).vif["size"]
    )
    assert np.isinf(list(full.values())).all()


def test_standardized_coefficients_are_those_of_scaled_columns(houses):
    scaled = fitline.fit("scale(price) ~ scale(size) + scale(rooms)", houses)
    found = fitline.fit("price ~ size + rooms", houses).standardized_coef
    assert_allclose(list(found.values()), scaled.coef[1:], 1e-10)
    X = houses.select("size", "rooms").to_numpy() * [1e160, 1e-170]
    extreme = fitline.fit(X, houses["price"]).standardized_coef
    assert_allclose(list(extreme.values()), scaled.coef[1:], 1e-10)


@pytest.fixture(scope="module")
def awkward(houses):
    table = houses.rename({"size": "living area", "lot": "lot-size", "garage": "2010"})
    formula = "price ~ `living area` * building + log(`lot-size`) + `lot-size` + `2010` + rooms"
    return fitline.fit(formula, table)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("living area = rooms", "`living area`-rooms=0"),
        ("2 * rooms = -lot-size / 2 + 1e3", "rooms * 4 + `lot-size` - 2000 = 0"),
        ("log(lot-size)", "LOG( `lot-size` ) = 0"),
        ("rooms = 2010 = 0", "rooms, 2010"),
        ("rooms + building", "C(building); rooms"),
        ("living area:building", "building:`living area`"),
        ("intercept = 5", "-intercept = -5"),
    ],
)
def test_spellings_of_one_hypothesis(awkward, first, second):
    assert awkward.test(first).statistic == pytest.approx(awkward.test(second).statistic)


def test_one_coefficient_gives_the_square_of_t(awkward):
    for name, t in zip(awkward.names, awkward.t_value, strict=True):
        assert awkward.test(name).statistic == pytest.approx(t * t)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("room", "Did you mean 'rooms'"),
        ("building = 0", "Name it alone"),
        ("rooms = 1, rooms = 2", "repeat or contradict"),
        ("", "as text"),
        *[
            (text, "linear equations")
            for text in ("rooms * rooms = 1", "1 / rooms = 1", "rooms / 0 = 1", "1 = 2", "rooms =")
        ],
    ],
)
def test_hypotheses_that_are_refused(awkward, text, message):
    with pytest.raises(FitlineError, match=message):
        awkward.test(text)


def test_more_restrictions_than_clusters_are_refused(houses):
    model = fitline.fit("price ~ size + neighborhood", houses, errors="cluster:sold")
    with pytest.raises(FitlineError, match="too few clusters"):
        model.test("neighborhood")


def test_comparison_refuses_unlike_fits_and_tests_only_nested_ones(houses):
    size = fitline.fit("price ~ size", houses)
    found = fitline.compare(size, fitline.fit("price ~ rooms + built", houses))
    assert found.models[1].test is None
    assert f"{found.models[1].aic:,.1f}" in str(found)
    for other, message in (
        (fitline.fit("log(price) ~ size", houses), "predicts"),
        (fitline.fit("price ~ size", houses[1:]), "different rows"),
        (fitline.fit("price ~ size", houses, weights="rooms"), "row weights"),
    ):
        with pytest.raises(FitlineError, match=message):
            fitline.compare(size, other)


def test_influence_of_arrays_with_counts_is_that_of_one_repeat():
    random = np.random.default_rng(0)
    X, y, counts = random.normal(size=(20, 2)), random.normal(size=20), random.integers(1, 4, 20)
    again = np.repeat(np.arange(20), counts)
    expected = fitline.fit(X[again], y[again]).influence(X[again], y[again])
    model = fitline.fit(X, y, weights=Counts(counts))
    assert_allclose(model.influence(X, y, weights=counts)[again], expected, 1e-10)
    with pytest.raises(FitlineError, match="weights"):
        model.influence(X, y)


def test_influence_warns_of_other_rows(houses):
    with pytest.warns(fitline.FitlineWarning, match="only for rows that the fit used"):
        fitline.fit("price ~ size", houses).influence(houses[:5])
