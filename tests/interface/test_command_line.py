import io
import json
import os
import signal
import subprocess
import sys

import polars as pl
import pytest
from wcwidth import wcswidth

import fitline

FITLINE = [sys.executable, "-m", "fitline"]
HOUSES = fitline.example()


@pytest.fixture
def saved(tmp_path):
    fitline.fit("price ~ size + building", HOUSES).save(path := tmp_path / "model.json")
    return path


def test_fit_then_predict_on_ames(command, shared, tmp_path):
    ames, path = shared / "real/AmesHousing.csv", tmp_path / "m.json"
    status, summary, _ = command(
        "fit", ames, "SalePrice ~ `Gr Liv Area` + Neighborhood", "--save", path
    )
    assert status == 0
    assert "Neighborhood[NAmes]" in summary
    assert max(map(len, summary.splitlines())) <= 80
    expected = fitline.load(path).predict({"Gr Liv Area": 1202, "Neighborhood": "NAmes"})[0]
    _, answer, _ = command("predict", path, "Gr Liv Area=1,202", "neighborhood=NAmes")
    assert answer.startswith(f"SalePrice: {expected:,.0f} (95% range ")


def test_json_has_full_precision_and_null_for_nan(command):
    formula = "price ~ size + I(2 * size)"
    found, model = (
        json.loads(command("fit", HOUSES, formula, "--json")[1]),
        fitline.fit(formula, HOUSES),
    )
    assert list(found) == ["n_rows", "r_squared", "residual_sd", "train_loss", "notes", "terms"]
    assert [term["coef"] for term in found["terms"]] == [*model.coef[:2], None]


def test_a_file_is_predicted_beside_its_own_columns(command, saved):
    expected = fitline.load(saved).predict(HOUSES).tolist()
    as_csv = pl.read_csv(io.StringIO(command("predict", saved, HOUSES)[1]))
    as_json = json.loads(command("predict", saved, HOUSES, "--json")[1])
    assert as_csv.columns == [*pl.read_csv(HOUSES).columns, "prediction", "lower", "upper", "note"]
    assert as_csv["prediction"].to_list() == [row["prediction"] for row in as_json] == expected


def test_wide_scripts_line_up_and_markup_stays_text():
    model = fitline.fit(
        "가격", {"크기": [1, 2, 4, 5, 7], "<b>x</b>": [3, 1, 4, 1, 5], "가격": [2, 3, 7, 8, 9]}
    )
    table = str(model).split("\n\n")[1].splitlines()
    assert len(set(map(wcswidth, table))) == 1
    assert "<b>" not in model._repr_html_()
    assert "&lt;b&gt;x" in model._repr_html_()


@pytest.mark.parametrize(
    ("content", "formula", "message"),
    [
        (None, "y", "data.csv"),
        ("", "y", "empty"),
        ("x,y\n", "y", "no rows"),
        ("size,y\n1,2\n", "y ~ sise", "'size'"),
        ("x,y\n1,cat\n2,dog\n", "y", "classification"),
        ("x,y\n1,2\ninf,3\n4,5\n", "y", "line 3"),
    ],
)
def test_an_error_is_one_message_and_spares_the_saved_model(
    command, saved, content, formula, message
):
    before, data = saved.read_bytes(), saved.with_name("data.csv")
    if content is not None:
        data.write_text(content)
    status, output, errors = command("fit", data, formula, "--save", saved)
    assert (status, output, errors.count("error:")) == (1, "", 1)
    assert message in errors
    assert saved.read_bytes() == before


def test_a_full_disk_spares_the_saved_model(saved):
    resource, before = pytest.importorskip("resource"), saved.read_bytes()
    done = subprocess.run(
        [*FITLINE, "fit", HOUSES, "price", "--save", saved],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith("fitline: error: Cannot write")
    assert saved.read_bytes() == before
    assert os.listdir(saved.parent) == [saved.name]


def test_saving_never_replaces_the_data(command, tmp_path):
    (data := tmp_path / "data.csv").write_text("x,y\n1,2\n2,3\n")
    assert command("fit", data, "y", "--save", data)[0] == 1
    assert data.read_text() == "x,y\n1,2\n2,3\n"


def test_standard_input():
    output = subprocess.check_output(
        [*FITLINE, "fit", "-", "price ~ size", "--json"], input=HOUSES.read_bytes()
    )
    assert json.loads(output)["terms"][1]["coef"] == fitline.fit("price ~ size", HOUSES).coef[1]


def test_output_piped_to_head_ends_quietly(saved):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*FITLINE, "predict", saved, HOUSES], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_leaves_no_traceback_and_no_file(tmp_path):
    words = [*FITLINE, "fit", "-", "y", "--save", tmp_path / "model.json"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        words,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as process:
        process.stdin.write(b"x,y\n" + b"1,2\n" * 100_000)  # Returns once fitline is reading.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 130
    assert os.listdir(tmp_path) == []
