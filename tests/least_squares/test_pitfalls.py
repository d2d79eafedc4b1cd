"""Small inputs that other regression tools get wrong."""

import numpy as np
import pytest
from exact import digits, exact_fit
from numpy.testing import assert_allclose

import fitline


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = random.standard_normal((60, 2))
    return X, 2 + X @ [3, -1] + random.standard_normal(60)


def test_a_small_column_beside_a_square():
    random = np.random.default_rng(0)
    area, pool = random.uniform(500, 5000, 200), random.integers(0, 2, 200)
    X, y = np.c_[area, area**2, pool], 100 * area + 30_000 * pool + random.normal(0, 100, 200)
    model = fitline.fit(X, y)
    assert model.coef[3] == pytest.approx(30_000, rel=0.01)
    assert digits(model.coef, exact_fit(X, y)[0]) >= 10


@pytest.mark.parametrize("per_second", [1, 10**3, 10**9])
def test_unix_times(per_second):
    times = (1_700_000_000 + np.arange(100)) * per_second
    model = fitline.fit(times, 0.1 * np.arange(100))
    assert model.coef[1] * per_second == pytest.approx(0.1, rel=1e-12)
    assert_allclose(model.predict(times), 0.1 * np.arange(100), atol=1e-12)


def test_a_datetime_counts_days():
    times = (1_700_000_000 + np.arange(100)).astype("datetime64[s]").astype("datetime64[us]")
    assert fitline.fit("y ~ t", {"t": times, "y": 0.1 * np.arange(100)}).coef[1] == pytest.approx(
        8640
    )


def test_an_exact_line_far_from_zero():
    x = np.linspace(1.6e14, 2.2e14, 50)
    assert fitline.fit(x, 3 * x + 7).r_squared == 1


@pytest.mark.parametrize("factor", [1e160, 1e-160])
@pytest.mark.parametrize("column", [0, 2])
def test_extreme_units(data, factor, column):
    table, plain = np.c_[data], fitline.fit(*data)
    table[:, column] *= factor
    model = fitline.fit(table[:, :2], table[:, 2])
    units = np.full(3, factor) if column == 2 else np.array([1, 1 / factor, 1])
    assert_allclose(model.coef, plain.coef * units, rtol=1e-11)
    assert_allclose(model.std_err, plain.std_err * units, rtol=1e-11)
    assert_allclose(model.p_value, plain.p_value, rtol=1e-8)
    assert model.r_squared == pytest.approx(plain.r_squared)
    assert "nan" not in str(model)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.int16, np.uint8, np.float16, bool])
def test_other_number_types(data, dtype):
    X, y = ((np.abs(array) * 10 // 3).astype(dtype) for array in data)
    assert_allclose(fitline.fit(X, y).coef, exact_fit(X, y)[0], rtol=1e-10)


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        (lambda X: X[:, 0], "a multiple of 'x1'"),
        (lambda X: np.full(len(X), 0.1), "constant"),
        (lambda X: np.zeros(len(X)), "zero"),
        (lambda X: X[:, 0] + X[:, 1], "a combination of 'x1' and 'x2'"),
        (lambda X: 1e6 + X[:, 1], "the intercept and 'x2'"),
    ],
)
def test_the_later_dependent_column_is_dropped(data, loss, extra, reason):
    X, y = data
    with pytest.warns(fitline.FitlineWarning, match=f"Dropped 'x3'.*{reason}"):
        model = fitline.fit(np.c_[X, extra(X)], y, loss=loss)
    plain = fitline.fit(X, y, loss=loss)
    assert_allclose(model.coef, [*plain.coef, np.nan], rtol=1e-8)
    assert_allclose(model.std_err, [*plain.std_err, np.nan], rtol=1e-6)


@pytest.mark.parametrize("seed", range(30))
def test_dependent_columns_anywhere(seed):
    random = np.random.default_rng(seed)
    free = random.standard_normal((80, 6)) * 10.0 ** random.uniform(-2, 2, 6) + random.uniform(
        0, 50, 6
    )
    free[:, 3] = free[:, 2] + free[:, 3] * 1e-4
    columns, kept = [], []
    for column in range(6):
        kept.append(len(columns) + 1)
        columns.append(free[:, column])
        if random.random() < 0.5:
            columns.append(free[:, : column + 1] @ random.standard_normal(column + 1))
    y = free @ random.standard_normal(6) + random.standard_normal(80)
    model = fitline.fit(np.transpose(columns), y)
    assert np.flatnonzero(~np.isnan(model.coef)).tolist() == [0, *kept]
    assert digits(model.coef[[0, *kept]], exact_fit(free, y)[0]) >= 10


