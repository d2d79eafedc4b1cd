"""Products of scores under Bartlett weights.

Two rows j apart share lags + 1 - j windows of lags + 1 rows. So the weighted sum is that of the
products of each window's total with itself, and blocks need only pass on their two ends.
"""

import operator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fitline.inference.scores import Scores
from fitline.numeric.arrays import Array, Floats, namespace, to_host
from fitline.numeric.block import Block
from fitline.numeric.leverage import runs
from fitline.numeric.source import Source


def products(source: Source, scores: Scores, lags: int) -> Floats:
    def of_block(block: Block) -> _Windows:
        columns = scores.basis.rank * (lags + 1 if scores.counts else 1)
        parts = (_of_run(scores, lags, run) for run in runs(replace(block, tags={}), columns))
        return reduce(operator.add, parts)

    padding = _Windows.of(np.zeros((lags, scores.basis.rank)), lags)
    return (padding + source.reduce(of_block) + padding).products / (lags + 1)


@dataclass(frozen=True)
class _Windows:
    lags: int
    products: Floats
    """Of the whole windows within these rows."""
    head: Floats
    tail: Floats
    """The first and the last `lags` scores."""

    @classmethod
    def of(cls, scores: Array, lags: int) -> "_Windows":
        running = namespace(scores).cumulative_sum(scores, axis=0, include_initial=True)
        ends = min(lags, scores.shape[0])
        whole = scores.shape[0] - ends
        totals = running[ends + 1 :, :] - running[:whole, :] if whole else running[:0, :]
        head, tail = scores[:ends, :], scores[whole:, :] if ends else scores[:0, :]
        return cls(lags, to_host(totals.T @ totals), to_host(head).copy(), to_host(tail).copy())

    def __add__(self, other: "_Windows") -> "_Windows":
        across = _Windows.of(np.concatenate((self.tail, other.head)), self.lags)
        return _Windows(
            self.lags,
            self.products + across.products + other.products,
            np.concatenate((self.head, other.head))[: self.lags],
            _last(np.concatenate((self.tail, other.tail)), self.lags),
        )


def _last(scores: Floats, count: int) -> Floats:
    return scores[max(len(scores) - count, 0) :].copy()


def _of_run(scores: Scores, lags: int, run: Block) -> _Windows:
    rows = scores.basis.rows(run) * scores.residuals(run)[:, None]
    if run.weights is None:
        return _Windows.of(rows, lags)
    if not scores.counts:
        return _Windows.of(rows * run.weights[:, None], lags)
    rows, weights = to_host(rows), to_host(run.weights)
    # Past lags + 1 repeats, each further one adds a window that holds only that row.
    written = np.minimum(weights, lags + 1)
    windows = _Windows.of(rows.repeat(written.astype(np.intp), axis=0), lags)
    further = (rows.T * (weights - written)) @ rows * (lags + 1) ** 2
    return replace(windows, products=windows.products + further)
