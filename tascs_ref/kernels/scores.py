"""The largest scores |x'r|, without computing all of them in float64.

One float32 product RX estimates every score. The estimates decide nothing: with a bound on their
error, they only rule out the columns that cannot be first, second or tied with the first.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tascs_ref.arrays import IndexArray, Matrix
from tascs_ref.kernels.columns import compute_column_norms

BLOCK_ROWS = 1024
"""The rows in one partial sum. The error bound of a longer sum would rule out too few columns."""

MAX_MEAN_CANDIDATES = 16
"""With more candidates a residual than this, as among near duplicates, screen again in float64."""

CHUNK_ENTRIES = 32_768
"""The entries of X that are gathered at once for exact scoring. They fit in the cache."""


class ColumnScorer:
    """Scores the columns of X (n, p), each with x'x = n or 0, against batches of residuals."""

    def __init__(self, X: Matrix, tie_rtol: float) -> None:
        self.X, self.tie_rtol = X, tie_rtol
        with np.errstate(under="ignore"):
            self.X_float32 = X.astype(np.float32)

    def compute_top_scores(self, R: Matrix, excluded: IndexArray) -> list[dict[int, float]]:
        """Return {l: |x_l'r|} for each row r of R, with every l that is first, second or tied.

        Indices are ascending, and none is in that row of `excluded`. Tied means at least
        (1 - tie_rtol) times the largest. Columns with lower scores may be included too.
        """
        rows, columns = self._find_candidates(self.X_float32, R, excluded)
        if len(rows) > MAX_MEAN_CANDIDATES * len(R):
            rows, columns = self._find_candidates(self.X, R, excluded)

        scores: list[dict[int, float]] = [{} for _ in R]
        chunk_size = math.ceil(CHUNK_ENTRIES / len(self.X))
        for start in range(0, len(rows), chunk_size):
            i, j = rows[start : start + chunk_size], columns[start : start + chunk_size]
            values = np.abs(np.vecdot(R[i], self.X.T[j]))
            for row, column, value in zip(i.tolist(), j.tolist(), values.tolist(), strict=True):
                scores[row][column] = value
        return scores

    @np.errstate(under="ignore")
    def _find_candidates(
        self, X: NDArray[np.floating], R: Matrix, excluded: IndexArray
    ) -> tuple[IndexArray, IndexArray]:
        """Return the (row, column) indices that estimates in X's precision cannot rule out.

        Two columns score at least the second largest estimate minus the error. So a column that
        matches them has an estimate of at least the second largest minus twice the error.
        """
        unit_rows = R / compute_column_norms(R.T)[:, None]  # R itself may overflow float32.
        estimates, error = estimate_scores(X, unit_rows.astype(X.dtype))
        error += self.tie_rtol * math.sqrt(len(X))  # No score exceeds √n.
        rows = np.arange(len(R))
        estimates[rows[:, None], excluded] = -np.inf

        best = rows, estimates.argmax(axis=1)
        estimates[best] = -np.inf
        second = estimates.max(axis=1, initial=0, keepdims=True)  # 0 if only one is eligible.
        is_candidate = estimates >= second - 2 * error
        is_candidate[best] = True
        rows, columns = np.divmod(np.flatnonzero(is_candidate), X.shape[1])
        return rows, columns


def estimate_scores(
    X: NDArray[np.floating], R: NDArray[np.floating]
) -> tuple[NDArray[np.floating], float]:
    """Return |RX| and a bound on each entry's error, for rows with r'r = 1 and columns x'x = n.

    In any summation order, a term of x'r is rounded at most once for each row of its block, once
    for each later block, and twice on conversion. Each such round adds at most eps/2·‖x‖‖r‖ in
    total. The bound is twice that, which covers higher-order terms and underflow.
    """
    n = len(X)
    products = R[:, :BLOCK_ROWS] @ X[:BLOCK_ROWS]
    for start in range(BLOCK_ROWS, n, BLOCK_ROWS):
        products += R[:, start : start + BLOCK_ROWS] @ X[start : start + BLOCK_ROWS]
    rounding_count = min(n, BLOCK_ROWS) + n // BLOCK_ROWS + 2
    error = rounding_count * float(np.finfo(X.dtype).eps) * math.sqrt(n)
    return np.abs(products, out=products), error
