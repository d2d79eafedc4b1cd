"""Sandwich standard errors for quantile and Huber fits, which allow uneven spread.

The covariance is inv(bread) @ meat @ inv(bread): the bread is the curvature of the expected loss,
and the meat the variance of its gradient.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from fitline.inference.covariance import Covariance
from fitline.numeric import selection
from fitline.numeric.arrays import Floats
from fitline.numeric.block import Block
from fitline.numeric.leverage import leverages
from fitline.numeric.losses import Absolute, Huber, Loss, Quantile
from fitline.numeric.products import Frame, residuals_of, sampled_residuals, standardised, weighted
from fitline.numeric.sampling import Sample
from fitline.numeric.source import Source, add_each
from fitline.numeric.survey import Survey
from fitline.solvers.huber import scale_of
from fitline.solvers.solution import Solution

_FEW_ROWS = 2000  # Up to here, leverages are always worth finding.
_TIES = (
    "{:.1%} of the rows lie exactly on the fit. The standard errors assume a target without "
    "ties, so take them as rough."
)


def covariance(source: Source, survey: Survey, solution: Solution, loss: Loss) -> Covariance:
    assert solution.basis is not None
    rows = round(survey.moments.weight) if source.counts else survey.moments.count
    freedom = rows - solution.basis.rank
    kind = "kernel sandwich" if isinstance(loss, Absolute | Quantile) else "sandwich"
    if freedom <= 0 or solution.residual_norm == 0 or solution.basis.rank == 0:
        return Covariance(kind, freedom, 0.0 if freedom > 0 else math.nan)
    frame = Frame.of(solution.basis, survey)
    residuals = residuals_of(source, solution.line)
    if isinstance(loss, Huber):
        scale = solution.scale
        if scale is None:
            scale = loss.scale or scale_of(residuals, survey, solution.line)
        if scale == 0:
            return Covariance(kind, freedom, math.nan)
        return Covariance(kind, freedom, scale, _huber_root(residuals, frame, loss.k, scale, rows))
    if not isinstance(loss, Absolute | Quantile):
        return Covariance(kind, freedom, root=_smooth_root(residuals, frame, loss))
    sample = sampled_residuals(survey.sample, solution.line)
    noise = 64 * frame.rounding(solution.line) + 1e-10 * selection.typical_size(sample.block.y)
    window = _Window.choose(residuals, sample, frame, float(loss.level), rows, noise)
    return window.covariance(residuals, Covariance(kind, freedom), sample.block.weights is not None)


def _root(bread: Floats, meat: Floats) -> Floats:
    values, vectors = np.linalg.eigh(meat)
    return np.linalg.solve(bread, vectors * np.sqrt(np.maximum(values, 0.0)))


def _smooth_root(residuals: Source, frame: Frame, loss: Loss) -> Floats:
    """For any loss with curvature, where a row weight multiplies its row's loss."""
    counts = residuals.counts

    def measure(block: Block) -> tuple[Floats, Floats]:
        pulls = loss.gradient(block.y)
        squares = weighted(block, pulls * (pulls if counts else weighted(block, pulls)))
        curvatures = weighted(block, loss.curvature(block.y))
        return frame.gram(block, curvatures), frame.gram(block, squares)

    return _root(*residuals.reduce(measure, add_each))


def _has_weak_direction(matrix: Floats) -> bool:
    values = np.linalg.eigvalsh(matrix)
    return bool(values[0] < 0.2 * np.median(values) or values[-1] > 5 * np.median(values))


def _huber_root(residuals: Source, frame: Frame, k: float, scale: float, rows: int) -> Floats:
    counts = residuals.counts

    def measure(block: Block) -> tuple[Floats, Floats]:
        sizes = np.abs(standardised(block, counts)) / scale
        # A trace of curvature beyond k serves a category whose every row is an outlier.
        slopes = np.where(sizes <= k, 1.0, 0.01 * k / np.maximum(sizes, k))
        return (
            frame.gram(block, weighted(block, slopes)),
            frame.gram(block, weighted(block, np.minimum(sizes, k) ** 2)),
        )

    bread, meat = residuals.reduce(measure, add_each)
    if rows <= _FEW_ROWS or _has_weak_direction(meat):
        # A row pulls the fit toward itself, which hides its leverage's share of a usual variance.
        hidden = residuals.reduce(
            lambda block: frame.gram(block, weighted(block, leverages(frame.basis, block, counts)))
        )
        meat = meat + hidden * (meat.trace() / (len(meat) - hidden.trace()))
    return _root(bread, meat)


