import os
from pathlib import Path

import pytest

os.environ["SCIPY_ARRAY_API"] = "1"  # Without it, scikit-learn skips one estimator check.

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    if not SHARED.is_dir():
        missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        missing("the reference data in ../shared/data is absent")
    return SHARED


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, giving its exit status, output and errors."""
    from fitline.apps.cli import main

    def run(*words):
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return run
