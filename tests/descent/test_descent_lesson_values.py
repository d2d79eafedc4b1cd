"""Every value that a course works by hand, from Python and from the command line."""

import json
import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
from descent_data import HOUSES_CSV, POINTS_CSV, PRICE, PRICE_ON_SIZE, written

import fitline
from fitline import GradientDescent
from fitline.api import lessons


class FromPython:
    def loss(self, path, formula, at, loss):
        table = fitline.loss_table(formula, path, at=[at], loss=loss)
        return list(table.rows["error"]), table.total, table.loss, list(table.gradient)

    def descend(self, path, formula, loss="mse", **settings):
        model = fitline.fit(formula, path, loss=loss, solver=GradientDescent(**settings))
        return SimpleNamespace(**vars(model.history), notes=model.notes)


class FromCommandLine:
    def __init__(self, command):
        self.command = command

    def json(self, *words):
        status, output, _ = self.command(*words, "--json")
        assert status == 0
        return SimpleNamespace(**json.loads(output))

    def loss(self, path, formula, at, loss):
        table = self.json("loss", path, formula, "--at", at, "--loss", loss)
        return [row["error"] for row in table.rows], table.total, table.loss, table.gradient

    def descend(self, path, formula, **settings):
        options = [f"--{name}={str(value).strip('[]')}" for name, value in settings.items()]
        return self.json("descend", path, formula, *options)


@pytest.fixture(params=["python", "command line"])
def student(request, command):
    return FromPython() if request.param == "python" else FromCommandLine(command)


@pytest.fixture
def points(tmp_path):
    return written(tmp_path, POINTS_CSV)


@pytest.fixture
def houses(tmp_path):
    return written(tmp_path, HOUSES_CSV)


def named_limit(run):
    return float(re.search(r"stable only below ([\d.e-]+\d)", " ".join(run.notes))[1])


@pytest.mark.parametrize(
    ("at", "errors", "squares", "mse", "mae", "slope"),
    [
        (0.5, [0.5, 1, 1.5, 2], 7.5, 1.875, 1.25, -7.5),
        (1, [0, 0, 0, 0], 0, 0, 0, 0),
        (1.5, [-0.5, -1, -1.5, -2], 7.5, 1.875, 1.25, 7.5),
    ],
)
def test_losses(student, points, at, errors, squares, mse, mae, slope):
    assert student.loss(points, "y ~ 0 + x", at, "mse") == (errors, squares, mse, [slope])
    assert student.loss(points, "y ~ 0 + x", at, "mae")[2] == mae


@pytest.mark.parametrize(
    ("formula", "coef", "loss"),
    [
        (
            "y ~ 0 + x",
            [[0], [0.75], [0.9375], [0.984375]],
            [7.5, 0.46875, 0.029296875, 0.0018310546875],
        ),
        (
            "y ~ x",
            [[0, 0], [0.25, 0.75], [0.2875, 0.875], [0.29, 0.896875]],
            [7.5, 0.21875, 0.02015625, 0.0143294921875],
        ),
    ],
)
def test_three_steps(student, points, formula, coef, loss):
    run = student.descend(points, formula, rate=0.05, steps=3)
    np.testing.assert_allclose(run.coef, coef, rtol=1e-14)
    np.testing.assert_allclose(run.loss, loss, rtol=1e-13)
    assert (list(run.step), list(run.rate)) == ([0, 1, 2, 3], [0.05] * 4)
    assert (run.gradient[0][-1], run.status) == (-15, "unfinished")


@pytest.mark.parametrize(
    ("formula", "limit"), [("y ~ 0 + x", 2 / 15), ("y ~ x", 4 / (17 + math.sqrt(269)))]
)
def test_stable_limits(student, points, formula, limit):
    assert lessons.stable_rate(formula, points) == pytest.approx(limit, rel=1e-14)
    assert student.descend(points, formula, rate=0.99 * limit, steps=2000).status == "converged"
    run = student.descend(points, formula, rate=1.01 * limit)
    assert (run.status, named_limit(run)) == ("diverged", pytest.approx(limit, rel=1e-4))


def test_a_start_at_the_optimum_is_pointed_out(student, points):
    run = student.descend(points, "y ~ x", rate=0.05, start=[0, 1])
    assert run.status == "converged"
    assert "The start is already the optimum" in " ".join(run.notes)


def test_a_cycle_is_not_convergence(student, points):
    run = student.descend(points, "y ~ 0 + x", loss="mae", rate=0.06)
    assert sorted(np.ravel(run.coef)[-4:]) == pytest.approx([0.9, 0.9, 1.05, 1.05])
    assert run.status == "unfinished"
    assert "repeats itself every 2 steps" in " ".join(run.notes)


def test_price_on_size(student, houses):
    run = student.descend(houses, PRICE_ON_SIZE)
    assert list(run.coef[-1]) == pytest.approx([-64.7905017405, 776077 / 3112107], rel=1e-11)
    assert run.loss[-1] == pytest.approx(434.3728733, rel=1e-9)
    assert named_limit(student.descend(houses, PRICE_ON_SIZE, rate=1e-6)) == 4.4555e-7


def test_a_prediction_for_the_houses(houses, command, tmp_path):
    model = fitline.fit(PRICE_ON_SIZE, houses, solver="gd")
    assert model.predict({"크기(feet²)": 1202}) == pytest.approx([234.9564395], rel=1e-9)
    saved = tmp_path / "model.json"
    command("fit", houses, PRICE_ON_SIZE, "--solver", "gd", "--save", saved)
    assert "234.956439" in command("predict", saved, "크기(feet²)=1202", "--json")[1]


def test_a_crawl_is_not_convergence(student, houses):
    run = student.descend(houses, PRICE_ON_SIZE, rate=1e-7, steps=1_000_000)
    assert (round(run.loss[-1], 1), run.status) == (785.8, "unfinished")
    assert "crawling" in " ".join(run.notes)
    assert list(run.step[:10_001]) == list(range(10_001))
    assert (len(run.step), run.step[-1]) == (11_801, 1_000_000)


@pytest.mark.parametrize("settings", [{}, {"rate": 1e-7}])
def test_five_weights_for_four_rows(student, houses, settings):
    notes = " ".join(student.descend(houses, PRICE, **settings).notes)
    assert "not unique" in notes
    assert "no standard errors or intervals" in notes
