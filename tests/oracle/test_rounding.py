"""The error bounds, against the formulas of docs/tolerances.md and against real perturbations."""

import math

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose

import tascs_ref
from tascs_ref.core.criterion import Criterion
from tascs_ref.problems import correlate_columns
from tascs_ref.rounding.arithmetic import FLOAT32, FLOAT64, REFERENCE, Arithmetic
from tascs_ref.rounding.arrays import BoundedArray
from tascs_ref.rounding.columns import BoundedData, BoundedMatrix
from tascs_ref.rounding.criterion import bound_ebic_error
from tascs_ref.rounding.equations import (
    DIVERGENCE_LIMIT,
    PrecisionEquations,
    is_positive_definite,
    solve_gls_equations,
)
from tascs_ref.rounding.estimates import (
    BoundedEstimates,
    bound_residuals,
    bound_targets,
)

N = 25
SUPPORTS, EDGES = [(0, 1), (2,), (), (1,), (3,)], [(0, 1), (1, 2)]
"""Responses 0, 1 and 2 form a chain, 3 is isolated, and 4 is exact."""
IS_EXACT = [False] * 4 + [True]


def draw_data(seed=0):
    """Return correlated X and Y, with offsets and unequal scales."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(N, 4)) + rng.normal(size=(N, 1))) * [1, 10, 0.1, 1] + [2, -30, 0, 1]
    errors = (rng.normal(size=(N, 5)) + rng.normal(size=(N, 1))) * [1, 10, 0.1, 1, 0]
    return X, np.column_stack([X[:, s].sum(axis=1) for s in SUPPORTS]) + errors - 3


def fit_stage(X, Y, refit):
    selectors = {"feature_selector": lambda *_: SUPPORTS, "graph_selector": lambda *_: EDGES}
    return tascs_ref.fit(X, Y, stages=1, refit=refit, **selectors)


def bound_stage(X, Y, arithmetic, refit):
    data = BoundedData.from_arrays(X, Y, True, arithmetic)
    fits = [data.fit_response(j, support) for j, support in enumerate(SUPPORTS)]
    return (
        data,
        fits,
        BoundedEstimates(data, SUPPORTS, fits, fit_stage(X, Y, refit).precision, refit),
    )


@pytest.mark.parametrize("n", [4, 16, 17, 100])
def test_relative_error_follows_the_formula(n):
    random_term = 4 * math.sqrt(max(n, 16))
    assert FLOAT64.compute_relative_error(n) == (random_term + n / 4) * 2.0**-53
    assert FLOAT32.compute_relative_error(n) == (random_term + n / 4) * 2.0**-24
    assert REFERENCE.compute_relative_error(n) == random_term * 2.0**-53


def test_only_the_candidate_models_allow_a_convergence_error():
    assert (FLOAT32.convergence_error, REFERENCE.convergence_error) == (pytest.approx(2**-14), 0)


def test_float32_range_is_inclusive():
    magnitudes = [0, 1e-9, 1e9, -1e9, 0.99e-9, 1.01e9]
    actual = [FLOAT32.is_in_range(np.array([[1, value], [1, 0]])) for value in magnitudes]
    assert actual == [True] * 4 + [False] * 2
    assert FLOAT64.is_in_range(np.array([[1e300, 1e-300]]))
    assert not FLOAT32.is_in_range(np.array([[-2e9], [1]]))


def test_constant_threshold_is_open_within_one_roundoff():
    def is_open(arithmetic, value, relative_range):
        A = np.array([[0, value], [1, value * (1 - relative_range)]])
        return arithmetic.is_near_constant_threshold(A)

    for value in 1, -1024:
        actual = [is_open(FLOAT64, value, r) for r in (0, 0.99e-13, 1e-13, 1.01e-13, 1)]
        assert actual == [False, False, True, False, False]
    assert [is_open(FLOAT32, 8, r) for r in (0, 1e-7, 1.3e-7)] == [False, True, False]


def test_column_error_is_relative_to_the_uncentred_norm():
    X, Y = draw_data()
    X[:, 2] = 7
    data = BoundedData.from_arrays(X, Y, True, FLOAT32)
    epsilon, is_varying = FLOAT32.compute_relative_error(N), np.array([1, 1, 0, 1])
    expected = is_varying * epsilon * norm(X, axis=0) / np.where(is_varying, X.std(axis=0), 1)
    assert_allclose(data.X.errors, expected)
    assert_allclose(data.Y.errors, epsilon * norm(Y, axis=0))
    standardised = data.Y.standardise_columns()
    assert_allclose(standardised.values, (Y - Y.mean(axis=0)) / Y.std(axis=0), atol=1e-13)
    assert_allclose(standardised.errors, 2 * data.Y.errors / Y.std(axis=0))


@pytest.mark.parametrize("arithmetic", [FLOAT32, REFERENCE])
def test_least_squares_bound_follows_the_formula(arithmetic):
    X, Y = draw_data()
    A, y, epsilon = X[:, [2, 0]], Y[:, 0], arithmetic.compute_relative_error(N)
    fit = BoundedMatrix.from_data(X, arithmetic).fit_vector([2, 0], y, 30 * epsilon)

    beta, a = np.linalg.lstsq(A, y)[0], norm(A, axis=0)
    r, s, delta = y - A @ beta, np.sqrt(np.linalg.inv(A.T @ A).diagonal()), epsilon * a
    t = delta * norm(r) + arithmetic.any_solver * epsilon * a * (norm(y) + norm(a * beta))
    expected = 30 * epsilon + norm(delta * beta) + norm(s * t)
    assert_allclose(
        [fit.error, fit.norm, fit.relative_error], [expected, norm(r), expected / norm(r)]
    )
    assert_allclose([*fit.coef, *fit.residual, *fit.coef_sensitivity], [*beta, *r, *s])


def test_dependent_columns_have_a_very_large_bound():
    columns = BoundedMatrix.from_data(np.array([[3.0, 3], [0, 0], [0, 0], [0, 0]]), FLOAT64)
    assert columns.fit_vector([0, 1], np.arange(4.0), 0).coef_sensitivity.min() > 1e12
    assert columns.fit_vector([0], np.zeros(4), 1).relative_error == math.inf


@pytest.mark.parametrize(("penalty", "log_gamma_term"), [("linear", 0), ("binomial", 1)])
def test_ebic_bound_follows_the_formula(penalty, log_gamma_term):
    model_term = math.log(math.comb(9, 2)) if penalty == "binomial" else 2 * math.log(9)
    magnitude = 16 * (math.log(8) + 4) + 2 * math.log(16) + 2 * 0.7 * model_term
    magnitude += log_gamma_term * 4 * 0.7 * (1 + math.log(math.factorial(9)))
    actual = bound_ebic_error(Criterion(16, 9, 0.7, penalty), 2.0, 2, FLOAT32)
    assert actual == pytest.approx(4 * 2.0**-24 * magnitude)


@pytest.mark.parametrize("refit", ["ols", "gls"])
def test_stage_bounds_follow_the_formulas(refit):
    X, Y = draw_data()
    data, fits, estimates = bound_stage(X, Y, FLOAT32, refit)
    fit, epsilon = fit_stage(X, Y, refit), FLOAT32.compute_relative_error(N)
    delta, z_norms = np.array([(f.error, f.norm) for f in fits]).T

    precision = np.where(np.isinf(fit.precision), 0, fit.precision)
    omega = np.abs(precision) * np.outer(z_norms, z_norms) / N
    S_errors = 2 * delta[:4] / z_norms[:4] + epsilon
    chain_eta = omega[:3].sum(axis=1).max() * (S_errors[:3].max() + 4 * 2.0**-16)
    eta = np.array([chain_eta] * 3 + [S_errors[3], 0])
    scale = np.sqrt(np.outer(precision.diagonal(), precision.diagonal())) * (precision != 0)
    assert_allclose(estimates.precision.scale, scale)
    assert_allclose(estimates.precision.error, eta[:, None] * scale)

    delta += (refit == "gls") * np.array([1, 1, 0, 0, 0]) * eta * z_norms
    assert_allclose(estimates.Z.errors, delta * [1, 1, 1, 1, 0])
    assert_allclose(estimates.Z.values, Y - fit.predict(X), atol=1e-12)

    s = np.zeros((4, 5))
    for j, support in enumerate(SUPPORTS):
        A = (X - X.mean(axis=0))[:, support]
        s[support, j] = np.sqrt(np.linalg.inv(A.T @ A).diagonal())
    intercept_factor, y_offsets = np.abs(X.mean(axis=0)) @ s + 1 / 5, np.abs(Y.mean(axis=0))
    y_norms = 5 * Y.std(axis=0)
    assert_allclose(estimates.coef.value, fit.coef)
    assert_allclose(estimates.intercept.value, fit.intercept)
    assert_allclose(estimates.coef.error, s * delta)
    assert_allclose(estimates.coef.scale, np.abs(fit.coef) + s * y_norms)
    assert_allclose(estimates.intercept.error, intercept_factor * delta + epsilon * y_offsets)
    assert_allclose(estimates.intercept.scale, intercept_factor * y_norms + y_offsets)

    Z = estimates.Z
    neighbour_errors = [
        Z.fit_vector(neighbours, Z.values[:, j], Z.errors[j]).error
        for j, neighbours in enumerate([[1], [0, 2], [1]])
    ]
    expected = data.Y.errors + np.array([*neighbour_errors, 0, 0])
    assert_allclose(bound_targets(data.Y, Z, EDGES).errors, expected)


@pytest.mark.parametrize("refit", ["ols", "gls"])
@pytest.mark.parametrize("seed", range(3))
def test_bounds_cover_perturbations_of_the_modelled_size(seed, refit):
    """Each bound must hold, and be within a factor of 1,000 of the largest observed change."""
    arithmetic, rng = Arithmetic(1e-13, any_solver=False), np.random.default_rng(seed)

    def perturb_columns(A):
        direction = rng.normal(size=A.shape)
        # The bound is attained for an empty support, so leave room for float64's own error.
        epsilon = arithmetic.compute_relative_error(N) - 2 * REFERENCE.compute_relative_error(N)
        step = epsilon * norm(A, axis=0)
        return A + step * direction / norm(direction, axis=0)

    def compute_columns(data, fits, estimates):
        targets = bound_targets(data.Y, estimates.Z, EDGES)
        return bound_residuals(data, fits, IS_EXACT), estimates.Z, targets

    X, Y = draw_data(seed)
    expected = bound_stage(X, Y, arithmetic, refit)
    ratios = []
    for _ in range(10):
        actual = bound_stage(perturb_columns(X), perturb_columns(Y), arithmetic, refit)
        array_ratios = [
            getattr(expected[2], name).compute_errors(getattr(actual[2], name).value)[0].max()
            for name in ("coef", "intercept", "precision")
        ]
        column_ratios = [
            (norm(a.values - b.values, axis=0)[:4] / a.errors[:4]).max()
            for a, b in zip(compute_columns(*expected), compute_columns(*actual), strict=True)
        ]
        ratios.append(array_ratios + column_ratios)
    assert np.max(ratios) <= 1
    assert np.max(ratios, axis=0).min() > 1e-3


def test_errors_are_zero_for_equal_entries_and_infinite_for_nan():
    expected = BoundedArray(np.array([1, np.inf, 0, 1]), np.array([0.5, 0, 0, 1]), np.full(4, 4.0))
    bound_ratios, relative_errors = expected.compute_errors(np.array([2, np.inf, 0, np.nan]))
    assert bound_ratios.tolist() == [2, 0, 0, np.inf]
    assert relative_errors.tolist() == [0.25, 0, 0, np.inf]


def test_step_0_matches_the_core_at_the_constant_threshold_and_for_large_offsets():
    X, Y = draw_data()
    X[:, 0], X[:, 1], X[:, 2] = X[:, 0] + 4e9, -1e13, 1e13
    X[0, 1:3] += [1, 2]
    data, fit = BoundedData.from_arrays(X, Y, True, FLOAT64).data, tascs_ref.fit(X, Y[:, 0])
    assert fit.constant == (1,)
    assert_allclose(data.x_sd, fit.x_sd)
    assert np.abs(data.X.mean(axis=0)).max() < 1e-15


def test_duplicate_neighbours_give_the_target_of_one():
    Z = BoundedMatrix.from_data(draw_data()[1][:, [0, 1, 1]] * [1, 1e20, 3], FLOAT64)
    one, both = (bound_targets(Z, Z, e).values[:, 0] for e in ([(0, 1)], [(0, 1), (0, 2)]))
    assert_allclose(both, one)


def create_cycle(q, correlation):
    """Return the equations of a cycle, and the reference's solution. A last node is isolated."""
    Z = correlate_columns(np.random.default_rng(0).normal(size=(300, q + 1)), correlation)
    Z /= np.sqrt(np.mean(Z**2, axis=0))
    edges = [(0, q - 1), *((j, j + 1) for j in range(q - 1))]
    equations = PrecisionEquations.from_residuals(Z, edges, 1e-14)
    return equations, tascs_ref.estimate_precision(Z, edges)


