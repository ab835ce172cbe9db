"""Ordinary and generalised least squares, by QR: normal equations would square the conditioning."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Matrix, Vector

EPS = float(np.finfo(np.float64).eps)


def solve_least_squares(A: Matrix, y: Vector) -> Vector:
    """Return the β of least norm that minimises ‖y - Aβ‖, for columns of similar norm.

    A plain QR factorisation of [A y] reduces the problem to k rows. It is NumPy's, because SciPy's
    BLAS threads would compete with NumPy's. The pivoted one is too small for threads, and is
    called directly because `lstsq` takes longer to check its arguments than to solve.
    """
    n, k = A.shape
    if k == 0:
        return np.empty(0)
    augmented = np.zeros((max(n, k), k + 1), order="F")
    augmented[:n, :k], augmented[:n, k] = A, y
    R = np.linalg.qr(augmented, mode="raw")[0].T[:k]
    for column in range(k - 1):
        R[column + 1 :, column] = 0  # LAPACK stores its reflectors there.
    pivots, rank_rtol = np.zeros(k, dtype=np.int32), 4 * math.sqrt(n) * EPS
    beta: Vector = scipy.linalg.lapack.dgelsy(R[:, :k], R[:, k], pivots, rank_rtol, 40 * k)[1]
    return beta


def solve_generalised_least_squares(
    designs: Sequence[Matrix], Y: Matrix, weights: Matrix
) -> list[Vector]:
    """Return the β_j that minimise tr(Z·weights·Z'), where z_j = y_j - designs[j]·β_j.

    With designs[j] = Q_j R_j and W = `weights`, start from the ordinary fits and their residuals
    z_j. The shifts d_j of the coordinates R_j β_j then solve

        Σ_k w_jk Q_j'Q_k d_k = Q_j' Σ_k w_jk z_k,

    which has one block for each nonzero of W. The bases are orthonormal and W is scaled to a unit
    diagonal, so neither collinear columns nor units add to the conditioning.
    """
    sizes = [A.shape[1] for A in designs]
    if not any(sizes):
        return [np.empty(0) for _ in designs]
    root = np.sqrt(weights.diagonal())
    W = weights / np.outer(root, root)
    factors = [np.linalg.qr(A) for A in designs]
    Z = np.array([y - Q @ (y @ Q) for y, (Q, _) in zip(Y.T, factors, strict=True)])

    bases = np.concatenate([Q.T for Q, _ in factors])  # One row for each unknown.
    blocks = np.repeat(np.arange(len(designs)), sizes)  # The j of each unknown.
    rhs = np.vecdot(bases, (W @ (root[:, None] * Z))[blocks])
    system = _assemble_system(bases, blocks, W)
    shifts = scipy.sparse.linalg.spsolve(system, rhs, permc_spec="MMD_AT_PLUS_A") / root[blocks]
    return [
        np.linalg.solve(R, y @ Q + shift)
        for y, (Q, R), shift in zip(
            Y.T, factors, np.split(shifts, np.cumsum(sizes)[:-1]), strict=True
        )
    ]


def _assemble_system(bases: Matrix, blocks: IndexArray, W: Matrix) -> scipy.sparse.csr_array:
    """Return the sparse matrix whose block (j, k) is w_jk Q_j'Q_k."""
    values, columns = [], []
    for j, weights in enumerate(W):
        (nonzero_columns,) = weights[blocks].nonzero()
        rows = bases[blocks == j] @ bases[nonzero_columns].T * weights[blocks[nonzero_columns]]
        values.extend(rows)
        columns.extend([nonzero_columns] * len(rows))
    row_starts = np.cumsum([0, *map(len, columns)])
    return scipy.sparse.csr_array((np.concatenate(values), np.concatenate(columns), row_starts))
