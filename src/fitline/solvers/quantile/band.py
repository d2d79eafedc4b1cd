"""One pass: the exact gradient at a fit, and a sample of rows that is densest near it."""

from dataclasses import dataclass, replace

import numpy as np

from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.leverage import squared_lengths
from fitline.numeric.losses import Quantile
from fitline.numeric.products import Frame, weighted
from fitline.numeric.ramp import Ramp
from fitline.numeric.sampling import chosen, uniform

_FRINGE = 3.0  # In radii. The chance of being kept tapers off up to here.
_FAR_SHARE = 1 / 16  # Of a band's size. These rows catch a step that goes far.
_MOST_SIZES = 6


@dataclass(frozen=True)
class Position:
    """A fit, and how it breaks ties.

    A row within `noise` of the line is on it. So that such rows still have a side and an order,
    however many they are, each gets a hash less `tilt` for its residual, in units of `noise`.
    """

    line: Line
    tilt: Line
    noise: float

    def residuals(self, block: Block) -> Floats:
        residuals = self.line.residuals(block)
        tied = np.flatnonzero(np.abs(residuals) <= self.noise)
        if len(tied):
            residuals[tied] = self._untied(block.take(tied))
        return residuals

    def pulled(self, block: Block, level: float) -> tuple[Floats, Floats]:
        """The residuals, and [1, X - center]' @ the weighted duals."""
        ramp = Ramp.of(Quantile(level))
        residuals, pull = ramp.on(block, self.line)
        tied = np.flatnonzero(np.abs(residuals) <= self.noise)
        if len(tied):
            rows, before = block.take(tied), ramp.pull(residuals[tied])
            residuals[tied] = self._untied(rows)
            change = weighted(rows, (level - (residuals[tied] < 0)) - before)
            pull += rows.transposed_times(change, self.line.center)
        return residuals, pull

    def _untied(self, rows: Block) -> Floats:
        return self.noise * (uniform(rows.positions(), seed=3) - 0.5 - self.tilt.predict(rows))


@dataclass(frozen=True)
class Band:
    """Rows kept by chance, and sums over all rows."""

    block: Block
    residuals: Floats
    chances: Floats
    """Above 1 for a row that would survive thinning."""
    draws: Floats
    pull: Floats
    """The negative gradient of the loss."""
    loss: float
    most_rows: int

    def __add__(self, other: "Band") -> "Band":
        return Band(
            Block.stack([self.block, other.block]),
            np.concatenate((self.residuals, other.residuals)),
            np.concatenate((self.chances, other.chances)),
            np.concatenate((self.draws, other.draws)),
            self.pull + other.pull,
            self.loss + other.loss,
            self.most_rows,
        ).bounded()

    def bounded(self) -> "Band":
        """Thinned, if a forecast was wrong and far too many rows were kept."""
        if len(self.block) <= self.most_rows:
            return self
        ratios = self.draws / self.chances
        factor = np.partition(ratios, self.most_rows)[self.most_rows]
        kept = np.flatnonzero(ratios < factor)
        return replace(
            self,
            block=self.block.take(kept),
            residuals=self.residuals[kept],
            chances=self.chances[kept] * factor,
            draws=self.draws[kept],
        )


@dataclass(frozen=True)
class Lens:
    """Keeps about `size` of the `doubtful` rows within `radius` of a position, and a few others."""

    frame: Frame
    level: float
    count: int
    weight: float
    position: Position
    size: int
    doubtful: float
    radius: float = np.inf
    by_leverage: bool = False
    """Whether to favour the rows that few others resemble, at the cost of finding them."""
    seed: int = 10

    def reaches(self, block: Block) -> Floats:
        """How far each row's prediction moves with the fit, compared with a usual row's."""
        squares = squared_lengths(self.frame.basis, block) * (self.weight / self.frame.basis.rank)
        return np.sqrt(squares + 1e-12)

    def __call__(self, block: Block) -> Band:
        residuals, pull = self.position.pulled(block, self.level)
        pull = pull @ self.frame.basis.transform
        loss = float(weighted(block, np.subtract(self.level, residuals < 0)) @ residuals)
        kept, chances, draws = self._choose(block, np.abs(residuals))
        rows = block.take(kept).detached()
        most_rows = _MOST_SIZES * self.size
        return Band(rows, residuals[kept], chances, draws, pull, loss, most_rows).bounded()

    def _choose(self, block: Block, distances: Floats) -> tuple[Ints, Floats, Floats]:
        share, far_share = self.size / self.doubtful, _FAR_SHARE * self.size / self.count
        if self.by_leverage:
            reaches = self.reaches(block)
            distances /= reaches
            boosts = weighted(block, reaches * reaches)
            boosts = np.maximum(boosts * (self.count / self.weight), 1.0)
            candidates = np.arange(len(block))
        else:
            is_candidate = distances <= _FRINGE * self.radius
            is_candidate[chosen(block.rows, far_share)] = True
            candidates = np.flatnonzero(is_candidate)
            distances = distances[candidates]
        chances = np.full(len(candidates), share)
        if self.radius < np.inf:
            taper = self.radius / np.maximum(distances, self.radius)
            chances *= taper * taper * taper
        np.maximum(chances, far_share, out=chances)
        draws = uniform(block.positions()[candidates], self.seed)
        if self.by_leverage:
            chances *= boosts
        else:
            is_far = distances > _FRINGE * self.radius
            chances[is_far] = far_share
            draws[is_far] *= far_share
        kept = np.flatnonzero(draws < chances)
        return candidates[kept], chances[kept], draws[kept]
