"""A fitted model applied to new rows: one row out for each row in."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fitline.design import build
from fitline.design.expressions import undo
from fitline.design.piece import Piece
from fitline.design.plan import Plan
from fitline.errors import FitlineError, counted, listed, nearest, warn
from fitline.inference import extrapolation, ranges
from fitline.inference.fitted import Fitted
from fitline.inference.ranges import Interval
from fitline.numeric.arrays import Array, Floats, Ints, Mask, namespace, to_host
from fitline.numeric.block import Block
from fitline.numeric.source import Result
from fitline.numeric.threads import ordered_map
from fitline.sources.arrays import as_matrix, split
from fitline.sources.opening import is_dask, is_table, open_rows
from fitline.sources.rows import Rows
from fitline.tables import Kind, Reading

_MOST_SUGGESTIONS = 20  # Each one searches all the levels.


@dataclass(frozen=True)
class NewRows:
    block: Block
    faults: list[tuple[Mask, str]]
    """Rows that cannot be predicted, and why."""

    @classmethod
    def of_piece(cls, plan: Plan, piece: Piece, names: dict[str, str]) -> "NewRows":
        """`names` gives the table's spelling of each column of the plan that is to be read."""
        piece = replace(
            piece, columns={ours: piece.columns[theirs] for ours, theirs in names.items()}
        )
        piece = piece.filled(plan.fills) if plan.fills else piece
        faults = [
            (rows, f"'{name}' has a gap")
            for name in names
            if (rows := piece.gaps(name)) is not None
        ]
        codes = build.level_codes(plan, piece)
        for name, found in codes.items():
            faults += _unseen(name, piece.labels(name), found < 0, plan.levels[name])
        target = plan.formula.target
        has_target = all(name in names for name in target.columns)
        y = build.factor_values(plan, piece, target) if has_target else None
        return cls(build.build(plan, piece, codes, y), faults)

    @classmethod
    def of_matrix(cls, plan: Plan, matrix: Array) -> "NewRows":
        xp = namespace(matrix)
        if plan.fills:
            fills = [plan.fills.get(name, np.nan) for name in plan.formula.features]
            matrix = xp.where(xp.isnan(matrix), xp.asarray(fills, device=matrix.device), matrix)
        zero = xp.zeros(1, dtype=xp.float64, device=matrix.device)
        return cls(Block.of(matrix, xp.broadcast_to(zero, (matrix.shape[0],))), [])


def _unseen(
    name: str, labels: pl.Series, unknown: Mask, levels: tuple[str, ...]
) -> Iterator[tuple[Mask, str]]:
    if not unknown.any():
        return
    spellings, codes = build.encode(labels)
    unseen = np.unique(codes[unknown & (codes >= 0)])
    for code in unseen[:_MOST_SUGGESTIONS]:
        close = nearest(spellings[code], levels)
        advice = f"the nearest is '{close}'" if close else f"it had {listed(levels, most=5)}"
        yield codes == code, f"'{name}' had no category '{spellings[code]}' in training ({advice})"
    if len(unseen) > _MOST_SUGGESTIONS:
        yield (
            np.isin(codes, unseen[_MOST_SUGGESTIONS:]),
            f"'{name}' has a category unseen in training",
        )


@dataclass(frozen=True)
class Predicted:
    values: Any
    """An array or, with ranges, a frame."""
    failures: Counter[str]
    """How many rows were not predicted, by reason."""


def predict_rows(fitted: Fitted, interval: Interval | None, rows: NewRows) -> Predicted:
    with np.errstate(all="ignore"):
        fit = rows.block.times(*fitted.predictor)
        fit, faults = _blanked(fit, rows.faults)
        failures = Counter({why: int(np.count_nonzero(where)) for where, why in faults})
        in_units = partial(
            undo, fitted.plan.formula.target.expression, constants=fitted.plan.constants
        )
        if interval is None:
            return Predicted(in_units(fit), failures)
        length = ranges.lengths(fitted, rows.block)
        lower, upper = ranges.bounds(fitted, rows.block, fit, length, interval)
        columns = {"prediction": in_units(fit), "lower": in_units(lower), "upper": in_units(upper)}
        doubts = extrapolation.notes(fitted, rows.block, columns["prediction"], length)
        notes: list[tuple[Ints, str]] = [
            (np.flatnonzero(where), f"Not predicted: {why}.") for where, why in faults
        ]
        notes += [(at[~np.isnan(fit[at])], note) for at, note in doubts]
    series = [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]
    return Predicted(pl.DataFrame([*series, _note_column(len(fit), notes)]), failures)


def _blanked(fit: Array, faults: list[tuple[Mask, str]]) -> tuple[Array, list[tuple[Mask, str]]]:
    """NaN for each row with a fault, and the faults with any that only the result shows."""
    xp = namespace(fit)
    finite = xp.isfinite(fit)
    if not xp.all(finite):
        unexplained = ~to_host(finite)
        for where, _ in faults:
            unexplained &= ~where
        if unexplained.any():
            faults = [*faults, (unexplained, "a value is missing, infinite or undefined")]
        fit = xp.where(finite, fit, xp.full_like(fit, np.nan))
    for where, _ in faults if xp is np else ():
        fit[where] = np.nan
    return fit, faults


