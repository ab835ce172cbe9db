"""An adjusted or transformed fit: its reduction to a plain one, and statsmodels' fit of W."""

from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import ArrayLike
from statsmodels.regression.linear_model import OLS

from tascs_ref.arrays import Matrix
from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.core.results import FitResult
from tascs_ref.core.thresholds import COLLINEARITY_RTOL
from tascs_ref.preprocessing.method import Problem, subtract_effects
from tascs_ref.preprocessing.projection import Projection
from tascs_ref.preprocessing.results import Adjustment, PreprocessedFit
from tascs_ref.preprocessing.variables import Variables
from tascs_ref.rounding.arrays import BoundedArray
from tascs_ref.rounding.columns import compute_column_norms, compute_column_scales
from tascs_ref.verification.report import Check

EPS = float(np.finfo(np.float64).eps)

ERROR_FACTOR = 20
"""The bound of a relative error is this times √n·eps, times the condition number of W."""


def reduce_fit(
    X: ArrayLike, Y: ArrayLike, adjust: Variables | None, fit: FitResult
) -> tuple[ArrayLike, ArrayLike, FitResult, list[Check]]:
    """Return the plain problem that the core solved, its fit, and the checks of that reduction."""
    if not isinstance(fit, PreprocessedFit) or not (fit.adjustment or fit.transform):
        if adjust is not None:
            raise InvalidOption("adjust cannot be given, because result is not adjusted")
        return X, Y, fit, []
    problem = Problem.from_data(X, Y, None, fit.transform.name if fit.transform else None, False)
    x, y, checks = problem.x, problem.y, []
    shape = (*x.values.shape, y.values.shape[1])
    if (fit.n, *fit.coef.shape) != shape:
        raise InvalidData(
            f"the fit has n, p, q = {fit.n, *fit.coef.shape}, but the data have {shape}"
        )
    W = fit.encode_adjustment(adjust, x)
    if fit.transform:
        checks.append(_check_transform(Problem.from_data(X, Y, None, None, False), fit))
    plain = FitResult.of(fit.stages, fit.options, fit.n, fit.x_sd, fit.y_sd)
    if fit.adjustment is None:
        return x.values, y.values, plain, checks

    projection = Projection.from_matrix(W, fit.options.intercept)
    reduced = projection.reduce_matrix(x), projection.reduce_matrix(y)
    checks += _check_adjustment(replace(problem, W=W), reduced, projection, fit, fit.adjustment)
    stages = [replace(stage, intercept=0 * stage.intercept) for stage in plain.stages]
    options = replace(fit.options, intercept=False)
    return *reduced, FitResult.of(stages, options, len(reduced[0]), fit.x_sd, fit.y_sd), checks


def _check_transform(untransformed: Problem, fit: PreprocessedFit) -> Check:
    """The stored transform maps Y as its definition does."""
    assert fit.transform is not None
    check, Y = Check("equations", f"{fit.transform.name} transform"), untransformed.y.values
    if fit.transform.name == "log":
        expected = np.log(Y)
    else:
        expected = scipy.stats.norm.ppf((scipy.stats.rankdata(Y, axis=0) - 0.5) / len(Y))
    actual = fit.transform.transform_responses(untransformed.y).values
    check.compare_absolute(actual, expected, ERROR_FACTOR * EPS * (1 + np.abs(expected)))
    return check


def _check_adjustment(
    problem: Problem,
    reduced: tuple[Matrix, Matrix],
    projection: Projection,
    fit: PreprocessedFit,
    adjustment: Adjustment,
) -> list[Check]:
    """Regress Y - XB on W in the original rows, and compare the fitted values and the residuals."""
    fitted = Check("statsmodels", "adjustment and intercept by OLS")
    norms = Check("statsmodels", "residual norms after adjustment")
    norms.require_condition(
        adjustment.rank == projection.rank, f"adjust has rank {projection.rank}"
    )
    X, Y, W, n = problem.x.values, problem.y.values, problem.W, fit.n
    design = W[:, projection.columns]
    if fit.options.intercept:
        design = np.column_stack([np.ones(n), design - design.mean(axis=0)])
    if not design.size:
        return [fitted, norms]
    design = design / compute_column_scales(design)
    rtol = ERROR_FACTOR * np.sqrt(n) * EPS * np.linalg.cond(design)
    for stage, coef in zip(fit.stages, adjustment.stage_coefs, strict=True):
        remainder = subtract_effects(X, Y, stage.coef)
        expected = design @ OLS(remainder, design).fit().params.reshape(design.shape[1], -1)
        is_selected = stage.coef.any(axis=1)
        terms = np.abs(X[:, is_selected]) @ np.abs(stage.coef[is_selected]) + np.abs(W) @ np.abs(
            coef
        )
        scale = compute_column_norms(np.abs(Y) + terms)
        errors = compute_column_norms(W @ coef + stage.intercept - expected)
        fitted.compare_bounded(errors, BoundedArray(0 * scale, rtol * scale, scale))

        actual = compute_column_norms(subtract_effects(*reduced, stage.coef))
        is_constant = ~reduced[1].any(axis=0)  # Rule 8 sets such a residual to zero.
        bound = np.where(is_constant, COLLINEARITY_RTOL + rtol, rtol) * scale
        norms.compare_bounded(
            actual, BoundedArray(compute_column_norms(remainder - expected), bound, scale)
        )
    return [fitted, norms]
