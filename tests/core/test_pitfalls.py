"""Degenerate, badly scaled and invalid inputs."""

import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy
from numpy.testing import assert_allclose, assert_array_equal

import tascs_ref
from tascs_ref import DependentResponses, InvalidData, InvalidOption, Stop, TooLarge, fit
from tests.conftest import base_data

SEEDS = range(10)


def assert_identical(a, b):
    assert (a.supports, a.edges) == (b.supports, b.edges)
    for name in "coef", "intercept", "precision":
        assert_array_equal(getattr(a, name), getattr(b, name))


@pytest.mark.parametrize("stacked", [False, True])
def test_path_on_noise_stops_above_rounding_error_and_is_flagged(stacked):
    stops = set()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(20, 100)), rng.normal(size=20)
        if stacked:
            X, y = np.tile(X[:10], (2, 1)), np.tile(y[:10], 2)
        result = fit(X, y, gamma=0)
        (path,) = result.paths
        stops.add(path.stop)
        assert all(step.rss_before > 1e-20 * path.steps[0].rss_before for step in path.steps)
        assert len(path.selected) <= (9 if stacked else 10)
        for stop, message in (Stop.CAP, "reached the cap"), (Stop.PERFECT_FIT, "perfect fit"):
            for text in result.summary(), repr(result):
                assert (message in " ".join(result.flags)) == (path.stop is stop)
                assert all(flag in text for flag in result.flags)
    assert (Stop.PERFECT_FIT if stacked else Stop.CAP) in stops


@pytest.mark.parametrize("refit", ["ols", "gls"])
def test_noiseless_and_constant_responses_are_exact(base, refit):
    X, Y = base
    Y[:, 0], Y[:, 2] = 2 * X[:, 1] - 1.5 * X[:, 4], 14.62
    result = fit(X, Y, refit=refit)
    assert (sorted(result.supports[0]), result.supports[2]) == ([1, 4], ())
    assert_allclose(result.coef[[1, 4], 0], [2, -1.5], rtol=1e-14)
    assert result.intercept[2] == 14.62
    assert (result.exact, result.edges) == ((0, 2), ())
    assert_array_equal(result.precision[[0, 2]], [[np.inf, 0, 0], [0, 0, np.inf]])
    assert "y0, y2: exact" in result.summary()


def test_constant_covariates_are_excluded_and_small_scale_covariate_is_selected(base):
    X, Y = base
    X[:, [0, 2, 3]] = 0, 1, 14.62
    X[:, 1] *= 1e-12
    result = fit(X, Y, gamma=0)
    assert result.constant == (0, 2, 3)
    assert not result.coef[[0, 2, 3]].any()
    assert result.coef[1, 0] == pytest.approx(2e12, rel=0.1)


def test_without_an_intercept_a_column_of_ones_is_a_covariate(base):
    X, Y = base
    X[:, 0], X[:, 2] = 1, 0
    result = fit(X, Y + 10, intercept=False)
    assert all(support[0] == 0 for support in result.supports)
    assert result.constant == (2,)
    assert not result.intercept.any()


@pytest.mark.parametrize(
    ("column", "x_factor", "y_factor"), [(6, 1e3, 1), (0, 1, 1e-12), (1, 1e16, 1), (1, 1e-99, 1e99)]
)
def test_fit_is_equivariant_to_units(data_with_edge, column, x_factor, y_factor):
    X, Y = data_with_edge
    factors = np.ones(8)
    factors[column] = x_factor
    expected, scaled = fit(X, Y), fit(X * factors, Y * y_factor)
    assert expected.edges
    assert (scaled.supports, scaled.edges) == (expected.supports, expected.edges)
    assert_allclose(scaled.coef * factors[:, None] / y_factor, expected.coef, rtol=1e-12)
    assert_allclose(scaled.precision * y_factor**2, expected.precision, rtol=1e-12)


def test_large_offset_loses_no_precision(data_with_edge):
    X, Y = data_with_edge
    X[:, 1] = (X[:, 1] + 4e9) - 4e9  # Rounded first, so that the shift below is exact.
    expected, shifted = fit(X, Y), fit(X + 4e9 * (np.arange(8) == 1), Y)
    assert (shifted.supports, shifted.edges) == (expected.supports, expected.edges)
    assert_allclose(shifted.coef, expected.coef, rtol=1e-13)
    assert_allclose(shifted.precision, expected.precision, rtol=1e-13)


@pytest.mark.parametrize("seed", SEEDS)
def test_selected_columns_have_full_rank(seed):
    X, Y = base_data(seed)
    X[:, 7] = X[:, 1] + X[:, 4]
    levels = np.arange(60) % 4
    X, Y = np.hstack([X, np.eye(4)[levels]]), Y + 3 * levels[:, None]
    for support in fit(X, Y, gamma=0).supports:
        design = np.column_stack([np.ones(60), X[:, support]])
        assert np.linalg.matrix_rank(design) == len(support) + 1