def test_tolerance_of_the_precision_equations_follows_the_formula():
    equations, omega = create_cycle(4, 0.7)
    errors, W = np.arange(5) * 1e-14, np.linalg.inv(omega)
    actual, expected = equations.evaluate_sides(omega, errors)
    bounds = errors + errors[:, None] + 1e-14 * abs(W) @ abs(omega) @ abs(W)
    assert_allclose([actual, expected.value], [W[equations.pattern]] * 2)
    assert_allclose(expected.error, bounds[equations.pattern])


def test_only_a_solution_of_the_precision_equations_is_used_as_it_is():
    equations, omega = create_cycle(4, 0.7)
    close = omega * (1 + 1e-12)
    assert np.array_equal(equations.find_solution(close)[:4], close[:4])
    off_graph = np.linalg.inv(equations.S)
    asymmetric = omega + np.tril(omega, -1)
    for guess in omega * (1 + 3e-12), -omega, off_graph + off_graph.T, asymmetric, omega * np.nan:
        assert not equations.is_solution(guess)
        assert_allclose(equations.find_solution(guess), omega, rtol=1e-13)
    saturated = PrecisionEquations(np.array([[1, 0.5], [0.5, 1]]), np.eye(2, dtype=bool), 1e-14)
    assert not saturated.is_solution(np.array([[4, -2], [-2, 4]]) / 3)


