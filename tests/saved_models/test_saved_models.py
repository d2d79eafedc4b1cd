"""Models saved by released versions must open, whole, for ever. Never edit these files."""

import json
from pathlib import Path

import numpy as np
import pytest
from saved_models.make import facts

import fitline
from fitline.storage import VERSION

HERE = Path(__file__).parent
SAVED = sorted(HERE.glob("version_*/*.json"))


def test_every_format_version_has_models():
    assert {path.parent.name for path in SAVED} == {f"version_{n + 1}" for n in range(VERSION)}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_old_model_says_what_it_said(path):
    model = fitline.load(path)
    then, now = json.loads((path.parent / "facts.txt").read_text())[path.stem], facts(model)
    numbers = [np.array(each.pop("numbers"), dtype=float) for each in (now, then)]
    np.testing.assert_allclose(*numbers, rtol=1e-12)
    assert now == then
    assert model.names[-1] in str(model)
