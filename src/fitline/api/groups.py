"""`fit_groups`: one regression for each group of rows, from one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fitline.api.settings import Settings
from fitline.design.training import RowRules
from fitline.errors import FitlineError, counted, listed, warn
from fitline.numeric import group_keys
from fitline.numeric.group_moments import GroupMoments
from fitline.numeric.losses import Squared
from fitline.numeric.source import Source
from fitline.present import group_table
from fitline.solvers.grouped import references, solver
from fitline.sources.arrays import as_column
from fitline.sources.keyed import KeyedSource
from fitline.sources.opening import open_rows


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
    spelled = moments.keys
    every = spelled
    if source.tally.dropped:  # A group that lost all its rows is still reported.
        every = pl.concat([spelled, source.every_key()], how="vertical_relaxed")
    every, merges = source.tidied(every)
    keys, found = _solve(source, moments, every.head(spelled.height))
    if source.tally.dropped:
        keys = keys.cast(every.schema)
        keys = pl.concat([keys, every.unique().join(keys, on=keys.columns, how="anti")])
    table, noted = group_table.table(source.plan, source.typed(keys), found)

    warnings = [*source.warnings, *merges]
    if source.plan.constants:
        warnings.append("center() and scale() use the rows of all the groups together.")
    if noted:
        share = f"{noted:,} of {counted(keys.height, 'group')}"
        warnings.append(f"{share} could not be fitted in full: each has a note.")
    return GroupFits(table, tuple(warnings), source.notes)


def _solve(
    source: KeyedSource, moments: GroupMoments, tidy: pl.DataFrame
) -> tuple[pl.DataFrame, group_table.Found]:
    """`tidy` gives each of the moments' keys the spelling that its group goes by."""
    members = solver.Members(moments.keys, np.arange(tidy.height))
    is_respelled = not tidy.equals(moments.keys)
    if is_respelled:
        members = solver.Members(moments.keys, group_keys.encode(tidy.get_columns())[1])
        moments = moments.regrouped(tidy)
    rows: Source = source
    if (stand_ins := references.own_references(source.plan, moments)).any():
        rows = references.rebased(source, members, stand_ins)
        moments = rows.reduce(GroupMoments.of)
        moments = moments.regrouped(tidy) if is_respelled else moments
    count = np.rint(moments.products[0]).astype(np.int64) if source.counts else moments.count
    return moments.keys, group_table.Found(solver.solve(rows, moments, members), count, stand_ins)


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
    if settings.missing == "fill":
        raise FitlineError(
            'missing="fill" would fill one group\'s gaps from the others. Fill them first, '
            'or choose missing="drop".'
        )
    if not isinstance(formula, str):
        raise FitlineError('Groups need a formula and a table: fit_groups("y ~ x", data, by="g").')
    by = [by] if isinstance(by, str) else by
    if not (isinstance(by, list | tuple) and by and all(isinstance(name, str) for name in by)):
        raise FitlineError('`by` names one or more columns, as in by=["store", "year"].')
    rows = open_rows(data, settings.reading, settings.client)
    by = list(dict.fromkeys(map(rows.table.find, by)))
    if taken := [name for name in by if name in group_table.COLUMNS]:
        raise FitlineError(f"The result has a column '{taken[0]}' of its own. Rename yours first.")
    weights = settings.weights
    if not isinstance(weights, str | None):
        weights = as_column(weights, "weights")
    rules = RowRules(weights, settings.counts, missing=settings.missing)
    return KeyedSource(formula, rows, rules, settings.intercept, by)
