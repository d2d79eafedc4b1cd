"""`fit_groups`: one regression for each group of rows, from one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fitline.design.training import RowRules
from fitline.errors import FitlineError, counted, listed, warn
from fitline.numeric import group_keys
from fitline.numeric.arrays import Floats, Ints, Mask
from fitline.numeric.group_moments import GroupMoments
from fitline.numeric.losses import Squared
from fitline.settings import Settings
from fitline.solvers.grouped import solver
from fitline.solvers.grouped.systems import Estimates
from fitline.sources.arrays import as_column
from fitline.sources.keyed import KeyedSource
from fitline.sources.opening import open_rows

COLUMNS = ("term", "coef", "std_err", "note")


@dataclass(frozen=True)
class GroupFits:
    table: pl.DataFrame
    warnings: tuple[str, ...]
    notes: tuple[str, ...]


def fit_groups(formula: str, data: Any, by: str | Sequence[str], **settings: Any) -> pl.DataFrame:
    """Fit the formula by least squares within each group of rows.

    Args:
        formula: Such as "units ~ price". A dot leaves out the `by` columns.
        data: A path, a glob, a frame or a dict of columns. The rows may be in any order.
        by: The column, or columns, that say which group a row is in.
        settings: `weights`, `missing`, `intercept`, `reading` and `client`, as for `fit`.

    Returns:
        A row per group and term, sorted by group: the `by` columns, `term`, `coef`, `std_err`
        and `note`. What a group's rows cannot determine is null, and its note says why.
    """
    fits = fit_each(formula, data, by, Settings.of(**settings))
    warn(fits.warnings)
    return fits.table


def fit_each(formula: str, data: Any, by: str | Sequence[str], settings: Settings) -> GroupFits:
    """Fit without raising warnings."""
    source = _open(formula, data, by, settings)
    moments = source.first_pass(GroupMoments.of)
    if source.respell_long_keys(moments.keys):
        moments = source.first_pass(GroupMoments.of)
    spelled, unused = moments.keys, moments.keys.clear()
    if source.tally.dropped:
        unused = source.every_key()
    every, merges = source.tidied(pl.concat([spelled, unused], how="vertical_relaxed"))
    tidy, groups = every[: spelled.height], np.arange(spelled.height)
    if not tidy.equals(spelled):
        moments, groups = moments.regrouped(tidy), group_keys.encode(tidy.get_columns())[1]
    estimates = solver.solve(source, moments, solver.Members(spelled, groups))

    keys, rows = moments.keys, np.rint(moments.products[0]) if source.counts else moments.count
    if unused.height:
        keys = keys.cast(every.schema)
        keys = pl.concat([keys, every.unique().join(keys, on=keys.columns, how="anti")])
    table, noted = _table(source, source.typed(keys), estimates, rows)
    warnings = (*source.warnings, *merges)
    if noted:
        share = f"{noted:,} of {counted(keys.height, 'group')}"
        warnings += (f"{share} could not be fitted in full: each has a note.",)
    return GroupFits(table, warnings, source.notes)


def _open(formula: str, data: Any, by: str | Sequence[str], settings: Settings) -> KeyedSource:
    refused = {
        "loss": not isinstance(settings.loss, Squared),
        "solver": settings.descent is not None,
        "penalty": settings.penalty is not None,
        "errors": settings.errors not in (None, "classical"),
    }
    if names := [f"`{name}`" for name, is_given in refused.items() if is_given]:
        raise FitlineError(
            "Groups are fitted by exact least squares, with classical errors. "
            f"Leave out {listed(names)}, or fit each group on its own."
        )
    if not isinstance(formula, str):
        raise FitlineError('Groups need a formula and a table: fit_groups("y ~ x", data, by="g").')
    by = [by] if isinstance(by, str) else by
    if not (isinstance(by, list | tuple) and by and all(isinstance(name, str) for name in by)):
        raise FitlineError('`by` names one or more columns, as in by=["store", "year"].')
    rows = open_rows(data, settings.reading, settings.client)
    by = list(dict.fromkeys(map(rows.table.find, by)))
    if taken := [name for name in by if name in COLUMNS]:
        raise FitlineError(f"The result has a column '{taken[0]}' of its own. Rename yours first.")
    weights = settings.weights
    if not isinstance(weights, str | None):
        weights = as_column(weights, "weights")
    rules = RowRules(weights, settings.counts, missing=settings.missing)
    return KeyedSource(formula, rows, rules, settings.intercept, by)


def _table(
    source: KeyedSource, keys: pl.DataFrame, estimates: Estimates, rows: Floats | Ints
) -> tuple[pl.DataFrame, int]:
    """The result, and how many groups have a note. Keys beyond the estimates had no rows."""
    names, empty = source.plan.names, keys.height - len(rows)
    coef, errors = estimates.coef[source.plan.shown], estimates.unit_errors[source.plan.shown]
    if empty:
        coef, errors = (
            np.pad(a, ((0, 0), (0, empty)), constant_values=np.nan) for a in (coef, errors)
        )
    rows, dropped = np.pad(rows, (0, empty)), np.isnan(coef)
    freedom = rows - (len(names) - dropped.sum(axis=0))
    scale = np.pad(estimates.residual_norm, (0, empty)) / np.sqrt(
        np.where(freedom > 0, freedom, np.nan)
    )
    notes = _notes(names, dropped, np.where(freedom > 0, -1, rows))

    order = keys.with_row_index("term").sort(keys.columns)["term"].to_numpy()
    each = pl.Series(np.repeat(order, len(names)))
    columns = {
        "term": pl.Series(names, dtype=pl.String).gather(
            np.tile(np.arange(len(names)), len(order))
        ),
        "coef": coef.T[order].ravel(),
        "std_err": (errors * scale).T[order].ravel(),
        "note": notes.gather(each),
    }
    table = keys[each].hstack(pl.DataFrame(columns, nan_to_null=True))
    return table, len(notes) - notes.null_count()


def _notes(names: list[str], dropped: Mask, too_few: Floats | Ints) -> pl.Series:
    """Each group's note. `too_few` is its number of rows if none is to spare, and else -1."""
    noted = np.flatnonzero(dropped.any(axis=0) | (too_few >= 0))
    texts: list[str | None] = [None]
    choice = np.zeros(len(too_few), dtype=np.int64)
    if noted.size:  # Only the distinct notes are built as text.
        traits = [too_few[noted].astype(np.int64), *np.packbits(dropped[:, noted], axis=0)]
        kinds, codes = group_keys.encode([pl.Series(str(at), t) for at, t in enumerate(traits)])
        examples = noted[group_keys.first_rows(codes, kinds.height)]
        texts += [_note(names, dropped[:, group], too_few[group]) for group in examples]
        choice[noted] = codes + 1
    return pl.Series(texts, dtype=pl.String).gather(choice)


def _note(names: list[str], dropped: Mask, too_few: float) -> str:
    if too_few == 0:
        return "Not fitted: each of its rows has a gap or a row weight of zero."
    sentences = []
    if too_few > 0:
        sentences.append(
            f"With only {counted(too_few, 'row')}, the fit is exact and has no standard errors."
        )
    if dropped.any():
        columns = listed(f"'{names[at]}'" for at in np.flatnonzero(dropped))
        sentences.append(f"Dropped {columns}: constant here, or determined by earlier columns.")
    return " ".join(sentences)
