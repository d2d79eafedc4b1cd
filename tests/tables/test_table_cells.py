"""What the text of a cell means."""

import itertools
import unicodedata
from datetime import date

import pytest
from table_reading import read, saved

from fitline import FitlineError
from fitline.tables import Reading, as_cell, match_level, merge_spellings, open_table


def days(*day):
    return (date(*day) - date(1970, 1, 1)).days


def column(folder, cells, separator="\t", reading=None, type=None):
    text = "".join(f'{n}{separator}"{cell}"\n' for n, cell in enumerate(cells))
    path = saved(folder, f"n{separator}x\n{text}")
    return read(path, reading, {"x": type}).columns["x"]


@pytest.mark.parametrize("repeats", [1, 150], ids=["few", "many"])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,105", "7"], [1234.5, 2105, 7]),
        (["1.234,5", "2.105", "7"], [1234.5, 2105, 7]),
        (["0,125", "2,105"], [0.125, 2.105]),
        (["1\u00a0234,5", "1\u202f000", "1'000"], [1234.5, 1000, 1000]),
        (["12,34,567", "1"], [1234567, 1]),
        (["$1,200.50", "-$3", "$-4", "($5)", "$(6)", "7"], [1200.5, -3, -4, -5, -6, 7]),
        (["12,5 €", "-3 €"], [12.5, -3]),
        (["5%", "12.5 %"], [0.05, 0.125]),
        (["−3", "4-", "(5.5)", "+6", " 7 ", "１２"], [-3, -4, -5.5, 6, 7, 12]),
        (["1,5e3", "2E-1"], [1500, 0.2]),
        (["12 kg", "1.5kg"], [12, 1.5]),
        (["84 m²", "59.5m2"], [84, 59.5]),
        (["yes", "No", "TRUE", "false", "NA"], [1, 0, 1, 0, None]),
        (["1", "", "NA", "n/a", "?", "-", "#N/A", "NULL", "None"], [1] + [None] * 8),
        (["Attchd", "NA", "None", "n/a", "Nan"], ["Attchd", "NA", "None", None, "Nan"]),
        (["+", "-"], ["+", "-"]),
        (["1Story", "2Story"], ["1Story", "2Story"]),
        (["31/01/2024", "01/02/2024"], [days(2024, 1, 31), days(2024, 2, 1)]),
        (["1/31/24", "2/1/99"], [days(2024, 1, 31), days(1999, 2, 1)]),
        (
            ["2024-01-31", "2024/1/31", "31 Jan 2024", "January 31st, 2024", "2024년 1월 31일"],
            [days(2024, 1, 31)] * 5,
        ),
        (
            ["1970-01-02T06:00:00Z", "1970-01-02 6:00 PM", "1970-01-02 09:00:00+09:00"],
            [1.25, 1.75, 1],
        ),
    ],
)
def test_spellings(tmp_path, cells, values, repeats):
    assert column(tmp_path, cells * repeats) == values * repeats


@pytest.mark.parametrize("lead", [0, 600], ids=["early", "late"])
@pytest.mark.parametrize(
    ("usual", "odd", "words"),
    [
        ("1.5", "about 7", "not a number"),
        ("1.5", "2024-01-05", "not a number"),
        ("1.5", "2,5", "decimal mark"),
        ("12", "2,105", "--decimal"),
        ("$5", "€5", r"in \$"),
        ("5 m2", "7 m3", "in m²"),
        ("5%", "7", "in %"),
        ("5", "7 kg", "no unit"),
        ("5", "1.2 M", "not a number"),
        ("2024-01-05", "2024-02-30", "not a date"),
        ("2024-01-05", "01/02/2024", "day or its month"),
        ("31/01/2024", "01/31/2024", "day first"),
    ],
)
def test_an_odd_cell_is_named_wherever_it_stands(tmp_path, usual, odd, words, lead):
    with pytest.raises(FitlineError, match=words) as error:
        column(tmp_path, [usual] * lead + [odd] + [usual] * 5)
    assert f"'x' has '{odd}' on line {lead + 2} of t.csv" in str(error.value)