def test_ill_conditioned_guess_is_replaced_even_if_the_equations_hold():
    equations, omega = create_cycle(2, 1 - 1e-8)
    guess = omega + 5e3 * np.outer([1, -1, 0], [1, -1, 0])
    assert equations.is_solution(guess)
    assert_allclose(equations.find_solution(guess), omega, rtol=1e-6)


def test_newton_stops_at_the_limit_if_there_is_no_solution():
    equations = PrecisionEquations.from_residuals(np.ones((4, 2)), [(0, 1)], 1e-14)
    assert 1e9 == DIVERGENCE_LIMIT <= equations.solve_by_newton().max() < 3e9


def test_large_component_is_checked_but_not_solved():
    equations, omega = create_cycle(101, 0.7)
    assert_allclose(equations.find_solution(omega), omega)
    assert equations.find_solution(1.01 * omega) is None
    assert_allclose(equations.find_solution(1e4 * omega)[:101], 1e4 * omega[:101])


def test_positive_definite_matrix_is_finite_and_has_a_cholesky_factor():
    diagonals = [1, 1], [1, -1], [1, np.inf]
    assert [is_positive_definite(np.diag(d)) for d in diagonals] == [True, False, False]


def test_exact_response_satisfies_the_precision_equations_with_a_unit_diagonal():
    assert PrecisionEquations.from_residuals(np.eye(4, 2) * [1, 0], [], 0).is_solution(np.eye(2))


