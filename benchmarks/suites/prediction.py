"""Predictions and their ranges."""

import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression

import fitline
from benchmarks.harness import Case, linear_data, shape


def cases():
    X, y = linear_data(2_000_000, 12)
    few = slice(0, 5_000)
    model, scikit = fitline.fit(X[few], y[few]), LinearRegression().fit(X[few], y[few])
    textbook = sm.OLS(y[few], sm.add_constant(X[few])).fit()
    for new in (X[:1], X):
        with_ones = sm.add_constant(new, has_constant="add")
        peers = {"scikit-learn": lambda: scikit.predict(new)}
        size = shape(*new.shape)
        yield Case(
            f"predict, {size}",
            new.size,
            lambda: model.predict(new),
            peers,
            limit=lambda: new @ scikit.coef_,
        )
        peers = {"statsmodels": lambda: textbook.get_prediction(with_ones).conf_int(obs=True)[:, 1]}
        yield Case(f"ranges, {size}", new.size, lambda: model.predict_interval(new)["upper"], peers)

    houses, formula = pd.read_csv(fitline.example()), "price ~ size + built + neighborhood"
    model, textbook = fitline.fit(formula, houses), smf.ols(formula, houses).fit()
    row, many = houses.iloc[0].to_dict(), houses.sample(1_000_000, replace=True, random_state=0)
    for name, new in {"one dict": row, "1M pandas rows": many}.items():
        peers = {"statsmodels": lambda: textbook.predict(new)}
        yield Case(
            f"predict with a label, {name}",
            3 * (1 if new is row else len(new)),
            lambda: model.predict(new),
            peers,
        )
