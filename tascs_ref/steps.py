"""The steps as functions of a user's own arrays. Each checks its arguments, then runs the core."""

import math
from collections.abc import Iterable

from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix
from tascs_ref.core import method, precision
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.core.features import select_covariates
from tascs_ref.core.graph import select_edges
from tascs_ref.core.prepare import PreparedData, centre_matrix, prepare_data
from tascs_ref.core.trace import Graph, Path
from tascs_ref.validation.fields import is_integer_at_least
from tascs_ref.validation.limits import check_response_count
from tascs_ref.validation.matrices import validate_data, validate_matrix
from tascs_ref.validation.options import DEFAULTS, Gamma, Options, Penalty
from tascs_ref.validation.selectors import validate_edges


def ebic(
    rss: float,
    n: int,
    p: int,
    k: int,
    *,
    gamma: Gamma = DEFAULTS.gamma,
    penalty: Penalty = DEFAULTS.penalty,
) -> float:
    """Step 1: return n ln(RSS/n) + k ln n + 2γ M(p, k), for k of p columns. It is -∞ at RSS = 0.

    Examples:
        >>> round(ebic(100.0, n=100, p=1000, k=2, gamma=1), 4)  # 2 ln 100 + 4 ln 1000
        36.8414
    """
    if not 0 <= rss < math.inf:
        raise InvalidData(f"rss must be finite and >= 0, not {rss!r}")
    if not (
        is_integer_at_least(n, 1)
        and is_integer_at_least(p, 1)
        and is_integer_at_least(k, 0)
        and k <= p
    ):
        raise InvalidOption(f"need integers n >= 1, p >= 1 and 0 <= k <= p, not {n=}, {p=}, {k=}")
    criterion = Criterion.from_options(int(n), int(p), Options(gamma, penalty))
    return float(criterion(float(rss), int(k)))


def select_features(
    X: ArrayLike,
    y: ArrayLike,
    *,
    gamma: Gamma = DEFAULTS.gamma,
    penalty: Penalty = DEFAULTS.penalty,
    max_features: int | None = DEFAULTS.max_features,
    intercept: bool = DEFAULTS.intercept,
) -> Path[int]:
    """Steps 0 and 2: select columns of X (n, p) for one target y (n,). Options are as in `fit`.

    Examples:
        >>> X = [[1, 0], [2, 1], [3, 0], [4, 1], [5, 1]]
        >>> path = select_features(X, [3, 5, 7, 9, 11])
        >>> path.selected, path.stop.value
        ((0,), 'perfect fit')
    """
    options = Options(gamma, penalty, max_features=max_features, intercept=intercept)
    data = prepare_data(*validate_data(X, y), options.intercept)
    validate_single_target(data)
    return select_covariates(data.X, data.Y, options)[0]


def select_graph(
    Z: ArrayLike, *, gamma: Gamma = DEFAULTS.gamma, penalty: Penalty = DEFAULTS.penalty
) -> Graph:
    """Step 4: select edges among the residuals Z (n, q).

    Z is used as it is, without centring. A zero column stands for an exact response.
    """
    return select_edges(validate_residuals(Z), Options(gamma, penalty))


def estimate_precision(Z: ArrayLike, edges: Iterable[Iterable[int]]) -> Matrix:
    """Step 5: return the maximum-likelihood Ω̂ (q, q) on the given graph, from S = Z'Z/n."""
    residuals = validate_residuals(Z)
    return precision.estimate_precision(residuals, validate_edges(residuals, edges))


def conditional_targets(Y: ArrayLike, Z: ArrayLike, edges: Iterable[Iterable[int]]) -> Matrix:
    """Step 7: return Y (n, q), less what each response's neighbours in Z predict of its error."""
    responses, residuals = validate_matrix("Y", Y).values, validate_residuals(Z)
    if responses.shape != residuals.shape:
        raise InvalidData(f"Y has shape {responses.shape} but Z has {residuals.shape}")
    return method.compute_conditional_targets(
        responses, residuals, validate_edges(residuals, edges)
    )


def validate_single_target(data: PreparedData) -> None:
    """Raise unless y has exactly one column."""
    if data.Y.shape[1] != 1:
        raise InvalidData(f"y must be one target, not {data.Y.shape[1]}; `fit` takes several")


def validate_residuals(Z: ArrayLike) -> Matrix:
    """Return a copy of Z, validated by rule 0.1 but not centred."""
    matrix = validate_matrix("Z", Z)
    check_response_count(matrix.values.shape[1])
    return centre_matrix(matrix, intercept=False)[0]
