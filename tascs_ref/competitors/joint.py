"""MRCE and DML, which estimate B and Ω jointly. They differ in their weights, start and tuning."""

import math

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
from tascs_ref.competitors.likelihood import Problem, compute_deviance, minimise_objective
from tascs_ref.competitors.tuning import select_penalties
from tascs_ref.kernels.columns import compute_column_scales

MRCE_PRECISION_GRID = np.geomspace(1, 1e-3, 7)
"""λ_Ω, as a fraction of the responses' mean variance."""

MRCE_COEF_DECADES, MRCE_STEPS_PER_DECADE = 3, 12
"""The range of λ_B if all columns have the same scale, and its resolution."""

DML_PRECISION_GRID, DML_COEF_GRID = np.geomspace(100, 0.1, 7), np.geomspace(100, 0.01, 13)
"""nλ_Ω and nλ_B. Under adaptive weights, an entry is kept roughly if its t² exceeds nλ."""


def mrce(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    precision_penalty: float | None = None,
    coef_penalty: float | None = None,
) -> Estimate:
    """Fit MRCE (Rothman, Levina and Zhu, 2010), as version 2.4 of its R package defines it.

    From B = 0, it minimises tr(SΩ) - ln|Ω| + λ_Ω Σ_{j≠k} |ω_jk| + 2λ_B Σ |b_ij| in the units of
    the data. If p ≥ n, the diagonal of Ω is penalised too.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses.
        precision_penalty: λ_Ω. By default, five-fold prediction error selects it.
        coef_penalty: λ_B, with the same default.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> X, E = rng.normal(size=(100, 8)), rng.normal(size=(100, 2))
        >>> Y = X[:, [2, 5]] + E @ [[1, 0.8], [0, 0.6]]
        >>> estimate = mrce(X, Y, precision_penalty=0.1, coef_penalty=0.4)
        >>> np.argwhere(estimate.coef).tolist(), estimate.edges
        ([[2, 0], [5, 1]], ((0, 1),))
    """
    validate_penalties(precision_penalty=precision_penalty, coef_penalty=coef_penalty)
    data = standardise_data(X, Y, is_tuned=None in (precision_penalty, coef_penalty))
    (n, p), y_sd = data.X.shape, data.y_sd

    # These weights apply the penalties to the standardised data as if it had its own units.
    precision_weights = 1 / np.outer(y_sd, y_sd)
    if p < n:
        np.fill_diagonal(precision_weights, 0)
    coef_weights = compute_weights(data.x_sd[:, None] / y_sd)

    def create_problem(X: Matrix, Y: Matrix) -> Problem:
        return Problem(X, Y, precision_weights, coef_weights, np.zeros_like(coef_weights))

    def compute_prediction_error(S: Matrix, _: Matrix) -> float:
        return float(S.diagonal() @ y_sd**2)

    penalties = select_penalties(
        data.X,
        data.Y,
        create_problem,
        get_grid(precision_penalty, np.mean(y_sd**2) * MRCE_PRECISION_GRID),
        get_grid(coef_penalty, create_mrce_coef_grid(data.X, data.Y, coef_weights)),
        compute_prediction_error,
    )
    B, omega = minimise_objective(create_problem(data.X, data.Y), *penalties)
    return create_estimate(data, B, omega, *penalties)


def create_mrce_coef_grid(X: Matrix, Y: Matrix, weights: Matrix) -> Vector:
    """Return values of λ_B, down from the largest |x'y|/y'y, above which B = 0 if Ω is diagonal.

    The range grows with that of the weights, so that columns in any units can be selected.
    """
    exponents = np.log10(weights[np.isfinite(weights)])
    decade_count = MRCE_COEF_DECADES + (np.ptp(exponents) if exponents.size else 0)
    steps = np.arange(MRCE_STEPS_PER_DECADE * decade_count + 1)
    max_penalty = (np.abs(X.T @ Y) / len(X) / weights).max()
    return np.asarray(max_penalty * 10 ** (-steps / MRCE_STEPS_PER_DECADE))


def dml(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    precision_penalty: float | None = None,
    coef_penalty: float | None = None,
) -> Estimate:
    """Fit our reconstruction of DML (Lee and Liu, 2012). It requires the extra `sklearn`.

    From separate lassos, it minimises the objective of `mrce` with the weights 1/|ω̃_jk| and
    1/|b̃_ij| from initial estimates. The diagonal of Ω is never penalised.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses.
        precision_penalty: λ_Ω. By default, five-fold held-out likelihood selects it.
        coef_penalty: λ_B, with the same default.
    """
    check_installed("dml")
    validate_penalties(precision_penalty=precision_penalty, coef_penalty=coef_penalty)
    data = standardise_data(X, Y)
    lasso_penalties = [select_lasso_penalty(data.X, y) for y in data.Y.T]

    def create_problem(X: Matrix, Y: Matrix) -> Problem:
        B = np.column_stack(
            [solve_lasso(X, y, penalty) for y, penalty in zip(Y.T, lasso_penalties, strict=True)]
        )
        precision_weights = compute_weights(estimate_initial_precision(Y - X @ B))
        np.fill_diagonal(precision_weights, 0)
        return Problem(X, Y, precision_weights, compute_weights(B), B)

    def compute_loss(S: Matrix, omega: Matrix) -> float:
        return math.exp(compute_deviance(S, omega) / len(S))

    penalties = select_penalties(
        data.X,
        data.Y,
        create_problem,
        get_grid(precision_penalty, DML_PRECISION_GRID / len(data.X)),
        get_grid(coef_penalty, DML_COEF_GRID / len(data.X)),
        compute_loss,
    )
    B, omega = minimise_objective(create_problem(data.X, data.Y), *penalties)
    return create_estimate(data, B, omega, *penalties)


def estimate_initial_precision(R: Matrix) -> Matrix:
    """Return DML's Ω̃: the inverse of S, with its correlations shrunk by Ledoit and Wolf's rule."""
    from sklearn.covariance import LedoitWolf

    scales = compute_column_scales(R)
    return np.asarray(LedoitWolf().fit(R / scales).precision_ / np.outer(scales, scales))
