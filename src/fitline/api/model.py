"""The fitted model, as users see it. Each method hands over to the stage that does the work."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import polars as pl

from fitline import storage
from fitline.api import predicting
from fitline.inference import review
from fitline.inference.covariance import Covariance
from fitline.inference.fitted import Fitted
from fitline.inference.ranges import Interval
from fitline.numeric.arrays import Floats
from fitline.solvers.solution import History, PenaltyPath
from fitline.sources.opening import open_rows
from fitline.tables import Reading, write_table

if TYPE_CHECKING:
    from fitline.inference.wald import FTest


class Model:
    """A linear model. Arrays follow `names`, with NaN for a dependent column."""

    def __init__(
        self,
        fitted: Fitted,
        evidence: review.Evidence | None = None,
        covariance: Callable[[], Covariance | None] | None = None,
    ) -> None:
        """What `evidence` and `covariance` add to the fit is worked out when first needed."""
        self._solved, self.evidence, self._covariance = fitted, evidence, covariance

    @cached_property
    def unchecked(self) -> Fitted:
        """The fit with its standard errors."""
        if self._covariance is None or (covariance := self._covariance()) is None:
            return self._solved
        notes = self._solved.notes + covariance.notes
        return replace(self._solved, covariance=covariance, notes=notes)

    @cached_property
    def fitted(self) -> Fitted:
        """Everything that the model knows, with its checks done."""
        if self.evidence is None:
            return self.unchecked
        return review.conclude(self.unchecked, self.evidence)

    @property
    def formula(self) -> str:
        return str(self._solved.plan.formula)

    @property
    def names(self) -> list[str]:
        return self._solved.plan.names

    @property
    def coef(self) -> Floats:
        return self._solved.coef[self._solved.plan.shown].copy()

    @property
    def std_err(self) -> Floats:
        return self.unchecked.std_err[self._solved.plan.shown].copy()

    @property
    def t_value(self) -> Floats:
        return self.unchecked.t_value[self._solved.plan.shown]

    @property
    def p_value(self) -> Floats:
        return self.unchecked.p_value[self._solved.plan.shown]

    @property
    def n_rows(self) -> int:
        return self._solved.n_rows

    @property
    def r_squared(self) -> float:
        return self._solved.r_squared

    @property
    def adjusted_r_squared(self) -> float:
        return self._solved.adjusted_r_squared

    @property
    def residual_sd(self) -> float:
        return self._solved.residual_sd

    @property
    def train_loss(self) -> float:
        return self._solved.solution.train_loss

    @property
    def warnings(self) -> list[str]:
        """The notes that change what the numbers mean."""
        return list(self._solved.warnings)

    @property
    def notes(self) -> list[str]:
        """Plain sentences on all that was dropped, skipped, assumed or doubtful."""
        return [*self.fitted.warnings, *self.fitted.notes]

    @property
    def history(self) -> History | None:
        """The steps of gradient descent."""
        return self._solved.solution.history

    @property
    def path(self) -> PenaltyPath | None:
        """A penalised fit's weights and held-out errors at each strength."""
        return self._solved.solution.path

    def terms(self, level: float = 0.95) -> pl.DataFrame:
        """The summary's table: a row per name, with its confidence interval."""
        lower, upper = (end[self._solved.plan.shown] for end in self.unchecked.interval(level))
        columns = {"name": self.names, "coef": self.coef, "std_err": self.std_err}
        columns |= {
            "t_value": self.t_value,
            "p_value": self.p_value,
            "lower": lower,
            "upper": upper,
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def predict(self, data: Any, *, reading: Reading | None = None) -> Any:
        """A value for each row, in the target's units; NaN, with a warning, where there is none."""
        return predicting.predict(self._solved, data, None, reading)

    def predict_interval(
        self,
        data: Any,
        level: float = 0.95,
        kind: str = "observation",
        method: str | None = None,
        *,
        reading: Reading | None = None,
    ) -> Any:
        """A frame of `prediction`, `lower`, `upper` and `note`, a row for each row of `data`.

        `kind="mean"` gives the range of the fit itself. `method="classical"` gives the textbook's
        range even where the spread is uneven.
        """
        return predicting.predict(self.fitted, data, Interval(level, kind, method), reading)

    def write_predictions(
        self,
        data: Any,
        path: str | os.PathLike[str],
        level: float = 0.95,
        kind: str = "observation",
        method: str | None = None,
        *,
        reading: Reading | None = None,
        client: Any = None,
    ) -> None:
        """Stream `data`'s columns and their predictions to a CSV, Parquet or xlsx file."""
        rows, interval = open_rows(data, reading, client), Interval(level, kind, method)
        if rows.on_cluster:
            from fitline.api import cluster_predicting

            return cluster_predicting.write(self.fitted, rows, interval, path)
        write = partial(write_table, path, inputs=rows.table.paths)
        return predicting.write_predictions(self.fitted, rows, interval, write, path != "-")

    def test(self, hypothesis: str) -> "FTest":
        """A joint F test of terms, as in "city", or of restrictions, as in "size = rooms"."""
        from fitline.inference import hypotheses

        return hypotheses.f_test(self.unchecked, hypothesis)

    @property
    def vif(self) -> dict[str, float]:
        """Each column's variance inflation factor."""
        from fitline.inference import importance

        return importance.vif(self.unchecked)

    @property
    def standardized_coef(self) -> dict[str, float]:
        """Each slope, in standard deviations of the target per standard deviation of its column."""
        from fitline.inference import importance

        return importance.standardized(self.unchecked)

    def importance(self, seed: int = 0) -> dict[str, float]:
        """Each term's share of R², averaged over the orders in which terms could enter."""
        from fitline.inference import importance

        return importance.shares(self.unchecked, seed)

    def influence(
        self, data: Any, y: Any = None, *, weights: Any = None, reading: Reading | None = None
    ) -> pl.DataFrame:
        """The `leverage`, `studentized` residual and `cooks_distance` of each training row."""
        from fitline.api import influence

        return influence.influence(self.unchecked, data, y, reading, weights)

    def explain(self) -> list[str]:
        """What each term says, in the data's units."""
        from fitline.present import sentences

        return sentences.explain(self.fitted)

    def design(self, data: Any) -> pl.DataFrame:
        """The design matrix of `data`, with its column of ones."""
        from fitline.api import design_rows

        return design_rows.design(self.unchecked, data)

    def breakdown(self, row: Any) -> pl.DataFrame:
        """One prediction, term by term."""
        from fitline.api import design_rows

        return design_rows.breakdown(self.unchecked, row)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all. It holds no training rows."""
        storage.save(self.fitted, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.fitted,)  # A pickle holds no training rows either.

    def __str__(self) -> str:
        from fitline.present import summary

        return summary.as_text(self.fitted)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from fitline.present import summary

        return summary.as_html(self.fitted)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved model. Nothing in the file is run."""
    return Model(storage.load(path))