def _note_column(count: int, notes: list[tuple[Ints, str]]) -> pl.Series:
    """Each row's notes, joined. Only the distinct combinations are built as text."""
    texts, choice = [""], np.zeros(count, dtype=np.uint32)
    for where, note in notes:
        if len(where):
            before, renumbered = np.unique(choice[where], return_inverse=True)
            choice[where] = len(texts) + renumbered
            texts += [f"{texts[old]} {note}".lstrip() for old in before]
    if len(texts) == 1:
        return pl.Series("note", dtype=pl.String).clear(count)
    return pl.Series("note", [None, *texts[1:]], dtype=pl.String)[pl.Series(choice)]


def columns_to_read(
    plan: Plan, rows: Rows, with_target: bool = False
) -> tuple[dict[str, str], dict[str, Any]]:
    """The table's spelling of each column that a plan needs, and the type to read it as."""
    needed = (*plan.formula.features, *(plan.formula.target.columns if with_target else ()))
    names = {name: rows.table.find(name) for name in needed}
    return names, {theirs: plan.types[ours] for ours, theirs in names.items()}


def predict(fitted: Fitted, data: Any, interval: Interval | None, reading: Reading | None) -> Any:
    if interval is not None:
        interval.check(fitted)
    if is_dask(data):
        from fitline.api import cluster_predicting

        return cluster_predicting.predict(fitted, data, interval, reading)
    on_rows = partial(predict_rows, fitted, interval)
    if is_table(data):
        parts = over_table(fitted.plan, open_rows(data, reading), on_rows)
    else:
        rows = NewRows.of_matrix(fitted.plan, features_matrix(fitted.plan, data, interval))
        is_one_product = interval is None and fitted.predictor[1] is None  # BLAS has the threads.
        blocks = [rows.block] if is_one_product and rows.block.suits_blas else split(rows.block)
        parts = list(ordered_map(lambda block: on_rows(NewRows(block, [])), blocks))
    warn(_doubts_about(fitted) + failure_notes(sum((part.failures for part in parts), Counter())))
    if len(parts) == 1:
        return parts[0].values
    return (np.concatenate if interval is None else pl.concat)([part.values for part in parts])


def over_table(plan: Plan, rows: Rows, on_rows: Callable[[NewRows], Result]) -> list[Result]:
    names, wanted = columns_to_read(plan, rows)
    if not names:  # Even a model with no features answers once for each row.
        wanted = {rows.table.names[0]: "label"}

    def job(kinds: dict[str, Kind]) -> list[Result]:
        plan.check_units(kinds, names)
        return rows.reduce(
            kinds, lambda piece: [on_rows(NewRows.of_piece(plan, piece, names))], operator.add
        )

    return rows.with_kinds(wanted, job)


def features_matrix(plan: Plan, data: Any, interval: Interval | None = None) -> Floats:
    """An array whose columns are the model's features, in order."""
    is_plain = all(
        len(t) == 1 and t[0].column and not plan.is_label(t[0]) for t in plan.formula.terms
    )
    if not is_plain:
        raise FitlineError("This model finds its columns by name. Give it a table or a dict.")
    matrix = as_matrix(data)
    if plan.width > 1 and getattr(data, "ndim", None) != 2 and np.ndim(data) == 1:
        matrix = matrix.T
    if matrix.shape[1] != plan.width:
        raise FitlineError(
            f"The model has {counted(plan.width, 'feature')}, but X has {matrix.shape[1]:,}."
        )
    if interval is not None and not isinstance(matrix, np.ndarray):
        raise FitlineError("Ranges need host arrays. Copy X to NumPy first.")
    return matrix


def _doubts_about(fitted: Fitted) -> list[str]:
    history = fitted.solution.history
    if history is None or history.status == "converged":
        return []
    return ["These predictions come from a descent that did not converge."]


def failure_notes(failures: Counter[str]) -> list[str]:
    reasons = [f"{counted(count, 'row')} where {why}" for why, count in failures.most_common()]
    return [f"Not predicted: {listed(reasons, most=5)}."] if reasons else []


def annotated(fitted: Fitted, interval: Interval, names: dict[str, str], piece: Piece) -> Predicted:
    """A piece's input columns, followed by its predictions."""
    found = predict_rows(fitted, interval, NewRows.of_piece(fitted.plan, piece, names))
    assert piece.batch.input is not None
    given = piece.batch.input.slice(piece.rows[0] - piece.start if len(piece) else 0, len(piece))
    added = []
    for column in found.values.get_columns():
        name = column.name
        while name in given.columns:
            name = f"fitline_{name}"
        added.append(column.alias(name))
    return replace(found, values=given.hstack(added))


def write_predictions(
    fitted: Fitted,
    rows: Rows,
    interval: Interval,
    write: Callable[[Iterator[pl.DataFrame]], object],
    rewritable: bool = True,
) -> None:
    """Stream the input's columns and their predictions to `write`.

    Output that cannot be taken back waits for a pass that settles how the cells are read.
    """
    interval.check(fitted)
    names, wanted = columns_to_read(fitted.plan, rows)
    failures: Counter[str] = Counter()

    def frames(kinds: dict[str, Kind]) -> Iterator[pl.DataFrame]:
        fitted.plan.check_units(kinds, names)
        failures.clear()
        for part in ordered_map(
            partial(annotated, fitted, interval, names), rows.pieces(kinds, True)
        ):
            failures.update(part.failures)
            yield part.values

    if rewritable:
        rows.with_kinds(wanted, lambda kinds: write(frames(kinds)))
    else:
        write(frames(rows.settle(wanted)))
    warn(_doubts_about(fitted) + failure_notes(failures))
