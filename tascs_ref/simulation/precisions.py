"""Precision matrices for the errors. The supplement specifies none, so these are our additions."""

from typing import Literal

import numpy as np
import scipy

from tascs_ref.arrays import Matrix

PrecisionPattern = Literal["identity", "ar1", "band", "block", "hub", "random", "scale-free"]

GROUP_SIZE = 5
"""The number of responses in a block, or in a hub's star."""


def draw_precision(
    pattern: PrecisionPattern, q: int, rho: float, rng: np.random.Generator
) -> Matrix:
    """Return Ω (q, q), exactly zero off its graph, for errors of variance 1.

    Under "ar1" neighbours have correlation ρ, and under "block" so do all members of a block.
    The others are I - ρA/λ_max(A) for the graph's adjacency matrix A, rescaled.
    """
    A = _draw_adjacency(pattern, q, rng)
    degree = A.sum(axis=1)
    if not A.any():
        return np.eye(q)
    if pattern == "ar1":
        omega = np.diag(1 + (degree - 1) * rho**2) - rho * A
    elif pattern == "block":
        omega = np.diag(1 + (degree - 1) * rho) - rho * A
    else:
        omega = np.eye(q) - rho * A / np.linalg.eigvalsh(A)[-1]
    sd = np.sqrt(scipy.linalg.inv(omega).diagonal())
    precision: Matrix = omega * np.outer(sd, sd)
    return precision


def _draw_adjacency(pattern: PrecisionPattern, q: int, rng: np.random.Generator) -> Matrix:
    j, k = np.ogrid[:q, :q]
    upper = np.zeros((q, q), dtype=bool)
    match pattern:
        case "ar1":
            upper = k - j == 1
        case "band":
            upper = k - j <= 2
        case "block":
            upper = j // GROUP_SIZE == k // GROUP_SIZE
        case "hub":
            upper = j == k - k % GROUP_SIZE
        case "random":  # Two neighbours each, on average.
            upper = rng.random((q, q)) < 2 / max(q - 1, 1)
        case "scale-free":  # A tree. Each node joins an earlier one, in proportion to its degree.
            endpoints = [0]
            for node in range(1, q):
                parent = endpoints[rng.integers(len(endpoints))]
                upper[parent, node] = True
                endpoints += [node] if node == 1 else [node, parent]
    upper = np.triu(upper, 1)
    return (upper | upper.T).astype(np.float64)
