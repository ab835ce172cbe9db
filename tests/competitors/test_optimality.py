"""Each method satisfies its optimality conditions, which are written here from its definition."""

from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.covariance import graphical_lasso
from sklearn.linear_model import Lasso

from tascs_ref.competitors import amcr, dml, mrce
from tascs_ref.competitors.conditional import compute_initial_estimates, regress_conditionally
from tascs_ref.competitors.data import standardise_data
from tascs_ref.competitors.joint import estimate_initial_precision
from tascs_ref.competitors.lasso import select_lasso_penalty, solve_lasso
from tascs_ref.competitors.likelihood import solve_graphical_lasso
from tascs_ref.simulation import Design

penalties = st.sampled_from([0.05, 0.1, 0.3, 1.0])
fewer_examples = settings(max_examples=settings().max_examples // 10)


@st.composite
def data_sets(draw):
    """Centred data, with p below or above n, and columns in different units."""
    design = Design(
        draw(st.sampled_from(["I", "II", "IV"])),
        n=30,
        p=draw(st.sampled_from([4, 12, 30, 45])),
        q=draw(st.sampled_from([3, 1, 2, 4])),
        p0=2,
        rho=draw(st.sampled_from([0.9, 0.5, 0.0])),
    )
    seed = draw(st.integers(0, 1000))
    sample, rng = design.draw(seed), np.random.default_rng(seed)
    return [(A - A.mean(axis=0)) * rng.uniform(0.5, 2, A.shape[1]) for A in (sample.X, sample.Y)]


def assert_subgradient(scores, estimates, bounds):
    """A score equals its bound times the sign at a nonzero, and is within the bound elsewhere."""
    bounds, is_nonzero = np.broadcast_to(bounds, scores.shape), estimates != 0
    expected = bounds[is_nonzero] * np.sign(estimates[is_nonzero])
    np.testing.assert_allclose(scores[is_nonzero], expected, rtol=0, atol=1e-5)
    assert (np.abs(scores) <= bounds + 1e-5).all()


def assert_joint_optimality(X, Y, estimate, V, W):
    R, omega = Y - X @ estimate.coef, estimate.precision
    assert np.linalg.eigvalsh(omega).min() > 0
    assert np.array_equal(omega, omega.T)
    assert_subgradient(X.T @ R @ omega / len(X), estimate.coef, W)
    assert_subgradient(np.linalg.inv(omega) - R.T @ R / len(X), omega, V)


def test_mrce_matches_its_r_package():
    directory = Path(__file__).parents[1] / "data/mrce"
    X, Y, coef, precision = (
        np.loadtxt(directory / f"{name}.csv", delimiter=",")
        for name in ("X", "Y", "coef", "precision")
    )
    estimate = mrce(X, Y, precision_penalty=0.1, coef_penalty=0.2)
    np.testing.assert_allclose(estimate.coef, coef, rtol=0, atol=1e-6)
    np.testing.assert_allclose(estimate.precision, precision, rtol=0, atol=1e-6)
    np.testing.assert_allclose(estimate.intercept, (Y - X @ coef).mean(axis=0), atol=1e-6)
    assert np.array_equal(estimate.coef != 0, coef != 0)


@settings(max_examples=settings().max_examples // 2)
@given(data_sets(), penalties, penalties)
def test_mrce_is_stationary(data, precision_penalty, coef_penalty):
    X, Y = data
    estimate = mrce(X, Y, precision_penalty=precision_penalty, coef_penalty=coef_penalty)
    is_penalised = ~np.eye(Y.shape[1], dtype=bool) | (X.shape[1] >= len(X))
    assert_joint_optimality(X, Y, estimate, precision_penalty * is_penalised, coef_penalty)


@fewer_examples
@given(data_sets(), penalties, penalties)
@np.errstate(divide="ignore")
def test_dml_is_stationary(data, precision_penalty, coef_penalty):
    X, Y = data
    estimate = dml(X, Y, precision_penalty=precision_penalty, coef_penalty=coef_penalty)

    A, C = X / X.std(axis=0), Y / Y.std(axis=0)
    B = np.column_stack([solve_lasso(A, y, select_lasso_penalty(A, y)) for y in C.T])
    B *= Y.std(axis=0) / X.std(axis=0)[:, None]
    V = precision_penalty / np.abs(estimate_initial_precision(Y - X @ B))
    np.fill_diagonal(V, 0)
    assert_joint_optimality(X, Y, estimate, V, coef_penalty / np.abs(B))


@fewer_examples
@given(data_sets(), penalties, penalties)
@np.errstate(divide="ignore")
def test_amcr_is_optimal_for_each_response(data, precision_penalty, coef_penalty):
    estimate = amcr(*data, precision_penalty=precision_penalty, coef_penalty=coef_penalty)
    prepared, edges = standardise_data(*data), set()
    X, B = prepared.X, estimate.coef * prepared.x_sd[:, None] / prepared.y_sd
    initial_B, initial_gammas, Z = compute_initial_estimates(X, prepared.Y)
    for k, y in enumerate(prepared.Y.T):
        initial = initial_B[:, k], initial_gammas[k]
        gamma = regress_conditionally(X, Z, y, *initial, [precision_penalty], [coef_penalty]).gamma
        residual = y - X @ B[:, k] - Z @ gamma
        assert gamma[k] == 0
        assert_subgradient(2 * residual @ X, B[:, k], coef_penalty / np.abs(initial[0]))
        assert_subgradient(2 * residual @ Z, gamma, precision_penalty / np.abs(initial[1]))
        edges |= {(min(j, k), max(j, k)) for j in np.flatnonzero(gamma)}
    assert set(estimate.edges) == edges


def test_mrce_without_penalties_is_least_squares(data_with_edge):
    X, Y = data_with_edge
    estimate = mrce(X, Y, precision_penalty=0, coef_penalty=0)
    A = np.column_stack([np.ones(len(X)), X])
    expected = np.linalg.lstsq(A, Y)[0]
    np.testing.assert_allclose(np.vstack([estimate.intercept, estimate.coef]), expected, atol=1e-6)
    S = np.cov((Y - A @ expected).T, bias=True)
    np.testing.assert_allclose(estimate.precision, np.linalg.inv(S), rtol=1e-6)


def test_solvers_match_scikit_learn():
    sample = Design("IV", 40, 60, 6, 3).draw()
    X, y, S = sample.X, sample.Y[:, 0], np.corrcoef(sample.Y.T)
    lasso = Lasso(0.05, fit_intercept=False, tol=1e-12, max_iter=100_000).fit(X, y)
    np.testing.assert_allclose(solve_lasso(X, y, 0.05), lasso.coef_, atol=1e-6)
    _, expected = graphical_lasso(S, 0.2, tol=1e-10, enet_tol=1e-12, max_iter=1000)
    np.testing.assert_allclose(solve_graphical_lasso(S, 0.2 * (1 - np.eye(6))), expected, atol=1e-6)
