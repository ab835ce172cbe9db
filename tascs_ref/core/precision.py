"""Step 5: the Gaussian maximum-likelihood precision matrix on a graph."""

import math
from collections.abc import Sequence

import numpy as np

from tascs_ref.arrays import Edge, Matrix
from tascs_ref.core.errors import DependentResponses
from tascs_ref.core.thresholds import MIN_VARIANCE_RATIO
from tascs_ref.kernels.columns import compute_column_rms, scale_columns
from tascs_ref.kernels.precision import maximise_likelihood


def estimate_precision(Z: Matrix, edges: Sequence[Edge]) -> Matrix:
    """Return Ω̂ (q, q) for the residuals Z (n, q), or refuse if some ω̂_jj S_jj is too large."""
    omega = estimate_correlation_precision(Z, edges)  # Its diagonal is ω̂_jj S_jj.
    largest = omega.diagonal().max()
    if largest >= 1 / MIN_VARIANCE_RATIO:
        responses = np.flatnonzero(omega.diagonal() >= math.sqrt(largest))
        evidence = f"the likelihood has no maximum with ω_jj S_jj < {1 / MIN_VARIANCE_RATIO:g}"
        raise DependentResponses(responses, evidence)
    return convert_to_residual_units(Z, omega)


def estimate_correlation_precision(Z: Matrix, edges: Sequence[Edge]) -> Matrix:
    """Return Ω̂ for Z scaled to S_jj = 1. A response with no edge has ω̂_jj = 1.

    It is the positive definite matrix that is zero off the graph, and whose inverse equals
    S = Z'Z/n on the edges and the diagonal. If there is none, the solver stops once
    the diagonal exceeds `max_diagonal`. It raises rather than return an unconverged matrix.
    """
    U = scale_columns(Z)
    return maximise_likelihood(U.T @ U / len(Z), edges, max_diagonal=1 / MIN_VARIANCE_RATIO)


def convert_to_residual_units(Z: Matrix, omega: Matrix) -> Matrix:
    """Convert Ω̂ from the correlation scale to that of Z. An exact response gets ω̂_jj = ∞."""
    exact = ~Z.any(axis=0)
    sd = np.where(exact, 1, compute_column_rms(Z))
    precision = omega / np.outer(sd, sd)
    precision[exact, exact] = np.inf
    return precision
