"""What the explorer shows, and all that a visitor can change. The library works out each number."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline.api.fitting import fit_source
from fitline.api.lessons import loss_table
from fitline.api.model import Model
from fitline.api.settings import Settings
from fitline.errors import FitlineError, counted, warn
from fitline.numeric.arrays import Floats
from fitline.numeric.block import Block
from fitline.numeric.losses import Absolute, Huber, Loss, Squared
from fitline.numeric.moments import Moments
from fitline.plot.landscape import Landscape, scaled_loss
from fitline.plot.scene import coef_of, path_of, sample_rows
from fitline.present.loss_tables import LossTable
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.descent.stability import stable_rate
from fitline.tables import Reading

MOST_ROWS = 4000
_STEPS_AHEAD = 50


class Lab:
    """One feature, one target, and the weights (w0, w1) that descent has visited."""

    def __init__(
        self, block: Block, feature: str, target: str, loss: Loss, intercept: bool, count: int
    ) -> None:
        """`block` holds the rows, or a sample of all `count`."""
        self._given, self.feature, self.target, self.count = block, feature, target, count
        usual: list[Loss] = [Squared(), Absolute(), Huber()]
        self.losses = list({each.name: each for each in (*usual, loss)}.values())
        self.loss, self.intercept, self.scale = loss, intercept, False
        self._ahead: list[tuple[Floats, str]] = []
        self.reset()

    @classmethod
    def open(
        cls, formula: str, data: Any, loss: Loss | str = "mse", reading: Reading | None = None
    ) -> "Lab":
        settings = Settings.of(loss, reading=reading)
        source = settings.open(formula, data)
        sample, plan = sample_rows(source, MOST_ROWS), source.plan
        if plan.width != 1:
            raise FitlineError(
                f"The explorer draws one feature, and this formula has "
                f'{counted(plan.width, "feature column")}. Use one such as "price ~ size", or '
                "run `fitline descend --animate`, which takes any number."
            )
        warn(source.warnings)
        names = (plan.augmented_names[1], plan.formula.target.name)
        return cls(sample.block, *names, settings.loss, source.intercept, sample.count)

    def reset(self) -> None:
        """Back to the given rows, zero weights and a safe rate."""
        self.x, self.y = self._given.matrix()[:, 1].copy(), self._given.y.copy()
        self.moved_row: int | None = None
        self._refit(np.zeros(2))
        self.rate = self._safe_rate()

    def choose(
        self, loss: Loss | None = None, intercept: bool | None = None, scale: bool | None = None
    ) -> None:
        """Change the lesson. The rate stays, unless it is of quite another size than is needed."""
        before = self.usual_rate
        self.loss = self.loss if loss is None else loss
        self.intercept = self.intercept if intercept is None else intercept
        self.scale = self.scale if scale is None else scale
        self._refit(self.coef * [self.intercept, 1])
        if not 0.3 < self.usual_rate / before < 3:
            self.rate = self._safe_rate()

    def move_row(self, row: int, x: float, y: float) -> None:
        self.x[row], self.y[row], self.moved_row = x, y, row
        self._refit(self.coef)

    def set_rate(self, rate: float | None) -> None:
        if rate is None or not 0 < rate < math.inf:
            raise FitlineError("The rate must be a positive number.")
        self.rate, self._ahead = rate, []

    def start_at(self, coef: Sequence[float] | Floats) -> None:
        self.path = np.array([coef], dtype=np.float64)
        self._ahead, self.ending = [], ""

    def shift_line(self, x: float, y: float) -> None:
        """Keep the slope, and pass through (x, y)."""
        self.start_at([y - self.coef[1] * x, self.coef[1]])

    def turn_line(self, pivot: float, x: float, y: float) -> None:
        """Keep the height at `pivot`, and pass through (x, y)."""
        if x != pivot:
            height = self.coef[0] + self.coef[1] * pivot
            slope = (y - height) / (x - pivot)
            self.start_at([height - slope * pivot, slope])

    def step(self) -> None:
        if not self._ahead:
            self._look_ahead()
        coef, self.ending = self._ahead.pop(0)
        if not np.array_equal(coef, self.coef):
            self.path = np.vstack((self.path, coef))

    def _look_ahead(self) -> None:
        """Run the solver on from here. Its steps are shown one by one, and then its verdict."""
        descent = GradientDescent(self.rate, self.coef[self.shown], _STEPS_AHEAD, self.scale)
        model = self._fit(self.landscape.loss, descent)
        assert model.history is not None
        path, status = path_of(model), model.history.status
        verdict = _VERDICTS[status]
        if status == "diverged" and self.stable_rate is None:
            verdict = "Descent diverged. Lower the rate."
        self._ahead = [(coef, "") for coef in path[1:-1]] + [(path[-1], verdict)]

    @property
    def coef(self) -> Floats:
        return self.path[-1]

    @property
    def table(self) -> LossTable:
        at, loss = self.coef[self.shown], self.landscape.loss
        return loss_table(self.x[:, None], self.y, at, loss, intercept=self.intercept)

    @property
    def shown(self) -> slice:
        """The weights that the model has, out of (w0, w1)."""
        return slice(0 if self.intercept else 1, None)

    def _fit(self, loss: Loss, solver: Any = "exact") -> Model:
        settings = Settings.of(loss, solver, intercept=self.intercept)
        return fit_source(settings.open(self.x[:, None], self.y), settings)

    def _refit(self, start: Floats) -> None:
        best, block = self._fit(self.loss), Block.of(self.x[:, None].copy(), self.y.copy())
        spread, found = float(np.std(self.y)) or 1.0, scaled_loss(best)
        if isinstance(found, Huber) and found.threshold < 1e-9 * spread:
            best = self._fit(Huber(found.k, spread / 2))  # At a scale of zero, the loss is flat.
        self.optimum, self.least_loss = coef_of(best), best.train_loss
        self.landscape = Landscape(block, scaled_loss(best))
        limit = stable_rate(Moments.of(block), self.intercept, self.scale)
        self.stable_rate = limit if isinstance(self.loss, Squared) and limit < math.inf else None
        # Where the gradient has no units of y, the rate must bring them.
        units = 1.0 if isinstance(self.loss, Squared | Huber) else spread
        self.usual_rate = limit * units if limit < math.inf else 1.0
        self.start_at(start)

    def _safe_rate(self) -> float:
        return float(f"{0.4 * self.usual_rate:.1g}")


_VERDICTS = {
    "converged": "These weights are the optimum.",
    "diverged": "Descent diverged: the rate is above the stable limit.",
    "unfinished": "",
}
