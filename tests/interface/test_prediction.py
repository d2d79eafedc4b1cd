import json
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fitline


@pytest.fixture(scope="module")
def houses():
    return pl.read_csv(fitline.example())


@pytest.fixture(scope="module")
def model(houses):
    return fitline.fit("log(price) ~ center(size) + poly(built, 2) + building", houses)


def test_columns_are_matched_by_name(model, houses):
    assert_array_equal(model.predict(houses.select(houses.columns[::-1])), model.predict(houses))
    with pytest.raises(fitline.FitlineError, match=r"(?s)'size'.*'sise'"):
        model.predict(houses.rename({"size": "sise"}))


def test_training_constants_are_frozen(model, houses):
    assert model.predict(houses.row(5, named=True)) == pytest.approx(model.predict(houses)[5:6])


def test_a_log_target_is_predicted_in_its_own_units(houses):
    slope, intercept = np.polyfit(houses["size"], np.log(houses["price"]), 1)
    model = fitline.fit("log(price) ~ size", houses)
    assert model.predict({"size": 1500}) == pytest.approx([np.exp(intercept + 1500 * slope)])


def test_one_bad_row_spoils_only_itself(model):
    rows = {"size": [1000, None, 1000, 1000], "built": [1990] * 4}
    rows["building"] = ["house", "house", "duplx", "HOUSE "]
    with pytest.warns(fitline.FitlineWarning, match="Not predicted"):
        values = model.predict(rows)
    assert np.isnan(values).tolist() == [False, True, True, False]
    assert values[0] == values[3]
    notes = model.predict_interval(rows)["note"]
    assert notes[0] is None
    assert "'size' has a gap" in notes[1]
    assert "nearest is 'duplex'" in notes[2]


@pytest.mark.parametrize(("kind", "own_noise"), [("observation", 1), ("mean", 0)])
def test_the_classical_range_is_the_textbook_formula(houses, kind, own_noise):
    X, y = houses.select("size", "rooms").to_numpy(), houses["price"].to_numpy()
    design = np.c_[np.ones(len(y)), X]
    coef, (squares,), *_ = np.linalg.lstsq(design, y)
    leverage = np.einsum("ij,ji->i", design, np.linalg.pinv(design))
    reach = stats.t.ppf(0.95, len(y) - 3) * np.sqrt(squares / (len(y) - 3) * (own_noise + leverage))
    found = fitline.fit(X, y).predict_interval(X, level=0.9, kind=kind, method="classical")
    assert found.columns == ["prediction", "lower", "upper", "note"]
    assert_allclose(found["upper"], design @ coef + reach)


def test_a_model_with_no_features_answers_for_each_row():
    assert_allclose(fitline.fit("y ~ 1", {"y": [1, 2, 6]}).predict({"z": [7, 8]}), [3, 3])


def test_a_saved_model_is_small_and_the_same(model, houses, tmp_path):
    model.save(path := tmp_path / "model.json")
    assert path.stat().st_size < 10_000
    assert json.loads(path.read_text())["version"] == 1
    for copy in (fitline.load(path), pickle.loads(pickle.dumps(model))):
        assert copy.predict_interval(houses).equals(model.predict_interval(houses))
        assert str(copy) == str(model)
    assert len(pickle.dumps(model)) < 20_000


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace("2930", "2931"), "damaged"),
        (lambda text: '{"rows": 3}', "not a fitline model"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(model, tmp_path, damage, message):
    model.save(path := tmp_path / "model.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.load(path)


def test_other_units_are_refused():
    model = fitline.fit("y", {"mass": ["1 kg", "2 kg", "4 kg"], "y": [3, 5, 9]})
    assert_allclose(model.predict({"mass": ["3 kg"]}), model.predict({"mass": 3}))
    with pytest.raises(fitline.FitlineError, match="in kg, but this data has it in lb"):
        model.predict({"mass": "3 lb"})
