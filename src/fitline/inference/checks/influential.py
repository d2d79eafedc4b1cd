"""Single rows that move a least-squares fit, found without the leverage of every row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.errors import listed
from fitline.inference import ranges
from fitline.inference.checks.residuals import Residuals, is_clear, largest
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, row_squares
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.leverage import FULL_LEVERAGE, studentized
from fitline.numeric.source import Source

_SUSPECTS = 64
_EXTREME_SHARE = 0.05  # Of a column's sum of squares, held by its farthest value.
_MISSING_VARIANCE = 0.25  # The share of the residual variance that the sample does not show.
_FAR_OUT = 1000.0  # Times the range of the other rows.
_SHIFT = 1.0  # Standard errors.


def may_hide_outside(fitted: Fitted, sample: Block) -> bool:
    """Whether the sums hint at an influential row that the sample missed. Every large fit asks."""
    profile, coef = fitted.profile, fitted.solution.line.coef
    with np.errstate(all="ignore"):
        reach = np.maximum(profile.high - profile.mean, profile.mean - profile.low)
        shares = reach * reach * (profile.weight / fitted.n_rows) / profile.squares
        if (shares[sample.dense_at - 1] > _EXTREME_SHARE).any():
            return True
        errors = sample.add_coded_times(coef, sample.dense[0] @ coef[sample.dense_at])
        errors -= sample.y
        errors += coef[0]
        weights = sample.weights
        variance = (
            errors @ errors / len(errors)
            if weights is None
            else np.average(errors**2, weights=weights)
        )
        return bool(np.sqrt(variance / (1 - _MISSING_VARIANCE)) < fitted.rmse)


@dataclass(frozen=True)
class Screen:
    """Picks the rows with the largest errors, and those farthest from the middle of the data."""

    line: Line
    mean: Floats
    span: Floats

    @classmethod
    def of(cls, fitted: Fitted) -> "Screen":
        profile = fitted.profile
        deviation = np.sqrt(np.abs(profile.squares) / profile.weight)
        span = np.where(
            (deviation > 0) & (deviation < np.inf), deviation, profile.high - profile.low
        )
        return cls(fitted.solution.line, profile.mean, np.where(span > 0, span, np.inf))

    def suspects(self, block: Block) -> Block:
        if len(block) <= 2 * _SUSPECTS:
            return block.detached()
        errors, distances = np.abs(self.line.residuals(block)), np.empty(len(block))
        for rows, tile in block.tiles(np.append(0.0, self.mean)):
            distances[rows] = row_squares(tile[:, 1:-1] / self.span[block.dense_at - 1])
        if block.weights is not None:
            errors, distances = errors * np.sqrt(block.weights), distances * block.weights
        picks = np.union1d(largest(errors, _SUSPECTS), largest(distances, _SUSPECTS))
        return block.take(picks).detached()

    def search(self, source: Source) -> Block:
        """One pass."""
        return source.reduce(self.suspects, lambda *pair: self.suspects(Block.stack(pair)))


def influential_rows(fitted: Fitted, block: Block, where: Callable[[int], str]) -> str | None:
    """Rows that lie clearly off the fit of the others, and move it by a standard error or more."""
    rows, freedom = Residuals(fitted, Screen.of(fitted).suspects(block)), fitted.degrees_of_freedom
    leverage, standard = leverage_and_standard_residuals(rows)
    sizes = np.abs(studentized(standard, freedom))
    shifts = sizes * np.sqrt(leverage / (1 - leverage))
    found = [
        at
        for at in np.argsort(-shifts)
        if shifts[at] > _SHIFT and is_clear(sizes[at], freedom - 1, fitted.n_rows)
    ]
    if not found:
        return _deciding_row(rows, leverage, where)
    places = listed((where(int(rows.block.rows[at])) for at in found), most=3)
    shift = f"{shifts[found[0]]:.1f}" if shifts[found[0]] < 100 else "over 100"
    if len(found) == 1:
        return (
            f"Influential row: {places} alone moves the fit by {shift} standard errors. "
            "Check it for a mistake, and fit again without it."
        )
    return (
        f"Influential rows: {places} each move the fit, by up to {shift} standard errors. "
        "Check them for mistakes, and fit again without them."
    )


def _deciding_row(rows: Residuals, leverage: Floats, where: Callable[[int], str]) -> str | None:
    """A value so far out, as a code for a gap is, that the fit leaves its row no error to show."""
    for row in np.flatnonzero(leverage >= FULL_LEVERAGE):
        values = rows.block.dense[0]
        spans = np.ptp(np.delete(values, row, axis=0), axis=0)
        for column in np.flatnonzero((spans > 0) & (np.ptp(values, axis=0) > _FAR_OUT * spans)):
            name = rows.fitted.plan.augmented_names[rows.block.dense_at[column]]
            return (
                f"Influential row: {where(int(rows.block.rows[row]))} alone decides the weight of "
                f"'{name}', where it lies far from every other row. Check it for a mistake."
            )
    return None


def leverage_and_standard_residuals(rows: Residuals) -> tuple[Floats, Floats]:
    """Each row's leverage, and its residual in its own standard deviations: NaN if it has none."""
    leverage = (ranges.lengths(rows.fitted, rows.block) * rows.root_weights) ** 2
    free = np.where(leverage < FULL_LEVERAGE, 1 - leverage, math.nan)
    return leverage, rows.weighted / (rows.fitted.residual_sd * np.sqrt(free))
