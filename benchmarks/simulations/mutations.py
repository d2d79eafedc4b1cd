"""python -m benchmarks.simulations.mutations [SECONDS]

Mutates formulas, tables and saved models at random, under a cap on memory and time. Anything
but a result or a FitlineError is printed.
"""

import hashlib
import json
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import polars as pl

import fitline

FORMULAS = [
    "log(price) ~ center(size) * building + poly(built, 2) - 1",
    'price ~ (size + rooms + C(garage, ref="2"))^2 + I(lot / 1e3 - size^2):scale(rooms)',
    "price ~ . - `neighborhood` + sqrt(abs(basement))",
]
SCRAPS = [
    *"~+-*/:^(),=.`'\" 0129e\n\t;%$\0é크",
    "log(",
    "C(",
    "I(",
    "poly(",
    "building",
    "price",
    "1e400",
]
VALUES = [None, True, 0, -1, 1e308, 2**70, "nan", "x", "", [], {}, [[1]], [1, "a"], {"a": 1}]


def mutated_text(text):
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(text) + 1)
        text = text[:at] + random.choice(["", *SCRAPS]) + text[at + random.choice([0, 0, 1, 5]) :]
    return text


def mutated_value(value):
    if not (value and isinstance(value, dict | list)) or random.random() < 0.08:
        return random.choice(VALUES)
    copy = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del copy[key]
    else:
        copy[key] = mutated_value(copy[key])
    return copy


def use(model, houses):
    return str(model), model.predict_interval(houses), model.explain()


def main(seconds):
    houses = pl.read_csv(fitline.example()).sample(80, seed=0)
    folder, outcomes = Path(tempfile.mkdtemp()), Counter()
    fitline.fit(FORMULAS[0], houses, errors="hc1").save(path := folder / "file")
    saved = json.loads(path.read_text())

    def formula():
        return fitline.fit(mutated_text(random.choice(FORMULAS)), houses)

    def table():
        path.write_text(mutated_text(houses.head(12).write_csv()))
        return fitline.fit("price ~ size + building", path)

    def model():
        path.write_text(mutated_text(json.dumps(saved)))
        return fitline.load(path)

    def model_with_a_true_checksum():
        content = mutated_value(saved["model"])
        checksum = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
        path.write_text(json.dumps(saved | {"model": content, "checksum": checksum}))
        return fitline.load(path)

    stop, seed = time.monotonic() + seconds, 0
    while time.monotonic() < stop:
        random.seed(seed := seed + 1)
        make = random.choice([formula, formula, table, model, model_with_a_true_checksum])
        signal.alarm(30)
        try:
            use(make(), houses)
            outcomes["result"] += 1
        except fitline.FitlineError:
            outcomes["FitlineError"] += 1
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            outcomes[fault := f"{make.__name__}: {place.filename}:{place.lineno}"] += 1
            if outcomes[fault] == 1:
                print(f"seed {seed}, {fault}: {error!r}")
    print(
        f"{seed:,} mutations:", outcomes["result"], "results,", outcomes["FitlineError"], "refusals"
    )


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
    warnings.simplefilter("ignore")
    main(float(sys.argv[1]) if sys.argv[1:] else 180)
