"""The equations that define steps 5 and 6, and their solutions without the core's kernels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from tascs_ref.arrays import Edge, Mask, Matrix, Vector
from tascs_ref.core.thresholds import MIN_VARIANCE_RATIO
from tascs_ref.rounding.arithmetic import FLOAT64
from tascs_ref.rounding.arrays import BoundedArray
from tascs_ref.rounding.columns import compute_column_scales

DIVERGENCE_LIMIT = 10 / MIN_VARIANCE_RATIO
"""A solver stops at this ω_jj S_jj, so a matrix that reaches it is not Ω̂."""

MAX_CHECKABLE_DIAGONAL = 1e4
"""The equations reveal relative errors above ε‖Ω‖². Up to this ω_jj S_jj, that is within η."""

GUESS_TOLERANCE_FRACTION = 0.01
"""The fraction of a candidate's allowance for incomplete convergence that a guess may use."""

MAX_NEWTON_ENTRIES = 2_000_000
"""The most entries in the least-squares problem of a Newton step: a chain of 100 responses."""

MAX_NEWTON_STEPS = 1000
"""A guard against an infinite loop. A step about doubles a diverging Ω."""


def is_positive_definite(A: Matrix) -> bool:
    """Return True if A is finite and has a Cholesky factor."""
    return bool(np.isfinite(A).all() and scipy.linalg.lapack.dpotrf(A)[1] == 0)


@dataclass(frozen=True)
class PrecisionEquations:
    """Step 5 on the correlation scale: Ω ≻ 0 is zero off the graph, and Ω⁻¹ = S on it.

    Attributes:
        S: (q, q) the residuals' correlations. An exact response is isolated, with S_jj = 1.
        pattern: (q, q) True on the edges and the diagonal.
        epsilon: The relative error of an operation on a column.
    """

    S: Matrix
    pattern: Mask
    epsilon: float

    @classmethod
    def from_residuals(cls, Z: Matrix, edges: Sequence[Edge], epsilon: float) -> PrecisionEquations:
        """Return the equations of the residuals Z on the graph of `edges`."""
        U = Z / (compute_column_scales(Z) * math.sqrt(len(Z)))
        S, pattern = U.T @ U, np.eye(Z.shape[1], dtype=bool)
        np.fill_diagonal(S, 1)
        for j, k in edges:
            pattern[j, k] = pattern[k, j] = True
        return cls(S, pattern, epsilon)

    def evaluate_sides(self, omega: Matrix, errors: Vector) -> tuple[Vector, BoundedArray]:
        """Return W = Ω⁻¹ on the graph, for a positive definite `omega`, and S with its tolerances.

        S_jk has an error of `errors[j] + errors[k]`, and rounding Ω changes W by ε|W||Ω||W|.
        """
        W = scipy.linalg.lapack.dpotri(scipy.linalg.lapack.dpotrf(omega)[0])[0]
        W += np.triu(W, 1).T
        j, k = self.pattern.nonzero()
        actual, W = W[j, k], np.abs(W, out=W)
        product = scipy.sparse.csr_array((np.abs(omega[j, k]), (j, k))).dot(W).T
        on_graph = [product[mask] @ row for mask, row in zip(self.pattern, W, strict=True)]
        bounds = errors[j] + errors[k] + self.epsilon * np.concatenate(on_graph)
        return actual, BoundedArray(self.S[j, k], bounds, np.ones(len(j)))

    def is_solution(self, omega: Matrix) -> bool:
        """Return True if `omega` satisfies every equation within rounding error."""
        if not (is_positive_definite(omega) and np.array_equal(omega * self.pattern, omega.T)):
            return False
        error = self.epsilon + GUESS_TOLERANCE_FRACTION * FLOAT64.convergence_error
        actual, expected = self.evaluate_sides(omega, np.full(len(omega), error))
        return bool(np.all(np.abs(actual - expected.value) <= expected.error))

    def solve_by_newton(self) -> Matrix:
        """Return Ω̂, or an iterate whose diagonal has reached `DIVERGENCE_LIMIT`.

        With Ω = LL', the step D is zero off the graph and minimises ‖L⁻¹DL⁻ᵀ - (I - L'SL)‖.
        Unlike the Hessian, that least-squares problem does not square Ω's condition number.
        """
        j, k = np.triu(self.pattern).nonzero()
        omega = np.eye(len(self.S))
        for _ in range(MAX_NEWTON_STEPS):
            L = np.linalg.cholesky(omega)
            root, step = np.linalg.inv(L), np.zeros_like(L)
            products = root[:, None, j] * root[:, k]
            design = products + products.swapaxes(0, 1)
            defect = np.eye(len(L)) - L.T @ self.S @ L
            step[j, k] = np.linalg.lstsq(design.reshape(-1, len(j)), defect.ravel())[0]
            eigenvalues = np.linalg.eigvalsh(design @ step[j, k])  # Those of L⁻¹DL⁻ᵀ.
            omega += (step + step.T) / (1 - min(eigenvalues[0], 0))  # The likelihood then rises.
            has_converged = eigenvalues @ eigenvalues <= FLOAT64.roundoff * omega.trace()
            if has_converged or omega.diagonal().max() >= DIVERGENCE_LIMIT:
                return omega
        raise ArithmeticError(f"step 5 did not converge in {MAX_NEWTON_STEPS} Newton steps")

    def find_solution(self, guess: Matrix) -> Matrix | None:
        """Return Ω̂ as `solve_by_newton` does, one connected component at a time.

        A block of `guess` is used if the equations confirm it. If they cannot and the block is too
        large to solve, it is used if it is ill-conditioned, and otherwise the result is None.
        """
        _, labels = scipy.sparse.csgraph.connected_components(scipy.sparse.csr_array(self.pattern))
        omega = np.eye(len(labels))
        for label in np.flatnonzero(np.bincount(labels) > 1):
            block = np.ix_(labels == label, labels == label)
            component = PrecisionEquations(self.S[block], self.pattern[block], self.epsilon)
            is_checkable = guess[block].diagonal().max() <= MAX_CHECKABLE_DIAGONAL
            if is_checkable and component.is_solution(guess[block]):
                omega[block] = guess[block]
            elif component.S.size * np.triu(component.pattern).sum() <= MAX_NEWTON_ENTRIES:
                omega[block] = component.solve_by_newton()
            elif is_checkable:
                return None
            else:
                omega[block] = guess[block]
        return omega


