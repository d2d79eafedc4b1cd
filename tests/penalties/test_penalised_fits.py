"""Penalised fits against scikit-learn and against the conditions that define their optimum."""

import subprocess
import sys
import tracemalloc

import array_api_strict
import numpy as np
import polars as pl
import pytest
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler

import fitline
from fitline import ElasticNet, FitlineError, Lasso, Ridge
from fitline.numeric.folds import assign

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "error:Rounding error"
)


def correlated(rows, features, correlation=0.5, seed=0):
    random = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * random.standard_normal((rows, features))
    X += np.sqrt(correlation) * random.standard_normal((rows, 1))
    signal = X[:, :10] @ random.standard_normal(min(features, 10))
    return X * random.uniform(0.5, 5, features) + 3, signal + random.standard_normal(rows)


def objective(X, y, intercept, slopes, a, mix):
    scaled = slopes * X.std(axis=0)
    cost = mix * np.abs(scaled).sum() + (1 - mix) * scaled @ scaled / 2
    return np.mean((y - intercept - X @ slopes) ** 2) / 2 + a * cost


def by_scikit_learn(X, y, a, mix):
    scaler = StandardScaler().fit(X)
    if mix == 0:
        peer = linear_model.Ridge(a * len(y))
    else:
        tight = {"tol": 1e-12, "max_iter": 3000, "precompute": len(y) > X.shape[1]}
        peer = linear_model.ElasticNet(a, l1_ratio=mix, **tight)
    slopes = peer.fit(scaler.transform(X), y).coef_ / scaler.scale_
    return peer.intercept_ - scaler.mean_ @ slopes, slopes


def assert_no_worse(coef, X, y, a, mix):
    best = objective(X, y, *by_scikit_learn(X, y, a, mix), a, mix)
    assert objective(X, y, coef[0], coef[1:], a, mix) <= best * (1 + 1e-9)


@pytest.mark.parametrize("mix", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("shape", "a"), [((400, 40, 0.9999), 1e-4), ((400, 40, 0.99), 0.01), ((200, 5000, 0), 0.1)]
)
def test_objective_is_no_worse_than_scikit_learns(shape, a, mix):
    X, y = correlated(*shape)
    assert_no_worse(fitline.fit(X, y, penalty=ElasticNet(a, mix, folds=2)).coef, X, y, a, mix)


@pytest.fixture(scope="module")
def ames(shared):
    table = pl.read_csv(shared / "real" / "AmesHousing.csv", infer_schema_length=None)
    gappy = [name for name in table.columns if name.endswith((" Frontage", " Blt", " Area"))]
    gappy += [name for name in table.columns if name.endswith((" SF", " SF 1", " SF 2", " Cars"))]
    gappy += ["Bsmt Full Bath", "Bsmt Half Bath"]
    table = table.with_columns(pl.col(gappy).cast(pl.Float64, strict=False).fill_null(0))
    table = table.drop("Order", "PID").fill_null("none")
    return table.drop("SalePrice").to_dummies(pl.selectors.string()), table["SalePrice"]


@pytest.mark.parametrize(("a", "mix"), [(0.1, 0), (0.05, 0.5), (300, 1), (5, 1)])
def test_objective_on_ames_with_all_its_columns(ames, a, mix):
    X, y = (values.to_numpy().astype(float) for values in ames)
    assert_no_worse(fitline.fit(X, y, penalty=ElasticNet(a, mix, folds=2)).coef, X, y, a, mix)


@pytest.mark.parametrize("penalty", [Ridge(), Lasso(grid=30), Lasso(500)])
def test_ranges_cover_held_out_ames_sales(ames, penalty):
    X, y = (values.to_numpy().astype(float) for values in ames)
    half = np.random.default_rng(0).random(len(y)) < 0.5
    covered = 0
    for train in (half, ~half):
        ranges = fitline.fit(X[train], y[train], penalty=penalty).predict_interval(X[~train])
        covered += ((ranges["lower"] <= y[~train]) & (ranges["upper"] >= y[~train])).sum()
    assert 0.93 <= covered / len(y) <= 0.97


