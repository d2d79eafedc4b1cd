"""Dask arrays as a source: each chunk of rows becomes a block on its worker."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fitline.design.tally import Tally
from fitline.design.training import RowRules
from fitline.errors import FitlineError, require
from fitline.numeric.block import Block
from fitline.numeric.source import Result, Summary, add_each
from fitline.sources import cleaning
from fitline.sources.arrays import array_block, as_column, check_extras, kept_rows, plan_for
from fitline.sources.cluster.workers import Workers, stays_on_cluster
from fitline.sources.planned import HEAVY_CLUSTER_CELLS, PlannedSource


def open_arrays(
    features: Any, target: Any, rules: RowRules, intercept: bool, client: Any
) -> PlannedSource:
    if not hasattr(type(features), "__dask_graph__"):
        raise FitlineError(
            "A cluster reads Dask arrays, but X is on this machine only. Leave out the client."
        )
    return ClusterArrays(features, target, rules, intercept, Workers(client))


def by_rows(features: Any) -> Any:
    """A Dask matrix whose chunks hold whole rows."""
    matrix = features.to_dask_array() if hasattr(features, "to_dask_array") else features
    if matrix.ndim not in (1, 2):
        raise FitlineError(f"X must have a row per sample, but its shape is {matrix.shape}.")
    if np.isnan(matrix.shape[1:]).any():
        raise FitlineError("The width of X is unknown. Call X.compute_chunk_sizes() first.")
    return matrix[:, None] if matrix.ndim == 1 else matrix.rechunk({1: -1})


class ClusterArrays(PlannedSource):
    in_memory = False

    def __init__(
        self, features: Any, target: Any, rules: RowRules, intercept: bool, workers: Workers
    ) -> None:
        self.rules, self.intercept, self.counts = rules, intercept, rules.counts
        self._workers = workers
        matrix = self._sized(by_rows(features))
        rows, width = matrix.shape
        self.plan = plan_for(width, intercept)
        tags = {role: self._sized(tag) for role, tag in rules.tags.items()}
        check_extras(replace(rules, tags=tags), rows)
        Tally(rows).check(rules.missing, "X")

        sizes = matrix.chunks[0]
        columns = [self._chunks(self._column(target, "y", rows), sizes)]
        weights = None if rules.weights is None else self._column(rules.weights, "weights", rows)
        columns += [self._chunks(column, sizes) for column in (weights, *tags.values())]
        starts = accumulate(sizes[:-1], initial=0)
        self._parts = list(zip(starts, self._chunks(matrix, sizes), *columns, strict=True))
        # Each part brings its own share of the arrays.
        self._light_rules = replace(rules, weights=None, tags=dict.fromkeys(tags))
        self._block_of = partial(_block, self._light_rules, matrix.size >= HEAVY_CLUSTER_CELLS)
        self._changes: tuple[Callable[[Block], Block], ...] = ()

    def _sized(self, array: Any) -> Any:
        """A Dask collection as an array whose chunks have known lengths. Others are left alone."""
        array = array.to_dask_array() if hasattr(array, "to_dask_array") else array
        if not (hasattr(array, "to_delayed") and np.isnan(array.shape[:1]).any()):
            return array
        parts = [(chunk,) for chunk in array.to_delayed().ravel()]
        sizes = self._workers.reduce(lambda chunk: (len(chunk),), operator.add, parts)
        chunks = (sizes, *array.chunks[1:])
        return require("dask.array", "dask").Array(array.dask, array.name, chunks, meta=array)

    def _column(self, values: Any, name: str, rows: int) -> Any:
        column = self._sized(values)
        if not hasattr(column, "to_delayed"):
            return as_column(column, name, rows)
        as_column(np.broadcast_to(0.0, column.shape), name, rows)  # Checks the shape alone.
        return column[:, 0] if column.ndim == 2 else column

    @staticmethod
    def _chunks(array: Any, sizes: tuple[int, ...]) -> list[Any]:
        if array is None:
            return [None] * len(sizes)
        if hasattr(array, "to_delayed"):
            return list(array.rechunk({0: sizes}).to_delayed().ravel())
        cells = np.asarray(array)
        return [cells[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]

    def blocks(self) -> Iterator[Block]:
        raise stays_on_cluster()

    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        block_of, changes = self._block_of, self._changes

        def on_part(*part: Any) -> Result:
            block = block_of(*part)
            for change in changes:
                block = change(block)
            return function(block)

        return self._workers.reduce(on_part, merge, self._parts)

    def first_pass(self, statistic: Callable[[Block], Summary]) -> Summary:
        rules, self._changes, self.warnings = self._light_rules, (), ()
        if rules.missing == "fill":
            self.plan, self.warnings = cleaning.with_fills(self.plan, self)
            self._changes += (partial(cleaning.filled, self.plan),)
        self.tally, summary = self.reduce(partial(_learn, statistic, rules), add_each)
        self.tally.check(rules.missing, "X")
        self.warnings += tuple(self.tally.warnings())
        if self.tally.dropped:
            self._changes += (lambda block: cleaning.clean(block, rules)[0],)
        return summary


def _block(
    rules: RowRules, heavy: bool, start: int, matrix: Any, y: Any, weights: Any, *tags: Any
) -> Block:
    own = replace(rules, weights=weights, tags=dict(zip(rules.tags, tags, strict=True)))
    block = array_block(matrix, y, own)
    return kept_rows(replace(block, rows=range(start, start + len(block)), heavy=heavy), rules)


def _learn(
    statistic: Callable[[Block], Summary], rules: RowRules, block: Block
) -> tuple[Tally, Summary]:
    # Clean data pays for no checks: NaN and infinity show in the sums.
    if not cleaning.needs_cleaning(block, rules) and (summary := statistic(block)).finite:
        return Tally(len(block)), summary
    block, tally = cleaning.clean(block, rules)
    return tally, statistic(block)
