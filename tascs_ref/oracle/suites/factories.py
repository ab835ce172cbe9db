"""Factories for cases and their data."""

from typing import Any

import numpy as np

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.oracle.case import Case
from tascs_ref.problems import correlate_columns

type Table = Matrix | list[Vector]
"""A matrix, or the list of its columns."""


def create_fit_case(id: str, description: str, X: Table, Y: Table, **options: Any) -> Case:
    """Return the case for `fit(X, Y, **options)`."""
    matrices = (np.column_stack(A) if isinstance(A, list) else A for A in (X, Y))
    return Case.of(
        id, description, "fit", *(np.array(A, float, order="C") for A in matrices), **options
    )


def draw_normal(seed: int, *shape: int) -> Matrix:
    """Draw from NumPy's legacy generator, whose stream is the same in every release."""
    return np.random.RandomState(seed).standard_normal(shape)


def create_orthogonal_columns(n: int, seed: int = 0) -> list[Vector]:
    """Return n - 1 centred, orthogonal columns with x'x = n."""
    Q, R = np.linalg.qr(np.column_stack([np.ones(n), draw_normal(seed, n, n - 1)]))
    return list((Q * np.sign(R.diagonal()) * np.sqrt(n)).T[1:])


def draw_chain_errors(seed: int, n: int, q: int, rho: float) -> Matrix:
    """Return errors in which each response has correlation ρ with the preceding one."""
    return correlate_columns(draw_normal(seed, n, q), rho)
