"""Sums over a block's rows, in the coordinates where the design is orthonormal."""

from dataclasses import dataclass, replace

import numpy as np

from fitline.numeric.arrays import EPSILON, Floats
from fitline.numeric.basis import Basis, Line
from fitline.numeric.block import Block
from fitline.numeric.leverage import runs
from fitline.numeric.moments import cross_products
from fitline.numeric.sampling import Sample
from fitline.numeric.selection import typical_size
from fitline.numeric.source import Blocks, Source
from fitline.numeric.survey import Survey

_FEW_CELLS = 2**16
_MOST_GROWTH = 1e3  # Beyond this, cross-products of the raw columns lose too many digits.


@dataclass(frozen=True)
class Frame:
    """A basis U, with the typical size of each column of [1, X - center]."""

    basis: Basis
    sizes: Floats
    target_size: float
    """A typical target that is not zero, however large the outliers are."""

    @classmethod
    def of(cls, basis: Basis, survey: Survey) -> "Frame":
        moments = survey.moments
        spread = np.sqrt(np.abs(moments.scatter.diagonal()[:-1]) / moments.weight)
        # The range stands in where squares overflowed or underflowed.
        ranges = (moments.high - moments.low)[:-1]
        spread = np.where((spread > 1e-140) & (spread < 1e140), spread, ranges)
        offsets = np.abs(moments.mean[:-1] - basis.center)
        target_size = typical_size(survey.sample.block.y) or abs(float(moments.mean[-1]))
        return cls(basis, np.concatenate(([1.0], spread + offsets)), target_size)

    def rounding(self, line: Line) -> float:
        """The size of a residual that may be nothing but rounding error."""
        return (
            16 * EPSILON * max(float(np.abs(line.centered_coef).dot(self.sizes)), self.target_size)
        )

    def sums(self, block: Block, values: Floats) -> Floats:
        """U' values."""
        return block.transposed_times(values, self.basis.center) @ self.basis.transform

    def gram(self, block: Block, weights: Floats) -> Floats:
        """U' diag(weights) U, for weights that are not negative."""
        rank, transform = self.basis.rank, self.basis.transform
        if len(block) * rank > _FEW_CELLS and self._is_well_conditioned():
            center = np.concatenate(([0.0], self.basis.center, [0.0]))
            shift = np.zeros_like(center)
            shift[block.dense_at] = center[block.dense_at]
            shifted = transform.copy()
            shifted[0] += (shift - center)[:-1] @ transform
            products = cross_products(replace(block, weights=weights), shift)[0]
            return shifted.T @ products[:-1, :-1] @ shifted
        gram = np.zeros((rank, rank))
        for run in runs(replace(block, weights=weights), rank):
            rows = self.basis.rows(run)
            gram += (rows.T * run.weights) @ rows
        return gram

    def _is_well_conditioned(self) -> bool:
        growth = self.sizes @ np.abs(self.basis.transform)
        is_in_range = self.sizes.max() < 1e100 and self.sizes[self.sizes > 0].min() > 1e-100
        return bool(is_in_range and growth.max() < _MOST_GROWTH * growth.min())


def residuals_of(source: Source, line: Line) -> Source:
    """The same rows with residuals for their target, computed just once if they can be held."""

    def with_residuals(block: Block) -> Block:
        return replace(block, y=line.residuals(block), tags={})

    if not source.in_memory:
        return source.map(with_residuals)
    blocks = source.reduce(lambda block: [with_residuals(block)])
    return Blocks(blocks, source.intercept, source.counts)


def weighted(block: Block, values: Floats) -> Floats:
    return values if block.weights is None else values * block.weights


def sampled_residuals(sample: Sample, line: Line) -> Sample:
    return replace(sample, block=replace(sample.block, y=line.residuals(sample.block)))


def standardised(block: Block, counts: bool) -> Floats:
    """A block's residuals on one scale: a row of precision w has errors sqrt(w) times smaller."""
    return block.y if counts or block.weights is None else block.y * np.sqrt(block.weights)
