"""A penalised fit: one pass, the path, its cross-validation, and ranges from held-out errors."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.errors import FitlineError, counted, listed
from fitline.inference.fitted import Profile
from fitline.inference.spread import Spread
from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.sampling import SAMPLE_ROWS
from fitline.solvers.penalised.gathering import fold_of_row, gather
from fitline.solvers.penalised.penalties import ElasticNet
from fitline.solvers.penalised.scaling import Scaled
from fitline.solvers.penalised.validation import Validation
from fitline.solvers.solution import PenaltyPath, Solution
from fitline.sources.planned import PlannedSource

NO_P_VALUES = (
    "There are no standard errors or p-values: the penalty pulls each weight toward zero on "
    "purpose, so the usual formulas would not hold."
)
_LARGEST_GAP = 1e-9
_ROWS_FOR_TWO_TAILS = 200  # With fewer, the errors of both signs are pooled.


@dataclass(frozen=True)
class Penalised:
    method: str
    solution: Solution
    profile: Profile
    spread: Spread | None


def solve(source: PlannedSource, penalty: ElasticNet) -> Penalised:
    gathered = source.first_pass(partial(gather, penalty))
    low, high = gathered.extremes()
    refuse_extreme_sizes(source, low, high)
    whole = gathered.whole()
    scaled = Scaled(whole, penalty, source.intercept)
    strengths = scaled.strengths()
    fits = scaled.fit(strengths)
    validation = Validation.of(gathered, scaled, source.intercept, strengths)
    at = validation.best() if penalty.a is None else list(strengths).index(penalty.a)

    line, chosen = fits.line(at), float(strengths[at])
    total = whole.squares[-1] + (0.0 if source.intercept else whole.weight * whole.mean[-1] ** 2)
    squares = float(fits.squared_errors(whole)[at])
    if squares < 1e-5 * (total + line.coef[1:] ** 2 @ whole.squares[:-1]):
        squares = source.reduce(partial(_squared_error, line))  # The sums would have cancelled.
    coef = fits.coef()[:, source.plan.shown]
    solution = Solution(
        line,
        None,
        train_loss=squares / whole.weight,
        residual_norm=math.sqrt(squares),
        total_norm=math.sqrt(total),
        path=PenaltyPath(strengths, coef, validation.mse, validation.std_err, chosen),
        warnings=_warnings(float(fits.gaps[at])),
        notes=(NO_P_VALUES, *_notes(source, scaled, validation, at, line)),
    )
    return Penalised(
        _method(penalty, chosen, len(validation.fits)),
        solution,
        Profile(whole.weight, whole.mean, whole.squares, whole.with_target, low, high),
        _spread(gathered.sampled(), penalty, validation, at, source.counts),
    )


def refuse_extreme_sizes(source: PlannedSource, low: Floats, high: Floats) -> None:
    """For fits from one pass's sums, which cannot go back and rescale a column."""
    sizes = np.maximum(np.abs(low), np.abs(high))
    for at in np.flatnonzero((sizes > 1e70) | ((sizes < 1e-70) & (sizes > 0))):
        name = [*source.plan.augmented_names[1:], source.plan.formula.target.name][at]
        raise FitlineError(
            f"'{name}' has values of size {sizes[at]:.0e}, and this fit needs them "
            "between 1e-70 and 1e+70. Change its units."
        )


def _squared_error(line: Line, block: Block) -> float:
    residuals = line.residuals(block)
    return float(residuals @ (residuals if block.weights is None else residuals * block.weights))


def _method(penalty: ElasticNet, chosen: float, folds: int) -> str:
    facts = [f"a = {chosen:.10g}"]
    if penalty.a is None:
        facts = [f"a = {chosen:.4g}, chosen by {folds}-fold cross-validation"]
    if 0 < penalty.mix < 1:
        facts.append(f"mix = {penalty.mix:g}")
    if not penalty.scale:
        facts.append("unscaled columns")
    return f"{penalty.name} ({'; '.join(facts)})"


def _warnings(gap: float) -> tuple[str, ...]:
    if gap <= _LARGEST_GAP:
        return ()
    return (
        f"Rounding error stopped the fit at a duality gap of {gap:.0e} of its objective, so the "
        "weights may not be the best. Try a stronger penalty, or scaled columns.",
    )


def _notes(
    source: PlannedSource, scaled: Scaled, validation: Validation, at: int, line: Line
) -> list[str]:
    notes, penalty, slopes = [], scaled.penalty, line.coef[1:]
    if validation.fits:
        notes.append(
            f"The held-out RMSE is {math.sqrt(validation.mse[at]):,.6g} over "
            f"{len(validation.fits)} folds. Prediction ranges come from the held-out errors."
        )
    if penalty.mix > 0:
        kept = np.count_nonzero(slopes)
        notes.append(f"The penalty kept {kept:,} of {counted(len(slopes), 'column')}.")
    if len(idle := np.flatnonzero(scaled.part.is_constant[:-1] & (slopes == 0))):
        names = listed(f"'{source.plan.augmented_names[column + 1]}'" for column in idle)
        notes.append(f"A constant column has weight 0: {names}.")
    if penalty.a is None and 0 < at == len(validation.mse) - 1:
        notes.append("The weakest strength that was tried did best, so a weaker one may do better.")
    return notes


def _spread(
    block: Block, penalty: ElasticNet, validation: Validation, at: int, counts: bool
) -> Spread | None:
    """Each sampled row is predicted by the fit that left its fold out."""
    if not validation.fits:
        return None
    folds, predictions = fold_of_row(penalty, block), np.empty(len(block))
    for fold, fits in validation.fits.items():
        rows = np.flatnonzero(folds == fold)
        predictions[rows] = fits.line(at).predict(block.take(rows))
    errors = block.y - predictions
    if block.weights is not None and counts:
        ends = np.cumsum(block.weights)
        draws = int(min(ends[-1], 4 * SAMPLE_ROWS))
        repeated = np.searchsorted(ends, (np.arange(draws) + 0.5) * (ends[-1] / draws))
        predictions, errors = predictions[repeated], errors[repeated]
    elif block.weights is not None:
        errors *= np.sqrt(block.weights)  # As for least squares, a new row has weight 1.
    return Spread.learn(predictions, errors, "held-out errors", len(block) < _ROWS_FOR_TWO_TAILS)
