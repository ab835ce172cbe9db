from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import tascs_ref
from tascs_ref.analysis.resampling import count_permuted_effects, prediction_error, stability
from tascs_ref.runtime.seeds import create_generator


def test_only_true_effects_have_frequency_one(data_with_edge):
    result = stability(*data_with_edge, 30, gamma=0)
    stable = result.effects.query("frequency == 1")
    assert {("y0", "x1"), ("y0", "x4"), ("y1", "x4")} == set(
        zip(stable.response, stable.covariate, strict=True)
    )
    assert len(result.effects) > 3
    assert result.effects["selected"].sum() == np.count_nonzero(
        tascs_ref.fit(*data_with_edge, gamma=0).coef
    )
    assert result.edges.iloc[0].tolist() == ["y0", "y1", 1, True]
    assert_frame_equal(result.effects, stability(*data_with_edge, 30, gamma=0, workers=2).effects)


def test_prediction_error_uses_held_out_rows(base):
    table = prediction_error(*base, 30).responses
    assert table["mse"].between(0.15, 0.4).all()
    assert table["baseline_mse"][0] > 4
    noise = np.random.default_rng(0).normal(size=(30, 200))
    overfit = prediction_error(noise[:, 1:], noise[:, 0], 20, gamma=0).responses
    assert overfit["mse"][0] > overfit["baseline_mse"][0]


def test_failed_subsamples_are_counted(base):
    X, Y = base
    Y[1:, 1] = Y[1:, 0]  # Responses 0 and 1 differ only in the first row.
    assert 0 < stability(X, Y, 20, 0.5).failed < 20
    with pytest.raises(tascs_ref.InvalidOption, match="fraction"):
        stability(X, Y, fraction=0.01)


def fit_least_squares(X, Y):
    coef = np.linalg.lstsq(np.column_stack([np.ones(len(X)), X]), Y)[0]
    precision = np.linalg.inv(np.cov(Y - X @ coef[1:], rowvar=False))
    return SimpleNamespace(coef=coef[1:], intercept=coef[0], precision=precision)


def test_methods_in_a_mapping_get_the_same_subsamples(base):
    methods = {"tascs": tascs_ref.fit, "ols": fit_least_squares}
    frequencies = stability(*base, 3, method=methods)
    errors = prediction_error(*base, 3, method=methods)
    assert_frame_equal(frequencies["tascs"].effects, stability(*base, 3).effects)
    assert_frame_equal(frequencies["ols"].errors, errors["ols"].responses)
    assert frequencies["ols"].effects["frequency"].tolist() == [1] * 24
    assert frequencies["ols"].edges["frequency"].tolist() == [1] * 3
    assert errors["ols"].responses["baseline_mse"].equals(errors["tascs"].responses["baseline_mse"])
    with pytest.raises(tascs_ref.InvalidOption, match="method must be a function"):
        prediction_error(*base, method={"ols": "fit"})


def test_errors_equal_those_of_predict_with_adjustment_and_transform(base):
    X, Y = base[0], np.exp(base[1])
    batch = np.array(list("abc") * 20)
    actual = prediction_error(X, Y, 1, adjust=batch, transform="log", seed=4).responses
    train, test = np.split(create_generator(4, 0).permutation(60), [48])
    for column, max_features in ("mse", None), ("baseline_mse", 0):
        options = {"adjust": batch[train], "transform": "log", "max_features": max_features}
        predictions = tascs_ref.fit(X[train], Y[train], **options).predict(X[test], batch[test])
        assert_allclose(actual[column], np.square(np.log(Y[test] / predictions)).mean(axis=0))


def test_levels_absent_from_the_training_rows_do_not_hide_an_effect(base):
    X, Y = base
    subjects = np.repeat([f"s{i}" for i in range(15)], 4)
    Y += 100 * np.random.default_rng(0).normal(size=(15, 1)).repeat(4, axis=0)
    assert prediction_error(X, Y, 5, adjust=subjects, groups=subjects).responses["r2"][0] > 0.9


def test_groups_keep_replicates_together():
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.repeat(np.arange(20), [2, 4] * 10))
    X, Y = (rng.normal(size=(20, k))[subjects] + 0.05 * rng.normal(size=(60, k)) for k in (40, 3))
    options = {"stages": 1, "max_features": 8}
    assert prediction_error(X, Y, 8, **options).responses["r2"].min() > 0  # Leakage.
    assert prediction_error(X, Y, 8, groups=subjects, **options).responses["r2"].max() < 0
    # All the effects are false. Only permutations of whole subjects find as many.
    observed = np.count_nonzero(tascs_ref.fit(X, Y, **options).coef)
    assert max(count_permuted_effects(X, Y, 4, **options)) < observed / 4
    assert min(count_permuted_effects(X, Y, 4, groups=subjects, **options)) > observed / 2


def test_groups_are_matched_by_label_and_validated(base):
    X, Y = map(pd.DataFrame, base)
    groups = pd.Series(np.arange(60) // 7).rename(lambda i: f"s{i}")
    X.index = Y.index = groups.index
    assert_frame_equal(
        prediction_error(X, Y, 2, groups=groups[::-1]).responses,
        prediction_error(X, Y, 2, groups=groups.tolist()).responses,
    )
    with pytest.raises(tascs_ref.InvalidData, match="groups has a missing value"):
        prediction_error(X, Y, groups=groups.mask(groups == 3))


def test_permutation_follows_the_adjustment(base):
    X, Y = base
    batch = np.arange(60) < 3
    shifted = X + 50 * batch[:, None], Y + 50 * batch[:, None]
    expected = count_permuted_effects(X, Y, 5, adjust=batch, gamma=0)
    assert count_permuted_effects(*shifted, 5, adjust=batch, gamma=0) == expected
    assert 0 < sum(expected) < 15
