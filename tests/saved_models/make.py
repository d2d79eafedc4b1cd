"""Saves one model of each kind into a new version's folder. Existing files are never replaced."""

import json
from pathlib import Path

import polars as pl

import fitline
from fitline.storage import VERSION

FORMULA = "price ~ size + building"
KINDS = {
    "least_squares": (FORMULA, {}),
    "transforms": (
        'log(price) ~ scale(size) * C(garage, ref="2") + poly(built, 2) + I(size / 2)',
        {},
    ),
    "filled_weighted": ("price ~ 0 + basement + building", {"missing": "fill", "weights": "rooms"}),
    "counts_hc3": (FORMULA, {"weights": fitline.Counts("rooms"), "errors": "hc3"}),
    "clustered": (FORMULA, {"errors": fitline.Cluster("neighborhood")}),
    "newey_west": (FORMULA, {"errors": fitline.NeweyWest(3)}),
    "mae": (FORMULA, {"loss": "mae"}),
    "quantile": (FORMULA, {"loss": fitline.Quantile(0.9)}),
    "huber": (FORMULA, {"loss": "huber"}),
    "descent": (FORMULA, {"solver": "gd"}),
    "diverged": ("price ~ size", {"solver": fitline.GradientDescent(rate=0.1)}),
    "ridge": (FORMULA, {"penalty": fitline.Ridge(0.1)}),
    "lasso": ("price ~ size + built", {"penalty": fitline.Lasso()}),
    "elastic_net": (FORMULA, {"penalty": fitline.ElasticNet(0.1, 0.5)}),
}
ROWS = {"size": [900, 2500], "built": [1950, 2005], "garage": [1, 2], "basement": [None, 800]}
ROWS |= {"building": ["house", "duplex"], "x1": [1, 2], "x2": [3, 5]}


def facts(model):
    """What every later version must still say of this model."""
    ranges = model.predict_interval(ROWS).drop("note").to_numpy().ravel()
    history = [] if model.history is None else model.history.loss
    path = [] if model.path is None else model.path.held_out_mse
    numbers = [*model.coef, *model.std_err, model.n_rows, model.r_squared, *ranges, *history, *path]
    return {
        "names": model.names,
        "notes": model.notes,
        "numbers": list(map(repr, map(float, numbers))),
    }


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version_{VERSION}")
    houses = pl.read_csv(fitline.example()).with_columns(pl.col("basement").replace(0, None))
    models = {
        name: fitline.fit(text, houses, **settings) for name, (text, settings) in KINDS.items()
    }
    models["arrays"] = fitline.fit(houses.select("size", "lot").to_numpy(), houses["price"])
    models["given_weights"] = fitline.from_weights("price ~ size", houses, [10_000, 110])
    folder.mkdir()
    for name, model in models.items():
        model.save(folder / f"{name}.json")
    (folder / "facts.txt").write_text(json.dumps({name: facts(m) for name, m in models.items()}))
