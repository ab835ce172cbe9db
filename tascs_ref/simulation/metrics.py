"""Error metrics of an estimate. The supplement defines none, so these are our additions."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np

from tascs_ref.arrays import Mask, Matrix
from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.simulation.design import Design, Sample

type Metric = Callable[[Any, Sample], float | None]
"""`metric(estimate, sample)` returns a number, or None if it does not apply to the estimate."""

METRIC_NAMES = (
    *("pdr", "fdr", "wrong", "exact", "coef_error", "prediction_error"),
    *("graph_pdr", "graph_fdr", "graph_wrong", "graph_exact", "precision_error"),
)
"""The keys that `score` can return."""


def score(estimate: object, sample: Sample) -> dict[str, float]:
    """Score a mapping or object with `coef`, and optionally `intercept` and `precision`.

    Returns:
        Pooled over B: `pdr`, the fraction of true entries selected; `fdr`, the fraction of selected
        entries that are false; `wrong`, false positives plus false negatives; `exact`, 1 if that
        count is 0.
        `coef_error` is ‖B̂ - B‖², and `prediction_error` the expected squared error for a new
        row, averaged over responses, which is the error variance for the truth. A design function
        must give `X_test` for it. With a precision matrix, also the first four for the graph, as
        `graph_pdr` and so on, and `precision_error`, ‖Ω̂ - Ω‖².
    """
    p, q = sample.coef.shape
    coef = _get_array(estimate, "coef", (p, q))
    if coef is None:
        raise InvalidData("the estimate has no `coef`")
    intercept = _get_array(estimate, "intercept", (q,))
    error = coef - sample.coef
    scores = _score_selection(coef != 0, sample.coef != 0) | {"coef_error": _sum_squares(error)}
    scores |= _score_prediction(error, np.zeros(q) if intercept is None else intercept, sample)

    if (precision := _get_array(estimate, "precision", (q, q))) is not None:
        selected, true = (np.triu(A != 0, 1) for A in (precision, sample.precision))
        scores |= {
            f"graph_{name}": value for name, value in _score_selection(selected, true).items()
        }
        scores["precision_error"] = _sum_squares(precision - sample.precision)
    return scores


def apply_metrics(
    metrics: Mapping[str, Metric], estimate: object, sample: Sample
) -> dict[str, float]:
    """Return the value of each user's metric that applies. A mapping's keys become attributes."""
    if isinstance(estimate, Mapping):
        estimate = SimpleNamespace(estimate)
    scores: dict[str, float] = {}
    for name, metric in metrics.items():
        if (value := metric(estimate, sample)) is None:
            continue
        if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
            raise InvalidOption(
                f"metrics[{name!r}] must return a finite number or None, not {value!r}"
            )
        scores[name] = float(value)
    return scores


def _score_prediction(error: Matrix, intercept: Matrix, sample: Sample) -> dict[str, float]:
    """Return the mean of σ² + E(x'error + intercept)², if the distribution of x is known."""
    if isinstance(sample.design, Design):  # x has mean 0.
        variances = sample.design.error_variances
        loadings = sample.design.covariates.compute_loadings(error)
        excess = _sum_squares(loadings) + _sum_squares(intercept)
    elif sample.X_test is not None:
        variances = np.linalg.inv(sample.precision).diagonal()
        excess = _sum_squares(sample.X_test @ error + intercept) / len(sample.X_test)
    else:
        return {}
    return {"prediction_error": float(variances.mean()) + excess / len(variances)}


def _score_selection(selected: Mask, true: Mask) -> dict[str, float]:
    """Compare two masks. PDR is 1 if `true` is empty, and FDR is 0 if `selected` is empty."""
    wrong_count = int((selected != true).sum())
    return {
        "pdr": float(selected[true].mean()) if true.any() else 1.0,
        "fdr": float((~true)[selected].mean()) if selected.any() else 0.0,
        "wrong": float(wrong_count),
        "exact": float(wrong_count == 0),
    }


def _get_array(estimate: Any, name: str, shape: tuple[int, ...]) -> Matrix | None:
    value = estimate.get(name) if isinstance(estimate, Mapping) else getattr(estimate, name, None)
    if value is None:
        return None
    array = np.asarray(value, dtype=np.float64)
    if array.shape != shape:
        raise InvalidData(f"the estimate's `{name}` has the shape {array.shape}, not {shape}")
    if not np.isfinite(array).all():
        raise InvalidData(f"the estimate's `{name}` has a value that is not finite")
    return array


def _sum_squares(A: Matrix) -> float:
    return float(np.square(A).sum())
