"""A fit's checks and prediction ranges, judged from a sample of its rows when first needed."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fitline.design.tally import Tally
from fitline.inference.checks import columns, influential, noise, patterns
from fitline.inference.checks.residuals import Residuals, largest
from fitline.inference.fitted import Fitted
from fitline.inference.spread import Spread
from fitline.numeric.block import Block
from fitline.numeric.losses import Absolute, Quantile, Squared
from fitline.numeric.sampling import Sample
from fitline.numeric.survey import Survey
from fitline.sources.planned import PlannedSource

_SPARE_ROWS = 15  # With fewer beyond the number of weights, any pattern could be chance.
_ROUNDING = 1e-24  # Residuals that hold less of the variance are rounding errors.


@dataclass(frozen=True)
class Evidence:
    """Training rows. They stay in memory only, and are never saved."""

    sample: Sample
    head: Block
    """Rows that are neighbours in the input."""
    suspects: Block
    """Rows among which any influential one is."""
    tally: Tally
    """Names a row's place."""


def gather(source: PlannedSource, survey: Survey, fitted: Fitted) -> Evidence:
    """The part of a review that needs the source. Every fit pays for it, so it does little."""
    suspects = survey.sample.block
    if (
        not survey.sample.is_everything
        and source.on_host
        and isinstance(fitted.loss, Squared)
        and _has_noise(fitted)
        and influential.may_hide_outside(fitted, suspects)
    ):
        suspects = influential.Screen.of(fitted).search(source)
    return Evidence(survey.sample, survey.head, suspects, source.tally)


def conclude(fitted: Fitted, evidence: Evidence) -> Fitted:
    """The fit, with its checks among the notes and the spread of its errors."""
    found, spread = judge(fitted, evidence)
    return replace(fitted, spread=spread, notes=(*fitted.notes, *found))


def judge(fitted: Fitted, evidence: Evidence) -> tuple[list[str], Spread | None]:
    """What the checks find, and the spread if the textbook's range does not hold."""
    rows = Residuals.of_sample(fitted, evidence.sample)
    with np.errstate(all="ignore"):  # A comparison with what is not finite finds nothing.
        uneven = _unevenness(rows)
        return list(filter(None, _findings(rows, evidence, uneven))), _spread(rows, uneven)


def with_spread(fitted: Fitted, sample: Sample) -> Fitted:
    """The fit with its default ranges, where nobody will read its checks."""
    rows = Residuals.of_sample(fitted, sample)
    with np.errstate(all="ignore"):
        return replace(fitted, spread=_spread(rows, _unevenness(rows)))


def can_check(fitted: Fitted) -> bool:
    """Whether the fit is an optimum, with enough rows to be judged by."""
    return fitted.covariance is not None and fitted.degrees_of_freedom >= _SPARE_ROWS


def _has_noise(fitted: Fitted) -> bool:
    return can_check(fitted) and _ROUNDING < fitted.unexplained < math.inf


def _unevenness(rows: Residuals) -> patterns.Unevenness | None:
    matters = isinstance(rows.fitted.loss, Squared) and _has_noise(rows.fitted)
    return patterns.Unevenness.by_prediction(rows) if matters else None


def _findings(
    rows: Residuals, evidence: Evidence, uneven: patterns.Unevenness | None
) -> list[str | None]:
    fitted = rows.fitted
    if not can_check(fitted):
        return []
    found = [columns.leak(rows), columns.collinearity(fitted)]
    if not _has_noise(fitted):
        return found
    is_squared = isinstance(fitted.loss, Squared)  # The other losses resist outlying targets.
    uneven = uneven or (patterns.Unevenness.by_column(rows) if is_squared else None)
    where = evidence.tally.where
    return [
        *found,
        influential.influential_rows(fitted, evidence.suspects, where) if is_squared else None,
        patterns.curvature(rows),
        uneven.note(rows) if uneven else None,
        noise.heavy_tails(rows, uneven is not None) if is_squared else None,
        noise.serial_correlation(rows, Residuals(fitted, evidence.head)),
    ]


def _spread(rows: Residuals, uneven: patterns.Unevenness | None) -> Spread | None:
    fitted, is_squared = rows.fitted, isinstance(rows.fitted.loss, Squared)
    if not is_squared:
        reason = "the residuals, and does not assume normal errors"
    elif uneven:
        reason = "the uneven spread of the errors"
    elif (rows.root_weights != 1).any():
        reason = "the errors of typical rows, whatever their row weights"
    else:
        return None
    predictions, errors = rows.predictions, rows.errors
    spare = max(fitted.degrees_of_freedom, 0) / fitted.n_rows
    if not spare:
        predictions, errors = predictions[:0], errors[:0]
    elif isinstance(fitted.loss, Absolute | Quantile):
        # Such a fit passes through a row for each weight. At the median those rows hide errors of
        # every size; towards an extreme they are the tail itself, which the fit has squeezed.
        extremity = abs(2 * fitted.loss.level - 1)
        hidden = round((1 - spare) * (1 - extremity) * len(rows))
        kept = largest(np.abs(errors), len(rows) - hidden)
        predictions, errors, middle = predictions[kept], errors[kept], np.median(errors)
        errors = middle + (errors - middle) / spare**extremity
    else:
        errors = errors / math.sqrt(spare)
    return Spread.learn(predictions, errors, reason, symmetric=is_squared)