@pytest.mark.parametrize("seed", SEEDS)
def test_multiple_of_column_ties_and_lower_index_is_selected(seed):
    X, Y = base_data(seed)
    X[:, 7] = 3 * X[:, 1]
    path = fit(X, Y).paths[0]
    assert 7 not in path.selected
    assert path.steps[path.selected.index(1)].choice.ties == (7,)


@pytest.mark.parametrize("seed", SEEDS)
def test_equal_orthogonal_effects_enter_in_index_order(seed):
    X = np.random.default_rng(seed).permutation(scipy.linalg.hadamard(64)[:, 1:9])
    (path,) = fit(X, 0.1 * X[:, [6, 2, 5]].sum(axis=1)).paths
    assert path.selected == (2, 5, 6)
    assert [step.choice.ties for step in path.steps] == [(5, 6), (6,), ()]


@pytest.mark.parametrize(
    "transform", [lambda y: y, lambda y: 1.8 * y + 32, lambda y: (2.54 * y).astype(np.float32)]
)
def test_duplicate_response_error_names_both_responses(base, transform):
    X, Y = base
    frame = pd.DataFrame(Y, columns=["a", "b", "c"]).assign(duplicate=transform(Y[:, 1]))
    with pytest.raises(
        DependentResponses, match="responses 'b', 'duplicate' are"
    ) as exception_info:
        fit(X, frame)
    assert exception_info.value.responses == (1, 3)
    assert str(pickle.loads(pickle.dumps(exception_info.value))) == str(exception_info.value)
    with pytest.raises(DependentResponses, match="responses 1, 3 are"):
        fit(X, frame.to_numpy())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("wide", [False, True])
def test_singular_residuals_give_definite_precision_or_raise(seed, wide):
    X, Y = base_data(seed)
    if wide:
        X, Y = X[:20], np.random.default_rng(seed).normal(size=(20, 30))
    else:
        Y[:, 2] = 100 - Y[:, 0] - Y[:, 1]
    try:
        is_valid = np.linalg.eigvalsh(fit(X, Y).precision).min() > 0
    except DependentResponses as error:
        is_valid = len(error.responses) >= 2
    assert is_valid


@pytest.mark.parametrize(
    "convert",
    [
        lambda A: A.astype(np.float32),
        lambda A: np.clip(np.round(A + 1), 0, 2).astype(np.int8),
        lambda A: np.clip(100 * A, -128, 127).astype(np.int8),
        lambda A: A > 0,
        lambda A: A.tolist(),
        lambda A: np.asfortranarray(A),
        lambda A: np.broadcast_to(A, A.shape),
        lambda A: np.repeat(A, 2, axis=1)[:, ::2],
        lambda A: np.ma.masked_array(A, False),
        lambda A: A.astype(">f8"),
        lambda A: [[Decimal(value) for value in row] for row in A],
        lambda A: pd.DataFrame(A).astype("Float64"),
        lambda A: pd.DataFrame(A).astype({0: bool, 1: int}),
    ],
)
def test_numeric_containers_give_same_fit_as_float64(data_with_edge, convert):
    X, Y = map(convert, data_with_edge)
    assert_identical(fit(X, Y), fit(*(np.array(A, dtype=np.float64, order="C") for A in (X, Y))))


@pytest.mark.parametrize("name", ["X", "Y"])
@pytest.mark.parametrize(
    "invalid_value", [np.nan, -np.inf, pd.NA, None, 2j, "1.5", 10**400, np.ma.masked]
)
def test_invalid_value_error_gives_row_and_column(base, name, invalid_value):
    data = dict(zip("XY", base, strict=True))
    if invalid_value is np.ma.masked:
        data[name] = np.ma.masked_array(data[name], mask=False)
    else:
        data[name] = data[name].tolist()
    data[name][17][2] = invalid_value
    with pytest.raises(InvalidData, match=f"{name} has .* at row 17, column 2,"):
        fit(**data)


def test_invalid_frame_value_error_gives_labels(nutrimouse):
    X, Y = nutrimouse
    X = X.astype("Float64").set_axis([f"mouse {i}" for i in range(40)])
    X.loc["mouse 3", "ACBP"] = pd.NA
    with pytest.raises(InvalidData, match=r"row 3 \('mouse 3'\), column 3 \('ACBP'\)"):
        fit(X, Y)


