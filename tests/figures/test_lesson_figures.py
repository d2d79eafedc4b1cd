"""The figures hold the numbers of the lessons, read back from Matplotlib's artists."""

import io
import warnings

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import fitline
from fitline import FitlineError, GradientDescent, plot

FOUR = {"x": [1, 2, 3, 4], "y": [1, 2, 3, 4]}


def blank(projection=None):
    return Figure().add_subplot(projection=projection)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label))


def descent(formula="y ~ x", data=FOUR, rate=0.05, steps=3, **settings):
    return fitline.fit(formula, data, solver=GradientDescent(rate, steps=steps, **settings))


def test_a_line_is_drawn_with_its_errors_on_the_given_axes():
    ax = blank()
    assert plot.fit_line(fitline.from_weights("y ~ 0 + x", FOUR, [0.5]), FOUR, ax=ax) is ax
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(0.5 * x)
    errors = [top[1] - bottom[1] for top, bottom in ax.collections[1].get_segments()]
    assert errors == [0.5, 1, 1.5, 2]
    assert legend(ax) == ["y = 0.5·x  (MSE 1.875)"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y")


@pytest.mark.parametrize(
    ("loss", "exact", "height", "slope"),
    [
        ("mse", lambda w: 7.5 * (1 - w) ** 2, 1.875, -7.5),
        ("mae", lambda w: 2.5 * abs(1 - w), 1.25, -2.5),
    ],
)
def test_the_curve_and_its_tangent(loss, exact, height, slope):
    ax = plot.loss_curve(fitline.from_weights("y ~ 0 + x", FOUR, [0.5], loss), FOUR, ax=blank())
    weights, losses = ax.lines[0].get_data()
    assert losses == pytest.approx(exact(weights))
    assert weights.min() < 0.5 < 1 < weights.max()
    run, rise = line(ax, "slope").get_data()
    assert rise == pytest.approx(height + slope * (run - 0.5))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("loss", "exact"), [("mse", np.square), ("mae", np.abs)])
def test_contours_lie_at_their_levels_whatever_the_units(seed, loss, exact):
    random = np.random.default_rng(seed)
    x = (random.normal(size=40) + 3 * seed) * 10.0 ** random.integers(-5, 7)
    y, weights = x / x.std() + random.normal(size=40), random.uniform(1, 3, 40)
    data = {"x": x, "y": y, "w": weights}
    model = fitline.fit("y ~ x", data, loss=loss, weights="w")
    ax = plot.loss_contours(model, data, ax=blank())
    contours = ax.collections[1]
    for level, path in list(zip(contours.levels, contours.get_paths(), strict=True))[1:-1]:
        errors = y - path.vertices @ [np.ones(40), x]
        assert np.average(exact(errors), axis=1, weights=weights) == pytest.approx(level, rel=0.01)
    assert line(ax, "optimum").get_xydata()[0] == pytest.approx(model.coef)


@pytest.mark.parametrize("loss", ["mse", "mae", "quantile:0.8", "huber"])
@pytest.mark.parametrize("weights", ["rooms", fitline.Counts("rooms")])
def test_the_curve_passes_through_the_model_s_own_loss(loss, weights):
    houses = fitline.example()
    model = fitline.fit("price ~ size + building", houses, loss=loss, weights=weights)
    ax = plot.loss_curve(model, houses, "size", ax=blank())
    assert line(ax, "w1 =").get_xydata()[0] == pytest.approx([model.coef[1], model.train_loss])


def test_paths_of_descent_and_what_tells_them_apart():
    models = [descent(), descent(rate=0.2, steps=500), descent(start=[1, -1])]
    ax = plot.loss_contours(models, FOUR, ax=blank())
    steps = [[0, 0], [0.25, 0.75], [0.2875, 0.875], [0.29, 0.896875]]
    assert line(ax, "rate 0.05 from (0, 0)").get_xydata() == pytest.approx(np.array(steps))
    assert legend(ax)[2:] == ["rate 0.2 from (0, 0) (diverged)", "rate 0.05 from (1, -1)"]
    assert np.abs(ax.get_ylim()).max() < 10

    losses = [7.5, 0.21875, 0.02015625, 0.0143294921875]
    space = plot.loss_surface({"slow": models[0]}, FOUR, ax=blank("3d"))
    assert line(space, "slow").get_data_3d()[2] == pytest.approx(losses)
    ax = plot.loss_history(models, ax=blank())
    assert ax.lines[0].get_ydata() == pytest.approx(losses)
    assert ax.get_ylim()[1] < 1e5


