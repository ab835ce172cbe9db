"""The Gaussian maximum-likelihood precision matrix on a graph.

Edges on no cycle have a closed form. The rest need iteration, and no one method suits every graph.
A regression sweep is cheap, but spreads information one edge at a time, so it can stall on a cycle
of strongly correlated variables. Newton's method always converges, but its Hessian has a row for
each edge. So sweeps run first, for about as long as Newton's method would take.
"""

from collections.abc import Sequence

import numpy as np

from tascs_ref.arrays import Edge, Mask, Matrix
from tascs_ref.kernels.precision.forest import label_cyclic_components, solve_spanning_forest
from tascs_ref.kernels.precision.newton import solve_by_newton
from tascs_ref.kernels.precision.sweeps import solve_by_sweeps

DIVERGENCE_FACTOR = 10
"""The result is accurate until its diagonal exceeds `max_diagonal` by this factor."""


def maximise_likelihood(S: Matrix, edges: Sequence[Edge], max_diagonal: float) -> Matrix:
    """Return the Ω ≻ 0 that is zero off the graph, with Ω⁻¹ = S on the edges and the diagonal.

    S is a correlation matrix. If no such Ω exists, the result's diagonal exceeds `max_diagonal`.
    Where the graph can be cut at one node, Ω - I is the sum of those of the two sides.
    """
    if len(edges) == 0:
        return np.eye(len(S))
    adjacent = np.zeros(S.shape, dtype=bool)
    j, k = np.transpose(edges)
    adjacent[j, k] = adjacent[k, j] = True
    divergence_limit = DIVERGENCE_FACTOR * max_diagonal
    labels = label_cyclic_components(adjacent)
    omega = solve_spanning_forest(S, adjacent & (labels[:, None] != labels), divergence_limit)
    for label in np.flatnonzero(np.bincount(labels) > 1):
        block = np.ix_(labels == label, labels == label)
        component = _solve_component(S[block], adjacent[block], divergence_limit)
        omega[block] += component - np.eye(len(component))
    return omega


def _solve_component(S: Matrix, adjacent: Mask, divergence_limit: float) -> Matrix:
    # A sweep's time grows with the nodes, and a Newton step's with the entries of its Hessian.
    unknown_count = len(S) + int(adjacent.sum()) // 2
    max_sweeps = unknown_count**2 // (10 * len(S))
    omega = solve_by_sweeps(S, adjacent, divergence_limit, max_sweeps)
    return solve_by_newton(S, adjacent, divergence_limit) if omega is None else omega
