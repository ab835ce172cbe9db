"""A test of positive definiteness that is faster than computing eigenvalues."""

import numpy as np

from tascs_ref.arrays import Matrix


def is_positive_definite(A: Matrix) -> bool:
    """Return whether every eigenvalue of the symmetric matrix A is positive."""
    try:
        np.linalg.cholesky(A)
    except np.linalg.LinAlgError:
        return False
    return True
