"""An exact quantile fit to any number of rows, by zooming in on those near the fit.

Each pass keeps a weighted sample of the rows whose side is still in doubt, and the exact
gradient. Together they make a small problem that has the true slope at the present fit and, on
average, the true kinks. Its optimum is the next fit. The rows that the step crossed tell how
much doubt remains, and soon every doubtful row is kept.

The search ends when the small problem's optimum is the present fit, and every row whose dual it
chose stands for itself alone. Those duals then prove the fit optimal for all rows.
"""

import math
from dataclasses import replace

import numpy as np

from fitline.numeric.arrays import Floats, Mask
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.products import Frame, weighted
from fitline.numeric.source import Source
from fitline.numeric.survey import Survey
from fitline.solvers.quantile import held, interior, simplex
from fitline.solvers.quantile.band import Band, Lens, Position
from fitline.solvers.quantile.problem import Problem

_MOST_PASSES = 80
_MOST_MOVES = 4
_MOST_CELLS = 2**22
_ROUGHLY = 0.03
_DOUBT = 5.0  # Rows within 2.5 standard errors, on either side.


def band_size(count: int, width: int) -> int:
    usual = max(2 * math.sqrt(count * width), 40 * width, 1500)
    return int(min(usual, _largest_size(width)))


def _largest_size(width: int) -> int:
    return max(_MOST_CELLS // width, 8 * width)


def solve(source: Source, survey: Survey, frame: Frame, line: Line, level: float) -> held.Optimum:
    lens = _first_lens(source, survey, frame, line, level)
    best, least, setbacks = lens, math.inf, 0
    for _ in range(_MOST_PASSES):
        band = source.reduce(lens)
        outcome = None
        if band.loss <= least * (1 + 1e-12) + lens.position.noise * lens.weight:
            best, least = lens, band.loss
            outcome = _Round(lens, band).solve(may_be_rough=not setbacks)
        if isinstance(outcome, held.Optimum):
            return outcome
        if outcome is None:
            # The sample misled us. Look again from the best fit, more widely.
            lens = replace(
                _more_careful(best),
                radius=2 * best.radius,
                doubtful=min(2 * best.doubtful, best.count),
            )
            best, setbacks = lens, setbacks + 1
        elif outcome.doubtful > lens.doubtful / 2:
            setbacks += 1
            lens = _more_careful(outcome) if setbacks % 4 == 0 else outcome
        else:
            lens = outcome
    raise held.unverified()


def _more_careful(lens: Lens) -> Lens:
    size = min(2 * lens.size, _largest_size(lens.frame.basis.rank))
    return replace(lens, size=size, by_leverage=True, seed=lens.seed + 1)


def _first_lens(source: Source, survey: Survey, frame: Frame, line: Line, level: float) -> Lens:
    """Fit a sample: the survey's, unless it misses rare rows or is too small for the width."""
    count, width, block = survey.moments.count, frame.basis.rank, survey.sample.block
    position = _position(frame, line, line.residuals(block))
    lens = Lens(
        frame, level, count, survey.moments.weight, position, band_size(count, width), count
    )
    repeats = np.full(len(block), count / max(len(block), 1))
    design = held.columns_of(frame, block)
    if not _is_representative(design, block.weights, count):
        lens = replace(lens, by_leverage=True)
        band = source.reduce(lens)
        block, repeats = band.block, np.maximum(1 / band.chances, 1.0)
        design = held.columns_of(frame, block)
    weights = weighted(block, repeats)
    problem = Problem(design * weights, line.residuals(block) * weights, level, np.zeros(width))
    line = frame.basis.moved(line, interior.approach(problem, _ROUGHLY)[0])
    position = _position(frame, line, line.residuals(block))
    variance = (level * (1 - level) + width / len(block)) * count**2 / len(block)
    return _aimed(lens, position, _DOUBT * math.sqrt(width * variance), block, repeats)


def _is_representative(design: Floats, weights: Floats | None, count: int) -> bool:
    """Whether a plain sample of `count` rows has enough rows for every direction of the design."""
    width, size = design.shape
    if size <= width or (weights is not None and weights.std() > weights.mean()):
        return False
    scaled = design * np.sqrt(count / size * (1.0 if weights is None else weights))
    strengths = np.linalg.eigvalsh(scaled @ scaled.T)
    leverage = np.einsum("ij,ij->j", scaled, scaled).max()
    return bool(strengths[0] > 0.4 and strengths[-1] < 2 and leverage < max(0.04, 4 * width / size))


def _position(frame: Frame, line: Line, residuals: Floats) -> Position:
    flat = Line(line.center, 0.0, np.zeros_like(line.coef))
    return Position(line, flat, held.noise_of(frame, line, residuals))


def _aimed(lens: Lens, position: Position, doubtful: float, block: Block, repeats: Floats) -> Lens:
    """A lens whose radius takes in `doubtful` rows, as judged by a sample with these repeats."""
    doubtful = min(max(doubtful, lens.size), lens.count)
    if doubtful < 1.5 * lens.size:
        doubtful = lens.size  # Taking every row may save a pass.
    distances = np.abs(position.residuals(block))
    if lens.by_leverage:
        distances /= lens.reaches(block)
    order = distances.argsort()
    # The rows that fix the fit lie on it by construction, and say nothing of the density.
    order = order[min(lens.frame.basis.rank, len(order) - 1) :]
    edge = order.take(repeats[order].cumsum().searchsorted(doubtful), mode="clip")
    radius = max(float(distances[edge]), 1e-300)
    return replace(lens, position=position, doubtful=doubtful, radius=radius, seed=lens.seed + 1)


class _Round:
    """The small problem that a band stands for."""

    def __init__(self, lens: Lens, band: Band) -> None:
        self.lens, self.band, self.basis = lens, band, lens.frame.basis
        self.repeats = np.maximum(1 / band.chances, 1.0)
        self.weights = weighted(band.block, self.repeats)
        self.design = held.columns_of(lens.frame, band.block)
        columns = self.design * self.weights
        self.is_below = band.residuals < 0
        others = band.pull - columns @ (lens.level - self.is_below)
        self.problem = Problem(columns, band.residuals * self.weights, lens.level, others)

    def solve(self, may_be_rough: bool) -> Lens | held.Optimum | None:
        """The next lens, or the proven optimum, or None if the small problem is unbounded."""
        lens, position, problem = self.lens, self.lens.position, self.problem
        residuals = position.line.residuals(self.band.block)
        is_tied = np.abs(residuals) <= position.noise
        if may_be_rough and lens.doubtful > lens.size and not is_tied.any():
            step, arrived = interior.approach(problem, _ROUGHLY)
            if arrived:
                position, _ = self._moved(position, self.basis.moved(position.line, step))
                return self._next(position, self._doubt(self.is_below != (problem.after(step) < 0)))
        for _ in range(_MOST_MOVES):
            # Near the end, pivots are quicker, and do not wander off along a level edge.
            is_near = lens.doubtful <= lens.size and position is lens.position
            if is_near and is_tied.sum() >= self.basis.rank:
                vertex = simplex.finish(problem, np.zeros(self.basis.rank))
            else:
                vertex = held.optimal_vertex(problem)
            if vertex is None:
                return None
            doubtful = self._doubt((vertex.sides == 0) | (self.is_below != (vertex.sides < 0)))
            if self._is_on_line(vertex, residuals, position.noise):
                if doubtful == 0 and position is lens.position:
                    is_unique = vertex.is_unique(problem.columns, is_tied)
                    return held.Optimum(position.line, self.band.loss, is_unique)
                step = vertex.inverse @ problem.residuals[vertex.rows] / position.noise
                position = replace(position, tilt=self.basis.moved(position.tilt, step))
                break
            step = vertex.inverse @ (residuals * self.weights)[vertex.rows]
            line = self._polished(self.basis.moved(position.line, step))
            position, residuals = self._moved(position, line)
            is_tied = np.abs(residuals) <= position.noise
            if is_tied.sum() <= self.basis.rank:
                break
            # The line has landed among ties, whose order shows only from there.
            problem = replace(problem, residuals=position.residuals(self.band.block) * self.weights)
        return self._next(position, doubtful)

    def _is_on_line(self, vertex: simplex.Vertex, residuals: Floats, noise: float) -> bool:
        # A row far out in X has more rounding error than a usual one.
        reaches = np.linalg.norm(self.design[:, vertex.rows], axis=0)
        reaches *= math.sqrt(self.lens.weight / self.basis.rank)
        return bool((np.abs(residuals[vertex.rows]) <= noise * np.maximum(reaches, 1.0)).all())

    def _doubt(self, crossed: Mask) -> float:
        """How many rows may be on the wrong side, from the sampling error of those crossed."""
        columns = self.problem.columns[:, crossed]
        variance = np.einsum("ij,ij->j", columns, columns) @ (1 - 1 / self.repeats[crossed])
        return _DOUBT * self.lens.count * math.sqrt(variance / self.lens.weight)

    def _polished(self, line: Line) -> Line:
        """A vertex's rounding errors shrink if it is fitted to all of the rows that it ties."""
        residuals = line.residuals(self.band.block)
        noise = held.noise_of(self.lens.frame, line, residuals)
        tied = np.abs(residuals) <= 1e3 * noise
        if tied.sum() <= 2 * self.basis.rank:
            return line
        design = self.design[:, tied]
        step = np.linalg.lstsq(design @ design.T, design @ residuals[tied])[0]
        is_plane = np.abs(residuals[tied] - step @ design).max() <= noise
        return self.basis.moved(line, step) if is_plane else line

    def _moved(self, position: Position, line: Line) -> tuple[Position, Floats]:
        residuals = line.residuals(self.band.block)
        noise = held.noise_of(self.lens.frame, line, residuals)
        return Position(line, position.tilt, noise), residuals

    def _next(self, position: Position, doubtful: float) -> Lens:
        return _aimed(self.lens, position, doubtful, self.band.block, self.repeats)