@dataclass(frozen=True)
class _Window:
    """Powell's estimate of the density at the fit, from the residuals within `radius` of it."""

    frame: Frame
    level: float
    rows: int
    counts: bool
    noise: float
    share: float
    radius: float

    @classmethod
    def choose(
        cls, residuals: Source, sample: Sample, frame: Frame, level: float, rows: int, noise: float
    ) -> "_Window":
        """A window that holds the share of the rows that Hall and Sheather advise."""
        normal = NormalDist()
        z = normal.inv_cdf(level)
        reach = (1.96**2 * 1.5 * normal.pdf(z) ** 2 / (2 * z * z + 1) / rows) ** (1 / 3)
        share = min(max(2.5 * reach, 3 / rows), 0.9)

        def sizes(block: Block) -> Floats:
            sizes = np.abs(block.y)
            sizes[sizes <= noise] = np.nan
            return sizes

        # A little wider, so that residuals that tie with the edge still count.
        radius = 1.05 * selection.quantile(residuals, sizes, share, sample)
        return cls(frame, level, rows, residuals.counts, noise, share, radius)

    def covariance(self, residuals: Source, blank: Covariance, has_weights: bool) -> Covariance:
        if math.isnan(self.radius):
            return replace(blank, scale=0.0)
        rank = self.frame.basis.rank
        near, on_fit, ties = residuals.reduce(self._near, add_each)
        # The fit is made to pass through `rank` rows, so those are no evidence of density.
        tie_share = max(0.0, 1 - rank / max(ties, 1))
        bread = near + tie_share * on_fit
        if self.rows <= _FEW_ROWS or _has_weak_direction(bread):
            bread = self._pooled(residuals, tie_share)
        meat = np.eye(rank)
        if has_weights and not self.counts:
            frame = self.frame
            meat = residuals.reduce(
                lambda block: frame.gram(block, np.square(weighted(block, np.ones(len(block)))))
            )
        scale = self.radius * math.sqrt(self.level * (1 - self.level))
        is_tied = ties - rank > max(0.05 * self.rows, rank)
        notes = (_TIES.format(ties / self.rows),) if is_tied else ()
        return replace(blank, scale=scale, root=_root(bread, meat), notes=notes)

    def _kernel(self, residuals: Floats) -> Floats:
        """Epanechnikov's, times the radius."""
        return 0.75 * (1 - (np.minimum(np.abs(residuals), self.radius) / self.radius) ** 2)

    def _near(self, block: Block) -> tuple[Floats, Floats, float]:
        block = block.take(np.flatnonzero(np.abs(block.y) < self.radius))
        is_tied, heights = np.abs(block.y) <= self.noise, weighted(block, self._kernel(block.y))
        tied = block.take(np.flatnonzero(is_tied))
        ties = tied.weights.sum() if self.counts and tied.weights is not None else len(tied)
        near = self.frame.gram(block, heights * ~is_tied)
        return near, self.frame.gram(tied, heights[is_tied]), float(ties)

    def _pooled(self, residuals: Source, tie_share: float) -> Floats:
        """The bread, where rows too rare to fill the window borrow the density of all rows."""

        def measure(block: Block) -> tuple[Floats, Floats, float]:
            heights = self._kernel(block.y) * np.where(np.abs(block.y) <= self.noise, tie_share, 1)
            rarity = (2 * leverages(self.frame.basis, block, self.counts) / self.share) ** 2
            borrowed = rarity / (1 + rarity)
            return (
                self.frame.gram(block, weighted(block, heights * (1 - borrowed))),
                self.frame.gram(block, weighted(block, borrowed)),
                float((weighted(block, heights) if self.counts else heights).sum()),
            )

        own, borrowed, total = residuals.reduce(measure, add_each)
        return own + borrowed * (total / (self.rows - self.frame.basis.rank))
