"""Finding the table within a text file."""

import pytest
from table_reading import read, saved

from fitline import FitlineError
from fitline.tables import Reading, open_table

HEADER, BODY = "city,size,price\n", "Seoul,10,1.5\nBusan,20,2.5\nDaegu,35,4.5\n"
CLEAN = HEADER + BODY
HOUSES = {"city": ["Seoul", "Busan", "Daegu"], "size": [10, 20, 35], "price": [1.5, 2.5, 4.5]}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("House sales\n\n" + CLEAN, "above the table"),
        ("Sales, by city\nRows,3\nExported,2024-01-05\n" + CLEAN, "lines 1 to 3"),
        ("# one, two, three\n# four\n" + CLEAN, "above the table"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "sep=;"),
        ("Where,House,House\n" + CLEAN, "above the table"),
        (HEADER + ",m²,$\n" + BODY, "units"),
        (HEADER + "-,-,-\n" + BODY, "units"),
        (CLEAN.replace("Busan", "\n  \n,,\nBusan"), "empty rows"),
        (CLEAN.replace("\n", ",\n"), "1 empty column"),
        (HEADER + BODY.replace("\n", ",\n"), "1 empty column"),
        (CLEAN + "Total,65,8.5\n", "summary"),
        (CLEAN + "Total,65,8.5\n" + ",,\n" * 500, "summary"),
        (CLEAN + ",65,8.5\n", "summary"),
        (CLEAN + "Total,65,8.5\nAverage,21.7,2.83\n\nSource: a, b, c, 2024\n", "Source"),
        (CLEAN + "\nPrices are in millions\n", "below the table"),
        ("```csv\n" + CLEAN + "```\n", "below the table"),
        ("|city|size|price|\n|---|---|---|\n|Seoul|10|1.5|\n|Busan|20|2.5|\n|Daegu|35|4.5|", ""),
        ("  " + CLEAN.replace(",", "   "), ""),
        (CLEAN.replace(",", " "), ""),
        (CLEAN.replace(",", "  ").replace(".", ","), ""),
        (CLEAN.replace(",", ";").replace(".", ","), ""),
        (CLEAN.replace("\n", "\r"), ""),
        (CLEAN.replace("\n", "\r\r\n"), ""),
        ('"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1], ""),
    ],
)
def test_the_table_is_found(tmp_path, text, note):
    columns, notes, _ = read(saved(tmp_path, text))
    assert columns == HOUSES
    assert note in notes


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("x\n1\n2\n3\n", 3),
        ("x,y\n1,10\n2,20\n3,30\n", 3),
        (CLEAN + "Incheon,65,8.5\n", 4),
        (CLEAN + "Total,7,3.5\n", 4),
        (CLEAN + ",65,3.5\n", 4),
        (CLEAN + "Total Oil,7,3.5\nShell,1,2.5\nTotal Gas,1,2.5\n", 6),
        ("what,x\nTotal area,1\nTotal cost,1\nTotal area,3\n", 3),
        ("firm,x\nShell,1\nTotal,1\nBP,2\nTotal,2\n", 4),
        ("firm,x,z\nShell,1,0\nBP,2,0\nTotal,3,0\nEsso,4,0\nBP,6,0\nTotal,7,0\n", 6),
        ("brand,z\nCrest,0\nAim,0\nTotal Care,0\nCrest,1\nAim,0\nTotal Care,1\n", 6),
        (CLEAN + "Incheon\n", 4),
        (CLEAN + "*new,,3.5\n", 4),
        ("q,year\nAverage,2000\nGood,2002\nPoor,2004\nAverage,2002\n", 4),
        ("#f00,1,2.5\n#0f0,3,4.5\n#00f,5,6.5\n", 3),
        ("city,Na\nSeoul,1\nBusan,2\n", 2),
        ("city\nNew York\nSan Jose\n", 2),
        ("x\n1\n\n3\n", 3),
        ("sold\n31 Jan 2024\n1 Feb 2024\n", 2),
        (HEADER, 0),
    ],
)
def test_data_is_never_skipped(tmp_path, text, rows):
    assert len(read(saved(tmp_path, text)).lines) == rows


@pytest.mark.parametrize(
    ("text", "names", "row_numbers"),
    [
        (BODY, ["column_1", "column_2", "column_3"], set()),
        ("1,5;2,5\n3,5;4,5\n7;8,25\n", ["column_1", "column_2"], set()),
        (",x\n0,1.5\n1,2.5\n", ["column_1", "x"], {"column_1"}),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n"3" 9 1\n', ["column_1", "x", "y"], {"column_1"}),
        ("# x y\n1.5 2.5\n3.5 4.5\n", ["x", "y"], set()),
        ("land,2019,2020\nPeru,5,6\nChad,7,8\n", ["land", "2019", "2020"], set()),
        ("x,x,y\n1,2,3\n", ["x_1", "x_2", "y"], set()),
        ("*,^a.*$\n1,2\n", ["*", "^a.*$"], set()),
        ("lot area  city\n1.5  New York\n2.5  Rome\n", ["lot area", "city"], set()),
        ("price\n1,5\n2,5\n", ["price"], set()),
    ],
)
def test_column_names(tmp_path, text, names, row_numbers):
    path = saved(tmp_path, text)
    assert list(read(path).columns) == names
    assert open_table(path).row_numbers == row_numbers


