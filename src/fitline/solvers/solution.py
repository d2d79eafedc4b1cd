"""The one result type of every solver."""

from dataclasses import dataclass, field
from typing import Literal

from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.basis import Basis, Line


@dataclass(frozen=True)
class History:
    """The path of gradient descent: an entry per kept step, the start first."""

    step: Ints
    coef: Floats
    loss: Floats
    gradient: Floats
    rate: Floats
    status: Literal["converged", "diverged", "unfinished"]


@dataclass(frozen=True)
class PenaltyPath:
    """Fits over a grid of penalty strengths, with their held-out errors."""

    strength: Floats
    coef: Floats
    """A row per strength, in `names` order."""
    held_out_mse: Floats
    held_out_std_err: Floats
    chosen: float


@dataclass(frozen=True)
class Solution:
    line: Line
    basis: Basis | None
    """None where no column is judged dependent and no errors are given, as with a penalty."""
    train_loss: float
    residual_norm: float
    """The root of the weighted sum of squared residuals, which itself may overflow."""
    total_norm: float
    """The same about the mean or, without an intercept, about zero."""
    dropped: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """Each dependent column's augmented index, with those of the columns that determine it."""
    scale: float | None = None
    """Huber's scale of the residuals."""
    history: History | None = None
    path: PenaltyPath | None = None
    warnings: tuple[str, ...] = ()
    """Notes that change what the numbers mean."""
    notes: tuple[str, ...] = ()
