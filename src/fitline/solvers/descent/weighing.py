"""How row weights enter a mean loss."""

from dataclasses import dataclass

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.losses import Huber, Loss
from fitline.numeric.moments import Moments
from fitline.numeric.source import Source


@dataclass(frozen=True)
class Weighing:
    """The mean loss is the sum over rows of share * loss(stretch * error)."""

    total: float
    stretches: bool
    """Whether a row weight w multiplies its error by sqrt(w), as in the exact Huber fit."""

    @classmethod
    def of(cls, source: Source, moments: Moments, loss: Loss) -> "Weighing":
        return cls(moments.weight, isinstance(loss, Huber) and not source.counts)

    def stretch(self, block: Block) -> Floats | float:
        return np.sqrt(block.weights) if self.stretches and block.weights is not None else 1.0

    def repeats(self, block: Block) -> Floats:
        return np.ones(len(block)) if self.stretches or block.weights is None else block.weights

    def shares(self, block: Block) -> Floats:
        return self.repeats(block) / self.total


def mean_loss(source: Source, moments: Moments, line: Line, loss: Loss) -> float:
    weighing = Weighing.of(source, moments, loss)

    def of_block(block: Block) -> float:
        with np.errstate(all="ignore"):
            errors = weighing.stretch(block) * line.residuals(block)
            return float(weighing.shares(block) @ loss.value(errors))

    return source.reduce(of_block)
