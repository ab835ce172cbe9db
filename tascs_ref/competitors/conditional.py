"""aMCR, which regresses each response on the covariates and on the other responses' residuals."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.competitors.data import (
    Estimate,
    compute_weights,
    create_estimate,
    get_grid,
    standardise_data,
    validate_penalties,
)
from tascs_ref.competitors.extras import check_installed
from tascs_ref.competitors.lasso import select_lasso_penalty, solve_lasso
from tascs_ref.competitors.likelihood import check_residual_variances
from tascs_ref.core.precision import estimate_precision
from tascs_ref.kernels.columns import compute_column_scales
from tascs_ref.kernels.least_squares import solve_least_squares

PENALTY_GRID = np.geomspace(1e3, 1e-3, 19)
"""10^(-3 + i/3) for i = 18, …, 0."""


@dataclass(frozen=True)
class ConditionalFit:
    """The regression of one response on [X, Z], and its penalties."""

    beta: Vector  # (p,) the response's column of B.
    gamma: Vector  # (q,) the coefficients of the residuals. Its own is zero.
    precision_penalty: float
    coef_penalty: float


def amcr(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    precision_penalty: float | None = None,
    coef_penalty: float | None = None,
) -> Estimate:
    """Fit our reconstruction of aMCR (Wang, 2015). It requires the extra `sklearn`.

    With Z = Y - XB⁰ from separate lassos, it minimises for each standardised response
    ‖y_k - Xβ - Z₋ₖγ‖² + λ_B Σ |β_i/β⁰_i| + λ_Ω Σ |γ_j/γ⁰_j|.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses.
        precision_penalty: λ_Ω. By default, BIC selects it for each response.
        coef_penalty: λ_B, with the same default.
    """
    check_installed("amcr")
    validate_penalties(precision_penalty=precision_penalty, coef_penalty=coef_penalty)
    data = standardise_data(X, Y)
    grids = get_grid(precision_penalty, PENALTY_GRID), get_grid(coef_penalty, PENALTY_GRID)

    initial_B, initial_gammas, Z = compute_initial_estimates(data.X, data.Y)
    fits = [
        regress_conditionally(data.X, Z, y, beta, gamma, *grids)
        for y, beta, gamma in zip(data.Y.T, initial_B.T, initial_gammas, strict=True)
    ]
    B = np.column_stack([fit.beta for fit in fits])

    # A pair is an edge if either end selects the other. Ω is step 5 of TASCs on that graph.
    is_selected = np.array([fit.gamma != 0 for fit in fits])
    edges = [(j, k) for j, k in np.argwhere(np.triu(is_selected | is_selected.T)).tolist()]
    omega = estimate_precision(data.Y - data.X @ B, edges)
    penalties = np.array([(fit.precision_penalty, fit.coef_penalty) for fit in fits])
    return create_estimate(data, B, omega, *penalties.T)


def compute_initial_estimates(X: Matrix, Y: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Return B⁰ (p, q), each response's γ⁰ as a row (q, q), and Z (n, q), scaled to z'z = n."""
    B = np.column_stack([solve_lasso(X, y, select_lasso_penalty(X, y)) for y in Y.T])
    R = Y - X @ B
    _check_noise(X, Y, B)
    Z = R / compute_column_scales(R)
    gammas = []
    for k, r in enumerate(R.T):
        others = Z * (np.arange(Z.shape[1]) != k)
        gammas.append(solve_lasso(others, r, select_lasso_penalty(others, r)))
    return B, np.array(gammas), Z


def _check_noise(X: Matrix, Y: Matrix, B: Matrix) -> None:
    """Raise if a response has no noise: its lasso's residual would only repeat its covariates."""
    variances = np.ones(Y.shape[1])
    for k, (y, is_selected) in enumerate(zip(Y.T, B.T != 0, strict=True)):
        if (A := X[:, is_selected]).shape[1] <= len(X) // 2:
            variances[k] = np.var(y - A @ solve_least_squares(A, y))
    check_residual_variances(variances, B, len(X))


def regress_conditionally(
    X: Matrix,
    Z: Matrix,
    y: Vector,
    initial_beta: Vector,
    initial_gamma: Vector,
    precision_grid: list[float],
    coef_grid: list[float],
) -> ConditionalFit:
    """Return the adaptive lasso of least BIC. A column whose initial estimate is 0 is excluded."""
    n, p = X.shape
    initial = np.append(initial_beta, initial_gamma)
    (columns,) = initial.nonzero()
    A, weights = np.hstack([X, Z])[:, columns], compute_weights(initial[columns])

    coef, candidates = np.zeros(len(columns)), []
    for precision_penalty, coef_penalty in itertools.product(precision_grid, coef_grid):
        penalties = np.where(columns < p, coef_penalty, precision_penalty) * weights
        coef = solve_lasso(A, y, penalties / (2 * n), coef)
        candidates.append((compute_bic(y - A @ coef, coef), coef, precision_penalty, coef_penalty))
    _, coef, precision_penalty, coef_penalty = min(candidates, key=lambda c: c[0])

    result = np.zeros_like(initial)
    result[columns] = coef
    return ConditionalFit(result[:p], result[p:], precision_penalty, coef_penalty)


def compute_bic(residual: Vector, coef: Vector) -> float:
    """Return n ln(RSS/n) + k ln n for k nonzeros, or ∞ if k > n/2: near k = n, RSS tends to 0."""
    n, k = len(residual), np.count_nonzero(coef)
    return n * math.log(residual @ residual / n) + k * math.log(n) if k <= n // 2 else math.inf
