"""TASCs with another stopping criterion in place of EBIC, in rule 2.4, rule 4.5 or both.

The selections are the core's own loops, so the fit has a complete trace.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.analysis.result import Fit, fit
from tascs_ref.arrays import Matrix, Vector
from tascs_ref.core import features, graph
from tascs_ref.core.criterion import Criterion, compute_auto_gamma
from tascs_ref.core.errors import InvalidOption
from tascs_ref.core.trace import Graph, Path
from tascs_ref.kernels.columns import find_zero_columns, scale_columns
from tascs_ref.validation.options import Options


@dataclass(frozen=True)
class Model:
    """A regression that a stopping criterion evaluates.

    A graph on m responses with e edges is the pooled regression of rule 4.5.

    Attributes:
        rss: The residual sum of squares, which is positive.
        n: The number of observations. For a graph, m times the number of samples.
        p: The number of columns to choose from. For a graph, m(m - 1).
        k: The number of selected columns. For a graph, 2e.
        response_rss: The terms of `rss`, one for each response.
    """

    rss: float
    n: int
    p: int
    k: int
    response_rss: tuple[float, ...]


type StoppingCriterion = Callable[[Model], float]
"""A selection accepts its next candidate if that strictly lowers `criterion(model)`."""


def compute_hbic(model: Model) -> float:
    """Return the high-dimensional BIC, n ln(RSS/n) + k ln(ln n) ln p."""
    n = model.n
    return n * math.log(model.rss / n) + model.k * math.log(math.log(n)) * math.log(model.p)


def compute_nodewise_ebic(model: Model) -> float:
    """Return n Σ ln RSS_j + 2e ln n + 2γ ln C(m(m - 1)/2, e), for a graph from n samples.

    This is a second reading of rule 4.5. γ is the "auto" value for n and m.
    """
    m = len(model.response_rss)
    if m < 2:
        raise InvalidOption("compute_nodewise_ebic is a graph_criterion, not a feature_criterion")
    n, edge_count = model.n // m, model.k // 2
    log_graph_count = math.log(math.comb(m * (m - 1) // 2, edge_count))
    penalty = 2 * edge_count * math.log(n) + 2 * compute_auto_gamma(n, m) * log_graph_count
    return n * math.fsum(map(math.log, model.response_rss)) + penalty


def fit_with_criteria(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    feature_criterion: StoppingCriterion | None = None,
    graph_criterion: StoppingCriterion | None = None,
    **options: Any,
) -> Fit:
    """Fit TASCs with other stopping criteria. The scales of rule 4.2 still use EBIC.

    In the trace, `ebic_before` and `ebic_after` hold the criterion's values, and `gamma` is None.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses.
        feature_criterion: The criterion of rule 2.4, or None for EBIC.
        graph_criterion: The criterion of rule 4.5, or None for EBIC.
        **options: The other arguments of `tascs_ref.fit`.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> X = rng.normal(size=(100, 20))
        >>> y = 3 * X[:, 7] + rng.normal(size=100)
        >>> fit_with_criteria(X, y, feature_criterion=compute_hbic).supports
        ((7,),)
    """
    for step, criterion, selector in (
        ("feature", feature_criterion, _select_covariates),
        ("graph", graph_criterion, _select_edges),
    ):
        if criterion is None:
            continue
        if not callable(criterion):
            raise InvalidOption(f"{step}_criterion must be a function or None, not {criterion!r}")
        if f"{step}_selector" in options:
            raise InvalidOption(f"{step}_criterion and {step}_selector cannot both be given")
        options[f"{step}_selector"] = partial(selector, criterion)
    return fit(X, Y, **options)


class _CriterionAdapter(Criterion):
    """A `StoppingCriterion` with the interface that the core's loops call."""

    def __init__(self, function: StoppingCriterion, n: int, p: int) -> None:
        super().__init__(n, p, gamma=0.0, penalty="linear")  # Neither is used.
        self.function = function

    def __call__(self, rss: Vector | float, k: int) -> Vector:
        return np.array([self._evaluate_model([value], k) for value in np.ravel(rss).tolist()])

    def evaluate_graph(self, rss: list[float], edge_count: int) -> float:
        response_rss = [value for value in rss if value > 0]  # An exact response takes no part.
        return self._evaluate_model(response_rss, 2 * edge_count)

    def _evaluate_model(self, response_rss: list[float], k: int) -> float:
        model = Model(math.fsum(response_rss), self.n, self.p, k, tuple(response_rss))
        if model.rss == 0:  # Rule 2.4 accepts a perfect fit under any criterion.
            return -math.inf
        value = self.function(model)
        if not isinstance(value, Real) or math.isnan(value):
            raise InvalidOption(f"a criterion must return a number, not {value!r}, for {model}")
        return float(value)


def _select_covariates(
    criterion: StoppingCriterion, X: Matrix, targets: Matrix, options: Options
) -> list[Path[int]]:
    n, p = X.shape
    constant = np.tile(find_zero_columns(X), (targets.shape[1], 1))
    cap = features.get_max_support_size(n, p, options.max_features)
    adapter = _CriterionAdapter(criterion, n, p)
    paths = features.run_sequential_lasso(X, targets, constant, adapter, cap)
    return [replace(path, gamma=None) for path in paths]


def _select_edges(criterion: StoppingCriterion, Z: Matrix, options: Options) -> Graph:
    n, m = len(Z), int(Z.any(axis=0).sum())
    if m < 2:
        return graph.select_edges(Z, options)
    U = scale_columns(Z)
    scales = graph.estimate_scales(U, options)
    path = graph.select_pairs(U, scales, _CriterionAdapter(criterion, n * m, m * (m - 1)))
    return Graph(replace(path, gamma=None), scales)
