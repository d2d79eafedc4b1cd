"""Grouped fits against separate fits, and against exact arithmetic."""

import datetime
import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import fitline
from fitline import FitlineError, FitlineWarning, fit_groups


def sample(rows=600, groups=12, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    g = random.integers(groups, size=rows)
    a, b = random.standard_normal((2, rows))
    y = g + (1 + g % 3) * a - b + noise * random.standard_normal(rows)
    extras = {"w": random.integers(1, 5, rows), "c": random.choice(["p", "q", "r"], rows)}
    return pl.DataFrame({"g": g, "a": a, "b": b, "y": y, **extras})


def assert_separate(formula, frame, by="g", found=None, **settings):
    found = fit_groups(formula, frame, by, **settings) if found is None else found
    fits = found.partition_by(by, as_dict=True)
    for key, rows in frame.partition_by(by, as_dict=True).items():
        model, ours = fitline.fit(formula, rows, **settings), fits[key]
        assert ours["term"].to_list() == model.names
        size = np.nanmax(np.abs(model.coef))
        np.testing.assert_allclose(ours["coef"], model.coef, 1e-10, 1e-14 * size)
        # Residuals below the last digit of the largest term are measured to fewer digits.
        is_visible = model.residual_sd > 2.0**-52 * size
        np.testing.assert_allclose(ours["std_err"], model.std_err, 1e-10 if is_visible else 1e-8)
    return found


@pytest.mark.parametrize(
    "formula", ["y ~ a + b", "y ~ 0 + a + b", "y ~ a * c + poly(b, 3)", "y ~ 1"]
)
@pytest.mark.parametrize("weights", [None, "w", fitline.Counts("w")])
def test_groups_equal_separate_fits(formula, weights):
    found = assert_separate(formula, sample(), weights=weights)
    assert found.columns == ["g", "term", "coef", "std_err", "note"]
    assert found["g"].is_sorted()
    assert found["note"].null_count() == found.height


@pytest.mark.parametrize("seed", range(24))
def test_any_offsets_scales_and_group_sizes(seed):
    random = np.random.default_rng(seed)
    frame = sample(100, 14, 10.0 ** -random.integers(0, 10), seed).with_columns(
        a=pl.col("a") + (pl.col("g") % 3) * 10.0 ** random.integers(0, 10),
        b=pl.col("a") + pl.col("b") * 10.0 ** -random.integers(0, 9),
        y=pl.col("y") * 10.0 ** random.integers(-20, 20),
    )
    assert_separate("y ~ a + b", frame, weights="w" if seed % 2 else None, intercept=seed % 3 > 0)


def test_timestamps_match_exact_arithmetic():
    frame = sample(90, 3, 1e-3).with_columns(
        a=pl.col("a") + 1.7e9 + pl.col("g") * 1e8, y=pl.col("y") + pl.col("b")
    )
    found = fit_groups("y ~ a", frame, "g")
    for (key,), rows in frame.partition_by("g", as_dict=True).items():
        x, y = (np.array([Fraction(v) for v in rows[name]]) for name in "ay")
        dx, dy = x - x.mean(), y - y.mean()
        slope = dx @ dy / (dx @ dx)
        variance = (dy @ dy - slope * (dx @ dy)) / (len(x) - 2) / (dx @ dx)
        ours = found.filter(g=key)
        np.testing.assert_allclose(
            ours["coef"], [float(y.mean() - slope * x.mean()), float(slope)], 1e-11
        )
        assert ours["std_err"][1] == pytest.approx(float(variance) ** 0.5, rel=1e-11)


@pytest.mark.parametrize(("name", "degree"), [("filip", 10), ("wampler1", 5), ("wampler5", 5)])
def test_nist_polynomials_keep_their_digits(shared, name, degree):
    rows = pl.read_csv(shared / "nist" / f"{name}.csv", infer_schema_length=None)
    both = pl.concat([rows.with_columns(g=0), rows.reverse().with_columns(g=1)])
    assert_separate(f"y ~ poly(x, {degree})", both)


def test_degenerate_groups_get_notes_and_the_rest_are_fitted():
    g = pl.col("g")
    frame = sample().with_columns(
        a=pl.when(g == 0).then(0.1).otherwise("a"),
        b=pl.when(g == 1).then(3 * pl.col("a") + 1).otherwise("b"),
        y=pl.when(g == 5).then(2 * pl.col("a")).otherwise("y"),
    )
    frame = frame.filter(~g.is_in([2, 3, 4]) | (pl.int_range(pl.len()).over("g") < g - 1))
    with pytest.warns(FitlineWarning, match="5 of 12 groups"):
        found = fit_groups("y ~ a + b", frame, "g")
    assert_separate("y ~ a + b", frame, found=found)
    notes = dict(found.select("g", "note").rows())
    assert "Dropped 'a'" in notes[0]
    assert "Dropped 'b'" in notes[1]
    assert "only 1 row" in notes[2]
    assert "only 3 rows" in notes[4]
    assert notes[6] is None


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_may_overflow_or_underflow(scale):
    factor = pl.when(pl.col("g") < 3).then(scale).otherwise(1.0)
    assert_separate("y ~ a + b", sample().with_columns(pl.col("a", "y") * factor))


def test_a_group_without_usable_rows_keeps_its_place():
    frame = sample().with_columns(a=pl.when(pl.col("g") != 4).then("a"))
    found = fit_groups("y ~ a", frame, "g")
    assert found["g"].unique(maintain_order=True).to_list() == list(range(12))
    assert found.filter(g=4)["note"].str.starts_with("Not fitted").all()
    assert_separate("y ~ a", frame.drop_nulls(), found=found)


@pytest.mark.parametrize("formula", ["y ~ a + c", "y ~ a * c", "y ~ 0 + c * a"])
@pytest.mark.parametrize("noise", [1.0, 1e-7])
def test_a_group_without_the_reference_category_takes_its_first(formula, noise):
    frame = sample(noise=noise).filter((pl.col("g") > 1) | (pl.col("c") != "p"))
    frame = frame.with_columns(y=pl.col("y") + pl.col("b"), w=pl.col("w") / 7)
    found = fit_groups(formula, frame, "g", weights="w")
    assert_separate(formula, frame, found=found.drop_nulls("coef"), weights="w")
    assert "reference" in found["note"][0]


KEYS = [
    pl.Series([datetime.timedelta(minutes=minutes) for minutes in (5, 1, 90)]),
    pl.Series([-100, 100, 5], dtype=pl.Int8),
    pl.Series([2**64 - 1, 2**64 - 2, 2**64 - 3], dtype=pl.UInt64),
    pl.Series([2**62, 2**62 + 1, None]),
    pl.Series([3, 10**9, None], dtype=pl.Int32),
    pl.Series([0.5, -1.25, 3.0]),
    pl.Series([True, False, None]),
    pl.Series(["007", "7", "8"]),
    pl.Series(["b", "a", "NA"], dtype=pl.Categorical),
    pl.Series(["low", "high", "low"], dtype=pl.Enum(["low", "high"])),
    pl.Series([datetime.date(2024, 1, day) for day in (3, 1, 2)]),
    pl.Series([0, 10**18, 10**18 + 1001]).cast(pl.Datetime("ns")),
    pl.Series([0, 10**15, 10**15 + 1]).cast(pl.Datetime("us", "Asia/Seoul")),
]


@pytest.mark.parametrize("keys", KEYS, ids=lambda keys: str(keys.dtype))
def test_keys_keep_their_type(keys):
    frame = sample(60, 3)
    frame = frame.with_columns(g=keys.gather(frame["g"]))
    found = fit_groups("y ~ a", frame, "g")
    assert found["g"].dtype == keys.dtype
    assert found["g"].unique(maintain_order=True).equals(keys.drop_nulls().unique().sort())
    assert_separate("y ~ a", frame.drop_nulls(), found=found)


def test_spellings_merge_unless_case_may_matter():
    frame = sample(noise=1e-7, groups=3)
    names = pl.Series(["Seoul", "SEOUL ", "Busan"]).gather(frame["g"])
    frame = frame.with_columns(y=pl.col("y") - pl.col("g") * (1 + pl.col("a")))
    with pytest.warns(FitlineWarning, match="as 'Seoul'"):
        found = fit_groups("y ~ a + b", frame.with_columns(g=names), "g")
    assert_separate(
        "y ~ a + b", frame.with_columns(g=names.replace("SEOUL ", "Seoul")), found=found
    )
    codes = pl.Series(["Aa", "AA", "aa"]).gather(frame["g"])
    assert_separate("y ~ a", frame.with_columns(g=codes))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_and_several_keys(tmp_path, suffix):
    frame = (
        sample(1500, 11)
        .with_columns(d=pl.when(pl.col("w") > 2).then(pl.lit("u")).otherwise(pl.lit("v")))
        .sort("d")
    )
    for number, part in enumerate([frame[:1], frame[1:400], frame[400:]]):
        getattr(part, f"write_{suffix}")(tmp_path / f"{number}.{suffix}")
    found = fit_groups("y ~ a + d", tmp_path / f"*.{suffix}", ["g", "c"])
    assert found["g"].is_sorted()
    assert_separate("y ~ a + d", frame, ["g", "c"], found)


@pytest.mark.parametrize("weights", [None, "w"])
def test_many_rows_and_groups(weights):
    frame = sample(400_000, 20_000, noise=0.01)
    found = fit_groups("y ~ a + b", frame, "g", weights=weights)
    assert_separate("y ~ a + b", frame.filter(pl.col("g") % 500 == 0), found=found, weights=weights)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "g", "loss": "mae"}, "Leave out `loss`"),
        ({"by": "g", "solver": "gd"}, "Leave out `solver`"),
        ({"by": "g", "errors": "hc3"}, "Leave out `errors`"),
        ({"by": "g", "penalty": "ridge"}, "Leave out `penalty`"),
        ({"by": "g", "weigths": "w"}, "Did you mean 'weights'"),
        ({"by": "g", "missing": "fill"}, "from the others"),
        ({"by": []}, "one or more columns"),
        ({"by": "store"}, "no column 'store'"),
        ({"by": "note"}, "Rename"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(FitlineError, match=message):
        fit_groups("y ~ a", sample().with_columns(note=1), **arguments)


def test_command_line(tmp_path):
    frame = pl.concat([sample(groups=2), sample(1).with_columns(g=pl.lit(9, pl.Int64))])
    frame.write_csv(tmp_path / "rows.csv")
    command = [sys.executable, "-m", "fitline", "fit", tmp_path / "rows.csv", "y ~ a", "--by", "g"]
    table = subprocess.check_output(command, text=True)
    assert table.split()[:5] == ["g", "term", "coef", "std", "err"]
    assert "- 9: With only 1 row" in table
    terms = json.loads(subprocess.check_output([*command, "--json"]))["terms"]
    assert_separate("y ~ a", frame, found=pl.DataFrame(terms))


@pytest.mark.parametrize("name", ["^a$", "*"])
@pytest.mark.parametrize("keys", [[1, 2], ["a", "b"]])
def test_a_column_named_like_a_pattern(name, keys):
    x = np.arange(300.0)
    data = pl.DataFrame({name: keys * 150, "x": x, "y": 2 * x + x % 2})
    fits = fitline.fit_groups("y ~ x", data, by=name)
    assert fits["coef"].to_list() == pytest.approx([0, 2, 1, 2])
    assert fitline.fit("y ~ .", data).predict(data) == pytest.approx(data["y"].to_numpy())
