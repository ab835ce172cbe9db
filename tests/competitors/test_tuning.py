"""The selected penalties are those of an exhaustive search with independent fits."""

import itertools

import numpy as np
import pytest

from tascs_ref.competitors import amcr, dml, mrce
from tascs_ref.competitors.conditional import compute_initial_estimates, regress_conditionally
from tascs_ref.competitors.data import standardise_data
from tascs_ref.competitors.joint import MRCE_PRECISION_GRID
from tascs_ref.simulation import Design


@pytest.mark.slow
def test_mrce_selects_nearly_the_least_prediction_error():
    sample = Design("II", 50, 12, 3, 3, rho=0.8).draw()
    X, Y = sample.X, sample.Y * [1, 2, 0.5]

    def cross_validate(precision_penalty, coef_penalty):
        error = 0
        for is_test in np.arange(50) % 5 == np.arange(5)[:, None]:
            fit = mrce(
                X[~is_test],
                Y[~is_test],
                precision_penalty=precision_penalty,
                coef_penalty=coef_penalty,
            )
            error += np.square(Y[is_test] - X[is_test] @ fit.coef - fit.intercept).sum()
        return error

    centred = Y - Y.mean(axis=0)
    max_coef_penalty = np.abs(X.T @ centred / np.square(centred).sum(axis=0)).max()
    grids = (
        Y.var(axis=0).mean() * MRCE_PRECISION_GRID[::2],
        max_coef_penalty * 10 ** (-np.arange(20) / 12),
    )
    least_error = min(itertools.starmap(cross_validate, itertools.product(*grids)))
    estimate = mrce(X, Y)
    assert cross_validate(estimate.precision_penalty, estimate.coef_penalty) < 1.01 * least_error


def test_amcr_selects_the_least_bic(data_with_edge):
    data = standardise_data(*data_with_edge)
    B, gammas, Z = compute_initial_estimates(data.X, data.Y)
    y, grid = data.Y[:, 0], [100, 1, 0.1, 0.001]

    def compute_bic(precision_grid, coef_grid):
        fit = regress_conditionally(data.X, Z, y, B[:, 0], gammas[0], precision_grid, coef_grid)
        rss = np.square(y - data.X @ fit.beta - Z @ fit.gamma).sum()
        return 60 * np.log(rss) + np.log(60) * np.count_nonzero([*fit.beta, *fit.gamma])

    assert compute_bic(grid, grid) == pytest.approx(
        min(compute_bic([a], [b]) for a in grid for b in grid)
    )


@pytest.mark.parametrize("method", [mrce, dml])
def test_selected_penalty_reproduces_the_fit(method, data_with_edge):
    tuned = method(*data_with_edge, precision_penalty=0.05)
    given = method(*data_with_edge, precision_penalty=0.05, coef_penalty=tuned.coef_penalty)
    assert tuned.precision_penalty == 0.05
    assert np.array_equal(tuned.coef, given.coef)


@pytest.mark.slow
@pytest.mark.parametrize("method", [dml, amcr])
def test_adaptive_methods_are_invariant_to_units(method, data_with_edge):
    X, Y = data_with_edge
    x_units, y_units = np.geomspace(1e-12, 1e16, 8), np.array([1e-12, 1, 1e9])
    expected, actual = method(X, Y), method(X * x_units, Y * y_units)
    np.testing.assert_allclose(actual.coef * x_units[:, None] / y_units, expected.coef, atol=1e-6)
    assert actual.edges == expected.edges


def test_mrce_finds_effects_beside_a_covariate_in_much_larger_units(base):
    X, Y = base
    X[:, 0] *= 1e5
    coef = mrce(X, Y, precision_penalty=1).coef
    np.testing.assert_allclose(coef[[1, 4, 4], [0, 0, 1]], [2, -1.5, 2], atol=0.3)
