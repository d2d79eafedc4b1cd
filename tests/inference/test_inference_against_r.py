"""Errors, tests, VIF and influence against R's answers, which r_answers.R makes.

Each table has gaps, also among its clusters, a dependent column and a category with one row.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fitline

ANSWERS = json.loads(Path(__file__).with_name("r_answers.json").read_text())
FORMULA = "y ~ a + b + total + c + label"
DIGITS = 1e-9


def ames(shared):
    raw = pl.read_csv(shared / "real/AmesHousing.csv", null_values="NA", infer_schema_length=None)
    is_single = pl.col("Neighborhood") == "Landmrk"
    return raw.select(
        y="SalePrice",
        a="1st Flr SF",
        b="2nd Flr SF",
        c="Mas Vnr Area",
        label=pl.when(is_single).then(pl.lit("Single")).otherwise("Bldg Type"),
        cluster="Garage Yr Blt",
    )


def cars(shared):
    cells = np.genfromtxt(shared / "real/auto-mpg.data", usecols=range(8))
    number = np.arange(1, len(cells) + 1)
    columns = dict(zip("yabc", cells.T[[0, 2, 5, 3]], strict=True))
    columns["label"] = np.where(number == 2, "Single", [f"O{cell:.0f}" for cell in cells[:, 7]])
    columns["cluster"] = np.where(number % 50 == 0, np.nan, cells[:, 6])
    return pl.DataFrame(columns, nan_to_null=True)


@pytest.fixture(scope="module", params=ANSWERS)
def case(request, shared):
    table = (ames if request.param.startswith("ames") else cars)(shared).with_columns(
        total=pl.col("a") + pl.col("b"), w=(pl.int_range(pl.len()) + 1) % 11 / 2
    )
    return table, "w" if "weighted" in request.param else None, ANSWERS[request.param]


@pytest.mark.parametrize("errors", ANSWERS["ames"]["errors"])
def test_errors_and_joint_tests(case, errors):
    table, weights, answers = case
    expected = answers["errors"][errors]
    model = fitline.fit(FORMULA, table, weights=weights, errors=errors)
    has_error = ~np.isnan(model.std_err)
    without = ["total", "label[Single]"] if errors in ("hc2", "hc3") else ["total"]
    assert list(np.array(model.names)[~has_error]) == without
    assert any("no standard error" in note for note in model.notes) == (len(without) == 2)
    assert_allclose(model.std_err[has_error], expected["std_err"], DIGITS)
    assert_allclose(model.p_value[has_error], expected["p_value"], 1e-8)
    for name, hypothesis in (("label", "label"), ("equations", "a = b, 2 * c - a = 1")):
        test = model.test(hypothesis)
        assert_allclose(test.statistic, expected[name][0], DIGITS)
        assert_allclose(test.p_value, expected[name][1], 1e-8, 1e-300)


def test_vif(case):
    table, weights, answers = case
    vif = fitline.fit(FORMULA, table, weights=weights).vif
    assert np.isnan(vif.pop("total"))
    assert_allclose(list(vif.values()), answers["vif"], DIGITS)


def test_influence(case):
    table, weights, answers = case
    found = fitline.fit(FORMULA, table, weights=weights).influence(table)
    for name in found.columns:
        assert_allclose(
            found[name][answers["influence"]["row"]], answers["influence"][name], DIGITS
        )
    unused = table["c"].is_null() | ((table["w"] == 0) & bool(weights))
    assert found["leverage"].is_null().equals(unused)
    assert found.filter(table["label"] == "Single").rows() == [(1.0, None, None)]


def test_influence_leaves_out_rows_with_no_cluster(case):
    table, weights, _ = case
    known = table["cluster"].is_not_null()
    found = fitline.fit(FORMULA, table, weights=weights, errors="cluster:cluster").influence(table)
    expected = fitline.fit(FORMULA, table.filter(known), weights=weights)
    assert_allclose(found.filter(known), expected.influence(table.filter(known)), 1e-8)
    assert found.filter(~known)["leverage"].is_null().all()


def test_comparison(case):
    table, weights, answers = case
    expected = answers["comparison"]
    small = fitline.fit("y ~ a + c", table, weights=weights)
    found = fitline.compare(small, fitline.fit(FORMULA, table, weights=weights)).models
    assert_allclose([model.aic for model in found], expected["aic"], DIGITS)
    assert_allclose([model.bic for model in found], expected["bic"], DIGITS)
    assert_allclose(found[1].test.statistic, expected["f"], DIGITS)
    robust = fitline.compare(fitline.fit(FORMULA, table, weights=weights, errors="hc1"), small)
    assert_allclose(robust.models[1].test.statistic, expected["hc1_f"], DIGITS)
