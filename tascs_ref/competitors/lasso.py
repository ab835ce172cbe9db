"""The initial estimates of DML and aMCR: a separate lasso for each response."""

import warnings

import numpy as np

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.competitors.data import split_folds
from tascs_ref.competitors.likelihood import solve_weighted_lasso

PENALTY_COUNT = 30


def select_lasso_penalty(X: Matrix, y: Vector) -> float:
    """Return the lasso's penalty of least five-fold prediction error, on a logarithmic grid."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LassoCV

    min_ratio = 1e-2 if X.shape[1] >= len(X) else 1e-4  # Of the smallest penalty that gives b = 0.
    search = LassoCV(eps=min_ratio, alphas=PENALTY_COUNT, cv=split_folds(len(X)), tol=1e-3)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return float(search.fit(X, y).alpha_)


def solve_lasso(
    X: Matrix, y: Vector, penalties: Vector | float, start: Vector | None = None
) -> Vector:
    """Return the b that minimises ‖y - Xb‖²/(2n) + Σ penalties_i |b_i|."""
    B = np.zeros((X.shape[1], 1)) if start is None else start[:, None]
    W = np.broadcast_to(penalties, X.shape[1])[:, None]
    return solve_weighted_lasso(X, y[:, None], np.eye(1), W, B)[:, 0]
