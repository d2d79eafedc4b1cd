"""Validation by a whole fit for each fold, which learns everything from its training rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fitline.api.fitting import fit_source
from fitline.api.settings import Settings
from fitline.api.validation import scores
from fitline.api.validation.schemes import Scheme
from fitline.api.validation.scores import Outcome, Totals
from fitline.design import build
from fitline.design.piece import Piece
from fitline.design.plan import Plan
from fitline.design.training import RowRules, training_block, usable_rows
from fitline.errors import FitlineError
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats
from fitline.numeric.block import Block
from fitline.numeric.sampling import chosen
from fitline.numeric.source import add_each
from fitline.sources.planned import PlannedSource
from fitline.sources.table import TableSource


def validate(
    whole: PlannedSource, scheme: Scheme, settings: Settings, reopen: Callable[..., PlannedSource]
) -> Outcome:
    """`whole` has had its first pass, and `reopen(keep=...)` gives some of its rows afresh."""
    sizes = whole.reduce(lambda block: np.bincount(scheme.folds_of(block), minlength=scheme.count))
    totals, trials, warnings = Totals(), [np.empty((0, 4))], []
    for fold in range(scheme.count):
        if not (sizes[fold] and sizes @ scheme.trains(fold, np.arange(scheme.count))):
            continue
        training = reopen(keep=partial(_is_training, scheme, fold))
        try:
            fitted = fit_source(training, settings).fitted
        except FitlineError as error:
            raise FitlineError(f"With fold {fold + 1} held out: {error}") from error
        share = scores.COVERAGE_ROWS / sizes.sum()
        score = partial(_score, fitted, scores.target_mean(training, fitted.profile), share)
        found, tried = _over_fold(whole, scheme, fold, fitted.plan, score)
        totals, trials = totals + found, trials + tried
        warnings += [f"In some folds: {warning}" for warning in fitted.solution.warnings]
    return Outcome(totals, partial(np.concatenate, trials), tuple(warnings[:1]))


def _is_training(scheme: Scheme, fold: int, positions: Any, tags: Any) -> Any:
    return scheme.trains(fold, scheme.fold_of(positions, tags))


def _score(
    fitted: Fitted, baseline: float, share: float, block: Block, unseen: Totals
) -> tuple[Totals, list[Floats]]:
    actual = scores.in_units(fitted.plan, block.y)
    predicted = scores.in_units(fitted.plan, fitted.solution.line.predict(block))
    totals = Totals.of(actual, predicted, baseline, block.weights, fitted.counts)
    few = block.take(chosen(block.rows, share)).detached()
    return unseen + totals, [scores.trials(fitted, few)]


def _over_fold(
    whole: PlannedSource, scheme: Scheme, fold: int, plan: Plan, score: Callable[..., Any]
) -> Any:
    """Score a fold's rows, built with the levels, fills and constants of `plan`."""
    if not isinstance(whole, TableSource):
        return whole.reduce(
            lambda block: score(
                block.take(np.flatnonzero(scheme.folds_of(block) == fold)), Totals()
            ),
            add_each,
        )
    rules = replace(
        whole.rules, keep=lambda positions, tags: scheme.fold_of(positions, tags) == fold
    )
    return whole.rows.reduce(
        whole.kinds, lambda piece: score(*_built(plan, rules, piece)), add_each
    )


def _built(plan: Plan, rules: RowRules, piece: Piece) -> tuple[Block, Totals]:
    piece, _ = usable_rows(piece, plan, rules, trusting=False)
    seen = np.ones(len(piece), dtype=bool)
    for codes in build.level_codes(plan, piece).values():
        seen &= codes >= 0
    _, block = training_block(piece, plan, rules, checked=True)
    return scores.without_unseen(block, np.flatnonzero(seen), rules.counts)
