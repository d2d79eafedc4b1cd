"""Writes a suite's results into the benchmarks page."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def replace_table(suite, rows):
    """The first table under the heading that names the suite. A new suite goes at the end."""
    used = dict.fromkeys(column for row in sorted(rows, key=len, reverse=True) for column in row)
    columns = sorted(used, key=lambda column: column == "target")
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    section = rf"(^#+ .*\(`{suite}`\)\n(?:[^|#\n].*\n|\n)*?)(?:\|.*\n)+"
    text, found = re.subn(section, lambda old: old[1] + table, PAGE.read_text(), flags=re.MULTILINE)
    if not found:
        text += f"\n## {suite} (`{suite}`)\n\n{table}"
    PAGE.write_text(text)
