"""A fit's checks and prediction ranges, judged from a sample of its rows when first needed."""

from dataclasses import dataclass, replace

import numpy as np

from fitline.inference.fitted import Fitted
from fitline.inference.spread import Spread
from fitline.numeric.losses import Squared
from fitline.numeric.sampling import Sample
from fitline.numeric.survey import Survey
from fitline.sources.planned import PlannedSource


@dataclass(frozen=True)
class Evidence:
    """Training rows. They stay in memory only, and are never saved."""

    sample: Sample


def gather(source: PlannedSource, survey: Survey, fitted: Fitted) -> Evidence:
    """The part of a review that needs the source. Every fit pays for it, so it does little."""
    return Evidence(survey.sample)


def conclude(fitted: Fitted, evidence: Evidence) -> Fitted:
    """The fit, with its checks among the notes and the spread of its errors."""
    if isinstance(fitted.loss, Squared):
        return fitted
    block = evidence.sample.block
    predictions = fitted.solution.line.predict(block)
    errors = np.asarray(block.y - predictions)
    return replace(
        fitted, spread=Spread.learn(predictions, errors, "the residuals", symmetric=False)
    )
