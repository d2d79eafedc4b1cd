"""The explorer's state on awkward data, drawn into a document that no browser shows."""

import socket

import numpy as np
import pytest
from bokeh.document import Document

import fitline
from fitline.apps.cli import main
from fitline.apps.explorer.lab import Lab
from fitline.apps.explorer.page import Page

FOUR = {"x": [1, 2, 3, 4], "y": [1, 2, 3, 4]}


@pytest.mark.parametrize("loss", ["mse", "mae", "huber:1.345:30000", "quantile:0.9"])
def test_single_steps_add_up_to_the_solver_s_descent(loss):
    houses = fitline.example()
    lab = Lab.open("price ~ size", houses, loss)
    lab.choose(scale=True)
    lab.set_rate(lab.rate / 20)
    for _ in range(70):
        lab.step()
    solver = fitline.GradientDescent(lab.rate, steps=70, scale=True)
    history = fitline.fit("price ~ size", houses, loss=loss, solver=solver).history
    assert lab.path == pytest.approx(history.coef)
    assert lab.table.loss == pytest.approx(history.loss[-1])


def test_a_rate_above_the_limit_is_said_to_diverge():
    page = Page(lab := Lab.open("y ~ x", FOUR), Document())
    page.rate.value = 1e3
    while not lab.ending:
        lab.step()
    page.draw()
    assert "diverged" in page.texts["weights"].text
    page.rate.value = -1
    assert "positive number" in page.texts["weights"].text


@pytest.mark.parametrize(
    "data",
    [
        FOUR,
        {"x": [2, 2, 2], "y": [1, 2, 4]},
        {"x": [1, 2, 3], "y": [0, 0, 0]},
        {"x": [1.7e9, 1.7e9 + 60, 1.7e9 + 180], "y": [1e-6, 3e-6, 2e-6]},
    ],
)
def test_every_view_of_awkward_rows_can_be_drawn(data):
    page = Page(lab := Lab.open("y ~ x", data), Document())
    for options in ([0, 1], []):
        page.options.active = options
        for at, loss in enumerate(lab.losses):
            page.choice.active = at
            lab.step()
            page.draw()
            assert loss.name in page.texts["headline"].text
            assert np.isfinite(page.loss.window).all()
            assert (np.ptp(page.loss.window, axis=0) > 0).all()


def test_many_rows_are_sampled_and_the_page_says_so():
    x = np.arange(50_000.0)
    page = Page(lab := Lab.open("y ~ x", {"x": x, "y": 2 * x}), Document())
    assert 3000 < len(lab.x) < 5000
    assert "of the 50,000 rows" in page.texts["weights"].text


def test_the_command_s_refusals(capsys):
    file = fitline.example()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusals = {
            "draws one feature": [str(file), "price ~ size + rooms"],
            "Give a formula": [str(file)],
            "need a file": ["--separator", ";"],
            "up to 65535": ["--port", "70000"],
            "Cannot listen": ["--port", str(taken.getsockname()[1])],
        }
        for advice, words in refusals.items():
            assert main(["explore", "--no-browser", *words]) == 1
            assert advice in capsys.readouterr().err
