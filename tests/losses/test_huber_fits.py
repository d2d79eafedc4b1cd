import json
from pathlib import Path

import numpy as np
import pytest
from hard_cases import CASES, hard_case
from r_answers import HUBER_CASES, HUBER_SHAPE

import fitline

R_FITS = json.loads(Path(__file__).with_name("r_answers.json").read_text())["huber"]


def imbalance(X, errors, threshold):
    """How far the mean gradient is from zero, in thresholds."""
    design = np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])
    return np.abs(np.clip(errors / threshold, -1, 1) @ design).max() / len(X)


@pytest.mark.parametrize("name", HUBER_CASES)
def test_coefficients_and_scale_match_rlm(name):
    X, y, weights, _ = hard_case(name, *HUBER_SHAPE)
    model = fitline.fit(X, y, loss="huber", weights=weights)
    np.testing.assert_allclose([*model.coef, model.fitted.solution.scale], R_FITS[name], rtol=1e-7)


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("zeros", "weighted")])
def test_the_fit_solves_its_equations(name):
    for seed, shape in enumerate([(30, 2), (200, 5), (30_000, 4)]):
        X, y, _, _ = hard_case(name, *shape, seed)
        model = fitline.fit(X, y, loss="huber")
        errors = y - model.predict(X)
        scale = np.median(np.abs(errors)) / 0.6745
        assert imbalance(X, errors, 1.345 * scale) < 1e-8
        assert model.train_loss == pytest.approx(fitline.Huber(scale=scale).value(errors).mean())


@pytest.mark.parametrize("scale", [1e-3, 0.3, 100.0])
def test_a_given_scale_stays_fixed(scale):
    X, y, _, _ = hard_case("cauchy", 400, 3)
    model = fitline.fit(X, y, loss=fitline.Huber(scale=scale))
    assert model.fitted.solution.scale == scale
    assert imbalance(X, y - model.predict(X), 1.345 * scale) < 1e-8


def test_a_given_scale_of_zero_is_refused():
    with pytest.raises(fitline.FitlineError, match="positive"):
        fitline.fit([1, 2, 3, 4], [1, 3, 2, 5], loss=fitline.Huber(scale=0))


@pytest.mark.parametrize("unit", [1e-150, 1e-6, 1e150])
def test_units_change_nothing(unit):
    X, y, _, _ = hard_case("cauchy", 300, 2)
    X = np.round(X * 1e5)
    plain, moved = fitline.fit(X, y, loss="huber"), fitline.fit(X + 1.7e9, y * unit, loss="huber")
    np.testing.assert_allclose(moved.coef[1:], plain.coef[1:] * unit, rtol=1e-8)
    np.testing.assert_allclose(moved.std_err[1:], plain.std_err[1:] * unit, rtol=1e-7)


@pytest.mark.parametrize("slope", [0, 2])
def test_a_scale_of_zero_ends_with_a_note(slope):
    x = np.arange(40.0)
    y = slope * x + 50 * (x % 7 == 3)
    with pytest.warns(fitline.FitlineWarning, match="scale is zero"):
        model = fitline.fit(x, y, loss="huber")
    np.testing.assert_allclose(model.coef, [0, slope], atol=1e-9)
    assert np.isnan(model.std_err).all()
