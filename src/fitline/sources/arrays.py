"""Rows held in arrays, on the host or on a device."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from fitline.design.plan import Plan, plan_for_arrays
from fitline.design.tally import Tally
from fitline.design.training import RowRules
from fitline.errors import FitlineError
from fitline.numeric.arrays import Array, beside, namespace, to_host
from fitline.numeric.block import Block
from fitline.numeric.source import Summary
from fitline.numeric.threads import ordered_map
from fitline.sources.cleaning import clean, filled, needs_cleaning, with_fills
from fitline.sources.planned import HEAVY_CELLS, PlannedSource, shares


def is_on_device(values: Any) -> bool:
    """Whether `values` is another library's array, such as PyTorch's or CuPy's."""
    return (
        not isinstance(values, np.ndarray)
        and hasattr(values, "__dlpack_device__")
        and (hasattr(values, "ndim"))
    )


def as_numbers(values: Any, name: str) -> Array:
    """`values` as an array of real numbers, uncopied if it already is one."""
    if type(values) is np.ndarray and values.dtype.kind in "fiub":
        return values
    if is_on_device(values):
        return _on_device(values.detach() if hasattr(values, "detach") else values, name)
    try:
        if isinstance(values, np.ma.MaskedArray):
            return np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        if array.dtype.kind in "fiub":
            return array
        if array.dtype.kind == "M":
            return (array - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        if array.dtype.kind == "O" and array.ndim:
            return array.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise FitlineError(
        f"{name} must be a dense, rectangular array of real numbers. "
        'For categories or text, give a formula and a table: fit("y ~ .", table).'
    )


def _on_device(array: Array, name: str) -> Array:
    xp = namespace(array)
    if xp.isdtype(array.dtype, "complex floating") or getattr(array, "is_sparse", False):
        raise FitlineError(f"{name} must be a dense array of real numbers.")
    # NumPy, which gets a sample of the rows, has no bfloat16.
    is_short = xp.isdtype(array.dtype, "real floating") and xp.finfo(array.dtype).bits < 32
    return xp.astype(array, xp.float32) if is_short else array


def as_matrix(values: Any) -> Array:
    matrix = as_numbers(values, "X")
    if matrix.ndim not in (1, 2):
        raise FitlineError(f"X must have a row per sample, but its shape is {tuple(matrix.shape)}.")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def as_column(values: Any, name: str, rows: int | None = None) -> Array:
    column = as_numbers(values, name)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1 or rows not in (None, column.shape[0]):
        expected = "each row" if rows is None else f"each of the {rows:,} rows"
        raise FitlineError(
            f"{name} must have one number for {expected}, but its shape is {tuple(column.shape)}."
        )
    return column


def split(block: Block) -> list[Block]:
    """A block in memory as a task for each thread. A device gets it whole."""
    if not block.on_host or len(block) * (block.width + 1) < HEAVY_CELLS:
        return [block]
    block, runs = replace(block, heavy=True), shares(len(block), block.width + 1)
    return [block.take(slice(run.start, run.stop)) for run in runs]


def check_extras(rules: RowRules, rows: int) -> None:
    if rules.columns:
        raise FitlineError(f"Arrays have no column '{rules.columns[0]}'. Give its values instead.")
    for role, tag in rules.tags.items():
        if (count := tag.shape[0] if hasattr(tag, "shape") else len(tag)) != rows:
            raise FitlineError(f"There are {rows:,} rows, but {count:,} values for the {role}.")


def array_block(features: Any, target: Any, rules: RowRules) -> Block:
    matrix = as_matrix(features)
    rows = matrix.shape[0]
    check_extras(rules, rows)
    y = as_column(target, "y", rows)
    weights = None if rules.weights is None else as_column(rules.weights, "weights", rows)
    if is_on_device(matrix) or is_on_device(y):
        y, weights = (
            _on_device_of(matrix, y),
            None if weights is None else _on_device_of(matrix, weights),
        )
    elif weights is not None:
        weights = to_host(weights).astype(np.float64, copy=False)
    block = Block.of(matrix, y, weights)
    return replace(block, tags=_as_series(rules)) if rules.tags else block


def _on_device_of(matrix: Array, column: Array) -> Array:
    if isinstance(column, np.ndarray):
        column = beside(column.astype(np.float64), matrix)
    if type(column) is not type(matrix) or column.device != matrix.device:
        raise FitlineError("X, y and the weights must be arrays of one library, on one device.")
    xp = namespace(matrix)
    return xp.astype(column, xp.float64, copy=False)


def _as_series(rules: RowRules) -> dict[str, Any]:
    tags = {role: to_host(tag) if is_on_device(tag) else tag for role, tag in rules.tags.items()}
    return {role: pl.Series(role, tag, nan_to_null=True) for role, tag in tags.items()}


class ArraySource(PlannedSource):
    def __init__(self, features: Any, target: Any, rules: RowRules, intercept: bool) -> None:
        whole = array_block(features, target, rules)
        self.rules, self.intercept, self.counts = rules, intercept, rules.counts
        self.plan, self.tally = plan_for(whole.width, intercept), Tally(len(whole))
        self.tally.check(rules.missing, "X")
        if rules.keep is not None:
            whole = kept_rows(whole, rules)
            self.tally = Tally(len(whole))
        self._blocks, self.on_host = split(whole), whole.on_host

    def blocks(self) -> Iterator[Block]:
        return iter(self._blocks)

    def first_pass(self, statistic: Callable[[Block], Summary]) -> Summary:
        # Clean data pays for no checks: NaN and infinity show in the sums.
        if not any(needs_cleaning(block, self.rules) for block in self._blocks):
            summary = self.reduce(statistic)
            if summary.finite:
                return summary
        if self.rules.missing == "fill":
            self._fill()
        cleaned = list(ordered_map(lambda block: clean(block, self.rules), self._blocks))
        self._blocks = [block for block, _ in cleaned]
        self.tally = reduce(operator.add, (tally for _, tally in cleaned))
        self.tally.check(self.rules.missing, "X")
        self.warnings += tuple(self.tally.warnings())
        return self.reduce(statistic)

    def _fill(self) -> None:
        if not self.on_host:
            raise FitlineError('missing="fill" needs host arrays. Fill the gaps first.')
        self.plan, notes = with_fills(self.plan, self)
        self.warnings += notes
        self._blocks = [filled(self.plan, block) for block in self._blocks]


def plan_for(width: int, intercept: bool) -> Plan:
    if not (width or intercept):
        raise FitlineError("X has no columns and there is no intercept: nothing is left to fit.")
    return plan_for_arrays(width, intercept)


def kept_rows(block: Block, rules: RowRules) -> Block:
    if rules.keep is None:
        return block
    return block.take(np.flatnonzero(rules.keep(block.positions(), block.tags)))
