"""Mini-batches: one sweep through the rows, a window of them at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.block import CACHE_CELLS, Block
from fitline.numeric.ramp import Ramp
from fitline.solvers.descent.surfaces import Surface
from fitline.sources.planned import HEAVY_CELLS

WINDOW_CELLS = 2**20  # Rows are shuffled within a window, so that a file can stream.


class Sweeper:
    def __init__(self, surface: Surface, batch: int, seed: int) -> None:
        self._surface, self._batch = surface, min(int(batch), surface.moments.count)
        self._random, self._caution = np.random.default_rng(seed), 1.0

    def sweep(
        self,
        point: Floats,
        move: Floats,
        ramp: Ramp,
        rate: float,
        momentum: float = 0.0,
        gradient: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """The point and the move after an update for each batch.

        Given the full `gradient` at `point`, a batch only estimates how it has changed since.
        That takes the noise away as the optimum comes near.
        """
        surface = self._surface
        per_batch = surface.moments.count / self._batch
        shape = float(ramp.stiffness), float(ramp.low), float(ramp.high)
        drift = np.zeros_like(point) if gradient is None else gradient
        travelled, move = np.zeros_like(point), move.copy()
        is_heavy = surface.moments.count * len(point) >= HEAVY_CELLS
        update = _compiled_update() if is_heavy else _update
        for rows in self._shuffled():
            design, target = surface.written_out(rows)
            errors = target - design @ point
            known = np.zeros(len(rows)) if gradient is None else ramp.pull(errors)
            shares = surface.weighing.shares(rows) * per_batch
            pace = self._batch, float(rate), float(momentum)
            update((design, errors, known, shares), shape, pace, drift, travelled, move)
        return point + travelled, move

    def downhill(self, point: Floats, gradient: Floats, ramp: Ramp) -> Floats:
        """A sweep's direction, scaled like a gradient. A sweep that goes uphill halves its rate."""
        batches = self._surface.moments.count / self._batch
        while (rate := self._caution * self._safe_rate / ramp.stiffness) > 0:
            reached, _ = self.sweep(point, np.zeros_like(point), ramp, rate, gradient=gradient)
            direction = (reached - point) / (rate * batches)
            if -math.inf < direction @ gradient < 0:
                return direction
            if not direction.any():  # The move was lost in rounding.
                break
            self._caution /= 2
        return -gradient

    @cached_property
    def _safe_rate(self) -> float:
        """For a stiffness of one. Where batches are many, a lower rate leaves less noise."""
        moments = self._surface.moments
        squares = self._surface.axes.products(moments).diagonal()[:-1].sum()
        return float(min(1.0, 8 * math.sqrt(self._batch / moments.count)) / (2 * squares))

    def _shuffled(self) -> Iterator[Block]:
        """Whole batches, as many at a time as fit in a core's cache."""
        columns = len(self._surface.axes.units)
        window, tile = (
            max(cells // (columns * self._batch), 1) * self._batch
            for cells in (WINDOW_CELLS, 2 * CACHE_CELLS)
        )
        for rows in _windows(self._surface.source.blocks(), window):
            order = self._random.permutation(len(rows))
            for start in range(0, len(rows), tile):
                yield rows.take(order[start : start + tile])


def _windows(blocks: Iterator[Block], size: int) -> Iterator[Block]:
    """Runs of `size` rows, the same however the source was split."""
    waiting: list[Block] = []
    room = size
    for block in blocks:
        rest = replace(block, tags={})
        while len(rest):
            waiting.append(rest.take(slice(room)))
            rest, room = rest.take(slice(len(waiting[-1]), None)), room - len(waiting[-1])
            if not room:
                yield _joined(waiting)
                waiting, room = [], size
    if waiting:
        yield _joined(waiting)


def _joined(blocks: list[Block]) -> Block:
    return blocks[0] if len(blocks) == 1 else Block.stack(blocks)


def _update(
    rows: tuple[Floats, Floats, Floats, Floats],
    shape: tuple[float, float, float],
    pace: tuple[int, float, float],
    drift: Floats,
    travelled: Floats,
    move: Floats,
) -> None:
    """Add each batch's move to `travelled`. This runs as it stands, or compiled."""
    design, first_errors, known_pulls, shares = rows
    (stiffness, low, high), (batch, rate, momentum) = shape, pace
    for start in range(0, len(design), batch):
        stop = start + batch
        errors = first_errors[start:stop] - design[start:stop] @ travelled
        pulls = np.minimum(np.maximum(errors * stiffness, low), high) - known_pulls[start:stop]
        downhill = (pulls * shares[start:stop]) @ design[start:stop]
        move *= momentum
        move += rate * (downhill - drift * (len(errors) / batch))
        travelled += move


@cache
def _compiled_update() -> Callable[..., Any]:
    from fitline.numeric.kernels import compiled

    return compiled(_update)
