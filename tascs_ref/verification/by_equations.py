"""The estimates of a fit, against the equations that define them."""

import numpy as np
import scipy

from tascs_ref.rounding.arrays import BoundedArray
from tascs_ref.rounding.columns import compute_column_norms, compute_column_scales
from tascs_ref.rounding.equations import PrecisionEquations, is_positive_definite
from tascs_ref.verification.context import Context, StageBounds
from tascs_ref.verification.report import Check


def run_checks(context: Context) -> list[Check]:
    """Check every stage against the equations."""
    orthogonal = Check("equations", "residuals orthogonal to the support")
    inverse = Check("equations", "inverse precision equals S on the graph")
    zeros = Check("equations", "exact zeros, symmetry")
    definite = Check("equations", "positive definite")
    for bounds in context.stages:
        stage = bounds.stage
        on_support = stage.coef[bounds.estimates.coef_index]
        zeros.require_condition(np.count_nonzero(stage.coef) == np.count_nonzero(on_support))
        _check_orthogonality(context, bounds, orthogonal)
        _check_precision(bounds, inverse, zeros, definite)
    return [orthogonal, inverse, zeros, definite]


def _check_orthogonality(context: Context, bounds: StageBounds, check: Check) -> None:
    """X(s_j)'z_j = 0, or under GLS X(s_j)'(ZΩ)_j = 0. The intercept counts as a covariate."""
    stage, epsilon = bounds.stage, context.search.data.X.relative_error
    # These residuals are as a user would compute them, so uncentred terms set their rounding.
    Z, terms = context.Y - stage.intercept, np.abs(context.Y)
    for j, support in enumerate(stage.supports):
        A, beta = context.X[:, support], stage.coef[support, j]
        Z[:, j] -= A @ beta
        terms[:, j] += np.abs(A) @ np.abs(beta)
    weights = scipy.sparse.eye_array(Z.shape[1])
    if context.fit.options.refit == "gls":
        weights = scipy.sparse.csr_array(np.where(np.isinf(stage.precision), 1, stage.precision))
    magnitudes = compute_column_norms(terms) @ abs(weights)
    weighted = (context.centre_columns(Z) @ weights).T
    for j, support in enumerate(stage.supports):
        columns = context.centre_columns(context.X[:, support])
        products = weighted[j] @ columns / compute_column_norms(columns)
        scale = np.full(len(support), magnitudes[j])
        check.compare_bounded(products, BoundedArray(0 * scale, epsilon * scale, scale))
    if context.fit.options.intercept:
        scale = compute_column_norms(terms) / np.sqrt(len(Z))
        check.compare_bounded(Z.mean(axis=0), BoundedArray(0 * scale, epsilon * scale, scale))


def _check_precision(bounds: StageBounds, inverse: Check, zeros: Check, definite: Check) -> None:
    """Check the equations of step 5, as the oracle's judge does."""
    precision, Z = bounds.stage.precision, bounds.estimates.ols_residuals
    equations = PrecisionEquations.from_residuals(Z.values, bounds.stage.edges, Z.relative_error)
    sd = compute_column_scales(Z.values)
    zeros.require_condition(not precision[~equations.pattern].any())
    zeros.require_condition(np.array_equal(precision, precision.T))
    omega = precision * np.outer(sd, sd)
    omega[bounds.stage.exact, bounds.stage.exact] = 1
    definite.require_condition(is_positive_definite(omega))
    if definite.ok:
        relative_errors = Z.errors / (sd * np.sqrt(len(Z.values)))
        inverse.compare_bounded(*equations.evaluate_sides(omega, relative_errors))
