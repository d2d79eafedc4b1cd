"""The estimator against scikit-learn's checks, its tools and its own LinearRegression."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import fitline
from fitline.sklearn import LinearRegression


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = random.standard_normal((300, 4)) + 5
    Y = X @ random.standard_normal((4, 2)) + random.standard_normal((300, 2))
    return X, Y, random.uniform(0, 2, 300)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("penalty", [None, fitline.Ridge(0.01), "lasso:0.01"])
def test_scikit_learns_checks_pass(penalty):
    check_estimator(LinearRegression(penalty=penalty))
    check_dataframe_column_names_consistency("LinearRegression", LinearRegression(penalty=penalty))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("targets", [0, slice(1), slice(2)])
def test_results_equal_scikit_learns(data, intercept, targets):
    X, Y, weights = data
    ours, theirs = (
        kind(fit_intercept=intercept, n_jobs=2).fit(X, Y[:, targets], sample_weight=weights)
        for kind in (LinearRegression, linear_model.LinearRegression)
    )
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-10, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-10)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-10, strict=True)
    assert ours.rank_ == theirs.rank_


@pytest.mark.parametrize("size", [1, 70])
def test_partial_fit_equals_one_fit(data, size):
    X, Y, weights = data
    X[:, 0] += 1.7e9
    weights[5] = 0
    model = LinearRegression().fit(X[:2], Y[:2], weights[:2])
    for rows in (slice(start, start + size) for start in range(2, len(X), size)):
        model.partial_fit(X[rows], Y[rows], weights[rows])
    whole = LinearRegression().fit(X, Y, weights)
    np.testing.assert_allclose(model.coef_, whole.coef_, rtol=1e-10)
    np.testing.assert_allclose(model.intercept_, whole.intercept_, rtol=1e-10)
    assert not hasattr(LinearRegression(loss="mae"), "partial_fit")


def test_partial_fit_refuses_values_whose_squares_vanish(data):
    X, y = data[0] * 1e-200, data[1][:, 0]
    with pytest.raises(fitline.FitlineError, match="units"):
        LinearRegression().partial_fit(X, y).partial_fit(X, y)


def test_a_dropped_column_has_coefficient_zero(data):
    X, Y, _ = data
    frame = pd.DataFrame({"feet": X[:, 0], "inches": 12 * X[:, 0], "age": X[:, 1]})
    with pytest.warns(fitline.FitlineWarning, match="'inches'"):
        model = LinearRegression().fit(frame, Y[:, 0])
    expected = linear_model.LinearRegression().fit(X[:, :2], Y[:, 0]).coef_
    np.testing.assert_allclose(model.coef_, [expected[0], 0, expected[1]])


def test_a_sparse_pipeline_predicts_group_means(data):
    groups, y = np.arange(300)[:, None] % 7, data[1][:, 0]
    pipeline = make_pipeline(OneHotEncoder(), LinearRegression()).fit(groups, y)
    np.testing.assert_allclose(pipeline.predict(groups[:7]), [y[at::7].mean() for at in range(7)])


def test_grid_search_in_processes_then_pickle(data):
    X, y = data[0], data[1][:, 0]
    pipeline = make_pipeline(StandardScaler(), LinearRegression())
    grid = {"linearregression__penalty": [fitline.Lasso(100), fitline.Ridge(), "ridge:50"]}
    search = GridSearchCV(pipeline, grid, n_jobs=2, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {"linearregression__penalty": fitline.Ridge()}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize("settings", [{}, {"loss": "mae"}, {"penalty": "lasso"}])
def test_it_equals_fit_and_keeps_no_rows(data, settings):
    X, y = data[0], data[1][:, 0]
    model = LinearRegression(**settings).fit(X, y)
    np.testing.assert_allclose([model.intercept_, *model.coef_], fitline.fit(X, y, **settings).coef)
    assert len(pickle.dumps(model)) < y.nbytes


def test_positive_weights_are_refused_not_ignored(data):
    with pytest.raises(fitline.FitlineError, match="positive"):
        LinearRegression(positive=True).fit(data[0], data[1])