def test_newton_solves_a_block_in_which_only_some_responses_are_nearly_dependent():
    a, b, c = np.random.default_rng(0).normal(size=(3, 20))
    edges = [(0, 1), (1, 2)]
    singular = PrecisionEquations.from_residuals(np.column_stack([a, a, c]), edges, 1e-14)
    assert singular.solve_by_newton().max() < 3 * DIVERGENCE_LIMIT
    equations = PrecisionEquations.from_residuals(
        np.column_stack([a, a + b / 5e3, c]), edges, 1e-14
    )
    omega = equations.solve_by_newton()
    guess = omega + 5e3 * np.outer([1, -1, 0], [1, -1, 0])
    assert_allclose(equations.find_solution(guess), omega, rtol=1e-6)


def test_gls_residuals_satisfy_the_weighted_normal_equations():
    X, Y = draw_data()
    designs, precision = [X[:, :2], X[:, 2:]], np.array([[4, 1], [1, 0.5]])
    Z = np.column_stack(
        [y - A @ np.linalg.lstsq(A, y)[0] for A, y in zip(designs, Y.T[:2], strict=True)]
    )
    shifts = solve_gls_equations(designs, Z, precision)
    weighted = (Z - np.column_stack(list(map(np.dot, designs, shifts, strict=True)))) @ precision
    assert_allclose([weighted[:, j] @ designs[j] for j in range(2)], 0, atol=1e-9)
    assert [s.size for s in solve_gls_equations([X[:, :0]] * 2, Z, precision)] == [0, 0]


def test_targets_do_not_depend_on_the_units_of_the_neighbours():
    Y, edges = draw_data()[1][:, :3], [(0, 1), (0, 2)]
    Z = BoundedMatrix.from_data(Y * [1, 1e20, 1], FLOAT64)
    expected = tascs_ref.conditional_targets(Y, Y, edges)[:, 0]
    assert_allclose(bound_targets(Z, Z, edges).values[:, 0], expected)
