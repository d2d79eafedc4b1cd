"""Reads a whole table the way a fit does."""

import math
from typing import NamedTuple

from fitline.tables import Misguessed, open_table


class Read(NamedTuple):
    columns: dict
    notes: str
    lines: list


def read(data, reading=None, wanted=None):
    table = open_table(data, reading)
    wanted = wanted or dict.fromkeys(table.names)
    try:
        batches = list(table.batches(table.guess(wanted)))
    except Misguessed:
        batches = list(table.batches(table.settle(table.census(wanted), wanted)))
    columns = {
        name: [
            None if isinstance(cell, float) and math.isnan(cell) else cell
            for batch in batches
            for cell in batch.frame.get_column(name)
        ]
        for name in wanted
    }
    lines = [n for b in batches for n in b.places.lines(list(range(b.frame.height))).tolist()]
    return Read(columns, " ".join({n for batch in batches for n in batch.notes}), lines)


def saved(folder, content, name="t.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
