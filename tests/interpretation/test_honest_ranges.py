"""Default prediction ranges hold the share of new rows that they claim."""

import numpy as np
import polars as pl
import pytest

import fitline

AMES = "SalePrice ~ `Gr Liv Area` + `Overall Qual` + `Lot Area` + `Year Built`"


def held(ranges, actual):
    lower, upper = ranges["lower", "upper"].to_numpy().T
    return (lower <= np.asarray(actual)) & (np.asarray(actual) <= upper)


def held_out_ranges(table, method=None, **settings):
    """The range of each sale from a fit to the other four fifths, by rising prediction."""
    folds, parts = np.random.default_rng(0).permutation(len(table)) % 5, []
    for fold in range(5):
        model, new = (
            fitline.fit(AMES, table.filter(folds != fold), **settings),
            table.filter(folds == fold),
        )
        parts.append(model.predict_interval(new, method=method).with_columns(new["SalePrice"]))
    return pl.concat(parts).sort("prediction")


@pytest.fixture(scope="module")
def ames(shared):
    return pl.read_csv(shared / "real" / "AmesHousing.csv", infer_schema_length=None)


@pytest.mark.parametrize("loss", ["mse", "mae", "quantile:0.9", "huber"])
def test_ranges_cover_every_fifth_of_ames(ames, loss):
    ranges = held_out_ranges(ames, loss=loss)
    covered = held(ranges, ranges["SalePrice"])
    assert 0.93 <= covered.mean() <= 0.97
    assert all(0.90 <= fifth.mean() <= 0.99 for fifth in np.array_split(covered, 5))


def test_ranges_on_ames_are_no_wider_than_the_textbooks(ames):
    ours, textbook = held_out_ranges(ames), held_out_ranges(ames, "classical")
    assert (ours["upper"] - ours["lower"]).mean() <= (textbook["upper"] - textbook["lower"]).mean()


def test_an_even_spread_keeps_the_range_of_r(shared):
    table = np.loadtxt(shared / "real" / "portland.txt", delimiter=",")
    found = fitline.fit(table[:, :2], table[:, 2]).predict_interval([[1650, 3]]).row(0)
    assert found[:3] == pytest.approx((293081.4643349, 158238.1666969, 427924.7619729), rel=1e-10)


def test_row_weights_give_the_range_of_a_typical_row():
    random = np.random.default_rng(0)
    x, weights = random.normal(size=8000), random.uniform(200, 2000, 8000)
    y = x + random.normal(size=8000) / np.sqrt(weights)
    model = fitline.fit(x[:2000], y[:2000], weights=weights[:2000])
    assert held(model.predict_interval(x[2000:]), y[2000:]).mean() == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("loss", ["mae", "quantile:0.9", "huber"])
@pytest.mark.parametrize("rows", [12, 60])
def test_small_tables_keep_their_promise_at_any_level(loss, rows):
    levels, covered = np.array([0.5, 0.95, 0.9999]), []
    for seed in range(40):
        random = np.random.default_rng(seed)
        x = random.normal(size=rows + 200)
        y = x + random.normal(size=len(x))
        model = fitline.fit(x[:rows], y[:rows], loss=loss)
        covered.append([held(model.predict_interval(x[rows:], p), y[rows:]).mean() for p in levels])
    assert (np.abs(np.mean(covered, axis=0) - levels) < [0.09, 0.04, 0.005]).all()


def test_each_category_gets_its_own_width():
    random = np.random.default_rng(1)
    group = random.choice(["a", "b", "c"], 3000, p=[0.5, 0.3, 0.2])
    size = np.select([group == "a", group == "b"], [1.0, 5.0], 2.0)
    y = 10.0 * np.searchsorted(["a", "b", "c"], group) + size * random.normal(size=3000)
    ranges = fitline.fit("y ~ g", {"y": y, "g": group}).predict_interval({"g": ["a", "b", "c"]})
    widths = (ranges["upper"] - ranges["lower"]).to_numpy()
    assert widths == pytest.approx(3.92 * np.array([1, 5, 2]), rel=0.12)


def test_a_fit_with_no_rows_to_spare_has_no_range():
    assert fitline.fit([1, 2], [3, 7], loss="mae").predict_interval([5.0])["lower"][0] is None


def test_a_saved_model_keeps_its_ranges_and_notes(tmp_path):
    model = fitline.fit("price ~ size + built", fitline.example())
    model.save(tmp_path / "model.json")
    loaded, new = (
        fitline.load(tmp_path / "model.json"),
        {"size": [900, 25_000], "built": [1950, 2000]},
    )
    ranges = loaded.predict_interval(new)
    assert ranges.equals(model.predict_interval(new))
    assert loaded.notes == model.notes
    assert ranges["note"][0] is None
    assert "'size' is outside its training range" in ranges["note"][1]


def test_extrapolation_is_noted_once_in_the_columns_own_units():
    model = fitline.fit("price ~ size + log(size)", fitline.example())
    (note,) = model.predict_interval({"size": 25_000})["note"]
    assert note == "Extrapolation: 'size' is outside its training range, 334 to 5,642."
