import numpy as np
import pytest
from browser import page as browser_page
from PIL import Image

import fitline
from fitline import FitlineError, GradientDescent, plot
from fitline.plot import reel

FOUR = {"x": [1, 2, 3, 4], "y": [1, 2, 3, 4]}


@pytest.fixture
def frames(monkeypatch):
    """Each frame's caption and its lines by panel, in place of a file."""
    seen = []

    def record(figure, painters, caption, rows, path):
        for row in rows:
            for paint in painters:
                paint(row)
            seen.append((caption(row), [[a.get_xydata() for a in ax.lines] for ax in figure.axes]))

    monkeypatch.setattr(reel, "record", record)
    return seen


def descent(formula, data=FOUR, **settings):
    return fitline.fit(formula, data, solver=GradientDescent(**settings))


def test_the_line_and_the_loss_move_together(frames):
    plot.animate_descent(descent("y ~ 0 + x", rate=0.05, steps=3), FOUR, "unused.gif")
    assert len(frames) == 4
    caption, (left, right) = frames[1]
    assert caption.startswith("Step 1:  w1 = 0.75,  MSE = 0.468")
    assert left[0][:, 1] == pytest.approx(0.75 * left[0][:, 0])
    assert right[-1][0] == pytest.approx([0.75, 0.46875])


def test_a_sweep_visits_the_given_values(frames):
    model = fitline.fit("y ~ 0 + x", FOUR)
    plot.animate_sweep(model, FOUR, "unused.gif", values=[0.5, 1, 1.5])
    dots = np.array([right[-1][0] for _, (_, right) in frames])
    assert dots == pytest.approx(np.array([[0.5, 1.875], [1, 0], [1.5, 1.875]]))


def test_an_outlier_pulls_only_the_mse_line(frames):
    plot.animate_outlier(fitline.fit("y ~ x", FOUR), FOUR, "unused.gif", row=2, to=13)
    _, ((_, mse, mae),) = frames[-1]
    assert mse[:, 1] == pytest.approx(2 * mse[:, 0])
    assert mae[:, 1] == pytest.approx(mae[:, 0])


@pytest.mark.parametrize(
    ("rate", "ending"), [(0.1, "(converged)"), (1e-5, "(unfinished)"), (5, "(diverged)")]
)
def test_a_long_descent_is_thinned_and_says_how_it_ended(frames, rate, ending):
    plot.animate_descent(descent("y ~ x", rate=rate, steps=2000), FOUR, "unused.gif")
    assert len(frames) <= 40
    assert frames[-1][0].endswith(ending)


def test_a_gif_of_several_features(tmp_path):
    houses, file = fitline.example(), tmp_path / "descent.gif"
    plot.animate_descent(descent("price ~ size + building", houses, steps=2), houses, file)
    with Image.open(file) as gif:
        assert gif.n_frames == 3
        assert gif.convert("RGB").getpixel((0, 0)) == (255, 255, 255)


def test_the_html_plays_without_fetching_anything(tmp_path):
    plot.animate_descent(descent("y ~ x", rate=0.05, steps=2), FOUR, file := tmp_path / "a.html")
    with browser_page() as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(file.as_uri())
        first = page.get_attribute("#view", "src")
        page.click("#play")
        page.wait_for_function("document.getElementById('frame').value === '2'")
        assert page.get_attribute("#view", "src") != first
    assert [url for url in fetched if not url.startswith("data:")] == [file.as_uri()]


def test_refusals_leave_no_file(tmp_path):
    model, gif = fitline.fit("y ~ x", FOUR), tmp_path / "a.gif"
    refusals = {
        "a .gif or an .html": lambda: plot.animate_sweep(model, FOUR, tmp_path / "a.mp4"),
        "no steps": lambda: plot.animate_descent(model, FOUR, gif),
        "different numbers": lambda: plot.animate_sweep(model, FOUR, gif, values=[1, 1]),
        "no row 4": lambda: plot.animate_outlier(model, FOUR, gif, row=4),
    }
    for advice, write in refusals.items():
        with pytest.raises(FitlineError, match=advice):
            write()
    assert not list(tmp_path.iterdir())
