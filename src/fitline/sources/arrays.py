"""Rows held in arrays, on the host or on a device."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from fitline.design.plan import plan_for_arrays
from fitline.design.tally import Tally
from fitline.design.training import WEIGHTS, RowRules, gap_error, infinite_error, positive_weights
from fitline.errors import FitlineError
from fitline.numeric.arrays import Array, Mask, beside, namespace, to_host
from fitline.numeric.block import Block
from fitline.numeric.source import Summary
from fitline.numeric.threads import ordered_map
from fitline.sources.planned import HEAVY_CELLS, PlannedSource, row_name, shares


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
        return values.detach() if hasattr(values, "detach") else values
    try:
        if isinstance(values, np.ma.MaskedArray):
            return values.astype(np.float64).filled(np.nan)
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
    runs = shares(len(block), block.width + 1) if block.on_host else ()
    if len(runs) < 2:
        return [block]
    block = replace(block, heavy=len(block) * (block.width + 1) >= HEAVY_CELLS)
    return [block.take(slice(run.start, run.stop)) for run in runs]


def array_block(features: Any, target: Any, rules: RowRules) -> Block:
    if rules.columns:
        raise FitlineError(f"Arrays have no column '{rules.columns[0]}'. Give its values instead.")
    matrix = as_matrix(features)
    rows = matrix.shape[0]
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
    for role, tag in rules.tags.items():
        if len(tag) != rows:
            raise FitlineError(f"There are {rows:,} rows, but {len(tag):,} values for the {role}.")
    return replace(block, tags=_as_series(rules)) if rules.tags else block


def _on_device_of(matrix: Array, column: Array) -> Array:
    if isinstance(column, np.ndarray):
        column = beside(column, matrix)
    if type(column) is not type(matrix) or column.device != matrix.device:
        raise FitlineError("X, y and the weights must be arrays of one library, on one device.")
    xp = namespace(matrix)
    return xp.astype(column, xp.float64, copy=False)


def _as_series(rules: RowRules) -> dict[str, Any]:
    return {role: pl.Series(role, tag, nan_to_null=True) for role, tag in rules.tags.items()}


class ArraySource(PlannedSource):
    def __init__(self, features: Any, target: Any, rules: RowRules, intercept: bool) -> None:
        whole = array_block(features, target, rules)
        if not (whole.width or intercept):
            raise FitlineError(
                "X has no columns and there is no intercept: nothing is left to fit."
            )
        self.rules, self.intercept, self.counts = rules, intercept, rules.counts
        self.plan, self.tally = plan_for_arrays(whole.width, intercept), Tally(len(whole))
        self.tally.check(rules.missing, "X")
        if rules.keep is not None:
            whole = whole.take(np.flatnonzero(rules.keep(whole.positions(), whole.tags)))
            self.tally = Tally(len(whole))
        self._blocks, self.on_host = split(whole), whole.on_host

    def blocks(self) -> Iterator[Block]:
        return iter(self._blocks)

    def first_pass(self, statistic: Callable[[Block], Summary]) -> Summary:
        # Clean data pays for no checks: NaN and infinity show in the sums.
        if not any(map(needs_cleaning, self._blocks)):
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
        from fitline.sources.learning import fill_note

        whole = Block.stack(self._blocks)
        matrix = whole.dense[0].astype(np.float64)
        gaps = np.isnan(matrix)
        used = (
            ~np.isnan(whole.y)
            if whole.weights is None
            else ~np.isnan(whole.y) & (whole.weights > 0)
        )
        repeats = used * (
            np.nan_to_num(whole.weights) if self.counts and whole.weights is not None else 1.0
        )
        means = repeats @ np.where(gaps, 0.0, matrix) / np.maximum(repeats @ ~gaps, 1.0)
        np.copyto(matrix, means, where=gaps & (used @ ~gaps))
        names = self.plan.formula.features
        self.plan = replace(self.plan, fills=dict(zip(names, map(float, means), strict=True)))
        self.warnings += fill_note(
            self.plan.fills, dict(zip(names, gaps[used].sum(axis=0), strict=True))
        )
        tags = {role: tag[whole.rows] for role, tag in _as_series(self.rules).items()}
        self._blocks = split(replace(whole, dense=(matrix,), tags=tags))


def needs_cleaning(block: Block) -> bool:
    """Whether the weights or tags call for checks that the sums would not."""
    return block.weights is not None or any(tag.null_count() for tag in block.tags.values())


def clean(block: Block, rules: RowRules) -> tuple[Block, Tally]:
    """Drop an array block's incomplete and weightless rows, and refuse infinite values."""
    xp, read = namespace(block.y), len(block)
    gaps: dict[str, Mask] = {
        role: tag.is_null().to_numpy() for role, tag in block.tags.items() if tag.null_count()
    }
    matrices = {"x": block.dense[0], "y": block.y[:, None]}
    if block.weights is not None:
        matrices[WEIGHTS] = block.weights[:, None]
    for letter, matrix in matrices.items():
        if not xp.isdtype(matrix.dtype, "real floating"):
            continue
        finite = xp.isfinite(matrix)
        if xp.all(finite):
            continue
        for column in map(int, np.flatnonzero(~to_host(xp.all(finite, axis=0)))):
            name = f"x{column + 1}" if letter == "x" else letter
            cells = to_host(matrix[:, column])
            if np.isinf(cells).any():
                raise infinite_error(name, row_name(int(block.rows[int(np.isinf(cells).argmax())])))
            gaps[name] = np.isnan(cells)
    if gaps:
        if rules.missing == "error":
            name = min(gaps, key=lambda name: int(gaps[name].argmax()))
            raise gap_error(name, row_name(int(block.rows[int(gaps[name].argmax())])))
        block = block.take(np.flatnonzero(~np.logical_or.reduce(list(gaps.values()))))
    complete, rows = len(block), block.rows
    if block.weights is not None:
        weights = to_host(block.weights)
        positive = positive_weights(weights, rules.counts, lambda row: row_name(int(rows[row])))
        block = block if positive is None else block.take(np.flatnonzero(positive))
    counts = Counter({name: int(mask.sum()) for name, mask in gaps.items()})
    return block, Tally(read, read - complete, complete - len(block), counts)
