"""Rule 8: least squares on the adjustment variables W, and the problem that remains after it."""

from dataclasses import dataclass

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Matrix, Vector
from tascs_ref.core.errors import InvalidData
from tascs_ref.core.prepare import centre_matrix
from tascs_ref.core.thresholds import COLLINEARITY_RTOL, MIN_ROWS
from tascs_ref.kernels.columns import centre_columns, compute_column_norms, compute_column_scales
from tascs_ref.validation.matrices import LabelledMatrix


@dataclass(frozen=True)
class Projection:
    """The projection on the columns of W, and on the constant if there is an intercept.

    Attributes:
        basis: (n, d) linearly independent columns of W, centred and scaled.
        columns: (d,) their indices in W.
        mean: The mean of each column of W, or zero without an intercept.
        scale: The divisor of each centred column of W.
        intercept: Whether the model has an intercept.
    """

    basis: Matrix
    columns: IndexArray
    mean: Vector
    scale: Vector
    intercept: bool

    @classmethod
    def from_matrix(cls, W: Matrix, intercept: bool) -> Projection:
        """Find the rank d of W (n, w), with the collinearity threshold of rule 2.3."""
        n, mean = len(W), np.zeros(W.shape[1])
        if W.size:
            W, mean = centre_matrix(LabelledMatrix("adjust", W, None, None), intercept)
        scale = compute_column_scales(W)
        R, pivots = scipy.linalg.qr(W / scale, mode="r", pivoting=True)
        d = np.count_nonzero(np.abs(R.diagonal()) > COLLINEARITY_RTOL * np.sqrt(n))
        if n - d < MIN_ROWS:
            raise InvalidData(
                f"adjust has rank {d}, which leaves {n - d} of the {n} rows; at least {MIN_ROWS} "
                "must remain. A text column counts once for each level."
            )
        return cls((W / scale)[:, pivots[:d]], pivots[:d], mean, scale, intercept)

    @property
    def rank(self) -> int:
        """The d of rule 8."""
        return len(self.columns)

    @property
    def design(self) -> Matrix:
        """[1, basis], or `basis` alone without an intercept."""
        return np.column_stack([np.ones((len(self.basis), int(self.intercept))), self.basis])

    def reduce_matrix(self, matrix: LabelledMatrix) -> Matrix:
        """Return n - d rows that have the inner products of the residuals of `matrix` on W.

        With [1, W] = QR, they are the rows of Q'A after the first d + 1, and one zero row.
        Without an intercept, W = QR, and they are the rows after the first d.
        """
        A, _ = centre_matrix(matrix, self.intercept)
        norms, d, design = compute_column_norms(A), self.rank, self.design
        if design.size:  # LAPACK applies Q' in place, without forming the n × n matrix Q.
            (reflectors, tau), _ = scipy.linalg.qr(design, mode="raw")
            work_size = 64 * (A.shape[1] + 65)
            A = scipy.linalg.lapack.dormqr("L", "T", reflectors, tau, A, work_size, True)[0]
        if self.intercept:  # Row d is the last one to discard, so it makes room for the zero row.
            A[d], A[-1] = A[-1].copy(), 0
        A[:, compute_column_norms(A[d:]) <= COLLINEARITY_RTOL * norms] = 0
        return A[d:]

    def regress_columns(self, Y: Matrix) -> tuple[Matrix, Vector]:
        """Return the least-squares (w, q) coefficients and (q,) intercepts of Y on W.

        A column of W that the others explain has zero coefficients.
        """
        Y, y_mean = centre_columns(Y) if self.intercept else (Y, np.zeros(Y.shape[1]))
        coef = np.zeros((len(self.scale), Y.shape[1]))
        coef[self.columns] = np.linalg.lstsq(self.basis, Y)[0] / self.scale[self.columns, None]
        return coef, y_mean - self.mean @ coef

    def compute_residuals(self, matrix: LabelledMatrix) -> Matrix:
        """Return the n rows of residuals on W. A column that W explains is zero."""
        A, _ = centre_matrix(matrix, self.intercept)
        residuals: Matrix = A - self.basis @ np.linalg.lstsq(self.basis, A)[0]
        is_explained = compute_column_norms(residuals) <= COLLINEARITY_RTOL * compute_column_norms(
            A
        )
        residuals[:, is_explained] = 0
        return residuals
