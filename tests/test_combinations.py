"""Settings together: each mix is right, the same from every source and after saving, or refused."""

import itertools
import random

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize

import fitline

CHOICES = {
    "loss": ["mse", "mae", fitline.Quantile(0.8), fitline.Huber(scale=1.5)],
    "solver": ["exact", "gd"],
    "weights": [None, "w", fitline.Counts("w")],
    "errors": [None, "hc3", fitline.Cluster("firm"), fitline.NeweyWest(2)],
    "penalty": [None, fitline.Ridge(0.3), fitline.Lasso(0.2)],
    "missing": [None, "fill"],
    "intercept": [True, False],
}
MIXES = [dict(zip(CHOICES, mix, strict=True)) for mix in itertools.product(*CHOICES.values())]


def conflicts(mix):
    is_squared, has_errors = mix["loss"] == "mse", mix["errors"] is not None
    penalised = mix["penalty"] is not None and (
        has_errors or not is_squared or mix["solver"] == "gd"
    )
    return penalised or (has_errors and not is_squared)


def label(mix):
    return " ".join(str(value)[:9] for value in mix.values() if value is not None)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    draw, rows = np.random.default_rng(0), 90
    a, b, city = draw.normal(5, 2, rows), draw.normal(0, 30, rows), draw.integers(0, 3, rows)
    y = 1 + a - 0.05 * b + city + draw.standard_t(4, rows)
    b[draw.random(rows) < 0.1] = np.nan
    columns = {"y": y, "a": a, "b": b, "city": np.array(["Busan", "Seoul", "Ulsan"])[city]}
    columns |= {"w": draw.integers(0, 4, rows), "firm": draw.integers(0, 15, rows)}
    frame, folder = pl.DataFrame(columns, nan_to_null=True), tmp_path_factory.mktemp("mixes")
    frame.write_csv(folder / "all.csv")
    for number, part in enumerate(frame.iter_slices(37)):
        part.write_parquet(folder / f"{number}.parquet")
    return frame, frame.to_pandas(), folder / "all.csv", str(folder / "*.parquet")


def design(frame, mix):
    """X, y and the row weights, built without fitline."""
    frame = frame.filter(pl.col("w") > 0) if mix["weights"] else frame.with_columns(w=1)
    if mix["missing"] == "fill":
        known = frame.drop_nulls()
        repeats = known["w"] if isinstance(mix["weights"], fitline.Counts) else None
        frame = frame.fill_null(np.average(known["b"], weights=repeats))
    frame = frame.drop_nulls()
    cities = ["Seoul", "Ulsan"] if mix["intercept"] else ["Busan", "Seoul", "Ulsan"]
    columns = [frame["a"], frame["b"], *(frame["city"] == city for city in cities)]
    X = np.column_stack([np.ones(len(frame))] * mix["intercept"] + columns)
    return X, frame["y"].to_numpy(), frame["w"].to_numpy() / frame["w"].sum()


def objective_and_optimum(X, y, shares, mix):
    loss, penalty, counts = mix["loss"], mix["penalty"], isinstance(mix["weights"], fitline.Counts)
    if loss == "mae" or isinstance(loss, fitline.Quantile):
        level, identity = getattr(loss, "level", 0.5), np.eye(len(y))
        costs = np.r_[np.zeros(X.shape[1]), level * shares, (1 - level) * shares]
        limits = [(None, None)] * X.shape[1] + [(0, None)] * 2 * len(y)
        least = linprog(costs, A_eq=np.c_[X, identity, -identity], b_eq=y, bounds=limits).fun
        return lambda coef: shares @ ((y - X @ coef) * (level - (y < X @ coef))), least
    deviations = np.sqrt(shares @ (X - shares @ X) ** 2)

    def objective(coef):
        errors = y - X @ coef
        if loss != "mse":
            sizes = np.abs(errors) * (1 if counts else np.sqrt(shares / shares.min()))
            inner = np.minimum(sizes, 1.345 * 1.5)
            return (inner * (sizes - inner / 2)) @ (shares if counts else np.ones(len(y)))
        scaled = coef * deviations
        size = np.abs(scaled).sum() if isinstance(penalty, fitline.Lasso) else scaled @ scaled / 2
        return shares @ errors**2 / 2 + (penalty.a * size if penalty else 0)

    return objective, minimize(objective, np.linalg.lstsq(X, y)[0], tol=1e-12).fun


@pytest.mark.parametrize("mix", [mix for mix in MIXES if not conflicts(mix)], ids=label)
def test_a_mix_is_right_and_the_same_everywhere(sources, mix, tmp_path):
    frame, formula = sources[0], "y ~ a + b + city"
    model = fitline.fit(formula, frame, **mix)
    objective, least = objective_and_optimum(*design(frame, mix), mix)
    is_rough = mix["solver"] == "gd" and mix["loss"] not in ("mse", CHOICES["loss"][-1])
    assert objective(model.coef) <= least * (1 + (1e-4 if is_rough else 1e-8))
    if mix["errors"] is not None:
        plain = fitline.fit(formula, frame, **mix | {"errors": None})
        assert not np.allclose(model.std_err, plain.std_err)

    other = fitline.fit(formula, random.Random(label(mix)).choice(sources[1:]), **mix)
    assert objective(other.coef) == pytest.approx(objective(model.coef), 1e-4 if is_rough else 1e-9)
    if mix["solver"] == "exact" and "not unique" not in str(model):
        assert_allclose([other.coef, other.std_err], [model.coef, model.std_err], 1e-7, 1e-12)

    model.save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    assert loaded.predict_interval(frame).equals(model.predict_interval(frame))
    assert (str(loaded), loaded.explain()) == (str(model), model.explain())


def test_every_conflict_is_refused(sources):
    for mix in filter(conflicts, MIXES):
        with pytest.raises(fitline.FitlineError, match="Leave"):
            fitline.fit("y ~ a + b + city", sources[0], **mix)
