"""Monotone transforms of the responses. They are this project's, not the paper's."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import scipy

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.validation.matrices import LabelledMatrix

# Not a `type` statement: `typing.get_args` and Typer do not see through those.
TransformName = Literal["rank-normal", "log"]


@dataclass(frozen=True, eq=False)
class Transform:
    """The transform of a fit's responses.

    Attributes:
        name: "log" is ln y. "rank-normal" is Φ⁻¹((rank - 1/2)/n), with the mean rank for ties. It
            is linear between the values of the fitted data, and constant outside their range.
        quantiles: (n, q) each response's sorted values for "rank-normal", and None for "log".
    """

    name: TransformName
    quantiles: Matrix | None

    @classmethod
    def from_responses(cls, name: TransformName, Y: Matrix) -> Transform:
        """Return the transform called `name` for the responses Y (n, q)."""
        if not (isinstance(name, str) and name in get_args(TransformName)):
            raise InvalidOption(f"transform must be None, 'rank-normal' or 'log', not {name!r}")
        return cls(name, None if name == "log" else np.sort(Y, axis=0))

    def transform_responses(self, y: LabelledMatrix) -> LabelledMatrix:
        """Map responses from the data's units to the scale of the model."""
        if self.quantiles is not None:
            pairs = zip(y.values.T, map(_compute_knots, self.quantiles.T), strict=True)
            return replace(y, values=np.column_stack([np.interp(a, *knots) for a, knots in pairs]))
        for row, column in np.argwhere(y.values <= 0)[:1].tolist():
            raise InvalidData(
                f"transform 'log' needs positive responses, but {y.describe_column(column)} of Y "
                f"is {y.values[row, column]:g} at row {y.rows[row] if y.rows else row!r}; "
                "use 'rank-normal'"
            )
        return replace(y, values=np.log(y.values))

    def restore_units(self, Y: Matrix) -> Matrix:
        """Map values from the scale of the model to the data's units."""
        if self.quantiles is None:
            return np.exp(Y)
        pairs = zip(Y.T, map(_compute_knots, self.quantiles.T), strict=True)
        return np.column_stack([np.interp(a, scores, values) for a, (values, scores) in pairs])


def _compute_knots(column: Vector) -> tuple[Vector, Vector]:
    """Return the distinct values of `column` in increasing order, and their normal scores."""
    values, counts = np.unique(column, return_counts=True)
    return values, scipy.special.ndtri((counts.cumsum() - counts / 2) / len(column))
