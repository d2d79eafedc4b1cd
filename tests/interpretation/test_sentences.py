"""Each sentence quotes the difference between two of the model's own predictions."""

import datetime
import re

import numpy as np
import pytest

import fitline

HOUSE = {"size": 1500.0, "lot": 9000.0, "rooms": 6.0, "building": "conversion"}


def said(model, words):
    """The first change quoted by the one sentence that has these words."""
    (sentence,) = (each for each in model.explain() if words.lower() in each.lower())
    size, direction = re.search(r"being ([\d,.e+-]+)%? (higher|lower)", sentence).groups()
    return float(size.replace(",", "")) * (1 if direction == "higher" else -1)


@pytest.mark.parametrize(
    ("terms", "words", "before", "after"),
    [
        ("rooms + size", "a rise of 1 in rooms", {}, {"rooms": 7}),
        ("log(lot) + rooms", "a rise of 10% in lot", {}, {"lot": 9900}),
        (
            "building + size",
            "building 'duplex' rather than 'conversion'",
            {},
            {"building": "duplex"},
        ),
        ("rooms * building", "Where building is 'conversion', a rise of 1", {}, {"rooms": 7}),
        (
            "rooms * building",
            "Where rooms is 0, having building 'house'",
            {"rooms": 0},
            {"building": "house"},
        ),
        (
            "building + rooms:building",
            "Where building is 'duplex', a rise of 1",
            {"building": "duplex"},
            {"rooms": 7},
        ),
        ("poly(size, 2)", "from 1,000 to 1,500", {"size": 1000}, {"size": 1500}),
        ("size + I(size^2) + log(size)", "from 1,000 to 1,500", {"size": 1000}, {"size": 1500}),
    ],
)
@pytest.mark.parametrize("target", ["price", "log(price)"])
def test_a_sentence_is_a_difference_of_predictions(target, terms, words, before, after):
    model = fitline.fit(f"{target} ~ {terms}", fitline.example())
    first, second = (model.predict(row)[0] for row in (HOUSE | before, HOUSE | before | after))
    expected = second - first if target == "price" else 100 * (second / first - 1)
    assert said(model, words) == pytest.approx(expected, rel=0.006)


def test_an_interaction_is_a_difference_of_differences():
    model = fitline.fit("price ~ rooms * building", fitline.example())
    rows = {"rooms": [5, 6, 5, 6], "building": ["conversion"] * 2 + ["house"] * 2}
    expected = model.predict(rows) @ [1, -1, -1, 1]
    assert said(model, "rooms and having building 'house'") == pytest.approx(expected, rel=0.006)


def test_the_interval_is_the_summarys_and_nothing_is_said_to_cause():
    model = fitline.fit("price ~ rooms", fitline.example(), errors="hc3")
    sentence, caution = model.explain()
    assert "95% interval {:+,.0f} to {:+,.0f}".format(*model.terms().row(1)[-2:]) in sentence
    assert "associated with" in sentence
    assert "left out of the model" in caution
    assert "cause" not in sentence + caution


def test_a_quantile_a_date_and_a_narrow_column_are_put_in_their_own_terms():
    random = np.random.default_rng(0)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(200)]
    share = random.uniform(0, 0.05, 200)
    table = {"when": days, "share": share, "y": np.arange(200) + 1000 * share + random.random(200)}
    model = fitline.fit("y", table, loss="quantile:0.9")
    assert said(
        model, "1 day in when is associated with the 90th percentile of y"
    ) == pytest.approx(1, 0.01)
    assert said(model, "a rise of 0.001 in share") == pytest.approx(1, 0.01)


def test_unused_columns_are_said_to_be_so():
    X = np.random.default_rng(0).normal(size=(50, 2))
    assert "'x3' was dropped" in fitline.fit(X[:, [0, 1, 0]], X.sum(axis=1)).explain()[2]
    assert "weight of zero" in fitline.fit(X, X[:, 0], penalty=fitline.Lasso(0.3)).explain()[1]
