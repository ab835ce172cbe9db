"""The arguments and the result of every competitor.

The methods compute with standardised X and Y, so their tolerances do not depend on units.
"""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import Edge, IndexArray, Matrix, Vector
from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.core.prepare import PreparedData, prepare_data
from tascs_ref.validation.matrices import validate_data

FOLD_COUNT = 5

MIN_TUNING_ROWS = 2 * FOLD_COUNT
"""Cross-validation needs two rows in each fold."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A competitor's estimates, in the units of the data.

    Attributes:
        coef: (p, q) coefficients.
        intercept: (q,) intercepts.
        precision: (q, q) the errors' precision matrix, or None if the method estimates none.
        precision_penalty: The given or selected λ_Ω of MRCE or DML. aMCR has one for each response.
        coef_penalty: The same for λ_B.
    """

    coef: Matrix
    intercept: Vector
    precision: Matrix | None = None
    precision_penalty: float | Vector | None = None
    coef_penalty: float | Vector | None = None

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The pairs (j, k), j < k, at which `precision` is nonzero, in ascending order."""
        if self.precision is None:
            return ()
        return tuple((j, k) for j, k in np.argwhere(np.triu(self.precision, 1)).tolist())


def standardise_data(X: ArrayLike, Y: ArrayLike, is_tuned: bool = True) -> PreparedData:
    """Validate and prepare the data as `tascs_ref.fit` does, and also scale Y to y'y = n."""
    data = prepare_data(*validate_data(X, Y), intercept=True)
    if is_tuned and len(data.X) < MIN_TUNING_ROWS:
        raise InvalidData(
            f"X has {len(data.X)} rows; cross-validation needs at least {MIN_TUNING_ROWS}"
        )
    if not data.y_sd.all():
        name = data.names.get_response(int(data.y_sd.argmin()))
        raise InvalidData(f"the response {name!r} is constant, so it has no precision; remove it")
    return replace(data, Y=data.Y / data.y_sd)


def create_estimate(
    data: PreparedData,
    B: Matrix,
    omega: Matrix | None = None,
    precision_penalty: float | Vector | None = None,
    coef_penalty: float | Vector | None = None,
) -> Estimate:
    """Convert B and Ω of the standardised data to the units of the data."""
    coef = B * data.y_sd / np.where(data.x_sd > 0, data.x_sd, 1)[:, None]
    precision = None if omega is None else omega / np.outer(data.y_sd, data.y_sd)
    intercept = data.y_mean - data.x_mean @ coef
    return Estimate(coef, intercept, precision, precision_penalty, coef_penalty)


def validate_penalties(**penalties: object) -> None:
    """Raise unless each penalty is None or a finite number >= 0."""
    for name, value in penalties.items():
        is_real = isinstance(value, Real) and not isinstance(value, bool)
        if value is not None and not (is_real and 0 <= value < math.inf):  # type: ignore[operator]
            raise InvalidOption(f"{name} must be None or a finite number >= 0, not {value!r}")


def get_grid(penalty: float | None, default_grid: Vector) -> list[float]:
    """Return the values to select from: only `penalty`, if it is given."""
    return [float(value) for value in (default_grid if penalty is None else [penalty])]


@np.errstate(divide="ignore")
def compute_weights(A: Matrix) -> Matrix:
    """Return 1/|a| for each entry. The weight ∞ of a zero entry fixes a parameter at zero."""
    return 1 / np.abs(A)


def split_folds(n: int) -> list[tuple[IndexArray, IndexArray]]:
    """Return each fold's training and test rows. Row i is a test row of fold i mod 5."""
    folds = np.arange(n) % FOLD_COUNT
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(FOLD_COUNT)]
