"""The precision matrix by Newton's method.

Ω minimises f(Ω) = tr(SΩ) - ln det Ω over the positive definite matrices that are zero off
the graph. With W = Ω⁻¹, the gradient is S - W and the Hessian maps D to WDW, each read on
the edges and the diagonal.

The Hessian has the square of Ω's condition number, up to 1e16, so rounding destroys it when
it is written out as a matrix. The product WDW, taken one factor at a time, survives. So
conjugate gradients solve with the product, and the matrix is only their preconditioner.
"""

import math
from collections.abc import Callable

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Mask, Matrix, Vector
from tascs_ref.kernels.precision.forest import solve_spanning_forest

EPS = float(np.finfo(np.float64).eps)

FULL_STEP_DECREMENT = 0.1
"""Below this squared Newton decrement a full step is safe, because f is self-concordant."""

RESIDUAL_REDUCTION = 1e-12
"""Conjugate gradients stop when the squared, preconditioned residual has fallen by this."""

MAX_STEPS = 1000
"""A guard against an infinite loop. A step about doubles Ω at first, and 1e8 is 27 doublings."""


def solve_by_newton(S: Matrix, adjacent: Mask, divergence_limit: float) -> Matrix:
    """Return Ω as `maximise_likelihood` does, by damped steps from a spanning forest's solution."""
    j, k = np.triu(adjacent | np.eye(len(S), dtype=bool)).nonzero()
    omega = solve_spanning_forest(S, adjacent, divergence_limit)
    for _ in range(MAX_STEPS):
        if omega.diagonal().max() >= divergence_limit:
            return omega
        step, decrement = compute_newton_step(S, omega, j, k)
        omega = omega + find_step_length(S, omega, step, decrement) * step
        if decrement <= EPS * omega.trace():  # A full step leaves an error of about this size.
            return omega
    raise ArithmeticError(f"the precision matrix did not converge in {MAX_STEPS} Newton steps")


def compute_newton_step(
    S: Matrix, omega: Matrix, j: IndexArray, k: IndexArray
) -> tuple[Matrix, float]:
    """Solve WDW = W - S on the entries (j, k). Return D and the squared Newton decrement."""
    root = np.linalg.inv(np.linalg.cholesky(omega))
    W = root.T @ root

    def build_symmetric(entries: Vector) -> Matrix:
        D: Matrix = np.zeros_like(W)
        D[j, k] = entries
        D[k, j] += entries
        return D

    def apply_hessian(entries: Vector) -> Vector:
        product = W @ build_symmetric(entries) @ W
        product_entries: Vector = (product[j, k] + product[k, j]) / 2
        return product_entries

    Wj, Wk = W[:, j], W[:, k]
    hessian = Wj[j] * Wk[k] + Wk[j] * Wj[k]
    hessian.flat[:: len(j) + 1] *= 1 + 4 * len(j) * EPS  # Exceeds rounding: it stays definite.
    factor = np.linalg.cholesky(hessian).T, False

    def apply_preconditioner(v: Vector) -> Vector:
        solution: Vector = scipy.linalg.cho_solve(factor, v, check_finite=False)
        return solution

    descent = W[j, k] - S[j, k]
    entries = solve_by_conjugate_gradients(apply_hessian, apply_preconditioner, descent)
    return build_symmetric(entries), 2 * float(entries @ descent)


def solve_by_conjugate_gradients(
    apply_matrix: Callable[[Vector], Vector],
    apply_preconditioner: Callable[[Vector], Vector],
    b: Vector,
) -> Vector:
    """Solve Ax = b. SciPy's stops on the plain residual, which hides errors where A is small."""
    x, residual = np.zeros_like(b), b
    direction = apply_preconditioner(residual)
    squared_norm = residual @ direction
    tolerance = RESIDUAL_REDUCTION * squared_norm
    for _ in range(10 * len(b)):
        if squared_norm <= tolerance:
            break
        product = apply_matrix(direction)
        length = squared_norm / (direction @ product)
        x, residual = x + length * direction, residual - length * product
        corrected = apply_preconditioner(residual)
        squared_norm, previous = residual @ corrected, squared_norm
        direction = corrected + squared_norm / previous * direction
    return x


def find_step_length(S: Matrix, omega: Matrix, step: Matrix, decrement: float) -> float:
    """Halve the step until f falls by a tenth of the decrease that its slope predicts."""
    length = 1.0
    if decrement > FULL_STEP_DECREMENT:
        current = compute_objective(S, omega)
        while compute_objective(S, omega + length * step) > current - length * decrement / 10:
            length /= 2
    return length


def compute_objective(S: Matrix, omega: Matrix) -> float:
    """Return f(Ω), or ∞ if Ω is not positive definite."""
    try:
        factor = np.linalg.cholesky(omega)
    except np.linalg.LinAlgError:
        return math.inf
    return float((S * omega).sum() - 2 * np.log(factor.diagonal()).sum())
