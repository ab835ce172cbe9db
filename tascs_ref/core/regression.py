"""Step 3: least squares on the selected supports, and its residuals."""

from collections.abc import Sequence

import numpy as np

from tascs_ref.arrays import Mask, Matrix, Support, Vector
from tascs_ref.core.features import is_perfect_fit
from tascs_ref.kernels.least_squares import solve_least_squares


def regress_responses(X: Matrix, Y: Matrix, supports: Sequence[Support]) -> list[Vector]:
    """Return each β̂_j, the least-squares coefficients of y_j on the columns s_j of X."""
    return [solve_least_squares(X[:, s], y) for s, y in zip(supports, Y.T, strict=True)]


def compute_residuals(
    X: Matrix, Y: Matrix, supports: Sequence[Support], betas: Sequence[Vector]
) -> Matrix:
    """Return Z (n, q), with z_j = y_j - X(s_j)β_j."""
    return np.array([y - X[:, s] @ beta for y, s, beta in zip(Y.T, supports, betas, strict=True)]).T


def find_exact_responses(Y: Matrix, Z: Matrix) -> Mask:
    """Return a mask of the responses whose fit is perfect."""
    return is_perfect_fit(np.sum(Z**2, axis=0), np.sum(Y**2, axis=0))
