"""Steps 3, 5, 6 and 7 for given supports and edges, each result with its error bound."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from tascs_ref.arrays import Edge, Matrix, Support, Vector
from tascs_ref.core.graph import list_neighbours
from tascs_ref.rounding.arithmetic import REFERENCE
from tascs_ref.rounding.arrays import BoundedArray
from tascs_ref.rounding.columns import (
    BoundedData,
    BoundedFit,
    BoundedMatrix,
    compute_column_norms,
    compute_column_scales,
)
from tascs_ref.rounding.equations import solve_gls_equations


def bound_residuals(
    data: BoundedData, fits: Sequence[BoundedFit], exact: Sequence[bool]
) -> BoundedMatrix:
    """Step 3: return Z, in which an exact response is zero without error."""
    errors = np.where(exact, 0.0, [fit.error for fit in fits])
    Z = np.where(exact, 0.0, np.array([fit.residual for fit in fits]).T)
    return BoundedMatrix(Z, errors, data.X.arithmetic)


def compute_precision_sensitivity(Z: BoundedMatrix, precision: Matrix) -> Vector:
    """Step 5: return η_j, which bounds the error of ω_jk by η_j √(ω_jj ω_kk).

    On the correlation scale δΩ is at most ΩδSΩ, so η is ‖Ω‖ times the error of S. Each
    connected component of the graph is an independent problem, with its own η.
    """
    sd = compute_column_scales(Z.values)
    omega = np.abs(np.where(np.isinf(precision), 1, precision * np.outer(sd, sd)))
    component_count, labels = scipy.sparse.csgraph.connected_components(
        scipy.sparse.csr_array(omega)
    )
    omega_norms, S_errors = np.zeros((2, component_count))
    np.maximum.at(omega_norms, labels, omega.sum(axis=1))
    np.maximum.at(
        S_errors, labels, 2 * Z.errors / (sd * math.sqrt(len(Z.values))) + Z.relative_error
    )
    S_errors += Z.arithmetic.convergence_error * (np.bincount(labels) > 1)
    eta: Vector = (omega_norms * S_errors)[labels]
    return eta


def bound_precision(Z: BoundedMatrix, precision: Matrix) -> BoundedArray:
    """Step 5: bound the error of `precision`. Zeros and infinities must be exact."""
    sqrt_diagonal = np.sqrt(np.where(np.isinf(precision.diagonal()), 0, precision.diagonal()))
    scale = np.outer(sqrt_diagonal, sqrt_diagonal) * (precision != 0)
    return BoundedArray(
        precision, compute_precision_sensitivity(Z, precision)[:, None] * scale, scale
    )


class BoundedEstimates:
    """Steps 3 to 6: a stage's estimates, given its least-squares fits and its Ω̂.

    The arrays of p × q and q × q entries are built on demand, as most stages need only `Z`.

    Attributes:
        ols_residuals: The residuals of step 3.
        Z: The residuals that step 7 uses.
        coef_index: The row and column indices of the supports' entries of B̂.
        coef_entries: Those entries, in the data's units.
        intercept: The intercepts.
    """

    def __init__(
        self,
        data: BoundedData,
        supports: Sequence[Support],
        ols: Sequence[BoundedFit],
        precision: Matrix,
        refit: str,
    ) -> None:
        self._precision, self._coef_shape = precision, (len(data.X.errors), len(supports))
        exact = np.isinf(precision.diagonal()).tolist()
        self.Z = self.ols_residuals = bound_residuals(data, ols, exact)
        betas, errors = [f.coef for f in ols], np.array([f.error for f in ols])
        if refit == "gls":
            betas, errors = self._refit_gls(data.X.values, supports, betas, errors)

        prepared, q = data.data, len(supports)
        rows = np.array([index for support in supports for index in support], dtype=np.intp)
        columns = np.repeat(np.arange(q), list(map(len, supports)))
        coef = np.concatenate(betas) / prepared.x_sd[rows]
        sensitivity = np.concatenate([f.coef_sensitivity for f in ols]) / prepared.x_sd[rows]
        y_norms, y_offsets = compute_column_norms(prepared.Y), np.abs(prepared.y_mean)
        self.coef_index = rows, columns
        self.coef_entries = BoundedArray(
            coef, sensitivity * errors[columns], np.abs(coef) + sensitivity * y_norms[columns]
        )
        x_mean, n = prepared.x_mean[rows], len(prepared.X)
        intercept_sensitivity = np.bincount(columns, abs(x_mean) * sensitivity, q) + n**-0.5
        self.intercept = BoundedArray(
            prepared.y_mean - np.bincount(columns, x_mean * coef, q),
            intercept_sensitivity * errors + self.Z.relative_error * y_offsets,
            intercept_sensitivity * y_norms + y_offsets,
        )

    @property
    def coef(self) -> BoundedArray:
        """B̂, whose zeros must be exact."""
        entries, dense = self.coef_entries, np.zeros((3, *self._coef_shape))
        dense[:, *self.coef_index] = entries.value, entries.error, entries.scale
        return BoundedArray(*dense)

    @property
    def precision(self) -> BoundedArray:
        """Ω̂."""
        return bound_precision(self.ols_residuals, self._precision)

    def _refit_gls(
        self, X: Matrix, supports: Sequence[Support], betas: list[Vector], errors: Vector
    ) -> tuple[list[Vector], Vector]:
        """Step 6: replace `Z`, and return the new coefficients and the fits' error bounds."""
        Z, precision = self.ols_residuals, self._precision
        connected = np.flatnonzero(np.count_nonzero(precision, axis=1) > 1).tolist()
        designs = [X[:, supports[j]] for j in connected]
        weights = precision[np.ix_(connected, connected)]
        shifts = solve_gls_equations(designs, Z.values[:, connected], weights)
        # The weights have relative error η, which adds η‖z_j‖ to the error of a weighted fit.
        added_errors = compute_precision_sensitivity(Z, precision) * compute_column_norms(Z.values)
        residuals = Z.values.copy(order="F")
        for j, A, shift in zip(connected, designs, shifts, strict=True):
            betas[j] = betas[j] + shift
            residuals[:, j] -= A @ shift
            errors[j] += added_errors[j] if supports[j] else 0
        self.Z = BoundedMatrix(residuals, np.where(Z.errors > 0, errors, 0), Z.arithmetic)
        return betas, errors


def bound_targets(Y: BoundedMatrix, Z: BoundedMatrix, edges: Sequence[Edge]) -> BoundedMatrix:
    """Step 7: return the next stage's targets. The SVD allows for dependent neighbours."""
    targets, errors = Y.values.copy(order="F"), Y.errors.copy()
    U = Z.values / compute_column_scales(Z.values)
    rank_rtol = 2 * REFERENCE.compute_relative_error(len(U))
    for j, neighbours in enumerate(list_neighbours(len(errors), edges)):
        if neighbours:
            A, z = U[:, neighbours], Z.values[:, j]
            targets[:, j] -= A @ np.linalg.lstsq(A, z, rank_rtol)[0]
            errors[j] += Z.fit_vector(neighbours, z, Z.errors[j]).error
    return BoundedMatrix(targets, errors, Y.arithmetic)
