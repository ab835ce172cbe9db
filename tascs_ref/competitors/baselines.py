"""Methods of other libraries, with their default tuning. They fit each response alone."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix
from tascs_ref.competitors.data import Estimate, create_estimate, standardise_data
from tascs_ref.competitors.extras import check_installed
from tascs_ref.core.errors import InvalidData
from tascs_ref.core.prepare import PreparedData
from tascs_ref.kernels.columns import compute_column_scales


def fit_lasso_and_graphical_lasso(X: ArrayLike, Y: ArrayLike) -> Estimate:
    """Fit scikit-learn's `LassoCV`, then `GraphicalLassoCV` to the standardised residuals.

    It requires the extra `sklearn`.
    """
    check_installed("lasso")
    from sklearn.covariance import GraphicalLassoCV

    data = standardise_data(X, Y)
    B = fit_separate_lassos(data)
    R = data.Y - data.X @ B
    scales, omega = compute_column_scales(R), np.eye(1)
    if R.shape[1] > 1:
        with warnings.catch_warnings(action="ignore"):  # Its smallest penalties often diverge.
            try:
                omega = GraphicalLassoCV().fit(R / scales).precision_
            except FloatingPointError as error:
                raise InvalidData(
                    "scikit-learn's graphical lasso failed on nearly dependent residuals; "
                    "if a response repeats or sums the others, remove it"
                ) from error
    return create_estimate(data, B, omega / np.outer(scales, scales))


def fit_separate_lassos(data: PreparedData) -> Matrix:
    """Return B from `LassoCV`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LassoCV

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.column_stack([LassoCV().fit(data.X, y).coef_ for y in data.Y.T])


def fit_abess(X: ArrayLike, Y: ArrayLike) -> Estimate:
    """Select best subsets with abess, whose EBIC chooses each size. It estimates no precision.

    It requires the extra `bench`.
    """
    check_installed("abess")
    from abess import LinearRegression

    data = standardise_data(X, Y)
    is_varying, B = data.x_sd > 0, np.zeros((data.X.shape[1], data.Y.shape[1]))
    if is_varying.any():
        for beta, y in zip(B.T, data.Y.T, strict=True):
            beta[is_varying] = LinearRegression().fit(data.X[:, is_varying], y).coef_
    return create_estimate(data, B)
