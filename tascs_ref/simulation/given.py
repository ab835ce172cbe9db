"""The values that a user gives to a design: matrices, and parameters as a table shows them."""

import zlib
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import scipy
from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix
from tascs_ref.core.errors import InvalidData
from tascs_ref.core.prepare import centre_matrix
from tascs_ref.kernels.columns import find_zero_columns, scale_columns
from tascs_ref.validation.limits import check_response_count
from tascs_ref.validation.matrices import validate_matrix

type Parameter = str | int | float | bool | tuple[Parameter, ...] | None

ROUNDING_RTOL = 1e-12
"""An asymmetry or an entry of Ω below this, relative to √(ω_jj ω_kk), is rounding error."""


@dataclass(frozen=True, repr=False)
class GivenMatrix:
    """A read-only matrix that can be a field of a hashable design. `label` has its checksum."""

    label: str
    values: Matrix = field(compare=False)

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Matrix:
        return np.array(self.values, dtype, copy=copy)

    def __repr__(self) -> str:
        return self.label


def convert_parameter(value: object) -> Parameter:
    """Return a scalar as a builtin, and for any other value a short label without an address."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Enum | GivenMatrix):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return tuple(map(convert_parameter, value))
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
        return f"{'×'.join(map(str, array.shape))} #{zlib.crc32(content):08x}"
    text = str(getattr(value, "__name__", value))
    return type(value).__name__ if " at 0x" in text else text


def validate_covariates(X: ArrayLike) -> GivenMatrix:
    """Return X with columns of mean 0 and variance 1."""
    if isinstance(X, GivenMatrix):  # From `dataclasses.replace`.
        return X
    matrix = validate_matrix("X", X)
    centred = centre_matrix(matrix, intercept=True)[0]
    for column in find_zero_columns(centred).tolist():
        raise InvalidData(f"{matrix.describe_column(column)} of X is constant; remove it")
    return GivenMatrix(str(convert_parameter(matrix.values)), scale_columns(centred))


def validate_precision(precision: ArrayLike) -> GivenMatrix:
    """Return a positive definite Ω. Rounding errors, as of an inverse, do not become edges."""
    omega = validate_matrix("precision", precision).values
    if omega.shape[0] != omega.shape[1]:
        raise InvalidData(f"precision must be square, not of shape {omega.shape}")
    check_response_count(len(omega))
    root = np.sqrt(np.abs(omega.diagonal()))
    tolerance = ROUNDING_RTOL * np.outer(root, root)
    if (np.abs(omega - omega.T) > tolerance).any():
        raise InvalidData("precision must be symmetric")
    omega = (omega + omega.T) / 2
    omega[np.abs(omega) <= tolerance] = 0
    try:
        scipy.linalg.cholesky(omega)
    except np.linalg.LinAlgError:
        raise InvalidData("precision must be positive definite") from None
    return GivenMatrix(str(convert_parameter(omega)), omega)
