"""Linear algebra on lists of 50-digit numbers. mpmath's matrix class is ten times slower."""

from typing import Any

import mpmath

mp = mpmath.mp.clone()  # A private context does not change the user's precision.
mp.dps = 50

type Number = Any
type Column = list[Number]
type Columns = list[Column]


def compute_squared_norm(v: Column) -> Number:
    """Return v'v."""
    return mp.fdot(v, v)


def factorise_cholesky(A: Columns) -> Columns | None:
    """Return the rows of L with A = LL', or None if A is not positive definite."""
    L: Columns = []
    for i, a in enumerate(A):
        row = _substitute_forward(L, a[:i])
        pivot = a[i] - compute_squared_norm(row)
        if pivot <= 0:
            return None
        L.append([*row, mp.sqrt(pivot)])
    return L


def solve_linear_system(A: Columns, right_sides: Columns) -> Columns:
    """Solve Ax = b for each b, where A is positive definite."""
    L = factorise_cholesky(A)
    if L is None:
        raise ArithmeticError("a matrix is singular even at 50 digits")
    size = len(L)
    # L', with its rows and columns reversed, is lower triangular again.
    reversed_transpose = [
        [L[k][i] for k in reversed(range(i, size))] for i in reversed(range(size))
    ]
    return [
        _substitute_forward(reversed_transpose, _substitute_forward(L, b)[::-1])[::-1]
        for b in right_sides
    ]


def _substitute_forward(L: Columns, b: Column) -> Column:
    x: Column = []
    for row, value in zip(L, b, strict=True):
        x.append((value - mp.fdot(row[:-1], x)) / row[-1])
    return x


def solve_least_squares(A: Columns, y: Column) -> Column:
    """Return (A'A)⁻¹A'y."""
    return solve_linear_system(
        [[mp.fdot(a, b) for b in A] for a in A], [[mp.fdot(a, y) for a in A]]
    )[0]


def subtract_fitted(y: Column, A: Columns, beta: Column) -> Column:
    """Return y - Aβ."""
    return [value - mp.fdot(row, beta) for value, *row in zip(y, *A, strict=True)]


def compute_residual(A: Columns, y: Column) -> Column:
    """Return (I - H)y, where H = A(A'A)⁻¹A'."""
    return subtract_fitted(y, A, solve_least_squares(A, y))
