"""The keywords of a fit, checked one by one and together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from fitline.design.training import RowRules
from fitline.errors import FitlineError, suggest
from fitline.inference.error_kinds import ErrorKind, as_error_kind, tags_for
from fitline.numeric.losses import Loss, Squared, as_loss
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.penalised.penalties import ElasticNet, as_penalty
from fitline.sources.opening import open_source
from fitline.sources.planned import PlannedSource
from fitline.tables import Reading


@dataclass(frozen=True)
class Counts:
    """Row weights that say how many times each row occurred: a column's name, or an array."""

    values: Any


@dataclass(frozen=True)
class Settings:
    loss: Loss
    descent: GradientDescent | None
    weights: Any
    counts: bool
    errors: ErrorKind | None
    """None stands for the loss's own: classical, or its sandwich."""
    penalty: ElasticNet | None
    missing: str | None
    intercept: bool
    reading: Reading | None
    client: Any

    @classmethod
    def of(
        cls,
        loss: Any = "mse",
        solver: Any = "exact",
        weights: Any = None,
        errors: Any = None,
        penalty: Any = None,
        missing: str | None = None,
        intercept: bool = True,
        reading: Reading | None = None,
        client: Any = None,
        **unknown: Any,
    ) -> "Settings":
        """From `fit`'s keywords."""
        for name in unknown:
            known = ["solver", *cls.__dataclass_fields__.keys() - {"descent", "counts"}]
            raise FitlineError(f"There is no setting '{name}'. {suggest(name, sorted(known))}")
        if missing not in (None, "drop", "fill", "error"):
            raise FitlineError(f'`missing` is "drop", "fill" or "error", not {missing!r}.')
        if not isinstance(reading, Reading | None):
            raise FitlineError('`reading` takes a Reading, as in fitline.Reading(decimal=",").')
        counts = isinstance(weights, Counts)
        settings = cls(
            as_loss(loss),
            _as_descent(solver),
            weights.values if counts else weights,
            counts,
            None if errors is None else as_error_kind(errors),
            None if penalty is None else as_penalty(penalty),
            missing,
            bool(intercept),
            reading,
            client,
        )
        settings._refuse_conflicts()
        is_unpenalised = settings.penalty is not None and settings.penalty.a == 0
        return replace(settings, penalty=None) if is_unpenalised else settings

    def _refuse_conflicts(self) -> None:
        is_squared = isinstance(self.loss, Squared)
        if self.errors is not None and not is_squared:
            raise FitlineError(
                f"A fit by {self.loss.name} has its own sandwich errors. Leave `errors` out."
            )
        if self.penalty is None:
            return
        if not is_squared:
            raise FitlineError("Penalties are for the squared loss. Leave out `loss` or `penalty`.")
        if self.descent is not None:
            raise FitlineError(
                "A penalised fit has its own solver. Leave out `solver` or `penalty`."
            )
        if self.errors is not None:
            raise FitlineError("A penalised fit has no standard errors. Leave `errors` out.")

    def open(
        self,
        first: Any,
        second: Any,
        tags: Mapping[str, Any] = {},
        keep: Callable[..., Any] | None = None,
    ) -> PlannedSource:
        """The source for a formula and its data, or for X and y. See `RowRules` for the rest."""
        tags = {**tags_for(self.errors), **tags}
        rules = RowRules(self.weights, self.counts, tags, self.missing, keep)
        return open_source(first, second, rules, self.intercept, self.reading, self.client)


def _as_descent(solver: Any) -> GradientDescent | None:
    if isinstance(solver, GradientDescent):
        return solver
    if solver not in ("exact", "gd"):
        raise FitlineError(f'The solver is "exact", "gd" or GradientDescent(...), not {solver!r}.')
    return GradientDescent() if solver == "gd" else None
