"""Prediction ranges learned from residuals, band by band of the prediction."""

from dataclasses import dataclass

import numpy as np

from fitline.numeric.arrays import Floats

_TAIL = np.array([0.0005, 0.0025, 0.005, 0.0125, 0.025, 0.05, 0.1, 0.25])
PROBABILITIES = np.concatenate((_TAIL, [0.5], 1 - _TAIL[::-1]))
_BAND_ROWS = 300
_MOST_BANDS = 10


@dataclass(frozen=True)
class Spread:
    """Quantiles of the error, at `PROBABILITIES`, in each band. It assumes no distribution."""

    middles: Floats
    quantiles: Floats
    reason: str
    """Said in the output, as in "the range follows the uneven spread"."""

    @classmethod
    def learn(cls, predictions: Floats, errors: Floats, reason: str, symmetric: bool) -> "Spread":
        """`errors` should be held-out ones, or residuals widened to stand for them."""
        count = int(np.clip(len(errors) // _BAND_ROWS, 1, _MOST_BANDS))
        bands = np.array_split(np.argsort(predictions, kind="stable"), count)
        middles = np.array([predictions[band].mean() for band in bands])
        return cls(
            middles, np.array([_quantiles(errors[band], symmetric) for band in bands]), reason
        )

    def offsets(self, predictions: Floats, level: float) -> tuple[Floats, Floats]:
        """What to add to each prediction for the two ends of its range."""
        lower, upper = (
            np.interp(
                predictions,
                self.middles,
                [np.interp(probability, PROBABILITIES, band) for band in self.quantiles],
            )
            for probability in (0.5 - level / 2, 0.5 + level / 2)
        )
        return lower, upper


def _quantiles(errors: Floats, symmetric: bool) -> Floats:
    # Weibull's plotting positions give a new row the stated chance of falling inside.
    if not symmetric:
        return np.quantile(errors, PROBABILITIES, method="weibull")
    sides = 2 * PROBABILITIES - 1
    return np.sign(sides) * np.quantile(np.abs(errors), np.abs(sides), method="weibull")
