"""Many groups' fits as one frame, with a note for each group that needs one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fitline.design.plan import Plan
from fitline.errors import counted, listed
from fitline.numeric import group_keys
from fitline.numeric.arrays import Ints, Mask
from fitline.solvers.grouped.systems import Estimates

COLUMNS = ("term", "coef", "std_err", "note")
_NO_ROWS = "Not fitted: each of its rows has a gap or a row weight of zero."


@dataclass(frozen=True)
class Found:
    estimates: Estimates
    rows: Ints
    references: Mask
    """The augmented columns that stand in for a reference category which a group lacks."""


def table(plan: Plan, keys: pl.DataFrame, found: Found) -> tuple[pl.DataFrame, int]:
    """The frame, and how many groups have a note. Keys beyond those found had no usable rows."""
    names, coef = plan.names, found.estimates.coef[plan.shown]
    dropped = np.isnan(coef)
    freedom = found.rows - (len(names) - dropped.sum(axis=0))
    scale = found.estimates.residual_norm / np.sqrt(np.where(freedom > 0, freedom, np.nan))
    errors = found.estimates.unit_errors[plan.shown] * scale
    notes = _notes(names, dropped, found.references[plan.shown], found.rows * (freedom <= 0))
    if empty := keys.height - len(notes):
        nothing = np.full((len(names), empty), np.nan)
        coef, errors = np.hstack((coef, nothing)), np.hstack((errors, nothing))
        notes = notes.extend_constant(_NO_ROWS, empty)

    order = _order(keys)
    groups = pl.Series(order.repeat(len(names)))
    terms = pl.Series(np.tile(np.arange(len(names), dtype=np.uint32), len(order)))
    fits = [
        pl.Series("term", names, pl.String)[terms],
        pl.Series("coef", coef.T.take(order, axis=0).ravel(), nan_to_null=True),
        pl.Series("std_err", errors.T.take(order, axis=0).ravel(), nan_to_null=True),
        notes[groups],
    ]
    return keys[groups].hstack(fits), len(notes) - notes.null_count()


def _order(keys: pl.DataFrame) -> Ints:
    if keys.width == 1:  # A query would take a tenth of a small job.
        return keys.to_series().alias("key").arg_sort().to_numpy()
    return keys.with_row_index(COLUMNS[0]).sort(keys.columns)[COLUMNS[0]].to_numpy()


def _notes(names: list[str], dropped: Mask, references: Mask, too_few: Ints) -> pl.Series:
    """Each group's note. `too_few` is its number of rows if none is to spare, and else 0."""
    noted = np.flatnonzero(dropped.any(axis=0) | (too_few > 0))
    texts: list[str | None] = [None]
    choice = np.zeros(len(too_few), dtype=np.uint32)
    if noted.size:  # Only the distinct notes are built as text.
        bits = np.packbits(np.vstack((dropped[:, noted], references[:, noted])), axis=0)
        traits = [pl.Series(str(at), trait) for at, trait in enumerate((too_few[noted], *bits))]
        kinds, codes = group_keys.encode(traits)
        for group in noted[group_keys.first_rows(codes, kinds.height)]:
            texts.append(_note(names, dropped[:, group], references[:, group], too_few[group]))
        choice[noted] = codes + 1
    return pl.Series("note", texts, pl.String)[pl.Series(choice)]


def _note(names: list[str], dropped: Mask, references: Mask, too_few: int) -> str:
    def named(columns: Mask) -> str:
        return listed(f"'{names[at]}'" for at in np.flatnonzero(columns))

    sentences = []
    if too_few:
        sentences.append(
            f"With only {counted(too_few, 'row')}, the fit is exact and has no standard errors."
        )
    if references.any():
        sentences.append(
            f"The usual reference category is absent: {named(references)} took its place."
        )
    if (rest := dropped & ~references).any():
        sentences.append(f"Dropped {named(rest)}: constant here, or determined by earlier columns.")
    return " ".join(sentences)
