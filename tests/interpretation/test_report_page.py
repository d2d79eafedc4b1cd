"""The report, as a browser with no network shows it, and the figures that it is made of."""

import subprocess
import sys

import browser
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import fitline
from fitline.plot import diagnostics

MARKUP = "<img src=x onerror=alert(1)> $a_^$ &amp;"
FORMULA = "price ~ size + building"


@pytest.fixture(scope="module")
def houses():
    return pl.read_csv(fitline.example())[::10]


def new_axes():
    return Figure().add_subplot()


def test_the_page_stands_alone_fits_a_phone_and_keeps_markup_as_text(tmp_path, houses):
    table = houses.with_columns(
        pl.col("building").replace("house", "</li><script>alert(2)</script>")
    )
    table = table.rename({"size": MARKUP, "price": "</title><b>price"})
    fitline.report(f"`</title><b>price` ~ `{MARKUP}` + building", table, tmp_path / "a.html")
    with browser.page() as page:
        requests = []
        page.context.set_offline(True)
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "a.html").as_uri())
        words = page.locator("main").text_content()
        assert f"A rise of 1 in {MARKUP} is associated" in words
        assert "<script>alert(2)</script>" in words
        assert page.title().endswith("</title><b>price")
        assert page.locator("script, b, img:not(figure img)").count() == 0
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 6
        assert (
            words.index("accounts for")
            < words.index("is associated")
            < words.index("Uneven spread:")
        )
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"loss": "mae"}, "predicts the median of price"),
        ({"loss": "huber", "weights": "rooms"}, "with row weights"),
        ({"penalty": "lasso:100"}, "checks were not run"),
        ({"solver": fitline.GradientDescent(rate=1.0)}, "did not converge"),
    ],
)
def test_every_kind_of_fit_has_a_report(tmp_path, houses, settings, words):
    fitline.report(FORMULA, houses, tmp_path / "a.html", **settings)
    assert words in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_command_reads_a_pipe_and_embeds_no_rows(tmp_path, houses):
    command = [sys.executable, "-m", "fitline", "report", "-", FORMULA, "-o", tmp_path / "a.html"]
    subprocess.run(command, input=houses.write_csv().encode(), check=True)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "held-out rows" in page
    assert page.count("<tr>") < 25


def test_a_report_never_replaces_its_data(tmp_path, houses):
    houses.write_csv(path := tmp_path / "houses.csv")
    with pytest.raises(fitline.FitlineError, match="is an input"):
        fitline.report(FORMULA, path, path)
    assert pl.read_csv(path).equals(houses)


def test_figures_draw_the_models_own_numbers(houses):
    model = fitline.fit("log(price) ~ size + built", houses)
    predicted, influence = model.predict(houses), model.influence(houses)

    def dots(draw, **options):
        return np.asarray(draw(model, ax=new_axes(), **options).collections[0].get_offsets()).T

    errors = np.log(houses["price"].to_numpy() / predicted)
    assert dots(diagnostics.predicted_vs_actual) == pytest.approx(
        np.array([predicted, houses["price"]])
    )
    assert dots(diagnostics.residuals)[1] == pytest.approx(errors)
    assert dots(diagnostics.qq)[1] == pytest.approx(np.sort(errors / errors.std()))
    assert dots(diagnostics.leverage)[0] == pytest.approx(influence["leverage"].to_numpy())
    size, partial = dots(diagnostics.effects, term="size")
    assert partial == pytest.approx(errors + model.coef[1] * (size - size.mean()))
    bars = diagnostics.coefficients(model, scaled=False, ax=new_axes()).collections[0]
    drawn = np.array(bars.get_segments())[:, :, 0]
    assert drawn == pytest.approx(model.terms()[1:].sort("coef")["lower", "upper"].to_numpy())


def test_a_loaded_model_is_drawn_from_data(tmp_path, houses):
    fitline.fit(FORMULA, houses).save(tmp_path / "model.json")
    model = fitline.load(tmp_path / "model.json")
    with pytest.raises(fitline.FitlineError, match="keeps no rows"):
        diagnostics.residuals(model, ax=new_axes())
    with_gap = houses.with_columns(size=houses["size"].clone().scatter(0, None))
    drawn = diagnostics.residuals(model, with_gap, ax=new_axes()).collections[0].get_offsets()
    assert len(drawn) == len(houses) - 1
    with pytest.raises(fitline.FitlineError, match="Did you mean 'size'"):
        diagnostics.effects(model, term="sise")
