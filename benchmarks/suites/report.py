"""The report as a whole process, and what the checks add to a fit."""

from functools import cache, partial

import fitline
from benchmarks.harness import FITLINE, SCRATCH, Case, linear_data, process, shape

data = cache(linear_data)


def report(*options):
    SCRATCH.mkdir(exist_ok=True)
    page = SCRATCH / "report.html"
    return process([*FITLINE, "report", fitline.example(), "price", "-o", page, *options])


def fit(rows, features, checked):
    model = fitline.fit(*data(rows, features))
    return len(model.notes) if checked else model.coef


def cases():
    yield Case("Ames report, whole process", report, goal="under 3 s")
    yield Case("Ames report by MAE, whole process", partial(report, "--loss", "mae"))
    for size in ((100, 3), (10_000, 10), (1_000_000, 20)):
        yield Case(
            f"fit and checks, {shape(*size)}",
            partial(fit, *size, checked=True),
            limit=partial(fit, *size, checked=False),
        )
