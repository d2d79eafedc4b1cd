"""Every format and kind of frame gives the same table, and predictions go back out."""

import csv
import gzip
import io
import pickle
import sys
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from table_reading import read, saved

from fitline import FitlineError
from fitline.tables import Reading, open_table, output, write_table

FRAME = pl.DataFrame(
    {
        "x": [0.1234567890123456, None, 1e-12],
        "city": ["Seoul", "NA", None],
        "sold": [date(1970, 1, 2), date(1970, 2, 1), None],
        "lift": [True, False, True],
    }
)
VALUES = FRAME.to_dict(as_series=False) | {"sold": [1, 31, None], "lift": [1, 0, 1]}


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


@pytest.mark.parametrize("format", ["csv", "parquet", "ipc", "ipc_stream", "ndjson", "json"])
def test_formats_are_known_by_content(tmp_path, format):
    path = tmp_path / "data [1]"
    getattr(FRAME, f"write_{format}")(path)
    assert read(path).columns == VALUES


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.lazy,
        pl.DataFrame.to_arrow,
        pl.DataFrame.to_pandas,
        pl.DataFrame.to_dicts,
        lambda frame: frame.to_dict(as_series=False),
        lambda frame: frame.to_pandas().convert_dtypes(),
        lambda frame: frame.to_pandas().astype({"city": "category"}),
        lambda frame: frame.to_pandas().astype({"city": "string[python]"}),
        lambda frame: frame.to_pandas().astype(object),
        lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
        lambda frame: frame.cast({"city": pl.Categorical}),
        lambda frame: frame.cast(pl.String),
    ],
)
def test_frames(convert):
    assert read(convert(FRAME)).columns == VALUES


@pytest.mark.parametrize("wrap", [dict, pl.DataFrame, lambda d: pd.DataFrame(d, copy=False)])
def test_numeric_columns_are_not_copied(wrap):
    x = np.arange(1000.0)
    table = open_table(wrap({"x": x}))
    (batch,) = table.batches(table.guess({"x": None}))
    assert np.shares_memory(batch.frame["x"].to_numpy(), x)


def test_times_count_days_in_any_unit():
    noon = np.array(["1970-01-02T12:00"], "datetime64[m]")
    zoned = pd.Series(pd.to_datetime(["1970-01-02 21:00+09:00"]))
    data = {"a": noon, "b": noon.astype("M8[ns]"), "c": zoned, "d": [datetime(1970, 1, 2, 12)]}
    assert read(data).columns == dict.fromkeys("abcd", [1.5])  # noqa: RUF024


@pytest.mark.parametrize(
    ("data", "reading", "words"),
    [
        ({"a": [1], "b": [1, 2]}, None, "same length"),
        ({"a": [[1], [2]]}, None, "Column 'a'"),
        ({"a": np.ones((2, 2))}, None, "Column 'a'"),
        ({"a": [1, 2, "x"]}, None, "'x' on row 3"),
        ({}, None, "no columns"),
        (5, None, "Give a path"),
        ("no such.csv", None, "no file"),
        (".", None, "folder"),
        ({"a": 1}, Reading(sheet=1), "leave out --sheet"),
        (__file__, Reading(sheet=1), "leave out --sheet"),
    ],
)
def test_unusable_input(data, reading, words):
    with pytest.raises(FitlineError, match=words):
        read(data, reading)


@pytest.mark.parametrize("field", ["encoding", "separator", "decimal", "header"])
def test_unusable_options(field):
    with pytest.raises(FitlineError, match=rf"Reading\({field}"):
        Reading(**{field: "nonsense"})


def test_a_workbook_keeps_every_digit_and_its_row_numbers(tmp_path):
    rows = [[], ["Sales"], *([None, *row] for row in [FRAME.columns, *FRAME.rows()])]
    columns, _, lines = read(workbook(tmp_path, sales=rows))
    assert columns == VALUES
    assert lines == [4, 5, 6]


def test_a_workbook_mixes_stored_numbers_with_text(tmp_path):
    rows = [["id", "x"], ["007", 1.234], ["a", "2,105"], ["b", "n/a"], ["Total", 2106.234]]
    columns = read(workbook(tmp_path, sales=rows)).columns
    assert columns == {"id": ["007", "a", "b"], "x": [1.234, 2105, None]}


