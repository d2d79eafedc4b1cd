"""A new loss, or a new source, takes one file. This one adds both, as CONTRIBUTING.md describes."""

import sqlite3
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import fitline
from fitline.numeric.losses import Loss
from fitline.numeric.moments import Moments
from fitline.numeric.products import Frame, weighted
from fitline.solvers import exact, least_squares
from fitline.solvers.moving import arrived
from fitline.tables import Batch, Places, Table
from fitline.tables.sources.source import HEAD_ROWS, Source


@dataclass(frozen=True)
class Expectile(Loss, key="expectile"):
    level: float = 0.5
    name = "expectile loss"
    estimates = "an expectile"

    def value(self, error):
        return self.curvature(error) * error**2 / 2

    def gradient(self, error):
        return -self.curvature(error) * error

    def curvature(self, error):
        return 2 * np.abs(self.level - (error < 0))


@exact.optimum.register
def _(loss: Expectile, source, survey, start):
    line = start.line
    for _ in range(20):
        rows = source.map(
            lambda block, line=line: replace(
                block, weights=weighted(block, loss.curvature(line.residuals(block)))
            )
        )
        found = least_squares.solve(rows, rows.reduce(Moments.of))
        line = found.line
    level = line.level + (start.line.center - line.center) @ line.coef[1:]
    line = replace(start.line, level=level, coef=line.coef)
    mean_loss = found.residual_norm**2 / 2 / survey.moments.weight
    return arrived(start, Frame.of(start.basis, survey), line, mean_loss)


class Query(Source):
    name, rows_estimate = "the query", 0

    def __init__(self, database, sql):
        self._frames = lambda size: pl.read_database(
            sql, database, iter_batches=True, batch_size=size
        )
        self._head = next(self._frames(HEAD_ROWS))
        self.names, self.row_numbers = self._head.columns, set()

    def head(self, name):
        return self._head[name]

    def blocks(self, columns, plain):
        for number, frame in enumerate(self._frames(500)):
            yield Batch(frame, None, Places(first=1 + 500 * number), (), 0.0)


def test_a_new_loss_fits_prints_and_saves(tmp_path):
    houses = pl.read_csv(fitline.example())
    model = fitline.fit("log(price) ~ log(size)", houses, loss="expectile:0.9")
    x, y = np.log(houses["size"].to_numpy()), np.log(houses["price"].to_numpy())
    best = minimize(lambda w: Expectile(0.9).value(y - w[0] - w[1] * x).mean(), [5, 1], tol=1e-12)
    assert model.train_loss == pytest.approx(best.fun, rel=1e-8)
    model.save(tmp_path / "model.json")
    assert "estimates an expectile" in " ".join(str(fitline.load(tmp_path / "model.json")).split())

    even, robust = ({"loss": Expectile(0.5)}, {"errors": "hc0"})
    assert_allclose(*(fitline.fit("price ~ size", houses, **s).std_err for s in (even, robust)))
    with pytest.raises(fitline.FitlineError, match="Descent cannot follow"):
        fitline.fit("price ~ size", houses, loss=Expectile(), solver="gd")


def test_a_new_source_serves_every_fit():
    houses, database = pl.read_csv(fitline.example()), sqlite3.connect(":memory:")
    houses.to_pandas().to_sql("houses", database, index=False)
    table = Table([Query(database, "select * from houses")], "the query", None)
    for settings in ({"errors": "hc3"}, {"loss": "huber"}):
        fits = [
            fitline.fit("price ~ size + building", data, **settings) for data in (table, houses)
        ]
        assert_allclose(*([fit.coef, fit.std_err] for fit in fits), rtol=1e-7)
