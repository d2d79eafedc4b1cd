"""What validation found."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fitline.numeric.arrays import Floats

_BANDS = 5
_BAND_ROWS = 20


@dataclass(frozen=True)
class Scores:
    rmse: float
    mae: float
    r_squared: float


@dataclass(frozen=True)
class Band:
    """Held-out rows with predictions from `low` to `high`, and how their 95% ranges did."""

    low: float
    high: float
    covered: float
    """The share whose range held the actual value."""
    width: float
    """The mean width of the range."""


def bands(found: Floats) -> tuple[Band, ...]:
    """Rows of (prediction, held, width, repeats) in fifths of the prediction, or fewer bands."""
    if not len(found):
        return ()
    ordered = found[np.argsort(found[:, 0], kind="stable")]
    return tuple(
        Band(*part[[0, -1], 0].tolist(), *np.average(part[:, 1:3], 0, part[:, 3]).tolist())
        for part in np.array_split(ordered, int(np.clip(len(found) // _BAND_ROWS, 1, _BANDS)))
    )


@dataclass(frozen=True, repr=False)
class HeldOut(Scores):
    """The errors of all held-out rows together, in the units of a prediction."""

    baseline: Scores
    """The same for predicting the mean of the training rows."""
    n_rows: int
    """The held-out rows that were scored."""
    unseen_rows: int
    """Those that could not be, since their category was in none of the training rows."""
    formula: str
    folds: str
    """In words: "10 shuffled folds"."""
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    """The warnings, then all else that is worth knowing."""
    _trials: Callable[[], Floats] = field(compare=False)

    @cached_property
    def coverage(self) -> tuple[Band, ...]:
        """How often the default 95% range held, in each fifth of the predictions."""
        return bands(self._trials())

    def __getstate__(self) -> dict[str, object]:
        return {"coverage": self.coverage, **vars(self), "_trials": None}  # It holds rows.
