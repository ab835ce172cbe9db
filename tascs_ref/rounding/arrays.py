"""An array with a rounding error bound for each entry."""

from dataclasses import dataclass

import numpy as np

from tascs_ref.arrays import Mask, Matrix


@dataclass(frozen=True)
class BoundedArray:
    """An array, each entry's error bound, and each entry's scale for relative errors."""

    value: Matrix
    error: Matrix
    scale: Matrix

    def select_entries(self, mask: Mask) -> BoundedArray:
        """Return the entries where `mask` is True, as a vector."""
        return BoundedArray(self.value[mask], self.error[mask], self.scale[mask])

    def compute_errors(self, actual: Matrix) -> tuple[Matrix, Matrix]:
        """Return |actual - value| divided by `error`, and divided by `scale`. NaN becomes ∞."""
        with np.errstate(all="ignore"):
            difference = np.abs(actual - self.value)
            ratios = difference / self.error, difference / self.scale
        equal = actual == self.value  # Equal entries can give 0/0 or ∞ - ∞ above.
        bound_ratios, relative_errors = (
            np.where(equal, 0, np.where(np.isnan(r), np.inf, r)) for r in ratios
        )
        return bound_ratios, relative_errors
