"""Whatever a user passes as data, opened as the right source."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fitline.design.training import RowRules
from fitline.errors import FitlineError
from fitline.formula import quoted
from fitline.sources.arrays import ArraySource, as_column
from fitline.sources.planned import PlannedSource
from fitline.sources.rows import Rows
from fitline.sources.table import TableSource
from fitline.tables import Reading, Table, open_table


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_table(data: Any) -> bool:
    """Whether `data` has named columns, or is the path of something that does."""
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(item, os.PathLike | str | dict) for item in data)
    named = hasattr(type(data), "columns") or hasattr(data, "schema")
    return named or isinstance(data, str | os.PathLike | dict | Table)


def open_rows(data: Any, reading: Reading | None = None, client: Any = None) -> Rows:
    if isinstance(data, Rows):
        return data
    if client is not None or is_dask(data):
        from fitline.sources import cluster

        return cluster.open_rows(data, reading, client)
    return Rows(open_table(data, reading))


def open_source(
    first: Any,
    second: Any,
    rules: RowRules,
    intercept: bool = True,
    reading: Reading | None = None,
    client: Any = None,
) -> PlannedSource:
    """The source for a formula and its data, or for X and y."""
    if isinstance(first, str) or is_table(first):
        if rules.weights is not None and not isinstance(rules.weights, str):
            rules = replace(rules, weights=as_column(rules.weights, "weights"))
        if not isinstance(first, str):
            first, second = _as_formula(first, second)
        return TableSource(first, open_rows(second, reading, client), rules, intercept)
    if reading is not None:
        raise FitlineError("`reading` is for files and tables. Arrays are already numbers.")
    if client is not None or is_dask(first):
        from fitline.sources import cluster

        return cluster.open_arrays(first, second, rules, intercept, client)
    return ArraySource(first, second, rules, intercept)


def _as_formula(features: Any, target: Any) -> tuple[str, Any]:
    """A frame of features and a column of targets, as a formula and one table."""
    if isinstance(target, str) or isinstance(features, os.PathLike | list | tuple):
        raise FitlineError('The formula comes first, then the data: fit("y ~ x", data).')
    if isinstance(features, pl.LazyFrame) or is_dask(features):
        raise FitlineError('A lazy frame needs a formula, as in fit("y ~ .", frame).')
    names = getattr(
        features, "column_names", features.columns if hasattr(features, "shape") else features
    )
    columns = {str(name): features[name] for name in names}
    name = str(getattr(target, "name", None) or "y")
    while name in columns:
        name += "_"
    rows = len(next(iter(columns.values()))) if columns else None
    return quoted(name), columns | {name: np.asarray(as_column(target, "y", rows))}
