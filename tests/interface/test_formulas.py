import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fitline


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    numbers = {
        name: random.uniform(1, 5, 120)
        for name in ("y", "a", "b", "c", "lot area", "Solar.R", "크기")
    }
    labels = {
        "g": random.choice(["pear", "fig", "quince"], 120),
        "h": random.choice(["no1", "no2"], 120),
    }
    return pd.DataFrame(numbers | labels | {"k": random.choice([2, 10, 9], 120)})


@pytest.mark.parametrize(
    "terms",
    [
        "a + b",
        "a * b - 1",
        "(a + b + c)^2 - a:c",
        "g",
        "0 + g + h",
        "g * h",
        "a * g",
        "a + a:g",
        "a:g",
        "a * g * h",
        "g + g:h",
        "C(k) + log(a) + exp(b)",
        "center(a) + scale(b):g",
        "I(a * b - c / 2) + `lot area`",
        "1",
    ],
)
def test_the_design_spans_what_formulaic_builds(table, terms):
    design = np.asarray(formulaic.model_matrix(terms, table), dtype=float)
    model = fitline.fit(f"y ~ {terms}", table)
    assert len(model.names) == design.shape[1]
    assert_allclose(model.predict(table), design @ np.linalg.lstsq(design, table.y)[0])


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("a:b + g + log(c)", ["g[pear]", "g[quince]", "log(c)", "a:b"]),
        ('C(g, ref="pear")', ["g[fig]", "g[quince]"]),
        ("C(k)", ["k[9]", "k[10]"]),
        ("C(k, ref=10) + a:k", ["k[2]", "k[9]", "a:k"]),
        ("poly(a, 2) * h", ["a", "a^2", "h[no2]", "a:h[no2]", "a^2:h[no2]"]),
        ("Solar.R + 크기 + `lot area`", ["Solar.R", "크기", "lot area"]),
        (". - g - h - k - Solar.R - 크기 - `lot area`", ["a", "b", "c"]),
        ("I(-a^2 - (b - c))", ["I(-a^2 - (b - c))"]),
    ],
)
def test_names(table, terms, names):
    assert fitline.fit(f"y ~ {terms}", table).names == ["intercept", *names]


def test_functions_compute_what_they_say(table):
    terms = "log1p(a) + sqrt(b) + abs(c - 3) + scale(log(a)) + I(2^-b) + poly(center(c), 2)"
    a, b, c = table.a, table.b, table.c
    scaled = (np.log(a) - np.log(a).mean()) / np.log(a).std(ddof=1)
    X = np.c_[np.log1p(a), np.sqrt(b), abs(c - 3), scaled, 2**-b, c - c.mean(), (c - c.mean()) ** 2]
    assert_allclose(
        fitline.fit(f"y ~ {terms}", table).coef, fitline.fit(X, table.y).coef, rtol=1e-8
    )


def test_integer_products_do_not_wrap():
    big = np.array([1, 2, 3, 5]) * 4_000_000_000
    assert fitline.fit(
        "y ~ 0 + a:b", {"a": big, "b": big, "y": 2.0 * big * big}
    ).coef == pytest.approx([2])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + solar.rr", r"Solar\.R.*\n  y ~ a \+ solar.rr\n          \^{8}"),
        ("y ~ a^2", r"I\(a\^2\)"),
        ("y ~ lot area", "backticks.*`lot area`"),
        ("y ~ 크기 + + a", r"\n  y ~ 크기 \+ \+ a\n {13}\^"),
        ("y ~ __import__('os').system('ls')", "Unknown function '__import__'"),
        ("y ~ lgo(a)", "Did you mean 'log'"),
        ("y ~ (a + b", r"Expected '\)'"),
        ("y ~ `a", "never closed"),
        ("y ~ a / b", r"I\(a / b\)"),
        ("y ~ y + a", "both sides"),
        ("y ~ 0", "Nothing is left"),
        ("y ~ log(g)", "'g' holds text"),
        ("g ~ a", "classification"),
        ("y ~ C(g, ref='peer')", "Did you mean 'pear'"),
        ("y ~ poly(a, 1000)", "from 1 to 30"),
        ("y ~ " + "(" * 5000 + "a", "nests"),
        ("y ~ I(" + "a + " * 5000 + "a)", "nests"),
        ("", "Expected a column"),
    ],
    ids=lambda text: text[:20],
)
def test_errors_point_at_the_cause(table, formula, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.fit(formula, table)


def test_a_model_gives_back_a_formula_that_parses(table):
    model = fitline.fit('y ~ 0 + log(`lot area`) + C(k, ref="9") * Solar.R + poly(크기, 2)', table)
    assert_allclose(fitline.fit(model.formula, table).coef, model.coef)
