"""Norms, scales and means of a matrix's columns."""

import math

import numpy as np

from tascs_ref.arrays import IndexArray, Matrix, Vector


def compute_norm(v: Vector) -> float:
    """Return ‖v‖."""
    return math.sqrt(v.dot(v))


def compute_column_norms(A: Matrix) -> Vector:
    """Return ‖a‖ for each column a of A."""
    norms: Vector = np.sqrt(np.einsum("ij,ij->j", A, A))  # No temporary of A's size.
    return norms


def compute_column_rms(A: Matrix) -> Vector:
    """Return ‖a‖/√n for each column a of A (n, p)."""
    return compute_column_norms(A) / math.sqrt(len(A))


def compute_column_scales(A: Matrix) -> Vector:
    """Return ‖a‖/√n for each column a of A (n, p), or 1 if a = 0."""
    rms = compute_column_rms(A)
    return np.where(rms > 0, rms, 1.0)


def scale_columns(A: Matrix) -> Matrix:
    """Return A (n, p) with each nonzero column scaled to a'a = n."""
    return A / compute_column_scales(A)


def find_zero_columns(A: Matrix) -> IndexArray:
    """Return the indices of the columns that are all zero."""
    candidates = np.flatnonzero(A[0] == 0)  # The first row rules out most columns.
    return candidates[~A[:, candidates].any(axis=0)]


def centre_columns(A: Matrix) -> tuple[Matrix, Vector]:
    """Return A - mean as a new column-major matrix, and the column means.

    The mean of values such as timestamps near 4e9 has a rounding error that is large relative to
    their spread. The mean of their differences from the first row does not.
    """
    centred = A.copy(order="F")
    centred -= A[0]
    offset = centred.mean(axis=0)
    centred -= offset
    return centred, A[0] + offset
