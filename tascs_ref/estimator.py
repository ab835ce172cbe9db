"""TASCs as a scikit-learn estimator. It requires this package's extra `sklearn`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

import tascs_ref
from tascs_ref.arrays import IndexArray, Matrix
from tascs_ref.core.thresholds import MIN_ROWS
from tascs_ref.validation.labels import match_labels
from tascs_ref.validation.matrices import (
    MATCH_BY_POSITION,
    convert_to_pandas,
    validate_matrix,
    validate_new_covariates,
)
from tascs_ref.validation.options import DEFAULTS, Gamma, Penalty, Refit


class TASCsRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Sparse multivariate regression by TASCs. `fit_intercept` is `intercept` of `tascs_ref.fit`.

    Attributes:
        coef_: (q, p) coefficients, or (p,) if y was 1-D.
        intercept_: (q,) intercepts, or one number if y was 1-D.
        precision_: (q, q) the errors' precision matrix.
        supports_: Each response's covariates, in order of entry.
        edges_: The edges, in order of entry.
        result_: The `tascs_ref.Fit`, with its trace and plots.

    Examples:
        >>> from tascs_ref.datasets import nutrimouse
        >>> TASCsRegressor(gamma=1).fit(*nutrimouse()).coef_.shape
        (21, 120)
    """

    def __init__(
        self,
        *,
        gamma: Gamma = DEFAULTS.gamma,
        penalty: Penalty = DEFAULTS.penalty,
        stages: int = DEFAULTS.stages,
        refit: Refit = DEFAULTS.refit,
        max_features: int | None = DEFAULTS.max_features,
        fit_intercept: bool = DEFAULTS.intercept,
    ) -> None:
        self.gamma = gamma
        self.penalty = penalty
        self.stages = stages
        self.refit = refit
        self.max_features = max_features
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any) -> Self:
        """Fit X (n, p) and y (n, q) or (n,). If both have a pandas index, the two must be equal."""
        X, y = convert_to_pandas(X), convert_to_pandas(y)
        _check_same_rows(X, y)
        arrays = validate_data(
            self, X, y, multi_output=True, y_numeric=True, ensure_min_samples=MIN_ROWS
        )
        X, y = map(_select_input, (X, y), arrays, strict=True)
        options = self.get_params()
        options["intercept"] = options.pop("fit_intercept")
        self.result_ = result = tascs_ref.fit(X, y, **options)

        response = 0 if np.ndim(y) == 1 else slice(None)
        self.coef_ = result.coef.T[response].copy()
        self.intercept_ = result.intercept[response].copy()
        self.precision_ = result.precision.copy()
        self.supports_, self.edges_ = result.supports, result.edges
        return self

    def predict(self, X: Any) -> Matrix:
        """Return the predictions: (rows, q), or (rows,) if y was 1-D."""
        check_is_fitted(self)
        X = convert_to_pandas(X)
        X = _select_input(X, validate_data(self, X, reset=False))
        values = validate_new_covariates(X, self.result_.names, self.n_features_in_)
        return np.asarray(values @ self.coef_.T + self.intercept_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean R². The columns of a data frame y are matched by name."""
        check_is_fitted(self)
        X, y = convert_to_pandas(X), convert_to_pandas(y)
        _check_same_rows(X, y)
        observed, names = validate_matrix("y", y, allow_vector=True), self.result_.names.responses
        values = observed.values
        if names and observed.columns and len(names) > 1 and names != observed.columns:
            subject = "the columns of y to the responses of the fit"
            values = values[:, match_labels(names, observed.columns, subject, MATCH_BY_POSITION)]
        return float(super().score(X, values, sample_weight))

    def get_support(self, indices: bool = False) -> NDArray[np.bool_] | IndexArray:
        """Return a mask of the covariates that any response selected, or their `indices`."""
        check_is_fitted(self)
        mask = np.isin(range(self.n_features_in_), [i for s in self.supports_ for i in s])
        return np.flatnonzero(mask) if indices else mask


def _check_same_rows(X: Any, y: Any) -> None:
    has_labels = isinstance(X, pd.DataFrame) and isinstance(y, pd.DataFrame | pd.Series)
    if has_labels and len(X) == len(y) and not X.index.equals(y.index):
        raise tascs_ref.InvalidData(
            "X and y have different row labels, and scikit-learn splits by position. "
            "To match by label, pass y.loc[X.index]; by position, y.to_numpy()."
        )


def _select_input(original: Any, array: NDArray[Any]) -> Any:
    """Return `original` if it has labels, categories or a mask, which `array` has lost."""
    is_masked = isinstance(original, list | tuple) and any(map(np.ma.is_masked, original))
    is_richer = isinstance(original, pd.DataFrame | pd.Series | pd.Categorical | np.ma.MaskedArray)
    return original if is_richer or is_masked else array
