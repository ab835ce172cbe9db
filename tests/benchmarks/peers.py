"""The methods that only the benchmarks compare with. The others are in `tascs_ref.competitors`."""

import warnings

import numpy as np
from sklearn.linear_model import MultiTaskLassoCV

from tascs_ref.competitors.baselines import fit_separate_lassos
from tascs_ref.competitors.data import create_estimate, standardise_data


def standardise_columns(A):
    return (A - A.mean(axis=0)) / A.std(axis=0)


def fit_lasso(X, Y):
    """Fit a five-fold cross-validated lasso for each response, and no graph."""
    data = standardise_data(X, Y)
    return create_estimate(data, fit_separate_lassos(data))


def fit_multi_task_lasso(X, Y):
    """Fit one five-fold cross-validated lasso that selects whole rows of B."""
    data = standardise_data(X, Y)
    with warnings.catch_warnings(action="ignore"):
        return create_estimate(data, MultiTaskLassoCV().fit(data.X, data.Y).coef_.T)


def fit_true_supports(X, Y, truth):
    """Fit least squares on the true supports, as a baseline with no selection error."""
    data, B = standardise_data(X, Y), np.zeros_like(truth.coef)
    for j, s in enumerate(truth.supports):
        B[s, j] = np.linalg.lstsq(data.X[:, s], data.Y[:, j])[0]
    return create_estimate(data, B)
