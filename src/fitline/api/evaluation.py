"""`evaluate`: how well a model predicts rows that it was not fitted to."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fitline.api.settings import Settings
from fitline.api.validation import leave_one_out, one_pass, refitting, schemes
from fitline.api.validation.result import Evaluation
from fitline.api.validation.schemes import LEAVE_ONE_OUT, Scheme, TimeOrder
from fitline.api.validation.scores import Outcome
from fitline.design import expressions
from fitline.design.plan import MOST_COLUMNS, Plan
from fitline.errors import FitlineError, counted, warn
from fitline.formula import Call, Formula, walk
from fitline.inference import error_kinds
from fitline.numeric.block import Block
from fitline.numeric.folds import FoldMoments
from fitline.numeric.losses import Squared
from fitline.sources.arrays import ArraySource, as_column, as_matrix
from fitline.sources.planned import Nothing, PlannedSource
from fitline.sources.table import TableSource

__all__ = ["Evaluation", "TimeOrder", "evaluate", "evaluate_with"]

_MOST_FOLD_CELLS = 2**24  # Of all the folds' cross-products together.


def evaluate(
    formula: Any, data: Any, folds: Any = 10, seed: int = 0, **settings: Any
) -> Evaluation:
    """Cross-validate a model: predict each fold of rows from a fit to the others.

    Args:
        formula: As for `fit`. Or X.
        data: As for `fit`. Or y.
        folds: A number of shuffled folds; a column or array of fold labels; `TimeOrder()`; or
            "leave-one-out", for least squares.
        seed: Chooses the shuffle.
        settings: Any keywords of `fit`.
    """
    found = evaluate_with(formula, data, Settings.of(**settings), folds, seed)
    warn(found.warnings)
    return found


def evaluate_with(
    formula: Any, data: Any, settings: Settings, folds: Any = 10, seed: int = 0
) -> Evaluation:
    """Evaluate without raising warnings."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise FitlineError(f"The seed is a whole number, 0 or more, not {seed!r}.")
    folds, notes = schemes.as_folds(folds), _setting_notes(settings)
    if seed and not isinstance(folds, int):
        raise FitlineError("The seed chooses shuffled folds, and these are not. Leave it out.")
    is_exhaustive = isinstance(folds, str) and folds == LEAVE_ONE_OUT
    folds = 10 if is_exhaustive else folds
    # The rows are those of a fit with these errors, which no fold has to work out.
    tags = error_kinds.tags_for(settings.errors) | schemes.tags_for(folds)
    settings = replace(settings, errors=None)
    source = settings.open(formula, data, tags)
    if isinstance(source, ArraySource) and settings.missing == "fill" and source.on_host:
        formula, data = _as_table(formula, data)
        source = settings.open(formula, data, tags)
    if settings.missing == "fill" and not (source.in_memory or isinstance(source, TableSource)):
        raise FitlineError(
            'Dask arrays cannot be filled fold by fold. Give a Dask frame, or use missing="drop".'
        )
    scheme = schemes.scheme_for(folds, int(seed), source)
    moments = _fold_moments(source, scheme) if _fits_in_one_pass(source, settings) else None
    if is_exhaustive:
        outcome = _leave_one_out(source, scheme, moments)
        notes.append(f"The ranges were tried on {scheme.description}.")
    elif moments is not None and _has_main_effects(source.plan):
        outcome = one_pass.validate(source, scheme, moments)
    else:
        source.first_pass(Nothing.of)
        if isinstance(source, TableSource) and isinstance(formula, str):
            data = source.rows  # Standard input can be opened only once.
        settings = replace(settings, missing=settings.missing or "drop")
        reopen = partial(settings.open, formula, data, tags)
        outcome = refitting.validate(source, scheme, settings, reopen)
    if not is_exhaustive and source.tally.read < scheme.count:
        notes.append("There are fewer rows than folds, so each row was held out alone.")
    return _result(source, LEAVE_ONE_OUT if is_exhaustive else scheme.description, outcome, notes)