def test_a_workbook_with_subtotals(tmp_path):
    rows = [["year", "x"], [2020, 1.5], [2020, -1.5], ["2020 Total", 0], [2021, 2], [2021, 5]]
    rows += [["2021 Total", 7], ["Grand Total", 7]]
    columns, notes, lines = read(workbook(tmp_path, sales=rows))
    assert columns == {"year": [2020, 2020, 2021, 2021], "x": [1.5, -1.5, 2, 5]}
    assert lines == [2, 3, 5, 6]
    assert "rows 4, 7 and 8" in notes


def test_sheets(tmp_path):
    path = workbook(tmp_path, notes=[["about"], ["us"]], sales=[["x", "y"], [1, 2], [3, 4], [5, 7]])
    assert "sheet 'sales'" in read(path).notes
    for sheet in ("Notes", 1, "1"):
        assert read(path, Reading(sheet=sheet)).columns == {"about": ["us"]}
    with pytest.raises(FitlineError, match="'notes' and 'sales'"):
        read(path, Reading(sheet=3))


def test_several_files_are_matched_by_name_and_split_into_parts(tmp_path):
    saved(tmp_path, "x\ty\n2,105\t1\n", "a.csv")
    saved(tmp_path, gzip.compress(b"Y\tX\n2\t1,5\n"), "b.csv")
    table, wanted = open_table(tmp_path / "*.csv"), {"x": None, "y": None}
    first, second = pickle.loads(pickle.dumps(table.parts()))
    census = pickle.loads(pickle.dumps(first.census(wanted) + second.census(wanted)))
    kinds = table.settle(census, wanted)
    assert [b.frame.rows() for b in table.batches(kinds, keep_input=True)] == [
        [(2.105, 1)],
        [(1.5, 2)],
    ]
    inputs = pl.concat(batch.input for batch in table.batches(kinds, keep_input=True))
    assert inputs.to_dict(as_series=False) == {"x": ["2,105", "1,5"], "y": ["1", "2"]}


def test_standard_input_is_spooled_and_then_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,2\n")))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert read("-").columns == {"x": [1], "y": [2]}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "parquet", "xlsx"])
def test_output_reads_back(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    assert write_table(path, [FRAME[:1], FRAME[1:]]) == 3
    assert read(path).columns == VALUES


def test_text_never_becomes_a_formula(tmp_path):
    frame = pl.DataFrame({"=h": ["=1+1", "@a", "+a", "-2+3", "-2.5", "007"]})
    write_table(tmp_path / "o.csv", [frame])
    cells = [cell for (cell,) in csv.reader((tmp_path / "o.csv").read_text().splitlines())]
    assert cells == ["'=h", "'=1+1", "'@a", "'+a", "'-2+3", "-2.5", "007"]
    write_table(tmp_path / "o.xlsx", [frame])
    column = openpyxl.load_workbook(tmp_path / "o.xlsx").active["A"]
    assert [cell.value for cell in column] == ["=h", "=1+1", "@a", "+a", "-2+3", -2.5, "007"]
    assert "f" not in {cell.data_type for cell in column}


def test_a_refused_write_leaves_the_old_file(tmp_path, monkeypatch):
    path = saved(tmp_path, "old", "o.xlsx")
    with pytest.raises(FitlineError, match="also the input"):
        write_table(tmp_path / "." / "o.xlsx", [FRAME], [path])
    with pytest.raises(FitlineError, match=r"\.parquet"):
        write_table(tmp_path / "o.pdf", [FRAME])
    monkeypatch.setattr(output, "EXCEL_ROWS", 6)
    with pytest.raises(FitlineError, match="at most 6 rows"):
        write_table(path, [FRAME, FRAME])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["", "*", "^a$"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_names_that_polars_takes_for_patterns(tmp_path, name, suffix):
    for cells, values in [(["1,5"], [1.5]), ([date(1970, 1, 2)], [1]), (["a"], ["a"])]:
        frame = pl.DataFrame({"b": [2], name: cells})
        assert read(frame).columns == {"b": [2], name: values}
        write_table(tmp_path / f"o.{suffix}", [frame])
        assert list(read(tmp_path / f"o.{suffix}").columns.values()) == [[2], values]


def test_json_lines_from_windows(tmp_path):
    assert read(saved(tmp_path, '\ufeff{"a": 1}\r\n{"a": 2.5}\r\n')).columns == {"a": [1, 2.5]}
