"""Matrices with a rounding error bound for each column, and least squares on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from tascs_ref.arrays import Mask, Matrix, Vector
from tascs_ref.core.prepare import PreparedData, centre_matrix
from tascs_ref.core.thresholds import CONSTANT_RTOL
from tascs_ref.rounding.arithmetic import Arithmetic
from tascs_ref.validation.labels import Names
from tascs_ref.validation.matrices import LabelledMatrix, validate_data


def compute_norm(v: Vector) -> float:
    """Return ‖v‖."""
    return math.sqrt(v.dot(v))


def compute_column_norms(A: Matrix) -> Vector:
    """Return ‖a‖ for each column a of A."""
    norms: Vector = np.sqrt(np.vecdot(A.T, A.T))
    return norms


def compute_column_scales(A: Matrix) -> Vector:
    """Return ‖a‖/√n for each column a of A, or 1 if a = 0."""
    norms = compute_column_norms(A)
    return np.where(norms > 0, norms / math.sqrt(len(A)), 1)


class BoundedFit(NamedTuple):
    """A least-squares fit, with a bound on its rounding error.

    Attributes:
        coef: (k,) the coefficients.
        residual: (n,) r.
        norm: ‖r‖.
        error: A bound on the norm of the error of the residual, or of the fitted values.
        coef_sensitivity: (k,) √diag (A'A)⁻¹. Times `error`, it bounds the coefficients' errors.
    """

    coef: Vector
    residual: Vector
    norm: float
    error: float
    coef_sensitivity: Vector

    @property
    def relative_error(self) -> float:
        """`error` / ‖r‖."""
        return self.error / self.norm if self.norm else math.inf


@dataclass(frozen=True)
class BoundedMatrix:
    """A matrix, whose column i has an error of norm at most `errors[i]`."""

    values: Matrix
    errors: Vector
    arithmetic: Arithmetic

    @classmethod
    def from_data(
        cls, A: Matrix, arithmetic: Arithmetic, mean: Vector | float = 0.0
    ) -> BoundedMatrix:
        """Bound each column's error by ε times its norm before `mean` was subtracted."""
        n, norms = len(A), compute_column_norms(A)
        uncentred_norms = np.hypot(norms, math.sqrt(n) * mean)
        return cls(
            A, arithmetic.compute_relative_error(n) * uncentred_norms * (norms > 0), arithmetic
        )

    @cached_property
    def norms(self) -> Vector:
        """The norm of each column."""
        return compute_column_norms(self.values)

    @cached_property
    def values_float32(self) -> NDArray[np.float32]:
        """`values`, rounded."""
        with np.errstate(under="ignore"):
            return self.values.astype(np.float32)

    @cached_property
    def max_error(self) -> float:
        """The largest of `errors`."""
        return float(self.errors.max())

    @cached_property
    def relative_error(self) -> float:
        """ε, the relative error that one operation on a column adds."""
        return self.arithmetic.compute_relative_error(len(self.values))

    def standardise_columns(self) -> BoundedMatrix:
        """Scale to a'a = n. The scale has the column's relative error, so the bound doubles."""
        scales = compute_column_scales(self.values)
        return BoundedMatrix(self.values / scales, 2 * self.errors / scales, self.arithmetic)

    def fit_vector(self, support: Sequence[int], y: Vector, y_error: float) -> BoundedFit:
        """Regress y, whose error bound is `y_error`, on the columns A in `support`.

        Perturbing A by δA and y by δy changes the residual by (I - H)(δy - δAβ) - A(A'A)⁻¹δA'r.
        Rounding in the normal equations acts like the δA'r of the second term.
        """
        if not support:
            return BoundedFit(y[:0], y, compute_norm(y), y_error, y[:0])
        indices = np.array(support)
        errors, norms = self.errors[indices], self.norms[indices]
        Q, R_inverse = _factorise_qr(self.values.T[indices].T, errors)
        coordinates = y.dot(Q)
        residual = y - Q.dot(coordinates)
        beta, residual_norm = R_inverse.dot(coordinates), compute_norm(residual)
        sensitivity = compute_column_norms(R_inverse.T)
        gram_error = self.relative_error * (compute_norm(y) + compute_norm(norms * beta))
        gradient_error = errors * residual_norm + norms * (gram_error * self.arithmetic.any_solver)
        error = y_error + compute_norm(errors * beta) + compute_norm(sensitivity * gradient_error)
        return BoundedFit(beta, residual, residual_norm, error, sensitivity)


def _factorise_qr(A: Matrix, errors: Vector) -> tuple[Matrix, Matrix]:
    """Overwrite A = QR, and return Q and R⁻¹. NumPy's wrappers of LAPACK would triple the time."""
    lapack = scipy.linalg.lapack
    reflectors, tau, *_ = lapack.dgeqrf(A, overwrite_a=True)
    R = reflectors[: len(errors)] * _get_upper_triangle(len(errors))
    R_inverse, is_singular = lapack.dtrtri(R)
    if is_singular:  # Dependent columns get a very large bound instead of a division by zero.
        R_inverse, _ = lapack.dtrtri(R + np.diag((R.diagonal() == 0) * errors))
    return lapack.dorgqr(reflectors, tau, overwrite_a=True)[0], R_inverse


@lru_cache
def _get_upper_triangle(size: int) -> Mask:
    return np.tri(size, dtype=bool).T


@dataclass(frozen=True)
class BoundedData:
    """The prepared data, with bounds on the rounding errors of X and Y."""

    data: PreparedData
    X: BoundedMatrix
    Y: BoundedMatrix

    @classmethod
    def from_arrays(
        cls, X: ArrayLike, Y: ArrayLike, intercept: bool, arithmetic: Arithmetic
    ) -> BoundedData:
        """Run step 0, or raise its `Refusal`, and bound the errors of both matrices."""
        x, y = validate_data(X, Y)
        (X, x_mean, x_sd), (Y, y_mean, y_sd) = (_centre_copy(A, intercept) for A in (x, y))
        x_scales = np.where(x_sd > 0, x_sd, 1)
        X /= x_scales
        return cls(
            PreparedData(X, Y, x_mean, y_mean, x_sd, y_sd, Names(x.columns, y.columns)),
            BoundedMatrix.from_data(X, arithmetic, x_mean / x_scales),
            BoundedMatrix.from_data(Y, arithmetic, y_mean),
        )

    def fit_response(self, j: int, support: Sequence[int]) -> BoundedFit:
        """Step 3: regress response j on the covariates in `support`."""
        return self.X.fit_vector(support, self.Y.values[:, j], self.Y.errors[j])


def _centre_copy(matrix: LabelledMatrix, intercept: bool) -> tuple[Matrix, Vector, Vector]:
    """Rules 0.1 to 0.3: return a centred copy, its means, and its root mean squares."""
    A, mean = centre_matrix(matrix, intercept=False)  # This only validates and copies.
    if intercept:
        low, high = A.min(axis=0), A.max(axis=0)
        for _ in range(2):  # The second pass removes the rounding error of the first mean.
            offset = A.mean(axis=0)
            A -= offset
            mean += offset
        A[:, high - low <= CONSTANT_RTOL * np.maximum(-low, high)] = 0
    return A, mean, compute_column_norms(A) / math.sqrt(len(A))
