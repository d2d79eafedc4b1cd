"""Each check speaks on the fault that it names, and is silent on a sound model."""

import gc
import weakref

import numpy as np
import polars as pl
import pytest

import fitline
from benchmarks.simulations import checks as simulation
from fitline.sources.arrays import ArraySource


def about(model, topic):
    return [note for note in model.notes if note.startswith(topic)]


@pytest.mark.parametrize("make", simulation.FAULTS)
@pytest.mark.parametrize(("rows", "runs", "least"), [(100, 20, 16), (100_000, 1, 1)])
def test_each_check_finds_its_fault(make, rows, runs, least):
    found = simulation.topics(make, rows, runs)
    assert sum(simulation.FAULTS[make] in run for run in found) >= least


@pytest.mark.parametrize("make", simulation.SOUND)
@pytest.mark.parametrize(("rows", "runs"), [(100, 100), (20_000, 3)])
def test_a_sound_model_seldom_draws_a_note(make, rows, runs):
    assert sum(map(bool, simulation.topics(make, rows, runs))) < 0.05 * runs


def test_a_clear_but_tiny_curve_is_not_mentioned():
    X, y = simulation.sound(np.random.default_rng(0), 50_000)
    assert fitline.fit(X, y + 0.05 * X[:, 0] ** 2).notes == []


@pytest.mark.parametrize("loss", ["mse", "mae", "quantile:0.8", "huber"])
def test_curvature_names_its_column_and_goes_with_the_remedy(loss):
    X, y = simulation.curved(np.random.default_rng(1), 1000)
    table = pl.DataFrame(X, list("abcd")).with_columns(y=y)
    (note,) = about(fitline.fit("y", table, loss=loss), "Curvature")
    assert "poly(b, 2)" in note
    assert fitline.fit("y ~ a + poly(b, 2) + c + d", table, loss=loss).notes == []


@pytest.mark.parametrize("rows", [200, 30_000])
@pytest.mark.parametrize(("column", "typo"), [("a", 2000), ("y", 2000), ("a", 999_999_999)])
def test_an_influential_row_is_named_by_its_line(tmp_path, rows, column, typo):
    X, y = simulation.sound(np.random.default_rng(2), rows)
    table = {"a": X[:, 0], "b": X[:, 1], "y": y}
    table[column][rows - 50] = typo
    table["b"][3] = np.nan
    pl.DataFrame(table, nan_to_null=True).write_csv(tmp_path / "typo.csv")
    (note,) = about(fitline.fit("y", tmp_path / "typo.csv"), "Influential")
    assert f"line {rows - 48} of" in note


def test_the_influence_quoted_is_the_shift_on_deleting_the_row():
    X, y = simulation.mistyped_feature(np.random.default_rng(3), 100)
    row, design = X[:, 0].argmax(), np.column_stack([np.ones(100), X])
    others = np.arange(100) != row
    without, squares, *_ = np.linalg.lstsq(design[others], y[others])
    shift = np.linalg.norm(design @ (np.linalg.lstsq(design, y)[0] - without))
    (note,) = about(fitline.fit(X, y), "Influential")
    assert f"row {row + 1} alone moves the fit by {shift / np.sqrt(squares[0] / 94):.1f} " in note


def test_an_ordinary_fit_is_one_pass_and_lets_go_of_the_arrays(monkeypatch):
    passes, reduce = [], ArraySource.reduce
    monkeypatch.setattr(ArraySource, "reduce", lambda *given: passes.append(1) or reduce(*given))
    X, y = simulation.sound(np.random.default_rng(4), 20_000)
    model, held = fitline.fit(X, y), weakref.ref(X)
    del X
    gc.collect()
    assert held() is None
    assert model.notes == []
    assert len(passes) == 1


def test_remedies_silence_their_checks():
    random = np.random.default_rng(5)
    assert (
        fitline.fit(*simulation.with_memory(random, 500), errors=fitline.NeweyWest(5)).notes == []
    )
    X, y = simulation.uneven(random, 500)
    assert fitline.fit(X, y, weights=X[:, 0] ** -2).notes == []
    assert "hc3" not in about(fitline.fit(X, y, errors="hc3"), "Uneven")[0]


def test_sorting_by_the_target_is_not_serial_correlation():
    X, y = simulation.sound_with_many_columns(np.random.default_rng(6), 500)
    order = np.argsort(y)
    assert fitline.fit(X[order, :8], y[order]).notes == []


def test_powers_and_interactions_are_not_collinearity():
    a, b, noise = np.random.default_rng(7).uniform(100, 110, (3, 300))
    assert fitline.fit("y ~ I(a^2) + a * b", {"a": a, "b": b, "y": a + b + noise}).notes == []


def test_a_leak_is_found_on_another_scale():
    houses = pl.read_csv(fitline.example()).with_columns(tax=pl.col("price") * 0.012)
    (note,) = about(fitline.fit("log(price) ~ size + tax", houses), "Possible leak")
    assert "'tax'" in note


@pytest.mark.parametrize("scale", [1e-160, 1e160])
@pytest.mark.parametrize("make", [simulation.curved, simulation.uneven, simulation.sound])
def test_findings_do_not_depend_on_units(make, scale):
    X, y = make(np.random.default_rng(8), 5000)
    assert fitline.fit(X * scale, y * scale).notes == fitline.fit(X, y).notes


def test_counts_are_judged_as_repeats():
    random = np.random.default_rng(9)
    X, y = simulation.curved(random, 300)
    counts, order = random.integers(1, 4, 300), random.permutation
    repeats = order(np.repeat(np.arange(300), counts))
    counted = fitline.fit(X, y, weights=fitline.Counts(counts))
    assert about(counted, "Curvature") == about(fitline.fit(X[repeats], y[repeats]), "Curvature")


def test_tiny_tables_and_unfinished_fits_are_not_judged():
    assert fitline.fit([1, 2, 3, 4], [1, 4, 9, 160]).notes == []
    X, y = simulation.curved(np.random.default_rng(10), 100)
    model = fitline.fit(X, y, solver=fitline.GradientDescent(rate=50.0))
    assert not about(model, "Curvature")
    assert model.explain() == [
        "Descent did not converge, so the weights say nothing about the data."
    ]
