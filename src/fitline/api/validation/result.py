"""What validation found."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from fitline.api.validation.scores import Band, Scores, bands
from fitline.numeric.arrays import Floats
from fitline.present import evaluation as present


@dataclass(frozen=True, repr=False)
class Evaluation(Scores):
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

    def __repr__(self) -> str:
        return present.as_text(self)

    def _repr_html_(self) -> str:
        return present.as_html(self)
