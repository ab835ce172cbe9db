"""The floating-point model that an implementation is assumed to compute in."""

import math
from dataclasses import dataclass

import numpy as np

from tascs_ref.arrays import Matrix
from tascs_ref.core.thresholds import CONSTANT_RTOL

SAFETY_FACTOR = 4.0
"""The one calibrated constant: a sum of n terms may be off by this many √n units of roundoff."""


@dataclass(frozen=True)
class Arithmetic:
    """A floating-point format, and the class of algorithms that the bounds must cover.

    Attributes:
        roundoff: The unit roundoff.
        any_solver: If True, cover sequential summation, normal equations, and an iteration for
            the precision matrix that stops with two thirds of its digits. If False, cover only
            orthogonal factorisations and full convergence.
        max_magnitude: The largest magnitude of a column whose products cannot overflow.
    """

    roundoff: float
    any_solver: bool = True
    max_magnitude: float = math.inf

    def compute_relative_error(self, n: int) -> float:
        """Return ε, the relative backward error of a column of n values.

        Errors mostly cancel, and grow as √n. Below 16 rows the constant error of an SVD dominates.
        The errors of summing equal values sequentially have one sign, and grow as n.
        """
        return (SAFETY_FACTOR * math.sqrt(max(n, 16)) + self.any_solver * n / 4) * self.roundoff

    @property
    def convergence_error(self) -> float:
        """The bound on |Ω⁻¹ - S| at which an iteration for the precision matrix may stop."""
        return SAFETY_FACTOR * math.pow(self.roundoff, 2 / 3) if self.any_solver else 0.0

    def is_in_range(self, A: Matrix) -> bool:
        """Return True if each column's magnitude is 0, or in [1/max_magnitude, max_magnitude]."""
        magnitudes = np.maximum(-A.min(axis=0), A.max(axis=0))
        in_range = (1 / self.max_magnitude <= magnitudes) & (magnitudes <= self.max_magnitude)
        return bool(np.all((magnitudes == 0) | in_range))

    def is_near_constant_threshold(self, A: Matrix) -> bool:
        """Return True if some column of A is within rounding error of the threshold of rule 0.2."""
        low, high = A.min(axis=0), A.max(axis=0)
        magnitudes = np.maximum(-low, high)
        half_ranges = high / 2 - low / 2  # The full range can overflow.
        distances = np.abs(half_ranges - CONSTANT_RTOL / 2 * magnitudes)
        return bool(np.any((half_ranges > 0) & (distances <= self.roundoff * magnitudes)))


FLOAT64 = Arithmetic(2.0**-53)
FLOAT32 = Arithmetic(2.0**-24, max_magnitude=1e9)  # The fourth power of 1e9 is finite in float32.
REFERENCE = Arithmetic(2.0**-53, any_solver=False)
"""The stricter model that `verify` applies to the reference."""
