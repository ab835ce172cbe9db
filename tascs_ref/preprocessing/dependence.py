"""The check for responses that are linearly dependent themselves, as parts and their total are.

Step 4 examines only their residuals, which are independent if the supports differ.
"""

from dataclasses import asdict, replace

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import IndexArray, Matrix
from tascs_ref.core import method
from tascs_ref.core.errors import DependentResponses
from tascs_ref.core.results import FitResult
from tascs_ref.core.thresholds import MIN_VARIANCE_RATIO
from tascs_ref.kernels.columns import centre_columns, scale_columns
from tascs_ref.kernels.definiteness import is_positive_definite
from tascs_ref.validation.matrices import validate_data, validate_matrix
from tascs_ref.validation.options import Options

MIN_WEIGHT = 1e-3
"""A response is named if its weight in the dependence is this fraction of the largest."""


def check_response_independence(X: ArrayLike, Y: ArrayLike, result: FitResult) -> None:
    """Raise if some v ≠ 0 has ‖Yv‖² ≤ 1e-8 Σ v_j²‖z_j‖², for the residuals z_j of stage 1."""
    stage = result.stages[0]
    responses = np.delete(np.arange(len(stage.supports)), stage.exact)
    if not 1 < len(responses) < result.n - 1:  # With more, any responses are dependent.
        return
    if _is_well_conditioned(validate_matrix("Y", Y, allow_vector=True).values, result, responses):
        return
    x, y = validate_data(X, Y)
    selected = stage.coef.any(axis=1)
    A, B = y.values[:, responses], x.values[:, selected]
    if result.options.intercept:
        A, B = centre_columns(A)[0], centre_columns(B)[0]
    Z = A - B @ stage.coef[selected][:, responses]
    norms = np.linalg.norm(Z, axis=0)
    _, singular_values, directions = np.linalg.svd(A / norms, full_matrices=False)
    # Near the limit, a dependence that the residuals show too is for step 4 to decide.
    is_hidden = np.square(Z / norms @ directions.T).sum(axis=0) > 100 * MIN_VARIANCE_RATIO
    limits = np.where(is_hidden, MIN_VARIANCE_RATIO, MIN_VARIANCE_RATIO / 100)
    weights = np.abs(directions[singular_values**2 <= limits]).sum(axis=0)
    if weights.any():
        involved = responses[weights >= MIN_WEIGHT * weights.max()]
        evidence = "a combination of the responses themselves is constant"
        raise DependentResponses(involved, evidence, result.names.responses)


def _is_well_conditioned(Y: Matrix, result: FitResult, responses: IndexArray) -> bool:
    """Return whether the responses' correlation matrix has no eigenvalue near the limit.

    A residual is no longer than about its response, so this rules out a dependence without an SVD.
    """
    A = Y[:, responses]
    U = scale_columns(centre_columns(A)[0] if result.options.intercept else A)
    return is_positive_definite(U.T @ U / len(U) - 100 * MIN_VARIANCE_RATIO * np.eye(U.shape[1]))


def has_dependent_responses(X: Matrix, Y: Matrix, options: Options) -> bool:
    """Return whether stage 1 completes, and `check_response_independence` then raises."""
    result = None
    try:
        result = method.fit(X, Y, **asdict(replace(options, stages=1)))
        check_response_independence(X, Y, result)
    except DependentResponses:
        return result is not None
    return False
