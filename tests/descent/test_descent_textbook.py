"""The textbook's update against a plain loop, its options, and how a run ends."""

import numpy as np
import polars as pl
import pytest
from descent_data import POINTS, plain, with_ones

import fitline
from fitline import FitlineError, FitlineWarning, GradientDescent
from fitline.api import lessons

PULLS = {
    "mse": lambda errors: 2 * errors,
    "mae": np.sign,
    "quantile:0.8": lambda errors: np.where(errors > 0, 0.8, -0.2),
    "huber:1.345:0.5": lambda errors: np.clip(errors, -0.6725, 0.6725),
    "huber": lambda e: np.sign(e) * np.minimum(abs(e), 1.345 * np.median(abs(e)) / 0.6745),
}


def by_hand(design, y, pull, start, rate, steps, momentum=0.0, decay=0.0):
    path, move = [np.array(start, dtype=float)], 0.0
    for step in range(steps):
        downhill = pull(y - design @ path[-1]) @ design / len(y)
        move = momentum * move + rate / (1 + decay * step) * downhill
        path.append(path[-1] + move)
    return np.array(path)


def descend(X, y, loss="mse", weights=None, **settings):
    return fitline.fit(X, y, loss=loss, weights=weights, solver=GradientDescent(**settings))


@pytest.mark.parametrize("loss", PULLS)
@pytest.mark.parametrize("options", [{}, {"momentum": 0.7}, {"decay": 0.3}])
@pytest.mark.parametrize("batch", [None, 1000])
def test_steps_match_a_plain_loop(loss, options, batch):
    X, y = plain()
    settings = {"start": [1, -2, 0.5, 3], "rate": 0.05, "steps": 12, **options}
    history = descend(X, y, loss, batch=batch, **settings).history
    assert history.coef == pytest.approx(
        by_hand(with_ones(X), y, PULLS[loss], **settings), abs=1e-12
    )


@pytest.mark.parametrize("loss", ["mse", "mae"])
def test_scaled_steps_are_reported_in_the_users_units(loss):
    X, y = plain()
    X = X * [1e-3, 1, 1e5] + [0, 50, 0]
    history = descend(X, y, loss, rate=0.1, steps=5, scale=True).history
    standard = with_ones((X - X.mean(axis=0)) / X.std(axis=0))
    path = by_hand(standard, y, PULLS[loss], np.zeros(4), 0.1, 5)
    assert history.coef @ with_ones(X).T == pytest.approx(path @ standard.T, abs=1e-11)
    for coef, value, gradient in zip(history.coef, history.loss, history.gradient, strict=True):
        table = fitline.loss_table(X, y, at=coef, loss=loss)
        assert (value, *gradient) == pytest.approx(
            (table.loss, *table.gradient), rel=1e-9, abs=1e-12
        )


def test_the_textbook_moves_dependent_columns_too():
    X, y = plain()
    X = np.column_stack((X, X[:, 0] + X[:, 1]))
    model = descend(X, y, rate=0.05, steps=5)
    assert model.coef == pytest.approx(
        by_hand(with_ones(X), y, PULLS["mse"], np.zeros(5), 0.05, 5)[-1]
    )
    assert "not unique" in " ".join(model.warnings)


def test_a_line_search_turns_at_right_angles():
    history = descend(*plain(), line_search=True).history
    assert history.status == "converged"
    assert (history.gradient[:5] * history.gradient[1:6]).sum(axis=1) == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("loss", ["mae", "huber:1.345:1"])
def test_a_line_search_never_goes_uphill(loss):
    history = descend(*plain(), loss, line_search=True, steps=20).history
    assert (np.diff(history.loss) < 1e-10).all()
    assert history.loss[-1] < 0.9 * history.loss[0]


def test_one_row_at_a_time_is_the_same_update_in_some_order():
    X, y = np.array([[1.0], [2.0]]), np.array([3.0, 1.0])

    def sweep(order):
        coef = np.zeros(2)
        for row in order:
            coef = by_hand(with_ones(X)[[row]], y[[row]], PULLS["mse"], coef, 0.1, 1)[-1]
        return tuple(coef.round(12))

    runs = (descend(X, y, rate=0.1, batch=1, steps=1, seed=seed) for seed in range(8))
    assert {tuple(run.coef.round(12)) for run in runs} == {sweep([0, 1]), sweep([1, 0])}


def test_compiled_and_streamed_batches_agree(tmp_path):
    X, y = plain(120_000, 10)
    frame = pl.DataFrame(X).with_columns(y=y)
    frame.write_csv(tmp_path / "rows.csv")
    solver = GradientDescent(rate=0.01, batch=100, steps=2, momentum=0.5)
    in_memory = fitline.fit(X, y, solver=solver)
    assert fitline.fit("y", tmp_path / "rows.csv", solver=solver).coef == pytest.approx(
        in_memory.coef
    )
    assert in_memory.train_loss == pytest.approx(fitline.fit(X, y).train_loss, rel=0.02)


def test_a_random_start_follows_its_seed():
    first, again, other = (
        descend(*plain(), rate=0.1, start="random", seed=seed).history for seed in (1, 1, 2)
    )
    assert (first.coef[0] == again.coef[0]).all()
    assert (first.coef[0] != other.coef[0]).all()
    assert first.loss[-1] == pytest.approx(other.loss[-1], rel=1e-10)


def test_tolerance_decides_when_to_stop():
    loose, usual, never = (
        descend(*plain(), rate=0.1, tolerance=size).history.step[-1] for size in (1e-3, None, 0)
    )
    assert loose < usual < never == 1000


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"momentum": 0.5}])
def test_the_stable_rate_is_the_edge(options):
    X, y = plain()
    limit = lessons.stable_rate(X, y, **options)
    assert descend(X, y, rate=0.98 * limit, **options).history.status == "converged"
    assert descend(X, y, rate=1.02 * limit, **options).history.status == "diverged"


@pytest.mark.parametrize("loss", ["mse", "huber"])
@pytest.mark.parametrize("rate", [0.01, 1e100, 1e308])
def test_a_diverged_model_prints_saves_and_loads(tmp_path, loss, rate):
    houses, solver = fitline.example(), GradientDescent(rate=rate)
    with pytest.warns(FitlineWarning, match="diverged"):
        model = fitline.fit("price ~ size + building", houses, loss=loss, solver=solver)
    model.save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    assert str(loaded) == str(model)
    assert "Descent diverged" in str(loaded)
    assert loaded.history.status == "diverged"
    assert np.isfinite(loaded.history.coef).all()
    assert np.isnan(loaded.std_err).all()


def test_a_vanishing_huber_scale_is_not_taken_for_convergence():
    model = fitline.fit("y ~ x", POINTS, loss="huber", solver=GradientDescent(rate=0.05, steps=3))
    assert model.history.status == "unfinished"


@pytest.mark.parametrize(
    "settings",
    [
        {"rate": 0},
        {"rate": float("nan")},
        {"rate": "fast"},
        {"steps": 2.5},
        {"batch": 0},
        {"momentum": 1, "rate": 0.1},
        {"momentum": 0.5},
        {"decay": 0.5},
        {"line_search": True, "rate": 0.1},
        {"line_search": True, "batch": 2},
        {"start": "zeros"},
        {"start": [0, float("inf")]},
        {"start": [0, 0, 0]},
        {"start": [0, 1e200]},
        {"scale": "yes"},
        {"seed": -1},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(FitlineError, match=next(iter(settings)).replace("_", " ")):
        fitline.fit("y ~ x", POINTS, solver=GradientDescent(**settings))
