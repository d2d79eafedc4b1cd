"""Real files, unchanged, give R's answers; and the same rules hold at predict."""

import csv
import io

import openpyxl
import pytest
from table_reading import saved

import fitline

AMES = "SalePrice ~ `Gr Liv Area` + `Overall Qual` + "
KOREAN = """크기(feet²),방 개수,층 개수,집 연식,"집 가격(1,000달러 기준)"
"2,105",5,1,40,469
"1,325",3,3,30,230
"1,425",3,2,20,300
872,2,1,40,170
"""


@pytest.mark.parametrize(
    ("file", "formula", "r_squared", "term", "coefficient"),
    [
        ("Advertising.csv", "Sales ~ .", 0.897210638179, "TV", 0.045764645455398),
        ("portland.txt", "column_3 ~ .", 0.732945018029, "column_1", 139.2106740176),
        ("winequality-red.csv", "quality ~ .", 0.360551703039, "density", -17.881163832496),
        (
            "auto-mpg.data",
            "column_1 ~ column_4 + column_5",
            0.706375273730,
            "column_4",
            -0.047302863086192,
        ),
        (
            "AmesHousing.csv",
            AMES + "`Lot Frontage` + Neighborhood",
            0.809784088813,
            "Gr Liv Area",
            52.50650715092,
        ),
        (
            "AmesHousing.csv",
            AMES + "poly(`Lot Area`, 2)",
            0.749862446087,
            "Gr Liv Area",
            48.22032613412,
        ),
    ],
)
def test_real_files_match_r(shared, file, formula, r_squared, term, coefficient):
    model = fitline.fit(formula, shared / "real" / file)
    assert model.r_squared == pytest.approx(r_squared, rel=1e-9)
    assert model.coef[[name.strip("`") for name in model.names].index(term)] == pytest.approx(
        coefficient, rel=1e-9
    )


@pytest.mark.parametrize("form", ["utf-8", "cp949", "xlsx"])
def test_the_korean_table(tmp_path, form):
    if form == "xlsx":
        book, path = openpyxl.Workbook(), tmp_path / "집.xlsx"
        for row in csv.reader(io.StringIO(KOREAN)):
            book.active.append([int(cell) if cell.isdigit() else cell for cell in row])
        book.save(path)
    else:
        path = saved(tmp_path, KOREAN.encode(form))
    model = fitline.fit("`집 가격(1,000달러 기준)` ~ `크기(feet²)`", path)
    assert model.coef == pytest.approx([-64.7905017405, 776077 / 3112107])
    assert model.predict({"크기(feet²)": "1,202"}) == pytest.approx([234.9564395])


def test_predict_reads_as_fit_does(tmp_path):
    rows = "".join(
        f"{city};{size},5;{2 * size + 1 + extra}\n"
        for city, extra in [("Seoul", 10), ("SEOUL ", 10), ("Busan", 0)]
        for size in (1, 2, 4)
    )
    model = fitline.fit("price ~ size + city", saved(tmp_path, "City;Size;Price\n" + rows))
    new = saved(tmp_path, 'Offers\n\nsize,city\n"1,000",seoul\n(3),BUSAN\n', "new.csv")
    assert model.predict(new) == pytest.approx([2010, -6])
