"""`fit`: the one place where a source, a solver and its standard errors meet."""

from dataclasses import replace
from functools import partial
from typing import Any

from fitline.api.model import Model
from fitline.api.settings import Settings
from fitline.design.plan import MOST_COLUMNS
from fitline.errors import FitlineError, warn
from fitline.inference import caveats, review
from fitline.inference.covariance import Covariance
from fitline.inference.error_kinds import ErrorKind
from fitline.inference.fitted import Fitted, Profile
from fitline.numeric import threads
from fitline.numeric.block import Block
from fitline.numeric.losses import Loss, Squared
from fitline.numeric.source import Blocks, Source
from fitline.numeric.survey import Survey
from fitline.solvers import exact, least_squares
from fitline.solvers.solution import Solution
from fitline.sources.planned import PlannedSource
from fitline.tables import Reading


def fit(
    formula: Any,
    data: Any,
    *,
    loss: Loss | str = "mse",
    solver: Any = "exact",
    weights: Any = None,
    errors: Any = None,
    penalty: Any = None,
    missing: str | None = None,
    intercept: bool = True,
    reading: Reading | None = None,
    client: Any = None,
) -> Model:
    """Fit a linear model to a formula and a table, or to arrays X and y.

    Args:
        formula: Such as "price ~ size + city". A bare target means "price ~ .". Or X.
        data: A path, a glob, a frame or a dict of columns. Or y.
        loss: "mse", "mae", `Quantile(0.9)` or `Huber()`.
        solver: "exact", "gd" or `GradientDescent(...)`.
        weights: Precision weights, as a column's name or an array; or `Counts(...)` of repeats.
        errors: "classical", "hc0" to "hc3", `Cluster("firm")` or `NeweyWest(lags)`.
        penalty: `Ridge(a)`, `Lasso(a)` or `ElasticNet(a, mix)`. Without `a`, it is cross-validated.
        missing: "drop", "fill" or "error". By default, drop incomplete rows unless most are.
        intercept: False drops the intercept.
        reading: Overrides for how a file is read.
        client: A Dask client or a scheduler's address, to read the files on a cluster.
    """
    settings = Settings.of(
        loss, solver, weights, errors, penalty, missing, intercept, reading, client
    )
    model = fit_source(settings.open(formula, data), settings)
    warn(model.warnings)
    return model


def fit_source(source: PlannedSource, settings: Settings) -> Model:
    """Fit without raising warnings."""
    if settings.penalty is not None:
        from fitline.api import penalised_fitting

        found = penalised_fitting.solve(source, settings.penalty)
        fitted = record(source, settings.loss, found.method, found.solution, None, found.profile)
        return Model(replace(fitted, spread=found.spread))

    if not source.on_host and not (isinstance(settings.loss, Squared) and settings.descent is None):
        raise FitlineError(
            "This fit needs host arrays: a device runs least squares, its robust errors and "
            "penalties. Copy X and y to NumPy first."
        )
    survey = source.first_pass(survey_of)
    with threads.quiet_blas(survey.moments.count, len(survey.moments.shift)):
        method, solution = _solve(source, survey, settings)
        errors_from = partial(
            _covariance,
            survey=survey,
            solution=solution,
            loss=settings.loss,
            errors=settings.errors,
        )
        if survey.sample.is_everything and not isinstance(settings.loss, Squared):
            # A small quantile or Huber fit has all its rows at hand, so its errors can wait.
            held = Blocks([survey.sample.block], source.intercept, source.counts)
            covariance, later = None, partial(errors_from, held)
        else:
            covariance, later = errors_from(source), None
        profile = Profile.of(survey.moments)
        fitted = record(source, settings.loss, method, solution, covariance, profile)
        return Model(fitted, review.gather(source, survey, fitted), later)


def survey_of(block: Block) -> Survey:
    if block.width > MOST_COLUMNS:
        raise FitlineError(
            f"The design has {block.width:,} columns, and a fit without a penalty takes at most "
            f"{MOST_COLUMNS:,}. Use fewer features, or penalty=Ridge() or Lasso()."
        )
    return Survey.of(block)


def _solve(source: PlannedSource, survey: Survey, settings: Settings) -> tuple[str, Solution]:
    loss, start = settings.loss, least_squares.solve(source, survey.moments)
    if settings.descent is not None:
        from fitline.solvers.descent import solver as descent

        solution = descent.solve(source, survey, start, loss, settings.descent)
        return f"gradient descent on {loss.name}", solution
    method = "least squares" if isinstance(loss, Squared) else loss.name
    return method, exact.solve(source, survey, start, loss)


def _covariance(
    source: Source, survey: Survey, solution: Solution, loss: Loss, errors: ErrorKind | None
) -> Covariance | None:
    if solution.basis is None or (solution.history and solution.history.status != "converged"):
        return None
    if not isinstance(loss, Squared):
        from fitline.inference import loss_sandwich

        return loss_sandwich.covariance(source, survey, solution, loss)
    assert isinstance(source, PlannedSource)
    freedom = _rows(source, survey.moments.weight) - solution.basis.rank
    if errors in (None, "classical"):
        return Covariance.classical(solution.residual_norm, freedom)
    from fitline.inference import robust

    return robust.covariance(source, survey, solution, errors, freedom)


def _rows(source: PlannedSource, weight: float) -> int:
    return round(weight) if source.counts else source.tally.read - source.tally.dropped


def record(
    source: PlannedSource,
    loss: Loss,
    method: str,
    solution: Solution,
    covariance: Covariance | None,
    profile: Profile,
) -> Fitted:
    """A solution, with what its source learned and had to say."""
    weights = source.rules.weights
    fitted = Fitted(
        source.plan,
        loss,
        method,
        solution,
        covariance,
        profile,
        n_rows=_rows(source, profile.weight),
        rows_dropped=source.tally.dropped,
        weights=weights if isinstance(weights, str | None) else "",
        counts=source.counts,
    )
    warnings = (*source.warnings, *caveats.warnings(fitted), *solution.warnings)
    notes = (*source.notes, *solution.notes, *caveats.remarks(fitted))
    notes += covariance.notes if covariance else ()
    return replace(fitted, warnings=warnings, notes=notes) if warnings or notes else fitted
