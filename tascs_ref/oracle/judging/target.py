"""The least-squares fits of one vector on sets of columns, which both kinds of selection use."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tascs_ref.arrays import Support, Vector
from tascs_ref.core.thresholds import COLLINEARITY_RTOL
from tascs_ref.oracle.judging.comparisons import (
    Caveats,
    Comparison,
    clamp_error_bound,
    compare_with_threshold,
)
from tascs_ref.rounding.columns import BoundedFit, BoundedMatrix, compute_norm

CACHED_FIT_COUNT = 4
"""The fits that a target keeps. A step uses two, and each holds a residual of n values."""

MAX_FLOAT32_ROWS = 4096
"""With more rows, the error bound of a float32 product would rule out too few columns."""

WELL_CONDITIONED_LIMIT = 0.01
"""Below this δ(1 + κ)³, κ is under 1e5 and the error under 2% of a column's distance."""


class Target:
    """A vector y with the error bound `y_error`, and columns with x'x = n to regress it on.

    Each support is factorised from scratch, independently of the core's updating formulas.
    """

    def __init__(self, columns: BoundedMatrix, y: Vector, y_error: float) -> None:
        self.columns, self.y, self.y_error = columns, y, y_error
        self.y_norm = compute_norm(y)
        self._fits: dict[Support, BoundedFit] = {}

    def fit_support(self, support: Support) -> BoundedFit:
        """Regress y on the columns in `support`."""
        fit = self._fits.pop(support, None)
        self._fits[support] = fit = fit or self.columns.fit_vector(support, self.y, self.y_error)
        if len(self._fits) > CACHED_FIT_COUNT:
            del self._fits[next(iter(self._fits))]  # The least recently used.
        return fit

    def fit_clamped(
        self, support: Support, scale: float | None = None
    ) -> tuple[BoundedFit, Caveats]:
        """Regress y, and clamp the error bound relative to `scale`, by default ‖r‖."""
        fit = self.fit_support(support)
        error, caveats = clamp_error_bound(fit.error, fit.norm if scale is None else scale)
        return (fit._replace(error=error) if caveats else fit), caveats

    def compare_residual(self, rule: str, support: Support, rtol: float) -> Comparison:
        """Compare ‖r‖ ≤ rtol·‖y‖."""
        fit, caveats = self.fit_clamped(support, self.y_norm)
        return compare_with_threshold(rule, fit.norm, fit.error, rtol * self.y_norm, caveats)

    def compare_collinearity(self, rule: str, support: Support, column: int) -> Comparison:
        """Compare the distance of `column` from the span of `support` with its threshold."""
        # A shortcut. With κ = √n‖s‖ for all k + 1 columns, and δ their largest relative error, the
        # relative distance is at least 1/κ, and the bound below is at most 2δ(1 + κ)².
        root_n = math.sqrt(len(self.y))
        kappa = root_n * compute_norm(self.fit_support((*support, column)).coef_sensitivity)
        if 1 + kappa < math.cbrt(WELL_CONDITIONED_LIMIT * root_n / self.columns.max_error):
            return Comparison((False,))
        x = self.columns.values[:, column]
        x_norm = compute_norm(x)
        fit = self.columns.fit_vector(support, x, self.columns.errors[column])
        error, caveats = clamp_error_bound(fit.error, x_norm)
        return compare_with_threshold(rule, fit.norm, error, COLLINEARITY_RTOL * x_norm, caveats)

    def compute_products(self, fit: BoundedFit, indices: Any = slice(None)) -> Vector:
        """Return |x'r| for the residual r of `fit`, and each column x in `indices`."""
        products: Vector = np.abs(fit.residual @ self.columns.values[:, indices])
        return products

    def bound_products[E: (float, Vector)](self, fit: BoundedFit, column_errors: E) -> E:
        """Return the error bound of |x'r|, for columns x with the bounds `column_errors`."""
        return math.sqrt(len(self.y)) * fit.error + column_errors * fit.norm


class ScoreEstimate(NamedTuple):
    """|x'r|/`unit` for every column x, each within `error` of its exact value."""

    scores: NDArray[np.floating]
    error: float
    unit: float


@np.errstate(under="ignore")
def estimate_scores(targets: Sequence[Target], supports: Sequence[Support]) -> list[ScoreEstimate]:
    """Estimate the scores of each target's residual on its support, by one matrix product.

    In any order of summation, each term of x'r is rounded at most n + 2 times. The bound is twice
    the first-order one, to cover underflow and the rounding of a cutoff that it is compared with.
    """
    columns, n = targets[0].columns, len(targets[0].y)
    X = columns.values_float32 if n <= MAX_FLOAT32_ROWS else columns.values
    fits = list(map(Target.fit_support, targets, supports, strict=True))
    units = [fit.norm or 1.0 for fit in fits]  # A residual itself can overflow float32.
    products = np.array([f.residual / u for f, u in zip(fits, units, strict=True)], X.dtype) @ X
    error = (n + 2) * float(np.finfo(X.dtype).eps) * math.sqrt(n)
    rows = zip(np.abs(products, out=products), units, strict=True)
    return [ScoreEstimate(scores, error, unit) for scores, unit in rows]


def create_targets(columns: BoundedMatrix, Y: BoundedMatrix) -> list[Target]:
    """Return a target for each column of Y."""
    return [Target(columns, y, error) for y, error in zip(Y.values.T, Y.errors, strict=True)]