def test_the_plane_joins_each_row_to_its_prediction():
    features, y = np.array([[1, 2], [2, 1], [3, 1], [4, 3.0]]), np.array([1, 3, 2, 5.0])
    design = np.column_stack((np.ones(4), features))
    space = plot.fit_plane(fitline.fit(features, y), (features, y), ax=blank("3d"))
    feet = [stick.get_data_3d()[2][1] for stick in space.lines]
    assert feet == pytest.approx(design @ np.linalg.lstsq(design, y)[0])


def test_a_slice_of_many_weights_passes_through_the_optimum():
    houses = fitline.example()
    model = fitline.fit("log(price) ~ size + rooms + C(building)", houses)
    ax = plot.loss_contours(model, houses, ["size", "rooms"], ax=blank())
    assert ax.collections[1].levels[0] == pytest.approx(model.train_loss)
    assert "slice" in ax.get_xlabel()


def test_a_large_file_is_drawn_as_the_density_of_a_sample(tmp_path):
    x = np.random.default_rng(0).normal(size=500_000)
    pl.DataFrame({"x": x, "y": x + np.sin(9 * x)}).write_parquet(file := tmp_path / "big.parquet")
    ax = plot.fit_line(fitline.fit("y ~ x", file), file, ax=blank())
    assert 150_000 < ax.collections[0].get_array().sum() < 250_000
    assert "of 500,000 rows" in ax.get_xlabel()


@pytest.mark.parametrize("name", [r"$\nonsense{$", "_hidden", "크기(feet²)"])
def test_names_are_drawn_as_they_are_written(name):
    data, before = {name: [1, 2, 4], "x": [1, 2, 3]}, dict(matplotlib.rcParams)
    model = fitline.fit(f"`{name}` ~ x", data)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # A missing glyph is a warning.
        ax = plot.fit_line(model, data, ax=blank())
        ax.figure.savefig(io.BytesIO(), dpi=30)
    assert ax.get_ylabel() == name
    assert legend(ax)[0].strip().startswith(name)
    assert {key: matplotlib.rcParams[key] for key in before if key != "backend"} == {
        key: value for key, value in before.items() if key != "backend"
    }


def test_a_script_with_no_font_says_what_to_install(monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    data = {"𓀀": [1, 2, 4], "x": [1, 2, 3]}
    with pytest.warns(fitline.FitlineWarning, match="Install a font"):
        plot.fit_line(fitline.fit("`𓀀` ~ x", data), data, ax=blank())


def test_refusals_say_what_to_try():
    houses = fitline.example()
    several, one = fitline.fit("price ~ size + rooms", houses), fitline.fit("y ~ 0 + x", FOUR)
    scaled, weighted = (
        fitline.fit("y ~ scale(x)", FOUR),
        fitline.fit("y ~ x", FOUR, weights=[1] * 4),
    )
    refusals = {
        "fit_plane for two": lambda: plot.fit_line(several, houses),
        "use loss_curve": lambda: plot.loss_contours(one, FOUR),
        "Did you mean 'size'": lambda: plot.loss_curve(several, houses, "sise"),
        'solver="gd"': lambda: plot.loss_history(one),
        "same formula": lambda: plot.fit_line([one, descent()], FOUR),
        "3D axes": lambda: plot.fit_plane(several, houses, ax=blank()),
        "takes a model": lambda: plot.fit_line("y ~ x", FOUR),
        "the pair": lambda: plot.fit_line(one, np.ones((4, 1))),
        "was fitted to": lambda: plot.fit_line(scaled, {"x": [1, 5, 9], "y": [1, 2, 3]}),
        "with a scale": lambda: plot.loss_curve(fitline.fit("y ~ x", FOUR, loss="huber"), FOUR),
        "in a column": lambda: plot.fit_line(weighted, FOUR),
    }
    for advice, draw in refusals.items():
        with pytest.raises(FitlineError, match=advice):
            draw()