@pytest.mark.parametrize("seed", range(60))
def test_every_fit_on_the_path_is_optimal(seed):
    random = np.random.default_rng(seed)
    rows, features = random.integers(4, 60), random.choice([3, 8, 30, 300])
    X, y = correlated(rows, features, random.choice([0, 0.9, 0.9999]), seed)
    X[:, 1] = random.choice([1, -2]) * X[:, 0] if seed % 3 == 0 else random.random(rows) < 0.3
    X[0, 1] += X[:, 1].std() == 0
    y *= 10.0 ** random.integers(-4, 5)
    weights, mix = random.uniform(0.1, 3, rows), random.choice([0, 0.01, 0.5, 0.999, 1, 1])
    scale, intercept = random.random(2) < 0.7
    penalty = ElasticNet(mix=mix, scale=scale, folds=3, grid=12)
    path = fitline.fit(X, y, weights=weights, intercept=intercept, penalty=penalty).path
    weights /= weights.sum()
    units = np.sqrt(weights @ (X - weights @ X) ** 2) if scale else 1.0
    for a, coef in zip(path.strength, path.coef, strict=True):
        residuals = y - X @ coef[-features:] - intercept * coef[0]
        scaled = coef[-features:] * units
        pull = (weights * residuals) @ X / units - a * (1 - mix) * scaled
        ideal = np.where(scaled, a * mix * np.sign(scaled), np.clip(pull, -a * mix, a * mix))
        np.testing.assert_allclose(pull, ideal, rtol=0, atol=1e-7 * y.std())
        assert not intercept or abs(weights @ residuals) < 1e-9 * y.std()


@pytest.mark.parametrize("features", [6, 80])
@pytest.mark.parametrize("mix", [0, 0.5, 1])
def test_validation_equals_refitting_each_fold(features, mix):
    X, y = correlated(53, features)
    grid, folds = [1.0, 0.2, 0.05], assign(np.arange(53), 4, seed=3)
    path = fitline.fit(X, y, penalty=ElasticNet(mix=mix, folds=4, seed=3, grid=grid)).path
    squares = np.zeros(3)
    for at, a in enumerate(grid):
        for held in (folds == fold for fold in range(4)):
            intercept, slopes = by_scikit_learn(X[~held], y[~held], a, mix)
            squares[at] += ((y[held] - intercept - X[held] @ slopes) ** 2).sum()
    np.testing.assert_allclose(path.held_out_mse, squares / 53, rtol=1e-7)
    assert path.chosen == grid[squares.argmin()]


@pytest.mark.parametrize("features", [4, 50])
def test_counts_equal_repeated_rows(features):
    X, y = correlated(30, features)
    counts = np.random.default_rng(1).integers(0, 4, 30)
    counted = fitline.fit(X, y, weights=fitline.Counts(counts), penalty=Lasso(0.05))
    repeated = fitline.fit(X.repeat(counts, axis=0), y.repeat(counts), penalty=Lasso(0.05))
    np.testing.assert_allclose(counted.coef, repeated.coef, atol=1e-10)
    assert counted.train_loss == pytest.approx(repeated.train_loss, rel=1e-9)


@pytest.mark.parametrize("features", [3, 60])
def test_offsets_constants_and_gaps_change_nothing(features):
    X, y = correlated(40, features)
    X = np.round(X * 100)
    plain = fitline.fit(X[:-1], y[:-1], penalty=Lasso(grid=10))
    moved = np.column_stack((X + 1.7e15, np.full(40, 0.1)))
    moved[-1, 0] = np.nan
    model = fitline.fit(moved, y, penalty=Lasso(grid=10))
    np.testing.assert_allclose(model.coef[1:], [*plain.coef[1:], 0], atol=1e-12)
    np.testing.assert_allclose(model.predict(moved[:-1]), plain.predict(X[:-1]), atol=1e-9)


def test_a_column_of_ones_is_a_free_intercept():
    X, y = correlated(50, 3)
    ones = np.column_stack((np.ones(50), X))
    model = fitline.fit(ones, y, intercept=False, penalty=Ridge(0.3))
    np.testing.assert_allclose(model.coef, fitline.fit(X, y, penalty=Ridge(0.3)).coef)


@pytest.mark.parametrize("rows", [14, 2930])
def test_categories_in_a_file_equal_their_columns(tmp_path, rows):
    table = (
        pl.read_csv(fitline.example()).sample(rows, seed=1).select("price", "size", "neighborhood")
    )
    table = table.with_columns(kind=pl.Series([f"k{row % 9}" for row in range(rows)]))
    table.write_csv(tmp_path / "houses.csv")
    model = fitline.fit("price", tmp_path / "houses.csv", penalty="lasso")
    X = np.column_stack(
        [table["size"]]
        + [table[name] == level for name, level in (n[:-1].split("[") for n in model.names[2:])]
    )
    arrays = fitline.fit(X, table["price"].to_numpy(), penalty=Lasso(model.path.chosen))
    np.testing.assert_allclose(model.predict(table), arrays.predict(X), rtol=1e-9)