def solve_gls_equations(designs: Sequence[Matrix], Z: Matrix, precision: Matrix) -> list[Vector]:
    """Step 6: return the change in each β_j that gives designs[j]'(ZΩ)_j = 0.

    Z has the least-squares residuals. The unknowns are coordinates in orthonormal bases of the
    designs, and Ω is scaled to a unit diagonal, so that only Ω's conditioning matters.
    """
    sizes = [A.shape[1] for A in designs]
    if not any(sizes):
        return [np.empty(0) for _ in designs]
    root = np.sqrt(precision.diagonal())
    weights = scipy.sparse.coo_array(precision / root / root[:, None])
    Q, R = zip(*map(np.linalg.qr, designs), strict=True)
    unknowns = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    blocks = [
        (w * Q[j].T @ Q[k], *np.meshgrid(unknowns[j], unknowns[k], indexing="ij"))
        for j, k, w in zip(*weights.coords, weights.data, strict=True)
    ]
    values, *index = (np.concatenate(parts, axis=None) for parts in zip(*blocks, strict=True))
    gradient = np.concatenate(list(map(np.dot, weights @ (Z * root).T, Q, strict=True)))
    system = scipy.sparse.csc_array((values, tuple(index)))
    shifts = scipy.sparse.linalg.spsolve(system, gradient, permc_spec="MMD_AT_PLUS_A")
    return [np.linalg.solve(R[j], shifts[unknowns[j]]) / root[j] for j in range(len(designs))]
