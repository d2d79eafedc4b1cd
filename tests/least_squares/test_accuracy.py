import json

import numpy as np
import polars as pl
import pytest
from exact import digits, exact_fit

import fitline

NIST = ["norris", "pontius", "noint1", "noint2", "filip", "longley"]
NIST += [f"wampler{number}" for number in range(1, 6)]


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(shared, name):
    certified = json.loads((shared / "nist/certified.json").read_text())[name]
    terms = "." if name == "longley" else f"poly(x, {certified['degree']})"
    model = fitline.fit(f"y ~ {int(certified['intercept'])} + {terms}", shared / f"nist/{name}.csv")
    assert digits(model.coef, certified["coef"]) >= 13
    assert digits(model.std_err, certified["std_err"]) >= 12
    assert digits(model.r_squared, [certified["r_squared"]]) >= 13


def test_filip_with_powers_written_out(shared):
    certified = json.loads((shared / "nist/certified.json").read_text())["filip"]
    powers = " + ".join(f"I(x^{k})" for k in range(2, 11))
    model = fitline.fit(f"y ~ x + {powers}", shared / "nist/filip.csv")
    assert digits(model.coef, certified["coef"]) >= 13


def awkward_problem(seed):
    random = np.random.default_rng(seed)
    rows, width = random.integers(12, 60), random.integers(1, 6)
    X = random.standard_normal((rows, width))
    for column in range(1, width):
        if random.random() < 0.4:
            mix = X[:, :column] @ random.standard_normal(column)
            X[:, column] = mix + X[:, column] * 10.0 ** random.uniform(-6, -1)
    y = X @ random.standard_normal(width) + random.standard_normal(rows) * 10.0 ** random.uniform(
        -8, 1
    )
    offsets = 10.0 ** random.uniform(-1, 6, width + 1) * (random.random(width + 1) < 0.5)
    scales = 10.0 ** random.uniform(-9, 9, width + 1)
    table = (np.c_[X, y] + offsets) * scales
    weights = 10.0 ** random.uniform(-3, 3, rows) if seed % 3 == 0 else None
    return table[:, :-1], table[:, -1], weights, seed % 5 != 0


@pytest.mark.parametrize("seed", range(150))
def test_ten_digits_against_rational_arithmetic(seed):
    X, y, weights, intercept = awkward_problem(seed)
    coef, std_err = exact_fit(X, y, weights, intercept)
    for order in (np.arange(len(y)), np.argsort(y)):
        row_weights = None if weights is None else weights[order]
        model = fitline.fit(X[order], y[order], weights=row_weights, intercept=intercept)
        assert digits(model.coef, coef) >= 10
        assert digits(model.std_err, std_err) >= 10


@pytest.mark.parametrize("seed", range(25))
def test_digits_do_not_depend_on_blocks_or_threads(seed, tmp_path, monkeypatch):
    X, y, _, _ = awkward_problem(1000 + seed)
    frame = pl.DataFrame(np.c_[X, y], schema=[*"abcde"[: X.shape[1]], "y"]).sort("a")
    for number, part in enumerate(frame.iter_slices([1, 3, 7, 20][seed % 4])):
        part.write_parquet(tmp_path / f"{number:02}.parquet")
    monkeypatch.setenv("FITLINE_THREADS", str(1 + seed % 3))
    model = fitline.fit("y", str(tmp_path / "*.parquet"))
    coef, std_err = exact_fit(X, y)
    assert digits(model.coef, coef) >= 10
    assert digits(model.std_err, std_err) >= 10


@pytest.mark.parametrize("seed", range(6))
def test_the_compiled_path_keeps_the_digits(seed, monkeypatch):
    """Repeating every row changes no coefficient, so the small exact answer still applies."""
    X, y, weights, intercept = awkward_problem(2000 + seed)
    repeats = 2**20 // (len(y) * (X.shape[1] + 1)) + 1
    monkeypatch.setenv("FITLINE_THREADS", str(1 + seed % 3))
    model = fitline.fit(
        np.repeat(X, repeats, axis=0),
        np.repeat(y, repeats),
        weights=None if weights is None else np.repeat(weights, repeats),
        intercept=intercept,
    )
    assert digits(model.coef, exact_fit(X, y, weights, intercept)[0]) >= 10


def test_slopes_by_category_on_timestamps():
    random = np.random.default_rng(0)
    t, is_b = 1.7e9 + np.arange(40.0), np.arange(40) % 2
    y = 0.1 * (t - t[0]) * (1 + is_b) + random.standard_normal(40)
    model = fitline.fit("y ~ t * g", {"y": y, "t": t, "g": np.array(["a", "b"])[is_b].tolist()})
    coef, std_err = exact_fit(np.c_[t, is_b, t * is_b], y)
    assert digits(model.coef, coef) >= 10
    assert digits(model.std_err, std_err) >= 10


AMES = "SalePrice ~ `Gr Liv Area` + `Overall Qual` + "


@pytest.mark.parametrize(
    ("file", "formula", "rows", "r_squared", "coef", "std_err"),
    [
        ("Advertising.csv", "Sales", 200, 0.897210638179, 0.045764645455398, 0.001394896806975),
        (
            "AmesHousing.csv",
            AMES + "`Lot Frontage` + Neighborhood",
            2440,
            0.809784088813,
            52.50650715092,
            2.027485634414,
        ),
        (
            "AmesHousing.csv",
            AMES + "poly(`Lot Area`, 2)",
            2930,
            0.749862446087,
            48.22032613412,
            1.926951282053,
        ),
    ],
)
def test_real_tables_match_r(shared, file, formula, rows, r_squared, coef, std_err):
    model = fitline.fit(formula, shared / "real" / file)
    assert model.n_rows == rows
    found = np.array([model.r_squared, model.coef[1], model.std_err[1]])
    assert digits(found, [r_squared, coef, std_err]) >= 9


def test_portland_range_matches_r(shared):
    model = fitline.fit("column_3", shared / "real/portland.txt")
    found = model.predict_interval({"column_1": 1650, "column_2": 3}).row(0)[:3]
    assert digits(np.array(found), [293081.4643349, 158238.1666969, 427924.7619729]) >= 9