def _setting_notes(settings: Settings) -> list[str]:
    notes = []
    if settings.missing == "fill":
        notes.append("Gaps were filled from each fold's training rows.")
    if settings.errors not in (None, "classical"):
        notes.append(
            "Standard errors do not change predictions. Where rows are related, hold them out "
            "together: give `folds` a column of labels, or time order."
        )
    return notes


def _as_table(features: Any, target: Any) -> tuple[str, dict[str, Any]]:
    """Only a table's rows can be built again with another fold's fills."""
    columns = {f"x{at}": column for at, column in enumerate(as_matrix(features).T, start=1)}
    return f"y ~ {' + '.join(columns) or 1}", columns | {"y": as_column(target, "y")}


def _fits_in_one_pass(source: PlannedSource, settings: Settings) -> bool:
    """Whether this is least squares on columns that learn nothing from the rows."""
    formula: Formula = source.formula if isinstance(source, TableSource) else source.plan.formula
    learns = settings.missing == "fill" or any(
        isinstance(part, Call) and part.function in expressions.LEARNED
        for factor in (formula.target, *formula.factors)
        for part in walk(factor.expression)
    )
    is_exact = settings.descent is None and settings.penalty is None
    return isinstance(settings.loss, Squared) and is_exact and not learns


class _TooWide(Exception):
    """The folds' cross-products would not fit in memory together."""


def _fold_moments(source: PlannedSource, scheme: Scheme) -> FoldMoments | None:
    def statistic(block: Block) -> FoldMoments:
        if block.width > MOST_COLUMNS or scheme.count * block.width**2 > _MOST_FOLD_CELLS:
            raise _TooWide
        return FoldMoments.of(block, scheme.folds_of(block), scheme.count)

    try:
        return source.first_pass(statistic)
    except _TooWide:
        return None


def _has_main_effects(plan: Plan) -> bool:
    """Whether the cross-products show which categories each fold has."""
    terms = plan.formula.terms
    return all((factor,) in terms for factor in plan.formula.factors if plan.is_label(factor))


def _leave_one_out(source: PlannedSource, scheme: Scheme, moments: FoldMoments | None) -> Outcome:
    if moments is None:
        raise FitlineError(
            "Leave-one-out is for plain least squares on up to about 1,300 columns, with no "
            'penalty, missing="fill", center() or scale(). Give a number of folds instead.'
        )
    trials = one_pass.validate(source, scheme, moments).trials
    return Outcome(leave_one_out.totals(source, moments.total), trials)


def _result(source: PlannedSource, folds: str, outcome: Outcome, notes: list[str]) -> Evaluation:
    totals, target = outcome.totals, source.plan.formula.target
    # Without categories, only leave-one-out finds rows that the others say nothing about.
    unseen = "a category unseen in training" if source.plan.label_cases else "leverage 1"
    if totals.unseen and not totals.rows:
        raise FitlineError(
            f"No held-out row could be predicted: each has {unseen}. Choose other folds, or "
            "fewer terms."
        )
    if not totals.rows:
        raise FitlineError("Validation needs rows in two or more folds. Give it more rows.")
    warnings = [*source.tally.warnings(), *outcome.warnings]
    if totals.unseen:
        warnings.append(
            f"Left out of the scores: {counted(totals.unseen, 'held-out row')} with {unseen}, "
            "which cannot be predicted."
        )
    if target.column is None and expressions.can_undo(target.expression):
        notes = [f"Errors are in the units of '{target.columns[0]}', not of {target.name}.", *notes]
    model, baseline = totals.scores()
    return Evaluation(
        model.rmse,
        model.mae,
        model.r_squared,
        baseline,
        n_rows=round(totals.rows),
        unseen_rows=round(totals.unseen),
        formula=str(source.plan.formula),
        folds=folds,
        warnings=tuple(warnings),
        notes=(*warnings, *source.notes, *notes),
        _trials=outcome.trials,
    )
