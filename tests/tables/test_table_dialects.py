"""Random tables in random dialects read back as the values that were written."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import pytest
from table_reading import read, saved

from fitline import FitlineError, Reading
from fitline.tables.sources import delimited

LABELS = ["Seoul", "São Paulo", "Zürich", "St. Ives", "a, b", "c;d", 'the "Oaks"', "two\nlines"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d"]


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a short file cross as many boundaries as a huge one."""
    monkeypatch.setattr(delimited, "PIECE_BYTES", 1_500)
    monkeypatch.setattr(delimited, "_TAIL_BYTES", 300)


def number_speller(rng, decimal):
    thousands = rng.choice(["", "", "\u00a0", "." if decimal == "," else ","])
    negative = rng.choice(["-{}", "-{}", "({})", "{}-"])
    dress = rng.choice(["{}", "{}", " {} ", "{} €"])

    def spell(value):
        digits = f"{abs(value):,.2f}".translate({ord(","): thousands, ord("."): decimal})
        return dress.format(negative.format(digits) if value < 0 else digits)

    return spell


def random_column(rng, type, rows, decimal):
    """Values, and the cells that spell them."""
    if type == "label":
        values = rng.choices(LABELS[: rng.randint(2, len(LABELS))], k=rows)
        return values, values
    if type == "date":
        offsets = [rng.randrange(20_000) for _ in range(rows - 1)] + [30]  # 31 January.
        pattern = rng.choice(DATES)
        return offsets, [(date(1970, 1, 1) + timedelta(n)).strftime(pattern) for n in offsets]
    spell, gap = number_speller(rng, decimal), rng.choice(["", "NA", "?", "#N/A"])
    share = rng.choice([0, 0.1]) if type == "gappy" else 0
    values = [
        None if rng.random() < share else rng.randint(-(10**6), 10**7) / 100 for _ in range(rows)
    ]
    return values, [gap if value is None else spell(value) for value in values]


@pytest.mark.parametrize("seed", range(80))
def test_round_trip(tmp_path, small_pieces, seed):
    rng = random.Random(seed)
    rows, decimal = rng.choice([3, 12, 40, 260]), rng.choice(".,")
    types = ["number", *rng.choices(["gappy", "label", "date"], k=rng.randint(1, 4))]
    rng.shuffle(types)
    columns = {f"{t} {i}": random_column(rng, t, rows, decimal) for i, t in enumerate(types)}
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    writer.writerows(rng.choice([[], [["House sales"], []]]))
    writer.writerow(columns)
    for row in zip(*(cells for _, cells in columns.values()), strict=True):
        writer.writerows([row, []] if rng.random() < 0.02 else [row])
    writer.writerows(rng.choice([[], [[], ["Source: the land registry"]]]))
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path = saved(tmp_path, gzip.compress(content) if rng.random() < 0.2 else content)
    assert read(path).columns == {name: values for name, (values, _) in columns.items()}


def test_totals_and_line_numbers_across_pieces(tmp_path, small_pieces):
    body = "".join(f"St. Ives;{n},5\r\n" for n in range(1000))
    columns, notes, lines = read(saved(tmp_path, f"Title\r\ncity;x\r\n{body}Total;500.000\r\n"))
    assert columns == {"city": ["St. Ives"] * 1000, "x": [n + 0.5 for n in range(1000)]}
    assert lines == list(range(3, 1003))
    assert "line 1003" in notes


def test_subtotals_that_are_found_too_late_are_refused(tmp_path, small_pieces):
    group = "".join(f"St. Ives,{n}\n" for n in range(300)) + "Subtotal,44850\n"
    with pytest.raises(FitlineError, match="2 rows of subtotals, the first on line 302"):
        read(saved(tmp_path, "city,x\n" + 2 * group))


def test_an_encoding_that_shows_only_late(tmp_path, small_pieces):
    text = "city,x\n" + "Rome,1\n" * 50_000 + "Zürich,2\n"
    columns, notes, _ = read(saved(tmp_path, text.encode("cp1252")))
    assert columns["city"][-1] == "Zürich"
    assert "1252" in notes


def test_decoding_is_strict(tmp_path):
    content = "\ufeffcity,x\nZürich,1\n".encode() + "Zürich,2\n".encode("cp1252")
    with pytest.raises(FitlineError, match=r"Line 3 .*--encoding"):
        read(saved(tmp_path, content))


@pytest.mark.parametrize("label", ["Zürich", "Ãü¼", "â€œ", "àéîõüÿ", "“Œuf” 5 ‰"])
def test_windows_1252_letters(tmp_path, label):
    path = saved(tmp_path, f"x,y\n{label},1\n".encode("cp1252"))
    assert read(path, Reading(encoding="cp1252")).columns["x"] == [label]
