"""Checks for responses whose network is meaningless. Each returns a description, or None."""

import numpy as np
import pandas as pd

from tascs_ref.data_check.resolution import estimate_resolution
from tascs_ref.data_check.samples import MIN_ROWS
from tascs_ref.validation.labels import format_labels, format_option

MAX_ROUNDING_RATIO = 2.5
"""How far a sum may vary, relative to one rounding of its terms. Data are often rounded twice."""


def find_symmetry(x: pd.DataFrame, y: pd.DataFrame) -> str | None:
    """Find a correlation, covariance or distance matrix: Y, alone or with X, is symmetric."""
    for frames in [y], [x, y]:
        if sum(frame.shape[1] for frame in frames) != len(y) or len(y) < 4:
            continue
        frame = pd.concat(frames, axis=1)
        values = frame.to_numpy()
        # --responses reorders the columns. Their names or the diagonal give the original order.
        by_name = y.index.get_indexer(frame.columns)
        for positions in np.arange(len(y)), by_name, values.argmax(axis=0), values.argmin(axis=0):
            square = values[:, np.argsort(positions)]
            if np.allclose(square, square.T, 1e-6, 0) and len(np.unique(square)) > 3:
                return (
                    "the table is symmetric, as a correlation, covariance or distance matrix is. "
                    "The fit needs the measurements, with a row for each sample."
                )
    return None


def find_rare_duplicates(y: pd.DataFrame) -> str | None:
    """Find responses that are linearly dependent because they are nonzero in the same few rows."""
    counts = (y != 0).sum()
    groups: dict[bytes, list[str]] = {}
    for name in y.columns[(counts > 0) & (counts <= len(y) / 5)]:
        groups.setdefault((y[name] != 0).to_numpy().tobytes(), []).append(name)
    dependent = [g for g in groups.values() if np.linalg.matrix_rank(y[g]) < len(g)]
    if not dependent:
        return None
    return (
        "these responses have almost no nonzero values, and have them in the same samples, so "
        f"they are linearly dependent: {format_labels([' and '.join(g) for g in dependent])}. "
        f"Pass --top-y K, or {format_option('--exclude', [n for g in dependent for n in g])}."
    )


def find_constant_sum(y: pd.DataFrame) -> str | None:
    """Find responses whose sum, or whose parts minus their total, is constant within rounding."""
    y = y.loc[:, y.max() > y.min()]
    values, (n, q) = y.to_numpy(), y.shape
    if n < MIN_ROWS or q < 2:
        return None
    candidates, tolerances = [np.ones(q)], 1e-6 * values.std(axis=0)
    # A response has at most n/2 neighbours, so rounding hides a sum of more from the graph.
    if q <= n / 2:
        tolerances += np.sqrt((estimate_resolution(values) ** 2).mean(axis=0) / 12)
        covariance = np.cov(values / tolerances, rowvar=False)
        if np.isfinite(covariance).all():
            direction = np.linalg.eigh(covariance).eigenvectors[:, 0] / tolerances
            candidates.append(np.round(direction / np.abs(direction).max()))
    for signs in candidates:
        total, is_used = values @ signs, signs != 0
        is_within_rounding = total.std() <= MAX_ROUNDING_RATIO * np.linalg.norm(tolerances[is_used])
        if is_within_rounding and total.std() < 0.1 * np.median(values[:, is_used].std(axis=0)):
            names = y.columns[is_used].tolist()
            relation = (
                "sum to a constant"
                if abs(signs.sum()) == len(names)
                else "are parts and their total"
            )
            return (
                f"the responses {format_labels(names, 10)} {relation}, within their rounding, so "
                "each is determined by the others and their network is meaningless. "
                f"Leave one out, as with {format_option('--exclude', names[-1:])}."
            )
    return None