def test_a_full_set_of_dummies(data):
    dummies = np.eye(3)[np.arange(60) % 3]
    model = fitline.fit(dummies, data[1])
    assert_allclose(model.coef, [*exact_fit(dummies[:, :2], data[1])[0], np.nan])
    assert "the intercept, 'x1' and 'x2'" in model.notes[0]


def test_no_intercept_has_uncentred_r_squared(data):
    X, y = data
    model = fitline.fit(X, y, intercept=False)
    residuals = y - X @ exact_fit(X, y, intercept=False)[0]
    assert model.names == ["x1", "x2"]
    assert model.r_squared == pytest.approx(1 - residuals @ residuals / (y @ y))
    assert "uncentred R²" in str(model)


@pytest.mark.parametrize(
    ("X", "y", "coef", "note"),
    [
        ([[2.0]], [5.0], [5, np.nan], "no standard errors"),
        ([1, 2, 3], [0.1, 0.1, 0.1], [0.1, 0], "constant"),
        ([1, 2, 3], [3, 5, 7], [1, 2], "perfect"),
        ([[1, 5, 2], [2, 3, 9]], [1, 3], [-1, 2, np.nan, np.nan], "not unique"),
    ],
)
def test_degenerate_data_gives_what_is_defined(X, y, coef, note):
    model = fitline.fit(X, y)
    assert_allclose(model.coef, coef, atol=1e-14)
    assert np.isnan(model.p_value).all()
    assert note in " ".join(model.notes)
    assert "nan" not in str(model)


@pytest.mark.parametrize("as_table", [False, True])
def test_gaps_are_dropped_and_counted(data, as_table):
    X, y = data
    y[:2], X[1:4, 1] = np.nan, np.nan
    arguments = ("y", {"x1": X[:, 0], "x2": X[:, 1], "y": y}) if as_table else (X, y)
    with pytest.warns(fitline.FitlineWarning, match="4 rows with gaps: 3 in 'x2' and 2 in 'y'"):
        model = fitline.fit(*arguments)
    assert_allclose(model.coef, exact_fit(X[4:], y[4:])[0])
    with pytest.raises(fitline.FitlineError, match="'y' has a gap at row 1"):
        fitline.fit(*arguments, missing="error")

    filled = fitline.fit(*arguments, missing="fill")
    X[2:4, 1] = X[4:, 1].mean()
    assert_allclose(filled.coef, exact_fit(X[2:], y[2:])[0])
    assert_allclose(filled.predict({"x1": X[2, 0], "x2": None}), filled.predict(X[2:3]))


def test_losing_most_rows_needs_consent(data):
    X, y = data
    X[:40, 0] = np.nan
    with pytest.raises(fitline.FitlineError, match="40 of 60 rows have gaps"):
        fitline.fit(X, y)
    assert fitline.fit(X, y, missing="drop").n_rows == 20


def test_infinite_and_undefined_values_name_their_place(data):
    X, y = data
    with pytest.raises(fitline.FitlineError, match=r"log\(x\) .* row 2, where 'x' is 0"):
        fitline.fit("y ~ log(x)", {"x": [1, 0, 2, 3], "y": [1, 2, 3, 4]})
    X[6, 1] = np.inf
    for arguments in [
        (X, y),
        ("y ~ x2", {"x2": X[:, 1], "y": y}),
        ("y ~ exp(-x2)", {"x2": X[:, 1], "y": y}),
    ]:
        with pytest.raises(fitline.FitlineError, match="'x2' is infinite at row 7"):
            fitline.fit(*arguments)


def test_zero_weights_delete_rows_and_negative_ones_are_refused(data):
    X, y = data
    weights = np.arange(60) % 2 * np.linspace(1, 3, 60)
    table = {"a": X[:, 0], "b": X[:, 1], "y": y, "w": weights}
    for model in (fitline.fit(X, y, weights=weights), fitline.fit("y", table, weights="w")):
        assert model.n_rows == 30
        assert_allclose([model.coef, model.std_err], exact_fit(X[1::2], y[1::2], weights[1::2]))
    weights[4] = -1
    with pytest.raises(fitline.FitlineError, match="row 5 is -1"):
        fitline.fit(X, y, weights=weights)


@pytest.mark.parametrize("factor", [1e160, 1e-160])
@pytest.mark.parametrize(("formula", "column"), [("y ~ g", "y"), ("y ~ g + x:g", "x")])
def test_extreme_units_beside_categories(data, factor, formula, column):
    table = {"x": data[0][:, 0], "y": data[1], "g": ["fig", "pear"] * 30}
    scaled = table | {column: table[column] * factor}
    assert_allclose(fitline.fit(formula, scaled).t_value, fitline.fit(formula, table).t_value)
