"""Cross-validation of a whole path, from what the first pass gathered."""

from dataclasses import dataclass

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats
from fitline.solvers.penalised.gathering import Gathered
from fitline.solvers.penalised.penalties import ElasticNet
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
        cls, gathered: Gathered, penalty: ElasticNet, intercept: bool, strengths: Floats
    ) -> "Validation":
        fits, errors, weights = {}, [], []
        for fold, others, own in gathered.splits():
            fits[fold] = Scaled(others, penalty, intercept).fit(strengths)
            errors.append(fits[fold].squared_errors(own) / own.weight)
            weights.append(own.weight)
        if not fits:
            unknown = np.full(len(strengths), np.nan)
            return cls(fits, unknown, unknown)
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
