"""Users' replacements for steps 2 and 4, and the checks of what they return."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from tascs_ref.arrays import Edge, Matrix
from tascs_ref.core.errors import InvalidOption
from tascs_ref.core.thresholds import COLLINEARITY_RTOL
from tascs_ref.core.trace import Graph, Path, Stop
from tascs_ref.kernels.columns import compute_column_norms
from tascs_ref.validation.fields import is_integer_at_least
from tascs_ref.validation.options import Options

type FeatureSelector = Callable[[Matrix, Matrix, Options], Iterable[Path[int] | Iterable[int]]]
"""`selector(X, targets, options)` returns the covariate indices, or a `Path`, for each target.

X (n, p) is centred and scaled, with constant columns all zero, and `targets` is (n, q).
Both are read-only.
"""

type GraphSelector = Callable[[Matrix, Options], Graph | Iterable[Iterable[int]]]
"""`selector(Z, options)` returns pairs of response indices, or a `Graph`.

Z (n, q) holds the least-squares residuals, all zero for an exact response. It is read-only.
"""


@dataclass(frozen=True)
class ValidatedSelectors:
    """The functions for steps 2 and 4. A `Path` or `Graph` that they return is used unchanged."""

    feature_selector: FeatureSelector
    graph_selector: GraphSelector

    def select_covariates(
        self, X: Matrix, targets: Matrix, options: Options
    ) -> tuple[Path[int], ...]:
        """Call `feature_selector`, and convert plain supports to validated paths."""
        results = list(self.feature_selector(_view_read_only(X), _view_read_only(targets), options))
        if len(results) != targets.shape[1]:
            raise InvalidOption(
                f"feature_selector gave {len(results)} supports for {targets.shape[1]} responses"
            )
        return tuple(r if isinstance(r, Path) else _validate_support(X, tuple(r)) for r in results)

    def select_edges(self, Z: Matrix, options: Options) -> Graph:
        """Call `graph_selector`, and convert plain pairs to a validated graph."""
        result = self.graph_selector(_view_read_only(Z), options)
        if isinstance(result, Graph):
            return result
        return Graph(Path(validate_edges(Z, result), Stop.CUSTOM))


def validate_edges(Z: Matrix, pairs: Iterable[Iterable[int]]) -> tuple[Edge, ...]:
    """Return the distinct pairs as (j, k) with j < k. Both must be nonzero columns of Z."""
    nodes = set(np.flatnonzero(Z.any(axis=0)).tolist())
    edges = []
    for pair in map(tuple, pairs):
        if len(pair) != 2 or len(nodes.intersection(pair)) != 2:
            raise InvalidOption(
                f"the edge {pair} does not join two of the {len(nodes)} responses that are "
                "not exact"
            )
        edges.append((int(min(pair)), int(max(pair))))
    return tuple(dict.fromkeys(edges))


def _validate_support(X: Matrix, support: tuple[int, ...]) -> Path[int]:
    for index in support:
        if not is_integer_at_least(index, 0) or index >= X.shape[1]:
            raise InvalidOption(
                f"feature_selector gave {index!r}; indices run from 0 to {X.shape[1] - 1}"
            )
    A = X[:, support]
    independent_norms = np.abs(np.linalg.qr(A, mode="r").diagonal())
    if len(support) > len(X) or any(
        independent_norms <= COLLINEARITY_RTOL * compute_column_norms(A)
    ):
        raise InvalidOption(
            f"feature_selector gave {support}, which has a constant, repeated or collinear column"
        )
    return Path(tuple(map(int, support)), Stop.CUSTOM)


def _view_read_only(A: Matrix) -> Matrix:
    view = A.view()
    view.flags.writeable = False
    return view
