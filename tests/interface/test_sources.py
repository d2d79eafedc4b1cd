import gzip

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fitline

FORMULA = "price ~ size + log(lot) + building * center(built)"


@pytest.fixture(scope="module")
def houses():
    return pl.read_csv(fitline.example())


def saved(frame, path):
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    else:
        text = frame.write_csv(separator="\t" if path.suffix == ".tsv" else ",").encode()
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def split_by_label(frame, folder):
    for number, part in enumerate(frame.partition_by("building")):
        saved(part, folder / f"part-{number}.csv")
    return str(folder / "part-*.csv")


SOURCES = {
    "lazy": lambda frame, _: frame.lazy(),
    "pandas": lambda frame, _: frame.to_pandas(),
    "categories": lambda frame, _: frame.to_pandas().astype({"building": "category"}),
    "arrow": lambda frame, _: frame.to_arrow(),
    "dict": lambda frame, _: frame.to_dict(as_series=False),
    "glob": split_by_label,
    **{
        suffix: lambda frame, folder, suffix=suffix: saved(frame, folder / f"houses.{suffix}")
        for suffix in ("csv", "tsv", "csv.gz", "parquet")
    },
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_one_answer(houses, source, tmp_path):
    expected, model = (
        fitline.fit(FORMULA, houses),
        fitline.fit(FORMULA, SOURCES[source](houses, tmp_path)),
    )
    assert model.names == expected.names
    assert_allclose([model.coef, model.std_err], [expected.coef, expected.std_err], rtol=1e-10)


def test_a_label_and_a_decimal_in_the_last_row(tmp_path):
    rows = 900_000
    x, y = np.arange(rows) % 97, np.arange(rows) % 89 + np.arange(rows) % 97
    frame = pl.DataFrame({"x": x, "city": np.array(["Seoul", "Daejeon"])[x % 2], "y": y})
    path = saved(frame, tmp_path / "late.csv")
    with path.open("a") as file:
        file.write("2.5,Busan,7.25\n")
    model, others = fitline.fit("y", path), fitline.fit("y", frame)
    assert model.names == ["intercept", "x", "city[Daejeon]", "city[Seoul]"]
    assert model.coef[1] == pytest.approx(others.coef[1], rel=1e-10)
    assert model.predict({"x": 2.5, "city": "Busan"}) == pytest.approx([7.25])


def test_a_frame_of_features_keeps_its_names(houses):
    features = houses.select("size", "building").to_pandas()
    model = fitline.fit(features, houses["price"])
    assert_allclose(model.coef, fitline.fit("price ~ size + building", houses).coef)
    assert model.names[1] == "size"


def test_fill_uses_the_commonest_category():
    table = {"g": ["pear", "fig", "pear", None, "fig", "pear"], "y": [1, 5, 2, 6, 7, 3]}
    model = fitline.fit("y", table, missing="fill")
    assert_allclose(model.predict({"g": [None, "fig"]}), [3, 6])


@pytest.mark.parametrize("rows", [200, 100_000])
def test_an_id_column_is_refused_by_name(rows):
    table = {"ticket": [f"t{row}" for row in range(rows)], "y": np.arange(rows) % 7}
    with pytest.raises(fitline.FitlineError, match=r"'ticket'.*- ticket"):
        fitline.fit("y", table)


@pytest.mark.parametrize(
    ("X", "y", "settings", "message"),
    [
        ([[1], [2]], [1, 2, 3], {}, "each of the 2 rows"),
        ([["a"], ["b"]], [1, 2], {}, "real numbers"),
        ([[1, 2], [3]], [1, 2], {}, "rectangular"),
        ([1j, 2j], [1, 2], {}, "real numbers"),
        (np.empty((0, 2)), [], {}, "no rows"),
        (np.ones((3, 9000)), [1, 2, 3], {}, "9,000 columns"),
        ([1, 2], [1, 2], {"weights": "w"}, "no column 'w'"),
        ([1, 2], [1, 2], {"loss": "l7"}, "Unknown loss"),
        ([1, 2], [1, 2], {"missing": "skip"}, "drop"),
        ({"y": [1, 2]}, "y ~ 1", {}, "formula comes first"),
        ("y", {"y": [1, 2]}, {"weights": [1, 2, 3]}, "2 rows, but 3"),
    ],
)
def test_bad_arguments(X, y, settings, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.fit(X, y, **settings)


def test_a_dot_leaves_out_an_empty_column(tmp_path):
    (path := tmp_path / "data.csv").write_text("x,remarks,y\n1,,3\n2,,5\n4,,9\n")
    with pytest.warns(fitline.FitlineWarning, match="'remarks': it is empty"):
        assert_allclose(fitline.fit("y", path).coef, [1, 2])
    with pytest.raises(fitline.FitlineError, match="3 in 'remarks'"):
        fitline.fit("y ~ x + remarks", path)