@pytest.mark.parametrize("features", [5, 70])
@pytest.mark.parametrize("kind", ["device", "dask"])
def test_other_arrays_equal_numpys(features, kind):
    import dask.array

    X, y = correlated(60, features)
    convert = {
        "device": array_api_strict.asarray,
        "dask": lambda values: dask.array.from_array(values, chunks={0: 4}),
    }[kind]
    found = fitline.fit(convert(X), convert(y), penalty=Lasso(grid=8))
    expected = fitline.fit(X, y, penalty=Lasso(grid=8))
    np.testing.assert_allclose(found.coef, expected.coef, atol=1e-10)
    np.testing.assert_allclose(found.path.held_out_mse, expected.path.held_out_mse)


@pytest.mark.parametrize("penalty", [Ridge(grid=10), Lasso(grid=10), ElasticNet(0.1, 0.01)])
def test_wide_data_needs_no_square_matrix(penalty):
    X, y = correlated(20, 20_000)
    tracemalloc.start()
    fitline.fit(X, y, penalty=penalty)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * X.nbytes


def test_a_vanishing_ridge_on_wide_data_is_the_solution_of_least_norm():
    X, y = correlated(5, 400)
    X *= 1e5
    model = fitline.fit(X, y, penalty=Ridge(1e-9, scale=False))
    expected = np.linalg.pinv(X - X.mean(axis=0), rtol=1e-10) @ (y - y.mean())
    np.testing.assert_allclose(model.coef[1:], expected, atol=1e-9 * np.abs(expected).max())


def test_a_near_perfect_fit_reports_its_true_loss():
    X, _ = correlated(100, 3)
    model = fitline.fit(X, X @ [1, 2, 3], penalty=Ridge(1e-8))
    errors = X @ [1, 2, 3] - model.predict(X)
    assert model.train_loss == pytest.approx(np.mean(errors**2), rel=1e-5, abs=0)


def test_summary_explains_itself_and_survives_saving(tmp_path):
    houses = fitline.example()
    model = fitline.fit("price ~ size + building", houses, penalty="elasticnet::0.9")
    assert "10-fold cross-validation" in model.fitted.method
    assert any("no standard errors or p-values" in note for note in model.notes)
    assert np.isnan(model.p_value).all()
    model.save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    assert loaded.predict_interval(houses).equals(model.predict_interval(houses))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: Lasso(-1),
        lambda: Ridge(float("nan")),
        lambda: ElasticNet(1, 2),
        lambda: Lasso(folds=1),
        lambda: Lasso(grid=[1, 0]),
        lambda: fitline.fit([[1], [2]], [1, 2], penalty="lasso:0.1:0.5"),
        lambda: fitline.fit([[1], [2]], [1, 2], penalty="laso"),
        lambda: fitline.fit([[1]], [1], penalty="ridge"),
        lambda: fitline.fit([[1e200], [2e200]], [1, 2], penalty="ridge"),
    ],
)
def test_bad_requests_are_refused(attempt):
    with pytest.raises(FitlineError):
        attempt()


def test_a_small_fit_loads_nothing_heavy():
    script = (
        "import sys, fitline; fitline.fit('price', fitline.example(), penalty='lasso');"
        "assert not {'numba', 'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_figures_show_the_path():
    from matplotlib.figure import Figure

    from fitline.plot.penalties import penalty_path, validation_curve

    X, y = correlated(80, 2)
    model = fitline.fit(X, y, penalty=Lasso(0.1, grid=20))
    left, right = Figure().subplots(1, 2)
    curves = {line.get_label(): line.get_ydata() for line in penalty_path(model, ax=left).lines}
    np.testing.assert_allclose(curves["x2"], model.path.coef[:, 2] * X[:, 1].std())
    curve = validation_curve(model, ax=right).lines[0]
    np.testing.assert_array_equal(curve.get_ydata(), model.path.held_out_mse)
    with pytest.raises(FitlineError, match="penalised"):
        penalty_path(fitline.fit(X, y))


@pytest.mark.parametrize("unit", [1e-40, 1.0, 1e40])
@pytest.mark.parametrize("rows", [330, 2000])
def test_a_long_elastic_net_path_on_many_columns(rows, unit):
    X, y = correlated(rows, 260, correlation=0)
    X[:, 5], y = X[:, 4], y * unit
    mix = min(unit, 1) / 2  # The lasso term has the target's units, and the ridge term none.
    path = fitline.fit(
        X, y, penalty=ElasticNet(mix=mix, folds=3, grid=np.geomspace(1, 1e-3, 12))
    ).path
    for a, coef in zip(path.strength, path.coef, strict=True):
        scaled = coef[1:] * X.std(axis=0)
        pull = (y - coef[0] - X @ coef[1:]) @ X / (rows * X.std(axis=0)) - a * (1 - mix) * scaled
        ideal = np.where(scaled, a * mix * np.sign(scaled), np.clip(pull, -a * mix, a * mix))
        np.testing.assert_allclose(pull, ideal, rtol=0, atol=1e-7 * y.std())