def test_the_header_can_be_declared(tmp_path):
    assert read(saved(tmp_path, "5,7\n1,2\n"), Reading(header=True)).columns == {"5": [1], "7": [2]}
    assert read(saved(tmp_path, "a\nb\n"), Reading(header=False)).lines == [1, 2]


@pytest.mark.parametrize("lead", [0, 1, 700])
@pytest.mark.parametrize(
    ("row", "words"),
    [("Ulsan,1,200,3.5", "4 cells"), ("Ulsan,1,200,", "4 cells"), ('"Ulsan,1,2', "quote")],
)
def test_a_broken_row_is_named_even_if_its_columns_are_unused(tmp_path, lead, row, words):
    path = saved(tmp_path, HEADER + "Seoul,1,2\n" * lead + row + "\n" + BODY)
    with pytest.raises(FitlineError, match=words) as error:
        read(path, wanted={"city": None})
    assert f"ine {lead + 2} " in str(error.value)


def test_a_dirty_first_row_is_not_taken_for_units(tmp_path):
    with pytest.raises(FitlineError, match="'unknown' on line 2"):
        read(saved(tmp_path, HEADER + "Ulsan,unknown,pending\n" + BODY))


def test_a_hole_in_aligned_columns_is_not_shifted(tmp_path):
    with pytest.raises(FitlineError, match="Line 3"):
        read(saved(tmp_path, "a  b  c\n1  2  3\n4     6\n7  8  9\n"))


def test_quotes_short_rows_and_line_numbers(tmp_path):
    text = 'part,n\n5" pipe,1\n"two\nlines",2\n\n6" pipe\nnail,4\n'
    columns, _, lines = read(saved(tmp_path, text))
    assert columns == {"part": ['5" pipe', "two\nlines", '6" pipe', "nail"], "n": [1, 2, None, 4]}
    assert lines == [2, 3, 6, 7]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"1," * 30_000, "20,000 columns"),
        (b"x" * 2**25, "16 MB"),
        (b"\x89PNG\r\n\x1a\n" + bytes(500), "not text"),
        (b"\x1f\x8bbroken", "Cannot read"),
        (b"PAR1\x15broken", "Parquet"),
        (b"PK\x03\x04broken", "workbook"),
        (b'{"a": 1}\n{"a": ', "JSON Lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_hold_no_table(tmp_path, content, words):
    with pytest.raises(FitlineError, match=words):
        read(saved(tmp_path, content))


@pytest.mark.parametrize("body", ["1,5,2,5\n3,5,4,5\n", "1,200,5\n2,300,7\n3,100,8\n"])
def test_unquoted_commas_in_every_row_are_not_shifted(tmp_path, body):
    with pytest.raises(FitlineError, match="cells on line 2"):
        read(saved(tmp_path, "x,y\n" + body))


def test_a_column_that_starts_with_gaps_needs_no_second_pass(tmp_path):
    table = open_table(saved(tmp_path, "x,pool\n" + "1,NA\n" * 500 + "2,Good\n"))
    assert table.guess({"pool": None})["pool"].type == "label"


@pytest.mark.parametrize(
    ("first", "second", "ending"),
    [
        ("South Total,30,4", "North Total,40,5.5", "Grand Total,70,9.5\n"),
        ("Subtotal,30,", "Subtotal,40,", "\nSource: a survey\n"),
        ("소계,15,4.0", "소계,20,5.5", "합계,17.5,9.5\n"),
        ("Total,30,4", "Total,40,5.5", "Total of all,70,9.5\n\n* In euros\n"),
    ],
)
def test_subtotals_are_skipped(tmp_path, first, second, ending):
    south, north = "Seoul,10,1.5\nBusan,20,2.5\n", "Daegu,35,4.5\nUlsan,5,1\n"
    columns, notes, lines = read(
        saved(tmp_path, f"{HEADER}{south}{first}\n\n{north}{second}\n{ending}")
    )
    assert columns == read(saved(tmp_path, HEADER + south + north)).columns
    assert lines == [2, 3, 6, 7]
    assert "lines 4" in notes


def test_an_unnamed_total_may_hold_a_sum_of_one_term(tmp_path):
    assert read(saved(tmp_path, "city,x,new\nRome,2,0\nBern,3,1\n,5,1\n")).lines == [2, 3]