def test_rows_are_matched_by_label_or_raise(nutrimouse):
    X, Y = (frame.rename(index="mouse {}".format) for frame in nutrimouse)
    assert_identical(fit(X, Y.iloc[::-1]), fit(X, Y))
    assert_identical(fit(X, Y.iloc[::-1, 0]), fit(X, Y.iloc[:, :1]))
    X, Y = nutrimouse
    for frames in (X, Y[::-1]), (X[::-1], Y):
        with pytest.raises(InvalidData, match="either pairing could be meant"):
            fit(*frames)
    with pytest.raises(InvalidData, match="label 0 is missing"):
        fit(X, Y.set_axis(Y.index + 1))
    with pytest.raises(InvalidData, match="label 0 is repeated"):
        fit(X.set_axis(X.index // 2), Y.set_axis(Y.index // 2).iloc[::-1])


def test_predict_matches_columns_by_name_or_raises(nutrimouse):
    X, Y = nutrimouse
    result = fit(X, Y)
    assert_allclose(result.predict(X.iloc[:, ::-1]), X.to_numpy() @ result.coef + result.intercept)
    with pytest.raises(InvalidData, match="'ACBP' is missing"):
        result.predict(X.rename(columns={"ACBP": "other"}))
    with pytest.raises(InvalidData, match="119 columns but the fit has 120"):
        result.predict(X.to_numpy()[:, 1:])


@pytest.mark.parametrize(("n", "p", "true_index"), [(30, 1, 0), (4, 3, 2), (30, 9, 0), (30, 9, 8)])
def test_minimum_sizes_and_boundary_indices(n, p, true_index):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n, p))
    result = fit(X, 5 * X[:, true_index] + 0.01 * rng.normal(size=n), gamma=1)
    assert result.supports[0][0] == true_index
    assert (result.coef.shape, result.precision.shape, result.edges) == ((p, 1), (1, 1), ())


def test_large_binomial_coefficient_does_not_overflow():
    M = math.lgamma(10001) - math.lgamma(201) - math.lgamma(9801)
    value = tascs_ref.ebic(500, 500, 10000, 200, gamma=1, penalty="binomial")
    assert value == pytest.approx(200 * math.log(500) + 2 * M, rel=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, Y: (X[:3], Y[:3]), "at least 4 rows"),
        (lambda X, Y: (X[:, :0], Y), r"X has shape \(60, 0\)"),
        (lambda X, Y: (X, Y[:, :0]), r"Y has shape \(60, 0\)"),
        (lambda X, Y: (X, Y[1:]), "X has 60 rows but Y has 59"),
        (lambda X, Y: (X[:, 0], Y), r"X must be 2-D.*reshape"),
        (lambda X, Y: (X, Y[None]), "Y must be 2-D"),
        (lambda X, Y: ([[1, 2], [3]], Y), "differ in length"),
        (lambda X, Y: (scipy.sparse.csr_array(X), Y), "sparse"),
        (lambda X, Y: (np.zeros((60, 2), "datetime64[ns]"), Y), "dates"),
        (lambda X, Y: (X + 0j, Y), "j.* at row 0, column 0"),
        (lambda X, Y: ("X.csv", Y), "not a file's name"),
        (lambda X, Y: ([[1, 2], [3, 4j], [5, 6j]], Y), r"4j at row 1, column 1"),
        (lambda X, Y: (np.where(np.eye(60, 8, -2), np.nan, X), Y), "at row 2, column 0"),
        (lambda X, Y: (X * 1e101, Y), "column 0 of X is .*rescale"),
        (lambda X, Y: (X, Y * [1, 1e-101, 1]), "column 1 of Y is .*rescale"),
    ],
)
def test_invalid_data_raise(base, change, message):
    with pytest.raises(InvalidData, match=message):
        fit(*change(*base))


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "gamma": [-1e-9, np.nan, np.inf, "1", None, True],
        "penalty": ["ridge", None],
        "stages": [0, 1.0, True],
        "refit": ["GLS"],
        "max_features": [-1, 2.5, "3"],
        "intercept": ["no", None],
    }.items(),
)
def test_invalid_options_raise(base, name, values):
    for value in values:
        with pytest.raises(InvalidOption, match=f"{name} must be .*, not"):
            fit(*base, **{name: value})


def test_sizes_above_limit_raise_before_allocation(base):
    X, Y = base
    for data, stages, message in [
        ((np.broadcast_to(1, (10**6, 10**6)), Y), 2, "X would have"),
        ((X, np.broadcast_to(1, (60, 10_001))), 2, "10,001 responses"),
        ((np.ones((4, 10**6)), np.ones((4, 1001))), 2, "B would have"),
        (base, 101, "stages is 101"),
    ]:
        with pytest.raises(TooLarge, match=message):
            fit(*data, stages=stages)


def test_numpy_scalars_are_accepted_as_options(base):
    result = fit(*base, gamma=np.float32(0.5), stages=np.int8(1), intercept=np.True_)
    assert result.paths == fit(*base, gamma=0.5, stages=1).paths
