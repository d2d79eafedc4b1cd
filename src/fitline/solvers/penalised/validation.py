"""Cross-validation of a whole path, from what the first pass gathered."""

from dataclasses import dataclass

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats
from fitline.numeric.threads import ordered_map
from fitline.solvers.penalised.gathering import Gathered
from fitline.solvers.penalised.parts import Part
from fitline.solvers.penalised.scaling import Fits, Scaled


@dataclass(frozen=True)
class Validation:
    fits: dict[int, Fits]
    """For each fold, the path fitted without it. Empty if all the rows share one fold."""
    mse: Floats
    """For each strength, over all held-out rows together."""
    std_err: Floats

    @classmethod
    def of(
        cls, gathered: Gathered, whole: Scaled, intercept: bool, strengths: Floats
    ) -> "Validation":
        def tried(split: tuple[int, Part, Part]) -> tuple[int, Fits, Floats, float]:
            fold, others, own = split
            fits = Scaled(others, whole.penalty, intercept).fit(strengths)
            return fold, fits, fits.squared_errors(own) / own.weight, own.weight

        found = list((ordered_map if _gains_by_threads(whole) else map)(tried, gathered.splits()))
        if not found:
            unknown = np.full(len(strengths), np.nan)
            return cls({}, unknown, unknown)
        folds, paths, errors, weights = zip(*found, strict=True)
        fits = dict(zip(folds, paths, strict=True))
        mse = np.average(errors, axis=0, weights=weights)
        variance = np.average((errors - mse) ** 2, axis=0, weights=weights)
        return cls(fits, mse, np.sqrt(variance / (len(fits) - 1)))

    def best(self) -> int:
        """Where the held-out error is least; of equals, the strongest."""
        if not self.fits:
            raise FitlineError(
                "Cross-validation cannot choose a strength from one sample, or from rows that all "
                "fall in one fold. Give the strength, as in Ridge(0.1)."
            )
        return int(self.mse.argmin())


def _gains_by_threads(whole: Scaled) -> bool:
    """A small job, or a tall lasso, is spent in Python. A huge one keeps BLAS's threads busy."""
    rows, columns = whole.part.count, len(whole.factors)
    is_tall_lasso = whole.penalty.mix == 1 and rows >= columns
    return 2**16 <= min(rows, columns) * columns <= 2**22 and not is_tall_lasso
