"""Step 0: check the data's range, centre them, and scale the covariates."""

from dataclasses import dataclass

import numpy as np

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.core.errors import InvalidData
from tascs_ref.core.thresholds import CONSTANT_RTOL, MAX_MAGNITUDE, MIN_MAGNITUDE, MIN_ROWS
from tascs_ref.kernels.columns import centre_columns, compute_column_rms
from tascs_ref.validation.labels import Names
from tascs_ref.validation.matrices import LabelledMatrix


@dataclass(frozen=True)
class PreparedData:
    """The data that steps 2 to 7 use. A constant column of either matrix is all zero."""

    X: Matrix  # (n, p) centred covariates, with x'x = n.
    Y: Matrix  # (n, q) centred responses, in their own units.
    x_mean: Vector  # Zero without an intercept, like `y_mean`.
    y_mean: Vector
    x_sd: Vector  # The root mean square after centring: zero for a constant column.
    y_sd: Vector
    names: Names


def prepare_data(x: LabelledMatrix, y: LabelledMatrix, intercept: bool) -> PreparedData:
    """Run step 0 on copies of x and y. `validate_data` made them finite, float64, of n rows."""
    X, x_mean = centre_matrix(x, intercept)
    Y, y_mean = centre_matrix(y, intercept)
    x_sd, y_sd = compute_column_rms(X), compute_column_rms(Y)
    X /= np.where(x_sd > 0, x_sd, 1)  # 0.4
    return PreparedData(X, Y, x_mean, y_mean, x_sd, y_sd, Names(x.columns, y.columns))


def centre_matrix(matrix: LabelledMatrix, intercept: bool) -> tuple[Matrix, Vector]:
    """Rules 0.1 to 0.3: return a centred copy with its constant columns zero, and the means."""
    A = matrix.values

    # 0.1: refuse a matrix that is too small, or a column whose magnitude is out of range.
    if len(A) < MIN_ROWS or A.size == 0:
        raise InvalidData(
            f"{matrix.name} has shape {A.shape}; it needs at least {MIN_ROWS} rows and one column"
        )
    low, high = A.min(axis=0), A.max(axis=0)
    magnitude = np.maximum(-low, high)
    out_of_range = (magnitude > MAX_MAGNITUDE) | ((magnitude > 0) & (magnitude < MIN_MAGNITUDE))
    if out_of_range.any():
        column = int(out_of_range.argmax())
        raise InvalidData(
            f"the largest magnitude in {matrix.describe_column(column)} of {matrix.name} is "
            f"{magnitude[column]:.3g}; rescale it to lie between {MIN_MAGNITUDE:g} and "
            f"{MAX_MAGNITUDE:g}"
        )

    if not intercept:  # 0.2: only a column that is already zero is constant.
        return A.copy(order="F"), np.zeros(A.shape[1])
    constant = high - low <= CONSTANT_RTOL * magnitude  # 0.2
    centred, mean = centre_columns(A)  # 0.3
    centred[:, constant] = 0
    return centred, mean
