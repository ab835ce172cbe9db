"""A fit with a transform and adjustment: reduce the problem, run the core, and restore W."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix
from tascs_ref.core import method
from tascs_ref.core.errors import DependentResponses
from tascs_ref.core.prepare import centre_matrix
from tascs_ref.core.results import FitResult
from tascs_ref.preprocessing.dependence import check_response_independence
from tascs_ref.preprocessing.projection import Projection
from tascs_ref.preprocessing.results import Adjustment, PreprocessedFit
from tascs_ref.preprocessing.transforms import Transform, TransformName
from tascs_ref.preprocessing.variables import (
    Variable,
    Variables,
    describe_variables,
    encode_variables,
    validate_variables,
)
from tascs_ref.validation.labels import Names
from tascs_ref.validation.matrices import LabelledMatrix, validate_data
from tascs_ref.validation.options import DEFAULTS, Options


@dataclass(frozen=True)
class Problem:
    """Validated data with aligned rows.

    Attributes:
        x: The covariates.
        y: The responses, after `transform`.
        transform: The transform, or None.
        variables: The adjustment variables, or None.
        W: (n, w) their encoding, with no columns if there are none.
    """

    x: LabelledMatrix
    y: LabelledMatrix
    transform: Transform | None
    variables: tuple[Variable, ...] | None
    W: Matrix

    @classmethod
    def from_data(
        cls,
        X: ArrayLike,
        Y: ArrayLike,
        adjust: Variables | None,
        transform: TransformName | None,
        intercept: bool,
    ) -> Problem:
        """Validate the arguments of `tascs_ref.fit`, transform Y and encode W."""
        x, y = validate_data(X, Y)
        centre_matrix(y, intercept=False)  # Refuse by rule 0.1 before anything transforms Y.
        x = replace(x, rows=y.rows) if x.rows is None else x
        variables, W = None, np.empty((len(x.values), 0))
        if adjust is not None:
            frame = validate_variables("adjust", adjust, len(x.values), x.rows)
            variables = describe_variables(frame)
            W = encode_variables(frame, variables, intercept)
        if transform is None:
            return cls(x, y, None, variables, W)
        fitted = Transform.from_responses(transform, y.values)
        return cls(x, fitted.transform_responses(y), fitted, variables, W)


def fit_preprocessed(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    adjust: Variables | None = None,
    transform: TransformName | None = None,
    intercept: bool = DEFAULTS.intercept,
    **options: Any,
) -> PreprocessedFit:
    """Run `tascs_ref.fit`, which documents the arguments."""
    if adjust is None and transform is None:
        result = method.fit(X, Y, intercept=intercept, **options)
        check_response_independence(X, Y, result)
        return PreprocessedFit(**vars(result))
    intercept = Options(intercept=intercept).intercept
    problem = Problem.from_data(X, Y, adjust, transform, intercept)
    x, y = problem.x, problem.y
    if problem.variables is None:
        result = _fit_with_names(x.values, y.values, problem, intercept=intercept, **options)
        return PreprocessedFit(**vars(result), transform=problem.transform)

    # Rule 8: the residuals on W are a problem of n - d rows with no intercept.
    projection = Projection.from_matrix(problem.W, intercept)
    reduced = projection.reduce_matrix(x), projection.reduce_matrix(y)
    result = _fit_with_names(*reduced, problem, intercept=False, **options)

    # W's coefficients and the intercept are the least-squares fit of Y - XB.
    stages, coefs = [], []
    for stage in result.stages:
        coef, constant = projection.regress_columns(
            subtract_effects(x.values, y.values, stage.coef)
        )
        stages.append(replace(stage, intercept=constant))
        coefs.append(coef)
    requested = replace(result.options, intercept=intercept)
    return PreprocessedFit(
        **vars(FitResult.of(stages, requested, len(x.values), result.x_sd, result.y_sd)),
        adjustment=Adjustment(problem.variables, projection.rank, tuple(coefs)),
        transform=problem.transform,
    )


def subtract_effects(X: Matrix, Y: Matrix, coef: Matrix) -> Matrix:
    """Return Y - XB, reading only the selected columns of X."""
    is_selected = coef.any(axis=1)
    return np.asarray(Y - X[:, is_selected] @ coef[is_selected])


def _fit_with_names(X: Matrix, Y: Matrix, problem: Problem, **options: Any) -> FitResult:
    """Fit unlabelled arrays, and give the result or the error the names of `problem`."""
    names = Names(problem.x.columns, problem.y.columns)
    try:
        result = method.fit(X, Y, **options)
        check_response_independence(X, Y, result)
    except DependentResponses as error:
        raise DependentResponses(error.responses, error.evidence, names.responses) from None
    stages = [replace(stage, names=names) for stage in result.stages]
    return FitResult.of(stages, result.options, result.n, result.x_sd, result.y_sd)
