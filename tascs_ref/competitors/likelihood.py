"""The penalised likelihood of MRCE and DML, and its minimisation by alternating steps.

For centred X and Y, with R = Y - XB and S = R'R/n, the objective is

    tr(SΩ) - ln|Ω| + Σ v_jk |ω_jk| + 2 Σ w_ij |b_ij|.

The penalties V (q, q) and W (p, q) may be ∞, which fixes an entry at zero.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Matrix, Vector
from tascs_ref.competitors.solver import NoMinimum, SmoothFunction, minimise_l1
from tascs_ref.core.errors import InvalidData
from tascs_ref.core.thresholds import MIN_VARIANCE_RATIO

TOLERANCE = 1e-8
"""The error allowed in an optimality condition, when the residuals have unit variance."""

MAX_ALTERNATIONS = 10_000


@dataclass(frozen=True)
class Problem:
    """Centred data, and what a method derives from them. V and W are λ_Ω and λ_B times weights."""

    X: Matrix
    Y: Matrix
    precision_weights: Matrix
    coef_weights: Matrix
    initial_coef: Matrix  # The objective is only biconvex, so the solution depends on this.


class Alternation:
    """The current B and Ω of a minimisation. An update that fails raises `InvalidData`."""

    def __init__(self, problem: Problem, tolerance: float = TOLERANCE) -> None:
        self.problem, self.tolerance = problem, tolerance
        self.B, self.omega = problem.initial_coef, np.empty((0, 0))
        self.update_count = 0

    def run_iteration(self, precision_penalty: float, coef_penalty: float) -> bool:
        """Minimise over Ω, then over B. Return whether B changed: if not, both are optimal."""
        self.update_count += 1
        if self.update_count > MAX_ALTERNATIONS:
            raise NoMinimum(f"no minimum after {MAX_ALTERNATIONS:,} steps; use larger penalties")
        X, Y, previous_B = self.problem.X, self.problem.Y, self.B
        V = scale_weights(precision_penalty, self.problem.precision_weights)
        W = scale_weights(coef_penalty, self.problem.coef_weights)

        S = compute_residual_covariance(X, Y, self.B)
        check_residual_variances(S.diagonal() + V.diagonal(), self.B, len(X))
        start = self.omega if self.update_count > 1 else None
        self.omega = solve_graphical_lasso(S, V, start, self.tolerance)
        self.B = solve_weighted_lasso(X, Y, self.omega, W, self.B, self.tolerance)
        return not np.array_equal(self.B, previous_B)


def minimise_objective(
    problem: Problem, precision_penalty: float, coef_penalty: float
) -> tuple[Matrix, Matrix]:
    """Return B and Ω, after alternating the two convex steps until neither lowers the objective."""
    fit = Alternation(problem)
    while fit.run_iteration(precision_penalty, coef_penalty):
        pass
    return fit.B, fit.omega


def scale_weights(penalty: float, weights: Matrix) -> Matrix:
    """Return penalty·weights, with 0·∞ = ∞."""
    return np.multiply(penalty, weights, out=weights.copy(), where=np.isfinite(weights))


def compute_residual_covariance(X: Matrix, Y: Matrix, B: Matrix) -> Matrix:
    """Return S."""
    R = Y - X @ B
    return np.asarray(R.T @ R / len(R))


def compute_deviance(S: Matrix, omega: Matrix) -> float:
    """Return tr(SΩ) - ln|Ω|, or ∞ unless Ω is positive definite."""
    factor, info = scipy.linalg.lapack.dpotrf(omega)
    return math.inf if info else float(np.vdot(S, omega) - 2 * np.log(factor.diagonal()).sum())


def check_residual_variances(variances: Vector, B: Matrix, n: int) -> None:
    """Raise if a standardised response is fitted perfectly, as its precision then diverges."""
    j = int(variances.argmin())
    if variances[j] < MIN_VARIANCE_RATIO:
        support_size = np.count_nonzero(B[:, j])
        cause = (
            f"{support_size} covariates fit response {j} (counting from 0) perfectly, "
            "so its precision is infinite"
        )
        if support_size > n // 2:  # Enough covariates interpolate any response.
            raise NoMinimum(f"{cause}; use a larger coef_penalty")
        raise InvalidData(f"{cause}; remove that response")


def solve_weighted_lasso(
    X: Matrix, Y: Matrix, omega: Matrix, W: Matrix, B: Matrix, tolerance: float = TOLERANCE
) -> Matrix:
    """Return the B that minimises tr(SΩ)/2 + Σ w_ij |b_ij|, starting from the given B."""
    n, shape = len(X), B.shape

    def compute_value(b: Vector) -> float:
        return float(np.vdot(compute_residual_covariance(X, Y, b.reshape(shape)), omega)) / 2

    def compute_gradient(b: Vector) -> Vector:  # -X'RΩ/n
        return np.ravel(X.T @ ((X @ b.reshape(shape) - Y) @ omega / n))

    def compute_hessian(_: Vector, indices: IndexArray) -> Matrix:  # Part of X'X/n ⊗ Ω.
        covariates, j = np.unravel_index(indices, shape)
        distinct, i = np.unique(covariates, return_inverse=True)
        A = X[:, distinct]
        return _get_submatrix(A.T @ A / n, i, i) * _get_submatrix(omega, j, j)

    f = SmoothFunction(compute_value, compute_gradient, compute_hessian)
    scales = omega.diagonal() * np.sqrt(compute_residual_covariance(X, Y, B).diagonal())
    tolerances = np.tile(tolerance * scales, len(B))
    return minimise_l1(f, W.ravel(), B.ravel(), tolerances).reshape(shape)


def solve_graphical_lasso(
    S: Matrix, V: Matrix, omega: Matrix | None = None, tolerance: float = TOLERANCE
) -> Matrix:
    """Return the Ω that minimises tr(SΩ) - ln|Ω| + Σ v_jk |ω_jk|, starting from the given Ω."""
    rows, columns = np.nonzero(np.tri(len(S)))  # The parameters are one triangle of Ω.
    multiplicity = np.where(rows == columns, 1.0, 2.0)
    variances = S.diagonal() + V.diagonal()  # The diagonal of Ω⁻¹ at the minimum.

    def build_symmetric(x: Vector) -> Matrix:
        matrix = np.empty_like(S)
        matrix[rows, columns] = matrix[columns, rows] = x
        return matrix

    def compute_value(x: Vector) -> float:
        return compute_deviance(S, build_symmetric(x))

    def compute_gradient(x: Vector) -> Vector:  # S - Ω⁻¹
        return multiplicity * (S - np.linalg.inv(build_symmetric(x)))[rows, columns]

    def compute_hessian(x: Vector, indices: IndexArray) -> Matrix:  # Part of Ω⁻¹ ⊗ Ω⁻¹.
        sigma, j, k = np.linalg.inv(build_symmetric(x)), rows[indices], columns[indices]
        cross = _get_submatrix(sigma, j, k)
        products = _get_submatrix(sigma, j, j) * _get_submatrix(sigma, k, k) + cross * cross.T
        return np.asarray(products * np.outer(multiplicity[indices], multiplicity[indices] / 2))

    f = SmoothFunction(compute_value, compute_gradient, compute_hessian)
    start = np.diag(1 / variances) if omega is None else omega
    tolerances = tolerance * np.sqrt(variances[rows] * variances[columns])
    return build_symmetric(
        minimise_l1(f, multiplicity * V[rows, columns], start[rows, columns], tolerances)
    )


def _get_submatrix(A: Matrix, rows: IndexArray, columns: IndexArray) -> Matrix:
    return A.take(columns, axis=1).take(rows, axis=0)  # Several times as fast as `np.ix_`.
