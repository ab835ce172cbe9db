"""`adjust` and `transform`: the estimates, prediction, storage and verification."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_equal

import tascs_ref
from tascs_ref import InvalidData, InvalidOption


@pytest.fixture
def confounded(data_with_edge):
    """X, Y and W as frames. Batch and age shift x0 and every response, so x0 is confounded."""
    X, Y = data_with_edge
    index = [f"s{i}" for i in range(60)]
    age = np.random.default_rng(1).uniform(20, 80, 60).round()
    W = pd.DataFrame({"batch": list("bac") * 20, "age": age}, index)
    shift = W["batch"].map({"a": 0, "b": 6, "c": -3}).to_numpy() + 0.05 * age
    X[:, 0] += shift
    return (
        pd.DataFrame(X, index).add_prefix("g"),
        pd.DataFrame(Y + shift[:, None], index, list("uvw")),
        W,
    )


def count_effects(fit):
    return sum(map(len, fit.supports))


@pytest.mark.parametrize("intercept", [True, False])
def test_adjusted_fit_equals_statsmodels_with_w_in_the_model(confounded, intercept):
    X, Y, W = confounded
    assert all(0 in support for support in tascs_ref.fit(X, Y, gamma=1).supports)
    fit = tascs_ref.fit(X, Y, gamma=1, adjust=W, intercept=intercept)
    assert list(map(set, fit.stages[0].supports)) == [{1, 4}, {4}, set()]
    terms = pd.get_dummies(W, prefix_sep="=", drop_first=intercept, dtype=float)
    terms = sm.add_constant(terms) if intercept else terms
    assert (fit.n, fit.adjustment.rank) == (60, terms.shape[1] - intercept)
    for stage in fit.stages:
        for j, support in enumerate(map(list, stage.supports)):
            ols = sm.OLS(Y.iloc[:, j], terms.join(X.iloc[:, support])).fit()
            assert_allclose(stage.coef[support, j], ols.params[X.columns[support]], rtol=1e-10)
            assert_allclose(stage.adjustment.coef[:, j], ols.params[fit.adjustment_terms], 1e-9)
            assert stage.intercept[j] == pytest.approx(ols.params.get("const", 0), rel=1e-9)
            assert_allclose(stage.predict(X, W)[:, j], ols.fittedvalues, rtol=1e-9)
            if intercept:
                assert stage.score(X, Y, W)[j] == pytest.approx(ols.rsquared)
    # w has no edge and no covariate, so its variance and its EBIC are those of `ols`.
    rows = 60 - fit.adjustment.rank
    assert 1 / fit.precision[2, 2] == pytest.approx(ols.ssr / rows)
    assert fit.paths[2].steps[0].ebic_before == pytest.approx(rows * np.log(ols.ssr / rows))


@pytest.mark.parametrize("adjust", [np.empty((60, 0)), np.full(60, 14.62), ["a"] * 60])
@pytest.mark.parametrize("refit", ["ols", "gls"])
def test_rank_zero_gives_the_plain_fit(data_with_edge, adjust, refit):
    expected = tascs_ref.fit(*data_with_edge, refit=refit)
    actual = tascs_ref.fit(*data_with_edge, refit=refit, adjust=adjust)
    assert (actual.supports, actual.edges) == (expected.supports, expected.edges)
    for name in "coef", "intercept", "precision", "x_sd":
        assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-10)


def test_fit_depends_only_on_the_span_of_w(confounded):
    X, Y, W = confounded
    expected = tascs_ref.fit(X, Y, adjust=W)
    indicators = pd.get_dummies(W["batch"]).to_numpy()
    for adjust in (
        W[::-1],
        W.assign(age=4e9 + W["age"], months=12 * W["age"], site=W["batch"] == "a"),
        {"batch": pd.Categorical([2, 1, 3] * 20), "age": list(1e-12 * W["age"])},
        np.column_stack([indicators, W["age"]]),
        W.to_numpy().tolist(),
    ):
        actual = tascs_ref.fit(X, Y, adjust=adjust)
        assert (actual.supports, actual.edges) == (expected.supports, expected.edges)
        assert actual.adjustment.rank == 3
        assert_allclose(actual.predict(X, adjust), expected.predict(X, W), atol=1e-6)
        assert tascs_ref.verify(X, Y, result=actual, adjust=adjust, witness_limit=0)


def test_columns_that_w_explains_are_constant(confounded):
    X, Y, W = confounded
    X["g7"], Y["w"] = 3 * W["age"] + (W["batch"] == "a"), W["age"] / 7
    fit = tascs_ref.fit(X, Y, adjust=W)
    assert (fit.constant, fit.exact, fit.supports[2]) == ((7,), (2,), ())
    assert_allclose(fit.predict(X, W)[:, 2], Y["w"])
    assert tascs_ref.verify(X, Y, result=fit, adjust=W, witness_limit=0)


def test_adjusting_for_d_single_rows_equals_the_plain_fit_of_the_other_rows():
    # Normal noise is invariant under rotation, so this W has the false selection rate of any W.
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(40, 30)), rng.normal(size=(40, 20))
    actual = tascs_ref.fit(X, Y, adjust=np.eye(40)[:, :15])
    expected = tascs_ref.fit(X[15:], Y[15:])
    assert count_effects(expected) > 0
    assert (actual.supports, actual.edges) == (expected.supports, expected.edges)
    for name in "coef", "intercept", "precision":
        assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-10)


@pytest.mark.slow
def test_false_selection_rate_is_that_of_n_minus_d_rows():
    rng, counts = np.random.default_rng(0), []
    for _ in range(60):
        X, Y, W = (rng.normal(size=(40, columns)) for columns in (30, 20, 15))
        fits = tascs_ref.fit(X, Y, adjust=W), tascs_ref.fit(X[15:], Y[15:])
        counts.append(list(map(count_effects, fits)))
    differences = np.diff(counts).ravel()
    assert np.mean(counts) > 3
    assert abs(differences.mean()) < 3 * scipy.stats.sem(differences)


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda W: W[1:], "60 rows but adjust has 59"),
        (lambda W: W.rename(index={"s3": "t3"}), "'s3' is missing"),
        (lambda W: W.assign(age=W["age"].mask(W.index == "s5")), "row 's5', column 'age'"),
        (lambda W: W.assign(age=np.inf), "the value inf"),
        (lambda W: W.assign(age=["unknown", *W["age"][1:]]), "the value 'unknown'"),
        (lambda W: W.assign(age=pd.Timestamp(0)), "Timestamp"),
        (lambda W: W.set_axis(["a", "a"], axis=1), "two columns named 'a'"),
        (lambda W: list(W.index), "rank 59, which leaves 1 of the 60 rows"),
        (lambda W: "batch", "not the name 'batch'"),
        (lambda W: 3, "a table or one column"),
    ],
)
def test_invalid_adjustment_is_refused(confounded, modify, message):
    X, Y, W = confounded
    with pytest.raises(InvalidData, match=message):
        tascs_ref.fit(X, Y, adjust=modify(W))


def test_dependent_responses_are_named(confounded):
    X, Y, W = confounded
    with pytest.raises(tascs_ref.DependentResponses, match="'u', 'w'"):
        tascs_ref.fit(X, Y.assign(w=Y["u"] + W["age"]), adjust=W)


def test_predict_needs_w_and_only_the_selected_covariates(confounded):
    X, Y, W = confounded
    fit = tascs_ref.fit(X, Y, adjust=W, gamma=2)
    actual = fit.predict(X[["g4", "g1"]][:2], W[["age", "batch"]][1::-1].assign(extra=1))
    assert_allclose(actual, fit.predict(X.to_numpy(), W.to_numpy())[:2])
    with pytest.raises(InvalidData, match="'g1' is missing"):
        fit.predict(X[["g4"]], W)
    with pytest.raises(InvalidOption, match="adjusted for 'batch', 'age'"):
        fit.stages[0].predict(X)
    with pytest.raises(InvalidData, match="'batch' has the level 'd'"):
        fit.predict(X, W.assign(batch="d"))
    with pytest.raises(InvalidOption, match="not adjusted"):
        tascs_ref.fit(X, Y).predict(X, W)


@pytest.mark.parametrize("transform", ["log", "rank-normal"])
def test_transformed_fit_is_the_fit_of_the_transformed_responses(data_with_edge, transform):
    X, Y = data_with_edge[0], np.exp(data_with_edge[1].round(1))  # Rounding makes ties.
    scores = scipy.stats.norm.ppf((scipy.stats.rankdata(Y, axis=0) - 0.5) / 60)
    transformed = np.log(Y) if transform == "log" else scores
    actual, expected = tascs_ref.fit(X, Y, transform=transform), tascs_ref.fit(X, transformed)
    assert_allclose(actual.coef, expected.coef)
    assert_allclose(actual.score(X, Y), expected.score(X, transformed), atol=1e-12)
    assert_allclose(actual.transform.restore_units(transformed), Y)
    assert_allclose(actual.predict(X), actual.transform.restore_units(expected.predict(X)))


def test_invalid_transform_is_refused(base):
    with pytest.raises(InvalidData, match="needs positive responses, but column 1"):
        tascs_ref.fit(*base, transform="log")
    with pytest.raises(InvalidOption, match="transform must be"):
        tascs_ref.fit(*base, transform="sqrt")
    with pytest.raises(InvalidData, match="at least 4 rows"):
        tascs_ref.fit(base[0][:0], base[1][:0], transform="rank-normal")


@pytest.mark.parametrize("transform", [None, "rank-normal", "log"])
def test_saved_fit_predicts_and_verifies(confounded, tmp_path, transform):
    X, Y, W = confounded
    Y += 20
    fit = tascs_ref.fit(X, Y, adjust=W, transform=transform, refit="gls")
    fit.save(tmp_path / "fit.json")
    loaded = tascs_ref.load(tmp_path)
    assert_equal(loaded.predict(X, W), fit.predict(X, W))
    assert loaded.summary() == fit.summary()
    assert tascs_ref.verify(X, Y, result=loaded, adjust=W, witness_limit=0)


def test_verify_takes_the_options_and_detects_corruption(confounded):
    X, Y, W = confounded
    report = tascs_ref.verify(X, Y, adjust=W, transform="rank-normal")
    assert {check.status for check in report.checks} == {"pass"}
    fit = tascs_ref.fit(X, Y, adjust=W, transform="rank-normal")
    first, last = fit.adjustment.stage_coefs
    for changes in (
        {"coef": fit.coef * (1 + 1e-8)},
        {"intercept": fit.intercept + 1e-8},
        {"adjustment": replace(fit.adjustment, stage_coefs=(first * (1 + 1e-8), last))},
        {"adjustment": replace(fit.adjustment, rank=2)},
        {"transform": replace(fit.transform, quantiles=fit.transform.quantiles + 1e-8)},
    ):
        assert not tascs_ref.verify(X, Y, result=replace(fit, **changes), adjust=W, witness_limit=0)
    with pytest.raises(InvalidOption, match="needs adjust="):
        tascs_ref.verify(X, Y, result=fit)
