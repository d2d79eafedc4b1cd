"""The report as a whole process, beside the script that an analyst would write for its core."""

from functools import partial

import fitline
from benchmarks.harness import FITLINE, SCRATCH, Case, process, script
from benchmarks.suites.files import table_file

STATSMODELS = """
import sys, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf
from matplotlib.figure import Figure
table = (pd.read_parquet if sys.argv[1].endswith("parquet") else pd.read_csv)(sys.argv[1])
model = smf.ols(sys.argv[2], table).fit()
model.summary().as_html()
few = model.resid.sample(min(len(table), 4000)).index
figure = Figure()
fits, residuals, quantiles = figure.subplots(3)
fits.scatter(model.fittedvalues[few], model.fittedvalues[few] + model.resid[few])
residuals.scatter(model.fittedvalues[few], model.resid[few])
sm.qqplot(model.resid[few], ax=quantiles)
figure.savefig(sys.argv[3])
"""


def cases():
    SCRATCH.mkdir(exist_ok=True)
    numbers = " + ".join(f"x{number}" for number in range(1, 10))
    for name, cells, path, formula in [
        ("Ames", 15_000, fitline.example(), "price ~ size + built + garage + neighborhood"),
        ("1M rows of Parquet", 11 * 10**6, table_file(10**6, "parquet"), f"y ~ {numbers} + city"),
    ]:
        words = [*FITLINE, "report", path, formula, "-o", SCRATCH / "report.html"]
        theirs = partial(script, STATSMODELS, path, formula, SCRATCH / "report.png")
        yield Case(
            f"report, {name}", cells, partial(process, words), {"statsmodels + Matplotlib": theirs}
        )
