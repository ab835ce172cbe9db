import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import tascs_ref
from tascs_ref.estimator import TASCsRegressor


@parametrize_with_checks([TASCsRegressor(), TASCsRegressor(refit="gls", fit_intercept=False)])
def test_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_estimator_matches_fit_with_scikit_learn_shapes(nutrimouse):
    X, Y = nutrimouse
    model, fit = TASCsRegressor(gamma=1).fit(X, Y), tascs_ref.fit(X, Y, gamma=1)
    assert_array_equal(model.coef_, fit.coef.T)
    assert_allclose(model.predict(X), fit.predict(X))
    assert model.result_.summary() == fit.summary()
    single = TASCsRegressor().fit(X, Y["C14.0"])
    assert (single.coef_.shape, np.shape(single.intercept_), single.predict(X).shape) == (
        (120,),
        (),
        (40,),
    )


def test_different_row_labels_raise(nutrimouse):
    X, Y = nutrimouse
    with pytest.raises(tascs_ref.InvalidData, match="different row labels"):
        TASCsRegressor().fit(X, Y[::-1])


def test_grid_search_tunes_gamma_in_a_pipeline(base):
    pipeline = make_pipeline(StandardScaler(), TASCsRegressor())
    search = GridSearchCV(pipeline, {"tascsregressor__gamma": [1, 1000]}, cv=3).fit(*base)
    assert search.best_params_ == {"tascsregressor__gamma": 1}


def test_masked_and_categorical_values_raise_as_in_fit(base):
    X, Y = base
    masked = np.ma.masked_greater(X, 2)
    for values in masked, list(masked):
        with pytest.raises(tascs_ref.InvalidData, match="a masked value"):
            TASCsRegressor().fit(values, Y)
    model = TASCsRegressor().fit(X, Y)
    with pytest.raises(tascs_ref.InvalidData, match="a masked value"):
        model.predict(masked)
    with pytest.raises(tascs_ref.InvalidData, match="categorical"):
        model.fit(pd.DataFrame(X).round().astype({3: "category"}), Y)


def test_predict_and_score_match_labels_or_raise(base):
    X, Y = map(pd.DataFrame, base)
    model = TASCsRegressor().fit(X, Y)
    assert_allclose(model.predict(X.iloc[:, ::-1]), model.predict(X))
    assert model.score(X, Y.iloc[:, ::-1]) == model.score(*base)
    with pytest.raises(tascs_ref.InvalidData, match="different row labels"):
        model.score(X, Y[::-1])


def test_get_support_marks_the_covariates_of_any_response(base):
    model = TASCsRegressor(gamma=2).fit(*base)
    assert_array_equal(model.get_support(indices=True), [1, 4])
    assert_array_equal(model.get_support(), np.isin(range(8), [1, 4]))