@pytest.mark.parametrize(
    ("usual", "last", "first_value", "last_value"),
    [
        ("1.234", "1,5", 1234, 1.5),
        ("2,105", "1.5", 2105, 1.5),
        ("01/02/2024", "13/02/2024", days(2024, 2, 1), days(2024, 2, 13)),
        ("NA", "Gravel", "NA", "Gravel"),
        ("yes", "maybe", "yes", "maybe"),
    ],
)
def test_the_last_cell_can_settle_a_column(tmp_path, usual, last, first_value, last_value):
    assert column(tmp_path, [usual] * 600 + [last]) == [first_value] * 600 + [last_value]


def test_a_wordy_head_does_not_make_labels_of_numbers(tmp_path):
    with pytest.raises(FitlineError, match="'unknown' on line 2"):
        column(tmp_path, ["unknown"] * 300 + list(range(100)), reading=Reading(header=True))


def test_who_decides_what_2105_means(tmp_path):
    assert column(tmp_path, ["2,105"], ",") == [2105]
    assert column(tmp_path, ["2,105"], ";", Reading(decimal=",")) == [2.105]
    assert read(saved(tmp_path, "a;b\n2,105;1,5\n")).columns["a"] == [2.105]
    assert read(saved(tmp_path, "a;b\n2,105;1.5\n")).columns["a"] == [2105]
    assert read({"a": "2,105"}).columns["a"] == [2105]
    assert as_cell("2,105", "number") == 2105
    for cell in ("2,105", "2.105"):
        with pytest.raises(FitlineError, match=r"--decimal.*Reading\(decimal"):
            column(tmp_path, [cell], ";")


def test_a_late_thousands_point_follows_the_other_columns(tmp_path):
    path = saved(tmp_path, "a\tb\n" + "7\t1,5\n" * 600 + "1.234\t2,5\n")
    assert read(path, wanted={"a": None}).columns["a"][-1] == 1234


def test_numbers_as_labels_have_one_spelling(tmp_path):
    assert column(tmp_path, ["3", "3.0", "007", "NA"], type="label") == ["3", "3", "007", None]
    for value in (3, 3.0, "3"):
        assert read({"x": value}, wanted={"x": "label"}).columns["x"] == ["3"]
    assert read({"x": "NA"}, wanted={"x": "label"}).columns["x"] == ["NA"]


@pytest.mark.parametrize("text", ["abc", "01/02/2024", "12 kg"])
@pytest.mark.parametrize("type", ["number", "date"])
def test_an_unclear_argument_is_refused(text, type):
    with pytest.raises(FitlineError, match=text):
        as_cell(text, type)


def test_spellings_merge_in_any_order():
    zurich = unicodedata.normalize("NFD", "Zürich")
    expected = {"Seoul": "Seoul", "SEOUL": "Seoul", "seoul ": "Seoul"}
    expected |= {zurich: "Zürich", "Zürich": "Zürich"}
    for order in itertools.permutations(expected):
        levels, notes = merge_spellings("city", list(order), None)
        assert levels == expected
        assert "SEOUL" in notes[0]
    assert match_level(" sEOUL".upper(), ["Busan", "Seoul"], None) == "Seoul"
    assert match_level("SEOUL", ["Seoul"], "keep") is None


@pytest.mark.parametrize("pair", [["Aa", "AA"], ["kWh", "KWh"], ["m", "M"]])
def test_case_that_may_carry_meaning_is_asked_about(pair):
    with pytest.raises(FitlineError, match=r'C\(x, case="keep"\)'):
        merge_spellings("x", pair, None)
    assert len(set(merge_spellings("x", pair, "keep")[0].values())) == 2
    assert len(set(merge_spellings("x", pair, "ignore")[0].values())) == 1
    assert match_level(pair[0], pair[1:], None) is None


def test_column_names_match_loosely_where_that_is_clear():
    table = open_table({"Lot  Area ": 1, "ab": 1, "AB": 1})
    assert table.find("lot area") == "Lot  Area "
    assert table.find("AB") == "AB"
    with pytest.raises(FitlineError, match="could be any"):
        table.find("Ab")
    with pytest.raises(FitlineError, match="Did you mean 'Lot"):
        table.find("lot aera")
