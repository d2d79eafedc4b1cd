"""A row's score is its weighted residual times the row, in orthonormal coordinates."""

from dataclasses import dataclass, replace

import numpy as np

from fitline.numeric.arrays import Array, Floats, namespace, row_norms, row_squares, to_host
from fitline.numeric.basis import Basis, Line
from fitline.numeric.block import MIXED_COLUMNS, Block
from fitline.numeric.leverage import FULL_LEVERAGE, as_leverages, runs


@dataclass(frozen=True)
class Scores:
    line: Line
    basis: Basis
    unit: float
    """What residuals are divided by."""
    counts: bool

    def residuals(self, block: Block) -> Array:
        xp = namespace(block.y)
        return (xp.astype(block.y, xp.float64, copy=False) - self.line.predict(block)) / self.unit

    def products(self, block: Block, power: float) -> tuple[Floats, Floats, int]:
        """The sum of score @ score', with each score divided by (1 - leverage) to this power.

        Rows of leverage 1 are left out of it. Then follow the share of each coefficient's variance
        that those rows hold, and their number.
        """
        rank, block = self.basis.rank, replace(block, tags={})
        products, pull, pinned = np.zeros((rank, rank)), np.zeros(block.width + 1), 0
        if block.is_compiled and not block.coded and block.width <= MIXED_COLUMNS:
            from fitline.inference import score_kernels

            if (found := score_kernels.products(self, block, power)) is not None:
                return found, pull, pinned
        xp = namespace(block.y)
        for run in runs(block, rank):
            rows, factors = self.basis.rows(run), self.residuals(run)
            if run.weights is not None:
                factors *= xp.sqrt(run.weights) if self.counts else run.weights
            if power:
                leverage = as_leverages(row_squares(rows), run.weights, self.counts)
                is_full = leverage >= FULL_LEVERAGE
                factors /= xp.where(is_full, xp.full_like(leverage, np.inf), 1 - leverage) ** power
                if xp.any(is_full):
                    full = to_host(xp.take(rows, xp.nonzero(is_full)[0], axis=0))
                    pull, pinned = pull + self._pull(full), pinned + len(full)
            rows *= factors[:, None]
            products += to_host(rows.T @ rows)
        return products, pull, pinned

    def _pull(self, rows: Floats) -> Floats:
        to_coef = self.basis.to_coef
        lengths = row_norms(to_coef)
        lengths[lengths == 0] = 1.0
        return np.square((to_coef / lengths[:, None]) @ (rows.T / row_norms(rows))).sum(axis=1)
