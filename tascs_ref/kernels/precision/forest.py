"""The precision matrix on edges that form no cycle, where it has a closed form."""

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Mask, Matrix


def solve_spanning_forest(S: Matrix, adjacent: Mask, divergence_limit: float) -> Matrix:
    """Return Ω on the strongest spanning forest. A singular edge is past the limit."""
    j, k = adjacent.nonzero()
    unexplained = np.maximum(1 - S[j, k] ** 2, 0.5 / divergence_limit)
    lengths = scipy.sparse.coo_array((unexplained, (j, k)), S.shape)
    tree = scipy.sparse.csgraph.minimum_spanning_tree(lengths).tocoo()
    omega = np.zeros(S.shape)
    omega[tree.row, tree.col] = omega[tree.col, tree.row] = -S[tree.row, tree.col] / tree.data
    np.fill_diagonal(omega, 1 - np.einsum("jk,jk->j", omega, S))
    return omega


def label_cyclic_components(adjacent: Mask) -> IndexArray:
    """Label the nodes so that an edge joins two labels only if it lies on no cycle.

    Direct the edges of a depth-first search tree away from its root. The ends of an edge are then
    strongly connected exactly if it lies on a cycle.
    """
    q = len(adjacent)
    arcs = np.zeros((q + 1, q + 1), dtype=bool)
    arcs[:q, :q], arcs[q, :q] = adjacent, True  # An extra root, from which all can be reached.
    _, parents = scipy.sparse.csgraph.depth_first_order(scipy.sparse.csr_array(arcs), q)
    arcs[np.arange(q), parents[:q]] = False
    directed = scipy.sparse.csr_array(arcs[:q, :q])
    labels: IndexArray = scipy.sparse.csgraph.connected_components(directed, connection="strong")[1]
    return labels
