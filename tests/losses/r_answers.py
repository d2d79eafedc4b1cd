"""Writes r_answers.json from R's quantreg and MASS: python tests/losses/r_answers.py."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from hard_cases import CASES, hard_case, pinball

ANSWERS = Path(__file__).with_suffix(".json")
QUANTILE_SHAPE, HUBER_SHAPE = (40_000, 6), (500, 4)
HUBER_CASES = ("plain", "integers", "grid", "rare", "cauchy", "fan", "weighted", "leverage")
RQ = "coef(quantreg::rq.wfit(x, y, {level}, w, method = 'fn', eps = 1e-10))"
RLM = "with(MASS::rlm(x, y, w, maxit = 5000, acc = 1e-13), c(coefficients, s))"


def ask(expression, X, y, weights):
    with tempfile.NamedTemporaryFile() as file:
        np.column_stack([y, np.ones(len(y)) if weights is None else weights, X]).tofile(file.name)
        script = (
            f"d <- matrix(readBin('{file.name}', 'double', {X.size + 2 * len(y)}), {len(y)}, "
            "byrow = TRUE); y <- d[, 1]; w <- d[, 2]; x <- cbind(1, d[, -(1:2)]); "
            f"cat(sprintf('%.17g', {expression}))"
        )
        output = subprocess.check_output(["Rscript", "-e", script], text=True)
    return np.array(output.split(), dtype=float)


if __name__ == "__main__":
    answers = {"quantile": {}, "huber": {}}
    for name in CASES:
        X, y, weights, level = hard_case(name, *QUANTILE_SHAPE)
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        coef = ask(RQ.format(level=level), X, y, weights)
        answers["quantile"][name] = pinball(X, y, weights, level, coef)
    for name in HUBER_CASES:
        answers["huber"][name] = ask(RLM, *hard_case(name, *HUBER_SHAPE)[:3]).tolist()
    ANSWERS.write_text(json.dumps(answers, indent=1) + "\n")
