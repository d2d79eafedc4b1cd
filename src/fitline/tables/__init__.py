"""From a user's file or frame to typed batches, and from predictions back to a file.

`sources` finds the rows and columns in each format, `cells` gives their text a meaning, and
`Table` joins the two.
"""

from fitline.tables.cells.labels import find_column, match_level, merge_spellings
from fitline.tables.census import Census
from fitline.tables.opening import as_cell, open_table
from fitline.tables.output import write_table
from fitline.tables.records import Batch, Kind, Misguessed, Places, Reading
from fitline.tables.table import Table

__all__ = [
    "Batch",
    "Census",
    "Kind",
    "Misguessed",
    "Places",
    "Reading",
    "Table",
    "as_cell",
    "find_column",
    "match_level",
    "merge_spellings",
    "open_table",
    "write_table",
]
